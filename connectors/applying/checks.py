"""Whether a placement still holds. The world may have moved since it was decided."""

from reckon.connectors.applying.gateway import Stale
from reckon.connectors.applying.vgpu import check_cards
from reckon.connectors.applying.volumes import check_claims
from reckon.connectors.watching.mirror import Mirror
from reckon.events.decisions import Placed, Placement
from reckon.events.observations import GroupSeen, NodeSeen, PodSeen
from reckon.projections.cluster import Cluster
from reckon.projections.matching import CORDON, blocking_taint
from reckon.projections.workloads import Stage


def is_bound(mirror: Mirror, placement: Placement) -> bool:
    pod = mirror.get(placement.pod.uid, PodSeen)
    return pod is not None and pod.node == placement.node


def check_placement(mirror: Mirror, cluster: Cluster, placement: Placement) -> PodSeen:
    """Raises `Stale`."""
    name = placement.pod.name
    pod, node = mirror.get(placement.pod.uid, PodSeen), mirror.get(placement.node_uid, NodeSeen)
    if pod is None or pod.terminating:
        raise Stale(f"pod {name} was deleted")
    if pod.node:
        raise Stale(f"pod {name} was bound to {pod.node} by someone else")
    if pod.requests != placement.requests:
        raise Stale(f"pod {name} was resized")
    if node is None:
        raise Stale(f"node {placement.node} is gone")
    taints = (*node.taints, CORDON) if node.cordoned else node.taints
    if taint := blocking_taint(taints, pod.constraints.tolerations):
        raise Stale(f"node {node.name} now has the taint {taint.key}")
    if pod.vgpu:
        check_cards(node, placement)
    check_claims(cluster, pod)
    ledger = cluster.nodes.get(node.name)
    by_dra = {asked.resource for grant in placement.claims for asked in grant.extended}
    counted = placement.requests.keys() - by_dra
    in_use = cluster.seating.in_use
    if ledger and any(in_use(node.name, name) > ledger.allocatable(name) for name in counted):
        raise Stale(f"node {node.name} no longer has the room")
    return pod


def check_scope(cluster: Cluster, placement: Placement) -> None:
    """Raises `Stale`. Ask only before a gang's first bind: from then on it is seen through."""
    if not (cluster.now.settings.scope.places and cluster.scope.has_node(placement.node)):
        raise Stale(f"node {placement.node} has left Reckon's scope")
    if not cluster.scope.has_namespace(placement.pod.namespace):
        raise Stale(f"namespace {placement.pod.namespace} has left Reckon's scope")


def check_guest(cluster: Cluster, decision: Placed) -> None:
    """Raises `Stale`. Ask before each bind: while it was retried, the job may have moved."""
    if decision.of_copy:
        workload = cluster.workloads.get(decision.workload)
        if workload is None or workload.ticket is None:
            raise Stale("its job has left this cluster")


def check_gang(mirror: Mirror, cluster: Cluster, decision: Placed) -> None:
    """Raises `Stale` unless binding these pods would leave their gang whole."""
    if decision.group is None or decision.minimum is None:
        return
    group = mirror.get(decision.group.uid, GroupSeen)
    if group is None or group.minimum != decision.minimum or group.unsupported:
        raise Stale(f"PodGroup {decision.group.name} has changed")
    workload = cluster.workloads.get(decision.workload)
    bound = workload.placed - workload.stages[Stage.BINDING] if workload else 0
    if bound + len(decision.placements) < decision.minimum.count:
        raise Stale("other pods of the gang were not bound after all")
