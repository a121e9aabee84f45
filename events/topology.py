"""How near nodes are to each other, and how near a gang's pods ask to be."""

from reckon.events.values import Requirement, Value


class Slicing(Value, frozen=True):
    """Each run of `size` pods, in rank order, stays within one domain of the node label `level`."""

    level: str
    size: int


class TopologyRequest(Value, frozen=True):
    """Keep these pods within one domain of `level`. With no level or tiers, they go anywhere."""

    level: str = ""  # A node label or, if `tiered`, the name of a tier.
    required: bool = False
    tree: str = ""  # The `TopologySeen` of its flavor, once it has one.
    tiered: bool = False  # Its domains are HyperNodes,
    tier: int | None = None  # and this is the highest tier, if it goes by number.
    slices: tuple[Slicing, ...] = ()  # Widest first. Each divides the one before.
    company: str = ""  # Roles that name the same company share one domain.


class Subgroup(Value, frozen=True):
    """Sorts the pods that match into subgroups, one for each set of values of `label_keys`."""

    name: str
    size: int = 1  # A subgroup starts with at least so many pods, or not at all.
    minimum: int = 0  # How many subgroups the gang needs.
    selector: tuple[Requirement, ...] = ()
    label_keys: tuple[str, ...] = ()
    topology: TopologyRequest | None = None


class TopologySeen(Value, frozen=True):
    uid: str
    name: str
    levels: tuple[str, ...]  # Node labels, widest first.
    wedged: bool = False  # It is being deleted, and has a predecessor's finalizer.


class Members(Value, frozen=True):
    """Nodes or HyperNodes, by exactly one of a name, a pattern for names, and labels."""

    nested: bool = False  # They are HyperNodes.
    name: str = ""
    pattern: str = ""
    labels: tuple[Requirement, ...] | None = None


class HyperNodeSeen(Value, frozen=True):
    uid: str
    name: str
    tier: int  # The lower, the nearer its nodes are to each other.
    tier_name: str = ""
    members: tuple[Members, ...] = ()
    problem: str = ""  # Why it cannot be read.


class DomainCount(Value, frozen=True):
    values: tuple[str, ...]
    count: int


class TopologyAssignment(Value, frozen=True):
    levels: tuple[str, ...]
    domains: tuple[DomainCount, ...]


TopologyObservation = TopologySeen | HyperNodeSeen
