"""A managed job's next step. The first rule that applies gives it.

1. A job that has ended finishes its tickets.
2. Pods that should have gone long ago are deleted.
3. A job keeps one ticket and, if it is elastic, the slice that is to replace that.
4. A job that may not run is suspended, then restored. Only then is it read as its user's wish:
   its ticket is created, updated or, if it has quota for something else, replaced.
5. A job that may run is started, and then kept to the size that it is admitted for.
6. Its ticket is kept up to date: priority, gates, reclaimable pods, readiness.
"""

from reckon.engine.lifecycles import jobs_slices as slices
from reckon.engine.lifecycles import jobs_terms as terms
from reckon.events.jobs import (
    Ending,
    Halt,
    JobHeld,
    JobResized,
    JobRestored,
    JobStarted,
    JobStopped,
    PodsCleared,
    ReadinessReported,
    ReclaimableReported,
    TicketAdopted,
    TicketDropped,
    TicketFinished,
    TicketRequested,
    TicketUpdated,
)
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.events.workloads import Readiness, WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.jobs import Job
from reckon.projections.tickets import Ticket


def next_step(cluster: Cluster, subject: str) -> Step | None:
    if job := cluster.jobs.by_uid.get(subject):
        # A copy has no ticket of its own, nor has a routed job that is in no local queue.
        ticketless = job.seen.copy or (job.seen.route and not job.seen.queue)
        return None if job.seen.deleting or ticketless else _Case(cluster, job).step()
    last = cluster.jobs.orphans.get(subject)
    seen = cluster.objects.get(subject)
    if last and isinstance(seen, WorkloadSeen) and not (seen.finished or seen.deleting):
        ticket = Ref(seen.uid, seen.namespace, seen.name)
        return TicketDropped(cluster.name, subject, ticket, last, orphan=True)
    return None


