"""Tickets: requests for quota, made before there are any pods. Kueue's Workload is one."""

from enum import StrEnum

from reckon.events.devices import PodClaim
from reckon.events.neighbours import Likeness
from reckon.events.topology import TopologyAssignment, TopologyRequest
from reckon.events.values import Constraints, Labels, Owner, Resources, Value
from reckon.events.volumes import PodVolumes

LONGEST_NOTE = 512  # So much is kept of another controller's message.


class Disruption(Value, frozen=True):
    """What a pod, a group or a ticket says about evicting and being evicted."""

    protected: bool = False  # It has asked not to be evicted.
    critical: bool = False  # It is part of the cluster itself.
    min_run_ms: int = 0
    max_run_ms: int | None = None
    may_preempt: bool = True
    indivisible: bool = False  # Not even pods beyond its minimum go without the rest.


class ContainerRole(StrEnum):
    MAIN = "main"
    INIT = "init"
    SIDECAR = "sidecar"


class ContainerSize(Value, frozen=True):
    """As written, zeros included: defaults depend on other objects."""

    role: ContainerRole
    requests: Resources
    limits: Resources = Resources()


class PodSize(Value, frozen=True):
    containers: tuple[ContainerSize, ...]  # Init containers and sidecars in their order.
    whole: Resources = Resources()  # Pod-level requests, with limits standing in.
    overhead: Resources = Resources()
    runtime_class: str = ""


class PodSet(Value, frozen=True):
    """`count` alike pods. A claim from a template is AWAITED."""

    name: str
    count: int
    size: PodSize
    min_count: int | None = None
    constraints: Constraints = Constraints()
    claims: tuple[PodClaim, ...] = ()
    unsupported: tuple[str, ...] = ()
    topology: TopologyRequest | None = None
    scheduler: str = ""  # Unless it is left to the default one, whose place we take.
    likeness: Likeness | None = None  # If its pods have labels, or rules about other pods.
    volumes: PodVolumes | None = None


class Assignment(Value, frozen=True):
    pod_set: str
    count: int
    flavors: Labels  # By resource.
    usage: Resources  # Of all its pods together.
    topology: TopologyAssignment | None = None


class Admission(Value, frozen=True):
    queue: str
    assignments: tuple[Assignment, ...]


class Ground(StrEnum):
    """Why a workload is evicted."""

    PRIORITY = "priority"  # For a more urgent one of its own queue.
    RECLAIM = "reclaim"  # Its queue had borrowed what another one owns.
    BORROWING = "borrowing"  # For a more urgent one, which borrows too.
    FAIR_SHARE = "fair-share"
    QUEUE_STOPPED = "queue-stopped"
    LOCAL_QUEUE_STOPPED = "local-queue-stopped"
    DEACTIVATED = "deactivated"
    CHECK = "check"  # An admission check asks for another try.
    NOT_STARTED = "not-started"  # Its pods were not ready in time,
    NOT_RECOVERED = "not-recovered"  # or not ready again.
    RECALLED = "recalled"  # Its job has left the member cluster that it was given.


class Answer(StrEnum):
    PENDING = "pending"
    READY = "ready"
    RETRY = "retry"
    REJECTED = "rejected"


class RoleSelector(Value, frozen=True):
    role: str  # A pod set.
    labels: Labels


class CheckState(Value, frozen=True):
    """What an admission check's controller has said of a ticket."""

    name: str
    answer: Answer = Answer.PENDING
    message: str = ""
    retries: int = 0
    selectors: tuple[RoleSelector, ...] = ()  # Of nodes, which it adds to the pods'.


class Readiness(StrEnum):
    STARTING = "starting"
    READY = "ready"
    RECOVERING = "recovering"


class WorkloadSeen(Value, frozen=True):
    """Without an `owner` it is quota alone, and needs no nodes."""

    uid: str
    namespace: str
    name: str
    created_ms: int
    generation: int
    queue: str  # A local queue.
    pod_sets: tuple[PodSet, ...]
    priority: int | None = None
    priority_class: str = ""  # A `TicketPrioritySeen`, whose value then counts.
    pod_priority_class: str = ""
    active: bool = True
    owner: Owner | None = None
    disruption: Disruption | None = None
    stop_ms: int = 0  # How long it keeps its quota once evicted, if it has no owner.
    problem: str = ""  # Why it cannot be read, as a sentence.
    gated_by: str = ""
    replaces: str = ""  # The name of the slice of its elastic job that came before it,
    first_slice: str = ""  # and of the first.
    # The rest is from its status, whoever wrote that.
    replaced: bool = False
    admission: Admission | None = None
    reserved_ms: int = 0
    admitted: bool = False
    admitted_ms: int = 0
    ran_ms: int = 0  # In earlier admissions.
    checks: tuple[CheckState, ...] = ()
    readiness: Readiness | None = None  # Of its pods, if anybody reports on them.
    readiness_ms: int = 0
    evicted_ms: int | None = None  # While it still has its admission.
    reclaimable: Resources = Resources()  # Pods that it no longer needs, by pod set.
    finished: bool = False
    finished_ms: int = 0
    deleting: bool = False
    wedged: bool = False  # It is being deleted, and has a predecessor's finalizer.
    deactivating: bool = False  # A reason has been given, which its eviction will take over.
    last_evicted_ms: int | None = None  # These two stay until it has quota again.
    evicted_for: Ground | None = None  # Not set for a preemption.
    set_aside: bool = False  # It has not been put back in its queue since.
    requeues: int = 0  # How often its pods were not ready in time.
    requeue_ms: int | None = None  # It stays out of its queue until this is cleared.

    @property
    def checks_ready(self) -> tuple[str, ...]:
        return tuple(check.name for check in self.checks if check.answer is Answer.READY)
