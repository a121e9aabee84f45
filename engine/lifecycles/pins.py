"""A node is pinned against scale-down for as long as room is held on it."""

from reckon.events.observations import NodeSeen
from reckon.events.pins import NodePinned, NodeUnpinned
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster


def step(cluster: Cluster, subject: str) -> Step | None:
    node = cluster.objects.get(subject)
    if not isinstance(node, NodeSeen) or node.pinned == cluster.pins.is_wanted(node):
        return None
    kind = NodeUnpinned if node.pinned else NodePinned
    return kind(cluster.name, subject, Ref(node.uid, "", node.name))
