"""The hub's routed jobs: where each has been refused, and what it has been told.

Each waits in the hub's lanes as a ticket: its own, or one that is made up if it is in no local
queue. That ticket is never charged. Its guest is.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reckon.events.decisions import Dispatched, Recalled, Vacated
from reckon.events.federation import CopyStatus, DispatchReported, Proof, Recall, StatusReturned
from reckon.events.jobs import JobSeen
from reckon.events.neighbours import Likeness
from reckon.events.observations import Applied, Outcome, PriorityClassSeen, Seen
from reckon.events.queues import DEFAULT_QUEUE, TicketPrioritySeen
from reckon.events.routes import Route
from reckon.events.settings import Backoff
from reckon.events.steps import Step
from reckon.events.values import Owner, Resources
from reckon.events.workloads import Disruption, WorkloadSeen
from reckon.projections.federation.jobs import AnyJob, has_ended, is_deleting, is_suspended, ref_of
from reckon.projections.federation.tickets import put_ticket, ticket_name
from reckon.projections.lifecycles.docket import Tracker
from reckon.projections.tickets import Ticket, ticket_key
from reckon.projections.workloads import Setback, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster
    from reckon.projections.federation.guests import Guest

BARRED = Backoff(300_000, 3_600_000)  # How long a member that has refused a job is passed over.


class Errand:
    def __init__(self, cluster: Cluster, seen: AnyJob) -> None:
        self.cluster = cluster
        self.seen = seen
        self.tracked = False  # This log has dispatched it, and so knows where it may be running.
        self.refusals: dict[str, Setback] = {}  # By member.
        self.recall: Recalled | None = None  # The last.
        self.written_off: set[str] = set()  # The members that it left on trust, not on proof.
        self.told: DispatchReported | None = None  # These two as they were last written.
        self.status = CopyStatus()

    @property
    def route(self) -> Route:
        assert self.seen.route is not None
        return self.seen.route

    @property
    def share_queue(self) -> str:
        """Empty if it is in a local queue."""
        queued = isinstance(self.seen, JobSeen) and self.seen.queue
        return "" if queued else self.route.share_queue or DEFAULT_QUEUE

    @property
    def over(self) -> bool:
        return has_ended(self.seen) or is_deleting(self.seen)

    @property
    def guest(self) -> Guest | None:
        guest = self.cluster.federation.guests.get(self.seen.uid)
        return guest if guest and guest.dispatch.hub == self.cluster.name else None

    @property
    def away(self) -> bool:
        """Whether it has a member, or has yet to leave one."""
        return (guest := self.guest) is not None and guest.admitted

    @property
    def is_home(self) -> bool:
        """Whether it has left its member, and its own status no longer says that anything runs."""
        return not self.away and self.status == CopyStatus()

    @property
    def made_up_key(self) -> str:
        return ticket_key(self.seen.namespace, ticket_name(self.seen.name, self.seen.uid))

    @property
    def workloads(self) -> list[Workload]:
        """In the hub. There is more than one only until the spare tickets are dropped."""
        job = self.cluster.jobs.by_uid.get(self.seen.uid)
        found = map(self.cluster.workloads.get, (self.made_up_key, *(job.keys if job else ())))
        return [each for each in found if each and each.ticket and each.ticket.errand is self]

    @property
    def way(self) -> Hashable:
        """Equal for jobs that have the same members open to them."""
        route, uid = self.route, self.seen.uid
        copied = (member.guests.copies_of(uid) for member in self.cluster.pool[1:])
        singular = self.tracked or route.cluster or any(copied)
        return route.selector, route.preferred, uid if singular else ""

    def follow(self, seen: AnyJob) -> None:
        """If the job has lost the mark of its member, what it was told is due again.

        Only the loss counts, and not the lack: our own write may not have been seen yet.
        """
        marked, self.seen = self.route.cluster, seen
        if self.told and self.told.member == marked != self.route.cluster and marked:
            self.told = replace(self.told, message="")

    def ticket_of(self, guest: Guest) -> Ticket | None:
        """The one in the hub that a guest runs on, if it has one and that still exists."""
        if (ref := guest.dispatch.ticket) is None:
            return None
        ticket = self.cluster.jobs.ticket(ref.namespace, ref.name)
        return ticket if ticket and ticket.seen.uid == ref.uid else None

    def has_lost_guest(self, ticket: Ticket) -> bool:
        guest = self.guest
        stays = guest and self.ticket_of(guest) is ticket and (guest.ended or not guest.recall)
        return not (stays or self.over)

    @property
    def is_excused(self) -> bool:
        """Whether its pods may be ready, though the hub's job does not say so."""
        guest = self.guest
        copy = guest.copy if guest else None
        return guest is not None and (
            not guest.cluster.awake or (isinstance(copy, JobSeen) and copy.ready)
        )


