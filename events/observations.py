"""What a connector saw in its cluster: the events of an `observed.<cluster>` stream.

An event ending in `Seen` is the whole of what we keep about one object, and replaces the last
one with its UID.
"""

from enum import StrEnum

from reckon.events.batch import BatchJobSeen, BatchPart
from reckon.events.devices import DeviceObservation, PodClaim
from reckon.events.federation import FederationObservation
from reckon.events.flows import FlowObservation
from reckon.events.incidents import BrakeSeen, Gap
from reckon.events.jobs import JobSeen
from reckon.events.neighbours import NeighbourRules
from reckon.events.pod_jobs import QueuedPart, ReplicatedSeen
from reckon.events.policies import PolicyObservation
from reckon.events.provisioning import ProvisionObservation
from reckon.events.queues import QueueObservation
from reckon.events.topology import Subgroup, TopologyObservation, TopologyRequest
from reckon.events.values import Constraints, Labels, Owner, Resources, Taint, Value
from reckon.events.vgpu import Card, VgpuPart
from reckon.events.volumes import PodVolumes, StorageObservation
from reckon.events.workloads import Disruption, WorkloadSeen


class NodeSeen(Value, frozen=True):
    uid: str
    name: str
    labels: Labels
    allocatable: Resources
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    cards: tuple[Card, ...] = ()
    pinned: bool = False  # We have told autoscalers to keep it.


class NamespaceSeen(Value, frozen=True):
    uid: str
    name: str
    labels: Labels


class PriorityClassSeen(Value, frozen=True):
    uid: str
    name: str
    value: int
    default: bool = False
    may_preempt: bool = True


class Grouping(StrEnum):
    """How a pod comes by its group."""

    ALONE = "alone"  # It has none.
    NAMED = "named"  # It names one that somebody else creates, and waits for it.
    BY_OWNER = "by-owner"  # Its controller may declare a minimum, so it waits until that is known.
    IMPLIED = "implied"  # We create one, of minimum 1, and it need not wait.
    TICKET = "ticket"  # It names a `WorkloadSeen`, and runs on that one's quota.


class Membership(Value, frozen=True):
    grouping: Grouping = Grouping.ALONE
    group: str = ""
    role: str = ""
    priority: int = 0  # Among the pods of the group.
    queue: str = ""  # The share queue that it is in for as long as it has no group.


class PodPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    UNKNOWN = "Unknown"


ENDED_PHASES = (PodPhase.SUCCEEDED, PodPhase.FAILED)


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
    neighbours: NeighbourRules | None = None
    unsupported: tuple[str, ...] = ()  # Hard constraints that it has and the log cannot express.
    gates: tuple[str, ...] = ()
    priority: int = 0
    membership: Membership = Membership()
    controller: Owner | None = None
    node: str = ""
    phase: PodPhase = PodPhase.PENDING
    terminating: bool = False
    bound_ms: int = 0
    gone_by_ms: int = 0  # When a terminating pod's grace period ends.
    disruption: Disruption | None = None
    topology: TopologyRequest | None = None
    batch: BatchPart | None = None
    queued: QueuedPart | None = None
    vgpu: VgpuPart | None = None
    volumes: PodVolumes | None = None
    heeds_notice: bool = False  # Something will act on a request that it stop.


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
    disruption: Disruption | None = None
    patience_ms: int | None = None  # How long it may wait before room is reserved for it.
    topology: TopologyRequest | None = None
    subgroups: tuple[Subgroup, ...] = ()
    priority: int | None = None  # If it states the value, and not only a class.
    claims: tuple[PodClaim, ...] = ()  # Members that list the same share it, for the group's life.
    # It only describes its pods, whichever scheduler has them. So it has no turn and no status of
    # ours until they come, reserves nothing, and has their priority unless it states one.
    passive: bool = False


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
    volumes_at_fault: bool = False


class Superseded(Value, frozen=True):
    """Like `Failed`, but the cluster had moved on, so another decision may follow at once."""

    decision: DecisionId
    cause: str
    pod: str = ""


Seen = (
    NodeSeen
    | NamespaceSeen
    | PriorityClassSeen
    | PodSeen
    | GroupSeen
    | WorkloadSeen
    | JobSeen
    | ReplicatedSeen
    | BatchJobSeen
    | FlowObservation
    | DeviceObservation
    | QueueObservation
    | PolicyObservation
    | TopologyObservation
    | ProvisionObservation
    | FederationObservation
    | StorageObservation
    | BrakeSeen
)
Outcome = Applied | Failed | Superseded
Observation = Seen | Gone | Listing | Listed | Gap | Outcome