class _Case:
    def __init__(self, cluster: Cluster, job: Job) -> None:
        self._cluster = cluster
        self._job = job
        self._seen = job.seen
        self._about = cluster.name, job.seen.uid, job.ref
        self._tickets = cluster.jobs.tickets(job)
        self._live = [each for each in self._tickets if not each.seen.finished]
        self._ticket, self._next = slices.choose(job.seen, self._live)

    def step(self) -> Step | None:
        if ending := self._seen.ending:
            return TicketFinished(*self._on(self._live[0]), ending) if self._live else None
        if step := self._clear_pods() or self._keep_one():
            return step
        if halt := self._halt():
            return self._stop(halt)
        assert self._ticket is not None
        return self._start(self._ticket) if self._seen.suspended else self._run(self._ticket)

    def _on(self, ticket: Ticket) -> slices.About:
        return self._cluster.name, self._seen.uid, ticket.ref, self._job.ref

    def _clear_pods(self) -> Step | None:
        jobs, ticket = self._cluster.jobs, self._ticket
        if not jobs.out_of_patience(self._job) or (ticket and ticket.evicting):
            return None
        everyone = self._seen.suspended and self._halt() is not None
        pods = sorted(
            (pod.ref for pod in jobs.pods(self._job) if everyone or pod.evicted),
            key=lambda ref: ref.name,
        )
        return PodsCleared(*self._about, tuple(pods[: slices.MOST_PODS])) if pods else None

    def _keep_one(self) -> Step | None:
        if self._ticket and self._next and self._next.seen.admitted:
            return TicketFinished(*self._on(self._ticket), Ending.REPLACED)
        kept = (self._ticket, None if self._next and self._halt() else self._next)
        extra = [each for each in self._live if each not in kept and not each.seen.deleting]
        return TicketDropped(*self._on(extra[0])) if extra else None

    def _halt(self) -> Halt | None:
        if self._ticket is None:
            return Halt.NO_TICKET
        seen = self._ticket.seen
        if seen.deleting:
            return Halt.TICKET_DELETED
        if seen.evicted_ms is not None:
            return Halt.EVICTED
        if not self._suits(self._ticket):
            return Halt.MISMATCH
        return None if seen.admitted else Halt.NOT_ADMITTED

    def _suits(self, ticket: Ticket) -> bool:
        """A job that cannot be read runs on, but is not started."""
        seen = self._seen
        if seen.problem:
            return not seen.suspended
        if not terms.matches(seen, ticket.seen):
            return False
        if seen.elastic or ticket.seen.admission is None:
            return True
        return all(each.min_count is not None for each in terms.outgrown(seen, ticket))

    def _stop(self, halt: Halt) -> Step | None:
        seen, ticket = self._seen, self._ticket
        ref = ticket.ref if ticket else None
        if not seen.suspended:
            return JobStopped(*self._about, halt, ref)
        stopped = self._cluster.jobs.has_stopped(self._job)
        if seen.altered and not seen.problem:
            return JobRestored(*self._about, ref) if stopped or not seen.locked else None
        if ticket is None:
            return self._obtain() if stopped else None
        if halt is Halt.MISMATCH:
            return self._mend(ticket) if stopped else None
        if seen.problem or ticket.seen.deleting or not terms.matches(seen, ticket.seen):
            return None
        return self._amend(ticket) or self._report(ticket)

    def _obtain(self) -> Step | None:
        seen = self._seen
        if seen.problem:
            return self._hold("ErrWorkloadCompose", seen.problem)
        if seen.prebuilt:
            return self._adopt()
        # A ticket that has finished before its job keeps it from running, unless the job changes.
        for ticket in (each for each in self._tickets if not each.seen.replaced):
            if ticket.seen.deleting or terms.matches(seen, ticket.seen):
                return None
            return TicketDropped(*self._on(ticket))
        return self._request()

    def _adopt(self) -> Step | None:
        name = self._seen.prebuilt
        ticket = self._cluster.jobs.ticket(self._seen.namespace, name)
        if ticket is None:
            return self._hold("PrebuiltWorkloadNotFound", f"Workload {name} does not exist.")
        if ticket in self._tickets:
            return None
        if owner := ticket.seen.owner:
            text = f"Workload {name} belongs to {owner.kind} {owner.name}."
            return self._hold("PrebuiltWorkloadInUse", text)
        return TicketAdopted(*self._about, ticket.ref)

    def _request(self, replaces: str = "") -> Step | None:
        seen = self._seen
        urgency = terms.urgency(self._cluster, seen.priority_class, seen.pod_priority_class)
        if urgency is None:
            kind = "WorkloadPriorityClass" if seen.priority_class else "PriorityClass"
            name = seen.priority_class or seen.pod_priority_class
            return self._hold(f"{kind}NotFound", f'{kind} "{name}" not found')
        return TicketRequested(*self._about, urgency, replaces)

    def _hold(self, reason: str, message: str) -> Step | None:
        return None if message == self._job.held else JobHeld(*self._about, reason, message)

    def _mend(self, ticket: Ticket) -> Step | None:
        seen = self._seen
        if seen.prebuilt and not seen.problem:
            return TicketFinished(*self._on(ticket), Ending.OUT_OF_SYNC)
        urgency = terms.urgency(self._cluster, seen.priority_class, seen.pod_priority_class)
        if ticket.admission or seen.problem or urgency is None:
            return TicketDropped(*self._on(ticket))
        return TicketUpdated(*self._about, ticket.ref, urgency, whole=True)

    def _start(self, ticket: Ticket) -> Step | None:
        """Its readiness of an earlier run must not pass for that of this one."""
        if ticket.seen.readiness not in (None, Readiness.STARTING):
            return ReadinessReported(*self._on(ticket), Readiness.STARTING)
        guest = ticket.errand.guest if ticket.errand else None
        if ticket.errand and not (guest and guest.created and not guest.recall):
            # Its copy is made from the job as its owner wrote it.
            return JobRestored(*self._about, ticket.ref) if self._seen.altered else None
        starts, admission = terms.starts(self._cluster, ticket), ticket.seen.admission
        if starts is None or admission is None:
            return None
        return JobStarted(*self._about, ticket.ref, admission.queue, starts)

    def _run(self, ticket: Ticket) -> Step | None:
        seen = self._seen
        if seen.problem:
            return None
        if seen.elastic and not seen.prebuilt:
            return self._run_elastic(ticket)
        if not seen.elastic and terms.outgrown(seen, ticket):
            return JobResized(*self._about, terms.allowed(ticket))
        joined = slices.join(self._cluster, self._job, ticket)
        return joined or self._amend(ticket) or self._report(ticket)

    def _run_elastic(self, ticket: Ticket) -> Step | None:
        """While it waits to grow, its pods cannot all be ready, and that is not held against it."""
        seen, next_slice = self._seen, self._next
        if step := slices.join(self._cluster, self._job, ticket) or self._amend(ticket):
            return step
        grown = slices.has_grown(seen, ticket)
        if next_slice is None:
            if grown:
                return self._request(replaces=ticket.seen.name)
            return slices.scale_down(self._cluster, self._job, ticket) or self._report(ticket)
        if not grown or not slices.is_for(seen, next_slice.seen):
            return TicketDropped(*self._on(next_slice))
        return self._amend(next_slice)

    def _amend(self, ticket: Ticket) -> Step | None:
        seen = self._seen
        urgency = terms.new_urgency(self._cluster, seen.priority_class, ticket.seen)
        if urgency or (seen.gated_by != ticket.seen.gated_by and not seen.prebuilt):
            return TicketUpdated(*self._about, ticket.ref, urgency)
        return None

    def _report(self, ticket: Ticket) -> Step | None:
        seen, earlier = self._seen, ticket.seen.readiness
        if not ticket.leaving:
            pods = terms.reclaimable(seen, ticket.seen)
            if pods != ticket.seen.reclaimable:
                return ReclaimableReported(*self._on(ticket), pods)
        if seen.suspended:
            readiness = Readiness.STARTING if earlier else None
        else:
            readiness = terms.readiness(earlier, seen.ready)
        if readiness and readiness is not earlier:
            return ReadinessReported(*self._on(ticket), readiness)
        return None