class Errands(Tracker):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.by_uid: dict[str, Errand] = {}
        # The members in whose census a job's pod sets are entered, and those pod sets.
        self._announced: dict[str, tuple[list[Cluster], list[tuple[str, Likeness]]]] = {}

    def touch(self, uid: str, *, turn: bool = False) -> None:
        """With `turn`, where it may go has changed, or whether it waits."""
        cluster, errand = self._cluster, self.by_uid.get(uid)
        cluster.docket.touch(uid)
        if errand is None:
            return
        guest, after_ms = errand.guest, errand.route.move_after_ms
        since_ms = cluster.federation.silent.get(guest.cluster.name) if guest else None
        due_ms = 0 if since_ms is None or after_ms is None else since_ms + after_ms
        if due_ms > cluster.now.time_ms:
            cluster.docket.set_alarm(due_ms, uid)
        for workload in errand.workloads:
            if turn:
                cluster.settle(workload)
            elif errand.away:
                cluster.agenda.touch(workload.key)

    def dispatched(self, dispatch: Dispatched) -> None:
        errand = self.by_uid[dispatch.origin.ref.uid]
        if not errand.tracked:  # A fence may have been all that ruled out a copy from a lost log.
            fenced = (each.name for each in self._cluster.roster.members.values() if each.fenced)
            errand.tracked, errand.written_off = True, set(fenced)
        errand.written_off.discard(dispatch.cluster)
        if errand.away:
            self._cluster.workloads[dispatch.turn].reason = None
        self.touch(errand.seen.uid, turn=True)
        self._cluster.federation.touch(errand.seen.uid)

    def recalled(self, recall: Recalled) -> None:
        if (errand := self.by_uid.get(recall.origin.ref.uid)) is None:
            return
        errand.recall = recall
        if recall.cause is Recall.REFUSED:
            earlier = errand.refusals.get(recall.cluster)
            times = earlier.failures + 1 if earlier else 1
            until_ms = self._cluster.now.time_ms + BARRED.delay_ms(times)
            errand.refusals[recall.cluster] = Setback(recall.message, times, until_ms)
            for workload in errand.workloads:
                self._cluster.agenda.set_alarm(until_ms, workload.key)

    def vacated(self, vacation: Vacated) -> None:
        errand = self.by_uid.get(uid := vacation.origin.ref.uid)
        if errand and vacation.proof in (Proof.FENCED, Proof.TIMED_OUT):
            errand.written_off.add(vacation.cluster)
        self.touch(uid, turn=True)

    def settle(self, errand: Errand) -> None:
        """Follows any change to its ticket."""
        self._cluster.docket.touch(errand.seen.uid)
        if guest := errand.guest:
            guest.cluster.docket.touch(errand.seen.uid)

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        match seen := new or old:
            case _ if isinstance(seen, AnyJob):
                if seen.route or seen.uid in self.by_uid:
                    self._follow_job(seen, routed=new is not None and seen.route is not None)
            case WorkloadSeen() if self.by_uid:
                self._follow_ticket(seen, old if isinstance(old, WorkloadSeen) else None)
            case PriorityClassSeen() | TicketPrioritySeen():
                self.reconsider()

    def answered(self, step: Step, outcome: Outcome) -> None:
        if (errand := self.by_uid.get(step.subject)) is None:
            return
        if isinstance(outcome, Applied) and isinstance(step, DispatchReported):
            errand.told = step
        elif isinstance(outcome, Applied) and isinstance(step, StatusReturned):
            errand.status = step.status
            if errand.is_home:
                self.touch(step.subject, turn=True)
        self.settle(errand)

    def reconsider(self) -> None:
        for errand in self.by_uid.values():
            self._make_up_ticket(errand, wanted=True)
            self._announce(errand.seen.uid)

    def _follow_job(self, seen: AnyJob, *, routed: bool) -> None:
        errand = self.by_uid.setdefault(seen.uid, Errand(self._cluster, seen))
        if routed:
            errand.follow(seen)
        else:
            del self.by_uid[seen.uid]
        self._make_up_ticket(errand, wanted=routed)
        for key in self._cluster.jobs.owned_keys(seen.uid):
            self._link(self._cluster.workloads.get(key))
        self._announce(seen.uid)
        self._cluster.docket.touch(seen.uid)
        self._cluster.federation.touch(seen.uid)

    def _follow_ticket(self, last: WorkloadSeen, old: WorkloadSeen | None) -> None:
        self._link(self._cluster.workloads.get(ticket_key(last.namespace, last.name)))
        for owner in {each.owner.uid for each in (last, old) if each and each.owner}:
            if owner in self.by_uid:
                self._announce(owner)
                self.settle(self.by_uid[owner])

    def _link(self, workload: Workload | None) -> None:
        if workload and (ticket := workload.ticket):
            owner = ticket.seen.owner
            errand = self.by_uid.get(owner.uid) if owner else None
            if errand or ticket.errand:
                ticket.errand = errand
                self._cluster.settle(workload)

    def _make_up_ticket(self, errand: Errand, *, wanted: bool) -> None:
        cluster = self._cluster
        if wanted and errand.share_queue and not (errand.over or is_suspended(errand.seen)):
            put_ticket(cluster, self._ticket_for(errand), errand.share_queue, errand=errand)
        elif (workload := cluster.workloads.get(errand.made_up_key)) and workload.ticket:
            put_ticket(cluster, workload.ticket.seen, remove=True)

    def _ticket_for(self, errand: Errand) -> WorkloadSeen:
        cluster, seen = self._cluster, errand.seen
        job = seen if isinstance(seen, JobSeen) else None
        pod_class = job.pod_priority_class if job else seen.priority_class
        own_class = cluster.queues.priorities.get(job.priority_class) if job else None
        return WorkloadSeen(
            uid=seen.uid,
            namespace=seen.namespace,
            name=ticket_name(seen.name, seen.uid),
            created_ms=errand.route.created_ms,
            generation=seen.generation,
            queue="",
            pod_sets=seen.pod_sets,
            priority=own_class.value if own_class else cluster.priorities.of(pod_class),
            pod_priority_class=pod_class,
            owner=Owner("", ref_of(seen).kind.partition(".")[0], seen.name, ""),
            disruption=Disruption(max_run_ms=job.max_run_ms if job else None),
            problem=seen.problem,
            reclaimable=job.reclaimable if job else Resources(),
        )

    def _announce(self, uid: str) -> None:
        """A census counts for a rule only while some pod has it, and any member may be tried."""
        errand, before = self.by_uid.get(uid), self._announced.pop(uid, ([], []))
        tickets = [(w.key, w.ticket) for w in errand.workloads if w.ticket] if errand else []
        pods = [
            (key, each.likeness or Likeness(ticket.seen.namespace))
            for key, ticket in tickets
            if not ticket.seen.finished
            for each in ticket.seen.pod_sets
        ]
        is_hub = self._cluster is self._cluster.federation.hub
        ruled = is_hub and any(likeness.neighbours for _, likeness in pods)
        after = (self._cluster.pool[1:], pods) if ruled else ([], [])
        if ruled:
            self._announced[uid] = after
        if after == before:
            return
        for member in before[0]:
            for index in range(len(before[1])):
                member.census.follow(("errand", uid, index), None, "", "")
        for member in after[0]:
            for index, (key, likeness) in enumerate(pods):
                member.census.follow(("errand", uid, index), likeness, "", key)
