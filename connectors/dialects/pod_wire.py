"""The fields of a Pod that scheduling reads."""

from datetime import datetime
from typing import Any

from msgspec import field

from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.wire import (
    Condition,
    Int32,
    LabelSelector,
    Meta,
    NodeSelector,
    NodeSelectorTerm,
    Toleration,
    Wire,
)
from reckon.events.observations import PodPhase


class Requirements(Wire):
    requests: dict[str, Quantity] = field(default_factory=dict)


class Port(Wire):
    host_port: int = 0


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


class PodAffinityTerm(Wire):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class PodAffinity(Wire):
    required: tuple[PodAffinityTerm, ...] = field(
        default=(), name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(Wire):
    node_affinity: NodeAffinity = field(default_factory=NodeAffinity)
    pod_affinity: PodAffinity = field(default_factory=PodAffinity)
    pod_anti_affinity: PodAffinity = field(default_factory=PodAffinity)


class Spread(Wire):
    when_unsatisfiable: str = "DoNotSchedule"


class Gate(Wire):
    name: str


class PodSpec(Wire):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Requirements = field(default_factory=Requirements)
    overhead: dict[str, Quantity] = field(default_factory=dict)
    scheduler_name: str = "default-scheduler"
    node_name: str = ""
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
