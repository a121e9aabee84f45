"""Where pods are, in the words of a Topology."""

from collections import Counter
from collections.abc import Iterable

from reckon.events.topology import DomainCount, TopologyAssignment
from reckon.projections.cluster import Cluster

HOSTNAME = "kubernetes.io/hostname"


def assignment(cluster: Cluster, tree: str, node_names: Iterable[str]) -> TopologyAssignment | None:
    """There is one node name for each pod. None unless the tree exists and has all the nodes."""
    topology = cluster.topology.trees.get(tree)
    if topology is None:
        return None
    levels = topology.levels
    paths: Counter[tuple[str, ...]] = Counter()
    for node in map(cluster.nodes.get, node_names):
        labels = node.seen.labels if node and node.seen else None
        if labels is None or any(level not in labels for level in levels):
            return None
        paths[tuple(labels[level] for level in levels)] += 1
    first = len(levels) - 1 if levels[-1] == HOSTNAME else 0  # A host says it all.
    domains = (DomainCount(path[first:], count) for path, count in sorted(paths.items()))
    return TopologyAssignment(levels[first:], tuple(domains))
