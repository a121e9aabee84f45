"""The fields of a Pod that scheduling reads."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta as Bounds
from msgspec import field

from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.wire import (
    Condition,
    Int32,
    LabelSelector,
    Meta,
    NodeSelector,
    NodeSelectorTerm,
    Positive,
    Toleration,
    Wire,
)
from reckon.events.observations import PodPhase


class Requirements(Wire):
    requests: dict[str, Quantity] = field(default_factory=dict)


class Port(Wire):
    host_port: Int32 = 0
    container_port: Int32 = 0
    protocol: str = ""
    host_ip: str = field(default="", name="hostIP")


class Container(Wire):
    name: str = ""
    resources: Requirements = field(default_factory=Requirements)
    restart_policy: str = ""
    ports: tuple[Port, ...] = ()


class PreferredTerm(Wire):
    weight: Int32
    preference: NodeSelectorTerm


class NodeAffinity(Wire):
    required: NodeSelector | None = field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[PreferredTerm, ...] = field(
        default=(), name="preferredDuringSchedulingIgnoredDuringExecution"
    )


class Selecting(Wire, kw_only=True):
    topology_key: str
    label_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class PodAffinityTerm(Selecting, kw_only=True):
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class WeightedTerm(Wire):
    weight: Annotated[int, Bounds(ge=1, le=100)]
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Wire):
    required: tuple[PodAffinityTerm, ...] = field(
        default=(), name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[WeightedTerm, ...] = field(
        default=(), name="preferredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(Wire):
    node_affinity: NodeAffinity = field(default_factory=NodeAffinity)
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAffinity | None = None


class Spread(Selecting, kw_only=True):
    max_skew: Positive
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"] = "DoNotSchedule"
    min_domains: Positive | None = None
    node_affinity_policy: Literal["Honor", "Ignore"] | None = None
    node_taints_policy: Literal["Honor", "Ignore"] | None = None

    @property
    def required(self) -> bool:
        return self.when_unsatisfiable == "DoNotSchedule"


class Gate(Wire):
    name: str


class PodSpec(Wire):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Requirements = field(default_factory=Requirements)
    overhead: dict[str, Quantity] = field(default_factory=dict)
    scheduler_name: str = "default-scheduler"
    node_name: str = ""
    host_network: bool = False
    priority: Int32 = 0
    priority_class_name: str = ""
    preemption_policy: str = ""
    active_deadline_seconds: int | None = None
    node_selector: dict[str, str] = field(default_factory=dict)
    affinity: Affinity = field(default_factory=Affinity)
    tolerations: tuple[Toleration, ...] = ()
    scheduling_gates: tuple[Gate, ...] = ()
    topology_spread_constraints: tuple[Spread, ...] = ()
    volumes: tuple[dict[str, Any], ...] = ()
    scheduling_group: dict[str, Any] | None = None
    workload_ref: dict[str, Any] | None = None
    eviction_responders: tuple[dict[str, Any], ...] = ()


class ContainerStatus(Wire):
    name: str = ""
    resources: Requirements | None = None
    allocated_resources: dict[str, Quantity] = field(default_factory=dict)


class PodStatus(Wire):
    phase: PodPhase = PodPhase.PENDING
    start_time: datetime | None = None
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    resize: str = ""
    resources: Requirements | None = None
    allocated_resources: dict[str, Quantity] = field(default_factory=dict)


class Pod(Wire):
    metadata: Meta
    spec: PodSpec
    status: PodStatus = field(default_factory=PodStatus)
