"""Managed jobs, each with the tickets that it owns and the pods that run on those."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reckon.events.jobs import (
    JobHeld,
    JobRef,
    JobSeen,
    JobStarted,
    TicketDropped,
    TicketRequested,
)
from reckon.events.observations import (
    ENDED_PHASES,
    Applied,
    Grouping,
    Outcome,
    PodSeen,
    PriorityClassSeen,
    Seen,
)
from reckon.events.queues import FlavorSeen, TicketPrioritySeen
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.events.workloads import WorkloadSeen
from reckon.projections.lifecycles.docket import Pods, Tracker
from reckon.projections.tickets import Ticket, ticket_key

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster
    from reckon.projections.workloads import Pod

# How long a job's controller may show no sign of acting on a stop before we go on without it.
PATIENCE_MS = 30_000


class Job:
    __slots__ = ("had_pods", "held", "keys", "moved_ms", "seen")

    def __init__(self, seen: JobSeen, now_ms: int) -> None:
        self.seen = seen
        self.keys: dict[str, None] = {}  # Of every ticket that its pods may name.
        self.had_pods = False  # Its pods do name them, so we need not take its word on them.
        self.moved_ms = now_ms  # When it was last told to give pods up, or last gave one up.
        self.held = ""  # What its user was last told.

    @property
    def ref(self) -> JobRef:
        seen = self.seen
        return JobRef(seen.kind, Ref(seen.uid, seen.namespace, seen.name), seen.generation)


class Jobs(Tracker):
    hears_of = Pods.OF_JOBS

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.by_uid: dict[str, Job] = {}
        self.orphans: dict[str, JobRef] = {}  # Tickets whose job has gone, or seems to have.
        self._owned: dict[str, set[str]] = {}  # Tickets, by the UID of their owner.
        self.by_key: dict[str, Job] = {}
        self._expecting: dict[str, set[str]] = {}  # Jobs, by the key of their prebuilt ticket.

    def owner(self, ticket: WorkloadSeen) -> Job | None:
        return self.by_uid.get(ticket.owner.uid) if ticket.owner else None

    def ticket(self, namespace: str, name: str) -> Ticket | None:
        workload = self._cluster.workloads.get(ticket_key(namespace, name))
        return workload.ticket if workload else None

    def tickets(self, job: Job) -> list[Ticket]:
        """Oldest first."""
        owned = self._owned.get(job.seen.uid, ())
        found = (self._cluster.workloads.get(key) for key in job.keys)
        tickets = (each.ticket for each in found if each and each.ticket)
        own = (each for each in tickets if each.seen.uid in owned)
        return sorted(own, key=lambda each: (each.seen.created_ms, each.seen.name))

    def owned_keys(self, uid: str) -> list[str]:
        """Of the tickets that name this owner, whether it exists or not."""
        owned = map(self._cluster.objects.get, sorted(self._owned.get(uid, ())))
        return [ticket_key(e.namespace, e.name) for e in owned if isinstance(e, WorkloadSeen)]

    def pods(self, job: Job) -> Iterator[Pod]:
        """Those that have neither ended nor been deleted."""
        for key in job.keys:
            if workload := self._cluster.workloads.get(key):
                yield from (pod for pod in workload.members.values() if _lives(pod.seen))

    def out_of_patience(self, job: Job) -> bool:
        return self._cluster.now.time_ms >= job.moved_ms + PATIENCE_MS

    def has_stopped(self, job: Job) -> bool:
        """Pods count for more than a job's status, which its controller may never write again."""
        seen, step = job.seen, self._cluster.open.concerning(Step, job.seen.uid)
        if not seen.suspended or (step and isinstance(step.decision, JobStarted)):
            return False
        if seen.route and not self._cluster.errands.by_uid[seen.uid].is_home:
            return False
        believed = seen.active and not (job.had_pods or self.out_of_patience(job))
        return not (believed or any(self.pods(job)))

    def runs_on(self, ticket: Ticket) -> bool:
        """Whether a job may still start pods on its quota. It never has on a next slice's."""
        job = self.owner(ticket.seen)
        if job is None or job.seen.ending or job.seen.deleting or ticket.carried:
            return False
        return not self.has_stopped(job)

    def restores_from(self, ticket: WorkloadSeen) -> bool:
        """Whether a job may yet need its pod sets, to be made as it was before its start."""
        job = self.owner(ticket)
        if job is None or ticket.finished or job.seen.ending or job.seen.deleting:
            return False
        return not job.seen.problem and (job.seen.altered or not job.seen.suspended)

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        match new or old:
            case PodSeen() as pod:
                if pod.membership.grouping is Grouping.TICKET and self.by_key:
                    self._follow_pod(pod, isinstance(old, PodSeen) and _lives(old), new is None)
            case JobSeen() as job:
                self._follow_job(job, new is None)
            case WorkloadSeen() as ticket:
                self._follow_ticket(old if isinstance(old, WorkloadSeen) else None, ticket, not new)
            case FlavorSeen() | PriorityClassSeen() | TicketPrioritySeen():
                self.reconsider()

    def decided(self, step: Step) -> None:
        if isinstance(step, JobHeld | TicketRequested) and (job := self.by_uid.get(step.subject)):
            job.held = step.message if isinstance(step, JobHeld) else ""

    def answered(self, step: Step, outcome: Outcome) -> None:
        if isinstance(step, TicketDropped) and isinstance(outcome, Applied):
            self.orphans.pop(step.ticket.uid, None)
        if isinstance(step, JobStarted) and (job := self.by_uid.get(step.subject)):
            self._touch(job)

    def reconsider(self) -> None:
        self._cluster.docket.touched.update(self.by_uid)

    def _follow_pod(self, pod: PodSeen, lived: bool, gone: bool) -> None:
        if job := self.by_key.get(ticket_key(pod.namespace, pod.membership.group)):
            job.had_pods = True
            if job.seen.suspended or job.seen.elastic or pod.gates:
                self._touch(job)
            if job.seen.suspended and lived != (_lives(pod) and not gone):
                self._be_patient(job)

    def _follow_job(self, seen: JobSeen, gone: bool) -> None:
        job, owned = self.by_uid.get(seen.uid), sorted(self._owned.get(seen.uid, ()))
        if job is None:
            job = self.by_uid[seen.uid] = Job(seen, self._cluster.now.time_ms)
            for uid in owned:
                ticket = self._cluster.objects[uid]
                assert isinstance(ticket, WorkloadSeen)
                self._link(job, ticket)
                self.orphans.pop(uid, None)
            self._be_patient(job)
        before, job.seen = job.seen, seen
        self._expect(before, wanted=False)
        self._expect(seen, wanted=not gone)
        if seen.suspended and not before.suspended:
            self._be_patient(job)
        self._touch(job)
        self._carry(job, seen.elastic and not gone)
        if gone or seen.deleting:
            self.orphans |= dict.fromkeys(owned, job.ref)
        self._cluster.docket.touched.update(owned)
        if gone:
            del self.by_uid[seen.uid]
            for key in job.keys:
                del self.by_key[key]

    def _follow_ticket(self, old: WorkloadSeen | None, last: WorkloadSeen, gone: bool) -> None:
        docket, before = self._cluster.docket, self.owner(old) if old else None
        if old and old.owner:
            _enter(self._owned, old.owner.uid, old.uid, wanted=False)
        if last.owner:
            _enter(self._owned, last.owner.uid, last.uid, wanted=not gone)
        if gone:
            self.orphans.pop(last.uid, None)
        elif before and not last.owner:  # Its job is being deleted, and leaves what it owns.
            self.orphans[last.uid] = before.ref
        if last.uid in self.orphans:
            docket.touch(last.uid)
        docket.touched.update(self._expecting.get(ticket_key(last.namespace, last.name), ()))
        if (job := self.owner(last)) and not gone:
            self._link(job, last)
            if old and old.admission and _demands(old) != _demands(last):
                self._be_patient(job)
        for each in filter(None, (before, job)):
            docket.touch(each.seen.uid)
            self._carry(each, each.seen.elastic)

    def _link(self, job: Job, ticket: WorkloadSeen) -> None:
        names = (ticket.name, ticket.first_slice) if job.seen.elastic else (ticket.name,)
        for key in (ticket_key(ticket.namespace, name) for name in names if name):
            other = self.by_key.get(key)
            if other and other is not job:
                del other.keys[key]
            self.by_key[key], job.keys[key] = job, None
        job.had_pods |= any(self.pods(job))

    def _expect(self, job: JobSeen, *, wanted: bool) -> None:
        if job.prebuilt:
            _enter(self._expecting, ticket_key(job.namespace, job.prebuilt), job.uid, wanted=wanted)

    def _carry(self, job: Job, elastic: bool) -> None:
        """A slice takes over what the one that it replaces has, and asks only for the rest."""
        cluster = self._cluster
        tickets = {each.seen.name: each for each in self.tickets(job)}
        for name, ticket in tickets.items():
            base = tickets.get(ticket.seen.replaces) if elastic else None
            sound = base and base.seen.queue == ticket.seen.queue and base.seen.replaces != name
            carried = base.in_use() if base and sound else ()
            if carried != ticket.carried:
                ticket.carried = carried
                workload = cluster.workloads[ticket_key(ticket.seen.namespace, name)]
                cluster.books.review(workload)
                cluster.settle(workload)

    def _touch(self, job: Job) -> None:
        self._cluster.docket.touch(job.seen.uid)
        for key in self._leaving(job):
            self._cluster.agenda.touch(key)

    def _be_patient(self, job: Job) -> None:
        cluster = self._cluster
        job.moved_ms = cluster.now.time_ms
        if job.seen.active or any(self.pods(job)):
            cluster.docket.set_alarm(job.moved_ms + PATIENCE_MS, job.seen.uid)
            for key in self._leaving(job):
                cluster.agenda.set_alarm(job.moved_ms + PATIENCE_MS, key)

    def _leaving(self, job: Job) -> list[str]:
        leaving = (each.seen for each in self.tickets(job) if each.leaving)
        return [ticket_key(each.namespace, each.name) for each in leaving]


def _lives(pod: PodSeen) -> bool:
    if pod.queued and pod.queued.gated:  # Of a group that merely has its ticket's name.
        return False
    return not pod.terminating and pod.phase not in ENDED_PHASES


def _demands(ticket: WorkloadSeen) -> tuple[object, ...]:
    return ticket.admission, ticket.evicted_ms, ticket.deleting


def _enter(index: dict[str, set[str]], key: str, member: str, *, wanted: bool) -> None:
    members = index.setdefault(key, set())
    (members.add if wanted else members.discard)(member)
    if not members:
        del index[key]
