"""What a pod asks of the pods around it: affinity, anti-affinity, spread and host ports."""

from enum import StrEnum

from reckon.events.values import Labels, Requirement, Value

ANY_ADDRESS = "0.0.0.0"


class Selection(Value, frozen=True):
    """The pods with these labels, in a namespace that is named or selected."""

    selector: tuple[Requirement, ...] = ()
    namespaces: tuple[str, ...] = ()
    namespace_selector: tuple[Requirement, ...] | None = None


NOBODY = Selection()


class PodTerm(Value, frozen=True):
    """The domains of a node label in which some pods run."""

    topology_key: str
    pods: Selection
    weight: int = 0  # Of a preference: below zero to keep away.


class Spread(Value, frozen=True):
    topology_key: str
    pods: Selection
    max_skew: int = 1
    min_domains: int = 1
    honours_affinity: bool = True  # Nodes that the pod's selector or affinity rejects do not count.
    honours_taints: bool = False


class HostPort(Value, frozen=True):
    port: int
    protocol: str = "TCP"
    address: str = ANY_ADDRESS


class NeighbourRules(Value, frozen=True):
    """Most pods have none, and then this record is left out."""

    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spreads: tuple[Spread, ...] = ()
    ports: tuple[HostPort, ...] = ()
    preferred: tuple[PodTerm, ...] = ()
    preferred_spreads: tuple[Spread, ...] = ()


class Likeness(Value, frozen=True):
    """A pod that is still to come, as its neighbours will see it."""

    namespace: str
    labels: Labels = Labels()
    neighbours: NeighbourRules | None = None


class Waiver(StrEnum):
    """Required rules that the configuration turns off."""

    AFFINITY = "affinity"  # And anti-affinity.
    SPREAD = "spread"
    PORTS = "ports"
