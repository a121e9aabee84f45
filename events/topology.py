"""How near nodes are to each other, and how near a gang's pods ask to be."""

from reckon.events.values import Value


class TopologyRequest(Value, frozen=True):
    """Keep these pods within one domain of `level`."""

    level: str = ""
    required: bool = False
    tree: str = ""  # The `TopologySeen` of its flavor, once it has one.


class Subgroup(Value, frozen=True):
    name: str


class TopologySeen(Value, frozen=True):
    uid: str
    name: str
    levels: tuple[str, ...]  # Node labels, widest first.


class HyperNodeSeen(Value, frozen=True):
    uid: str
    name: str
    tier: int


class DomainCount(Value, frozen=True):
    values: tuple[str, ...]
    count: int


class TopologyAssignment(Value, frozen=True):
    levels: tuple[str, ...]
    domains: tuple[DomainCount, ...]


TopologyObservation = TopologySeen | HyperNodeSeen
