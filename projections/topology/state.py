"""The objects that describe a cluster's network."""

from reckon.events.topology import HyperNodeSeen, TopologyObservation, TopologySeen


class Topology:
    def __init__(self) -> None:
        self.trees: dict[str, TopologySeen] = {}
        self.hyper_nodes: dict[str, HyperNodeSeen] = {}
        self.version = 0  # For caches only.

    def observe(self, seen: TopologyObservation) -> None:
        self.version += 1
        if isinstance(seen, TopologySeen):
            self.trees[seen.name] = seen
        else:
            self.hyper_nodes[seen.name] = seen

    def forget(self, seen: TopologyObservation) -> None:
        self.version += 1
        known = self.trees if isinstance(seen, TopologySeen) else self.hyper_nodes
        if known.get(seen.name) == seen:
            del known[seen.name]
