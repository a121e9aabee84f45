"""What rules a node out for a pod, however empty the node is.

A filter returns the words that follow a count of nodes in a pod's condition, or nothing.
"""

from reckon.events.observations import NodeSeen
from reckon.events.values import Constraints
from reckon.projections.matching import CORDON, blocking_taint, node_matches, tolerated


def cordon(pod: Constraints, node: NodeSeen) -> str:
    return "cordoned" if node.cordoned and not tolerated(CORDON, pod.tolerations) else ""


def selector(pod: Constraints, node: NodeSeen) -> str:
    for key, value in pod.selector.items():
        if node.labels.get(key) != value:
            return f"not matching its node selector {key}={value}"
    return ""


def affinity(pod: Constraints, node: NodeSeen) -> str:
    if pod.affinity and not any(node_matches(node.name, node.labels, t) for t in pod.affinity):
        return "not matching its required node affinity"
    return ""


def taints(pod: Constraints, node: NodeSeen) -> str:
    taint = blocking_taint(node.taints, pod.tolerations)
    if taint is None:
        return ""
    value = f"={taint.value}" if taint.value else ""
    return f"with the untolerated taint {taint.key}{value}:{taint.effect}"


FILTERS = (selector, affinity, cordon, taints)


def objection(pod: Constraints, node: NodeSeen) -> str:
    for each in FILTERS:
        if found := each(pod, node):
            return found
    return ""
