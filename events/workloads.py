"""Tickets: requests for quota, made before there are any pods. Kueue's Workload is one."""

from enum import StrEnum

from reckon.events.devices import PodClaim
from reckon.events.topology import TopologyAssignment, TopologyRequest
from reckon.events.values import Constraints, Labels, Owner, Resources, Value


class Disruption(Value, frozen=True):
    """What a pod, a group or a ticket says about evicting and being evicted."""

    protected: bool = False  # It has asked not to be evicted.
    critical: bool = False  # It is part of the cluster itself.
    min_run_ms: int = 0
    max_run_ms: int | None = None
    may_preempt: bool = True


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
    # The rest is from its status, whoever wrote that.
    admission: Admission | None = None
    reserved_ms: int = 0
    admitted: bool = False
    checks_ready: tuple[str, ...] = ()
    evicted_ms: int | None = None  # While it still has its admission.
    reclaimable: Resources = Resources()  # Pods that it no longer needs, by pod set.
    finished: bool = False
    deleting: bool = False
