"""A ticket's own life. Of these rules, the first that applies gives its next step.

1. One that has been finished for long enough is deleted.
2. One that is inactive, and has nothing more to stop, is shelved.
3. It has an entry for each admission check that applies to it.
4. It is deactivated if a check rejects it, its time is up, or it has been late too often.
5. It goes back to its queue when what kept it out is over.
6. Its priority follows an edit of its class.

Evictions take pods with them, so they are decided in the ticket's turn, which asks `lapse`.
"""

from reckon.engine.quota.checks import required_checks
from reckon.events.queues import Stop
from reckon.events.steps import Step
from reckon.events.ticket_steps import (
    ChecksListed,
    Deactivation,
    TicketDeactivated,
    TicketExpired,
    TicketReprioritized,
    TicketRequeued,
    TicketShelved,
)
from reckon.events.workloads import Answer, Ground, Readiness, WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.tickets import done_by_ms, expiry_ms, ready_by_ms, workload_of
from reckon.projections.tickets import Ticket


def step(cluster: Cluster, subject: str) -> Step | None:
    seen = cluster.objects.get(subject)
    if not isinstance(seen, WorkloadSeen) or seen.deleting:
        return None
    workload = workload_of(cluster, seen)
    ticket = workload.ticket if workload else None
    if ticket is None or ticket.granted or ticket.evicting:
        return None  # Its status is about to change.
    about = cluster.name, subject, ticket.ref
    if seen.finished:
        expired = _is_past(cluster, expiry_ms(cluster.now.settings, seen))
        return TicketExpired(*about) if expired else None
    if not seen.pod_sets:
        return None  # Its spec cannot be read, so no change to that would be seen.
    if not seen.active:
        return TicketShelved(*about) if _needs_shelving(seen) else None
    if (checks := _checks(cluster, ticket)) not in (None, tuple(c.name for c in seen.checks)):
        return ChecksListed(*about, checks or (), seen.admission is not None)
    if cause := _deactivation(cluster, seen):
        return TicketDeactivated(*about, seen.generation, cause)
    if _may_return(cluster, ticket):
        return TicketRequeued(*about, seen.requeue_ms)
    if ticket.new_priority is not None:
        return TicketReprioritized(*about, seen.priority_class, ticket.new_priority)
    return None


def lapse(cluster: Cluster, seen: WorkloadSeen) -> Ground | None:
    """Why an active ticket must give its quota back and try again, if it must."""
    if _deactivation(cluster, seen):
        return None
    if any(check.answer is Answer.RETRY for check in seen.checks):
        return Ground.CHECK
    if _is_late(cluster, seen):
        return Ground.NOT_STARTED if seen.readiness is Readiness.STARTING else Ground.NOT_RECOVERED
    queue = cluster.queues.quotas.get(seen.admission.queue) if seen.admission else None
    # A queue that is being deleted does not wait for checks that may never be answered.
    return Ground.QUEUE_STOPPED if queue and queue.wedged and not seen.admitted else None


def _deactivation(cluster: Cluster, seen: WorkloadSeen) -> Deactivation | None:
    if seen.deactivating:
        return Deactivation.ASKED
    if any(check.answer is Answer.REJECTED for check in seen.checks):
        return Deactivation.REJECTED
    if _is_past(cluster, done_by_ms(seen)):
        return Deactivation.OUT_OF_TIME
    rules = cluster.now.settings.pods_ready
    if rules and _is_late(cluster, seen) and not rules.backoff.allows(seen.requeues + 1):
        return Deactivation.OUT_OF_RETRIES
    return None


def _needs_shelving(seen: WorkloadSeen) -> bool:
    if seen.admission and seen.evicted_ms is None:
        return False  # Its eviction will do that.
    counts = seen.requeues > 0 or seen.requeue_ms is not None
    return seen.deactivating or counts or seen.last_evicted_ms is None


def _checks(cluster: Cluster, ticket: Ticket) -> tuple[str, ...] | None:
    """Until its flavors are known: those for any flavor, and those that it has met before."""
    seen, account = ticket.seen, ticket.account
    queue = cluster.queues.quotas.get(account.name) if account else None
    if queue is None or queue.problem or seen.problem or ticket.leaving:
        return None
    if not queue.checks:
        return ()
    if seen.admission:
        assignments = seen.admission.assignments
        return required_checks(queue, {f for each in assignments for f in each.flavors.values()})
    offered = {each.flavor for group in queue.groups for each in group.flavors}
    met = {check.name for check in seen.checks}
    rules = (r for r in queue.checks if r.check in met or offered <= set(r.flavors or offered))
    return tuple(sorted({rule.check for rule in rules}))


def _may_return(cluster: Cluster, ticket: Ticket) -> bool:
    seen, queues = ticket.seen, cluster.queues
    if not ticket.waiting:
        return False
    if seen.requeue_ms is not None:
        return _is_past(cluster, seen.requeue_ms)
    if seen.evicted_for in (Ground.QUEUE_STOPPED, Ground.LOCAL_QUEUE_STOPPED):
        local = queues.locals.get(seen.queue, seen.namespace)
        queue = queues.quotas.get(local.queue) if local else None
        if not (local and queue and local.stop is queue.stop is Stop.NONE):
            return False
    return seen.set_aside


def _is_late(cluster: Cluster, seen: WorkloadSeen) -> bool:
    """The silence of the member that has its pods evicts nothing."""
    errand = cluster.errands.by_uid.get(seen.owner.uid) if seen.owner else None
    late = _is_past(cluster, ready_by_ms(cluster.now.settings, seen))
    return late and not (errand and errand.is_excused)


def _is_past(cluster: Cluster, time_ms: int | None) -> bool:
    return time_ms is not None and time_ms <= cluster.now.time_ms
