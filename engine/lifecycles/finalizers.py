"""Letting go of what a predecessor's finalizer keeps from being deleted, once nothing uses it.

A ticket goes at once, like one that we made, so that its job is stopped in the same way.
"""

from reckon.events.decisions import QueueKind
from reckon.events.queues import CheckSeen, FlavorSeen, QuotaQueueSeen
from reckon.events.steps import Step
from reckon.events.ticket_steps import FinalizerRemoved, Guarded
from reckon.events.topology import TopologySeen
from reckon.events.values import Ref
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.tickets import Guardable
from reckon.projections.quota.accounts import AccountId

_KINDS = {
    WorkloadSeen: Guarded.TICKET,
    QuotaQueueSeen: Guarded.QUEUE,
    FlavorSeen: Guarded.FLAVOR,
    CheckSeen: Guarded.CHECK,
    TopologySeen: Guarded.TOPOLOGY,
}


def step(cluster: Cluster, subject: str) -> Step | None:
    seen = cluster.objects.get(subject)
    if not isinstance(seen, Guardable) or not seen.wedged or _is_used(cluster, seen):
        return None
    target = Ref(subject, seen.namespace if isinstance(seen, WorkloadSeen) else "", seen.name)
    return FinalizerRemoved(cluster.name, subject, _KINDS[type(seen)], target)


def _is_used(cluster: Cluster, seen: Guardable) -> bool:
    queues = cluster.queues
    match seen:
        case WorkloadSeen():
            return cluster.jobs.restores_from(seen)
        case QuotaQueueSeen():
            tally = cluster.books.tallies.get(AccountId(QueueKind.QUOTA, seen.name))
            return tally is not None and tally.reserving > 0
        case FlavorSeen():
            groups = (group for queue in queues.quotas.all() for group in queue.groups)
            return any(each.flavor == seen.name for group in groups for each in group.flavors)
        case CheckSeen():
            return any(r.check == seen.name for queue in queues.quotas.all() for r in queue.checks)
        case TopologySeen():
            return any(flavor.topology == seen.name for flavor in queues.flavors.all())
    return False
