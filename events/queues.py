"""Queues as their owners wrote them. The ledger makes one tree of accounts from both kinds.

A *share queue* (Volcano's Queue) has a part of whatever the cluster has, and is charged pod by pod.
A *quota queue* (Kueue's ClusterQueue) has stated amounts, and is charged when it admits a ticket.
"""

from enum import StrEnum

from reckon.events.batch import BatchAction
from reckon.events.values import Labels, Requirement, Resources, Taint, Toleration, Value

ROOT_QUEUE = "root"
DEFAULT_QUEUE = "default"


class Amounts(Value, frozen=True):
    flavor: str
    resources: Resources


class RequireFit(StrEnum):
    """Whether quota is granted only to what also fits on real nodes."""

    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


class NodeGroups(Value, frozen=True):
    """Values of the node label `key`."""

    key: str
    required: tuple[str, ...] = ()
    preferred: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    avoided: tuple[str, ...] = ()


class ShareQueueSeen(Value, frozen=True):
    """A resource that `capability` leaves out is unlimited, and one that it sets to 0 is barred."""

    uid: str
    name: str
    created_ms: int = 0
    parent: str = ""
    weight: int = 1
    priority: int = 0
    capability: Resources = Resources()
    deserved: Resources = Resources()
    guarantee: Resources = Resources()
    reclaimable: bool = True
    strict: bool = False  # Nobody overtakes a workload that cannot start.
    closed: bool = False
    closed_by_parent: bool = False
    node_groups: NodeGroups | None = None
    patience_ms: int | None = None  # How long its first workload waits before room is reserved.
    problem: str = ""  # Why it cannot be read, as a sentence. It then admits nothing.
    namespaces: tuple[Requirement, ...] = ()  # Whose work it takes, as do the queues below it.
    node_wait_ms: int | None = None  # How long a workload waits for new nodes before it preempts.


class CommandSeen(Value, frozen=True):
    """An order to open or close a share queue or, if it names a job, to act on that."""

    uid: str
    namespace: str
    name: str
    created_ms: int
    queue: str
    close: bool
    job: str = ""
    action: BatchAction | None = None


class Quota(Value, frozen=True):
    resource: str
    nominal: int
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class FlavorQuotas(Value, frozen=True):
    flavor: str
    quotas: tuple[Quota, ...]


class ResourceGroup(Value, frozen=True):
    """A pod set gets all of these resources in one flavor. The flavors are tried in order."""

    resources: tuple[str, ...]
    flavors: tuple[FlavorQuotas, ...]


class Stop(StrEnum):
    NONE = "none"
    HOLD = "hold"
    DRAIN = "drain"


class Preempt(StrEnum):
    NEVER = "never"
    LOWER = "lower"
    LOWER_OR_NEWER = "lower-or-newer"
    ANY = "any"


class Preemption(Value, frozen=True):
    within: Preempt = Preempt.NEVER
    reclaim: Preempt = Preempt.NEVER
    while_borrowing: bool = False  # It may evict lower priorities of other queues to borrow,
    borrowing_threshold: int | None = None  # up to this priority.


class Fungibility(Value, frozen=True):
    """When to settle for a flavor without looking at the next."""

    settle_for_borrowing: bool = True
    settle_for_preemption: bool = False
    prefer_preemption: bool = False  # To borrowing, when it has looked at them all.


class CheckRule(Value, frozen=True):
    check: str
    flavors: tuple[str, ...] = ()  # None means all.


class QuotaQueueSeen(Value, frozen=True):
    uid: str
    name: str
    created_ms: int = 0
    cohort: str = ""
    groups: tuple[ResourceGroup, ...] = ()
    namespaces: tuple[Requirement, ...] | None = None  # None selects no namespace.
    strict: bool = False
    stop: Stop = Stop.NONE
    preemption: Preemption = Preemption()
    fungibility: Fungibility = Fungibility()
    weight_milli: int = 1_000
    by_usage: bool = False  # The local queue that has used least goes first.
    checks: tuple[CheckRule, ...] = ()
    patience_ms: int | None = None
    problem: str = ""
    wedged: bool = False  # It is being deleted, and has a predecessor's finalizer.
    node_wait_ms: int | None = None


class CohortSeen(Value, frozen=True):
    uid: str
    name: str
    parent: str = ""
    groups: tuple[ResourceGroup, ...] = ()
    weight_milli: int = 1_000
    problem: str = ""


class LocalQueueSeen(Value, frozen=True):
    uid: str
    namespace: str
    name: str
    queue: str
    stop: Stop = Stop.NONE
    weight_milli: int = 1_000
    consumed: Resources | None = None  # As its status says. Only the first sight of it counts.


class FlavorSeen(Value, frozen=True):
    uid: str
    name: str
    labels: Labels = Labels()
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology: str = ""
    require_fit: RequireFit | None = None
    wedged: bool = False


class Standing(Value, frozen=True):
    """What an object's own status says of whether it can be used."""

    active: bool
    reason: str
    message: str


class CheckSeen(Value, frozen=True):
    """An AdmissionCheck."""

    uid: str
    name: str
    active: bool
    provisions: bool = False  # It asks for new nodes,
    config: str = ""  # as this `ProvisionConfigSeen` says.
    judged: bool = False  # Somebody has said whether it is active.
    wedged: bool = False
    federates: bool = False  # It sends jobs to members, and `config` is a `MemberListSeen`.
    standing: Standing | None = None  # Only if it federates.


class TicketPrioritySeen(Value, frozen=True):
    """A WorkloadPriorityClass."""

    uid: str
    name: str
    value: int


QueueObservation = (
    ShareQueueSeen
    | CommandSeen
    | QuotaQueueSeen
    | CohortSeen
    | LocalQueueSeen
    | FlavorSeen
    | CheckSeen
    | TicketPrioritySeen
)
