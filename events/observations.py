"""What a connector saw in its cluster: the events of an `observed.<cluster>` stream.

An event ending in `Seen` is the whole of what we keep about one object, and replaces the last
one with its UID.
"""

from enum import StrEnum

from reckon.events.devices import DeviceObservation, PodClaim
from reckon.events.values import (
    Labels,
    NodeTerm,
    Requirement,
    Resources,
    Taint,
    Toleration,
    Value,
)


class NodeSeen(Value, frozen=True):
    uid: str
    name: str
    labels: Labels
    allocatable: Resources
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False


class NamespaceSeen(Value, frozen=True):
    uid: str
    name: str
    labels: Labels


class PriorityClassSeen(Value, frozen=True):
    uid: str
    name: str
    value: int
    default: bool = False


class Preference(Value, frozen=True):
    weight: int
    term: NodeTerm


class Constraints(Value, frozen=True):
    """Which nodes a pod accepts, whatever runs on them."""

    selector: Labels = Labels()
    affinity: tuple[NodeTerm, ...] = ()  # Alternatives; none means any node.
    preferences: tuple[Preference, ...] = ()
    tolerations: tuple[Toleration, ...] = ()


class PodTerm(Value, frozen=True):
    """The pods that a pod refuses to share a topology domain with."""

    topology_key: str
    selector: tuple[Requirement, ...]
    namespaces: tuple[str, ...] = ()
    namespace_selector: tuple[Requirement, ...] | None = None


class Owner(Value, frozen=True):
    api_version: str
    kind: str
    name: str
    uid: str


class Grouping(StrEnum):
    """How a pod comes by its group."""

    ALONE = "alone"  # It has none.
    NAMED = "named"  # It names one that somebody else creates, and waits for it.
    BY_OWNER = "by-owner"  # Its controller may declare a minimum, so it waits until that is known.
    IMPLIED = "implied"  # We create one, of minimum 1, and it need not wait.


class Membership(Value, frozen=True):
    grouping: Grouping = Grouping.ALONE
    group: str = ""
    role: str = ""
    priority: int = 0  # Among the pods of the group.


class PodPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    UNKNOWN = "Unknown"


class PodSeen(Value, frozen=True):
    uid: str
    namespace: str
    name: str
    created_ms: int
    scheduler: str
    requests: Resources  # Includes its one of the node's `pods`.
    labels: Labels = Labels()
    constraints: Constraints = Constraints()
    claims: tuple[PodClaim, ...] = ()
    repels: tuple[PodTerm, ...] = ()
    unsupported: tuple[str, ...] = ()  # Hard constraints that it has and the log cannot express.
    gates: tuple[str, ...] = ()
    priority: int = 0
    membership: Membership = Membership()
    controller: Owner | None = None
    node: str = ""
    phase: PodPhase = PodPhase.PENDING
    terminating: bool = False


class RoleMinimum(Value, frozen=True):
    role: str
    count: int


class Minimum(Value, frozen=True):
    """How many pods must run together: in all, and of each role."""

    count: int = 0
    roles: tuple[RoleMinimum, ...] = ()


class GroupPhase(StrEnum):
    PENDING = "pending"
    ADMITTED = "admitted"
    RUNNING = "running"
    BROKEN = "broken"  # Some pods run, and the rest of the minimum cannot.
    COMPLETED = "completed"


class GroupProgress(Value, frozen=True):
    phase: GroupPhase
    running: int = 0
    succeeded: int = 0
    failed: int = 0


class GroupSeen(Value, frozen=True):
    uid: str
    namespace: str
    name: str
    created_ms: int
    minimum: Minimum
    min_resources: Resources = Resources()
    queue: str = ""
    priority_class: str = ""
    unsupported: tuple[str, ...] = ()
    progress: GroupProgress | None = None  # As its status says, whoever wrote that.


class Gone(Value, frozen=True):
    uid: str


class Listing(Value, frozen=True):
    """What the log says of these kinds may be out of date. Nothing is decided meanwhile."""

    kinds: tuple[str, ...]


class Listed(Value, frozen=True):
    """The log has caught up with this kind."""

    kind: str


class DecisionId(Value, frozen=True, order=True):
    round: int
    index: int


class Applied(Value, frozen=True):
    """A decision took effect. A placement needs none of these: seeing the pod bound confirms it."""

    decision: DecisionId


class Failed(Value, frozen=True):
    """A decision, or its part for one pod, was refused and can no longer take effect."""

    decision: DecisionId
    cause: str
    pod: str = ""
    devices_at_fault: bool = False


class Superseded(Value, frozen=True):
    """Like `Failed`, but the cluster had moved on, so another decision may follow at once."""

    decision: DecisionId
    cause: str
    pod: str = ""


Seen = NodeSeen | NamespaceSeen | PriorityClassSeen | PodSeen | GroupSeen | DeviceObservation
Outcome = Applied | Failed | Superseded
Observation = Seen | Gone | Listing | Listed | Outcome
