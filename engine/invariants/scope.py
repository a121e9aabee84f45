"""Nothing is decided for work outside the scope, nor placed in a queue that bars its namespace."""

from collections.abc import Iterator, Sequence

from reckon.events.decisions import (
    Admitted,
    Decision,
    Evicted,
    Placed,
    QuotaGranted,
    QuotaReturned,
    Waiting,
    WorkloadDecision,
)
from reckon.events.observations import NamespaceSeen, NodeSeen
from reckon.events.values import Requirement
from reckon.projections.cluster import Cluster
from reckon.projections.matching import meets_all


def violations(cluster: Cluster, decisions: Sequence[Decision]) -> Iterator[str]:
    scope = cluster.now.settings.scope
    if scope.whole and not cluster.queues.limit_tenants():
        return
    for decision in (each for each in decisions if isinstance(each, WorkloadDecision)):
        workload = cluster.workloads[decision.workload]
        namespace = cluster.census.namespaces.get(workload.namespace)
        if not _matches(namespace, scope.namespaces):
            yield f"it decides for {workload.key}, whose namespace is outside the scope"
        if _writes_ticket(decision) and not scope.admits:
            yield f"it writes to {workload.key}, and is not to admit"
        for name in _nodes(cluster, decision):
            node = cluster.nodes.get(name)
            if not _matches(node.seen if node else None, scope.nodes):
                yield f"it decides for {workload.key} on node {name}, which is outside the scope"
        if isinstance(decision, Placed) and workload.account and not workload.ticket:
            for queue in cluster.queues.lineage(workload.account):
                if not _matches(namespace, queue.namespaces):
                    yield f"{workload.key} is placed, and queue {queue.name} bars its namespace"


def _matches(seen: NamespaceSeen | NodeSeen | None, selector: tuple[Requirement, ...]) -> bool:
    return not selector or (seen is not None and meets_all(seen.labels, selector))


def _writes_ticket(decision: WorkloadDecision) -> bool:
    kinds = QuotaGranted | QuotaReturned | Admitted | Evicted | Waiting
    return isinstance(decision, kinds) and decision.ticket is not None


def _nodes(cluster: Cluster, decision: WorkloadDecision) -> list[str]:
    if isinstance(decision, Placed):
        return [each.node for each in decision.placements]
    if isinstance(decision, Evicted) and decision.by:
        pods = filter(None, (cluster.pods.get(ref.uid) for ref in decision.pods))
        return [pod.seen.node for pod in pods]
    return []
