"""The fields of a Workload. Its templates have not been through a pod's defaulting."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta as Bounds
from msgspec import field

from reckon.connectors.dialects.kueue import topology
from reckon.connectors.dialects.pod_wire import PodSpec, Port
from reckon.connectors.dialects.wire import (
    Amount,
    Condition,
    Count,
    Int32,
    Meta,
    TemplateMeta,
    Wire,
    refuse_repeats,
)


class Requirements(Wire):
    requests: dict[str, Amount] = field(default_factory=dict)
    limits: dict[str, Amount] = field(default_factory=dict)


class Container(Wire):
    resources: Requirements = field(default_factory=Requirements)
    restart_policy: str = ""
    ports: tuple[Port, ...] = ()


class TemplateSpec(PodSpec):
    containers: tuple[Container, ...] = ()  # type: ignore[assignment]
    init_containers: tuple[Container, ...] = ()  # type: ignore[assignment]
    resources: Requirements = field(default_factory=Requirements)  # type: ignore[assignment]
    runtime_class_name: str = ""


class Template(Wire):
    metadata: TemplateMeta = field(default_factory=TemplateMeta)
    spec: TemplateSpec = field(default_factory=TemplateSpec)


class PodSet(Wire):
    template: Template
    name: str = "main"
    count: Count = 1
    min_count: Count | None = None
    topology_request: topology.Request | None = None

    def __post_init__(self) -> None:
        if self.min_count is not None and self.min_count > self.count:
            raise ValueError(f"minCount {self.min_count} is more than count {self.count}")


class ClassReference(Wire):
    kind: str
    name: str


class Spec(Wire):
    pod_sets: Annotated[tuple[PodSet, ...], Bounds(min_length=1)]
    queue_name: str = ""
    priority: Int32 | None = None
    priority_class_ref: ClassReference | None = None
    active: bool = True
    maximum_execution_time_seconds: Annotated[int, Bounds(ge=1, lt=2**31)] | None = None

    def __post_init__(self) -> None:
        refuse_repeats("pod set", [pod_set.name for pod_set in self.pod_sets])


class Assignment(Wire):
    name: str = "main"
    count: Count | None = None
    flavors: dict[str, str] = field(default_factory=dict)
    resource_usage: dict[str, Amount] = field(default_factory=dict)


class Admission(Wire):
    cluster_queue: str
    pod_set_assignments: tuple[Assignment, ...] = ()


class PodSetUpdate(Wire):
    name: str
    node_selector: dict[str, str] = field(default_factory=dict)


class CheckState(Wire):
    name: str
    state: str = ""
    message: str = ""
    last_transition_time: datetime | None = None
    requeue_after_seconds: Int32 = 0
    retry_count: Int32 = 0
    pod_set_updates: tuple[PodSetUpdate, ...] = ()


class RequeueState(Wire):
    count: Int32 = 0
    requeue_at: datetime | None = None


class Reclaimable(Wire):
    name: str
    count: Count = 0


class Status(Wire):
    admission: Admission | None = None
    conditions: tuple[Condition, ...] = ()
    admission_checks: tuple[CheckState, ...] = ()
    reclaimable_pods: tuple[Reclaimable, ...] = ()
    requeue_state: RequeueState = field(default_factory=RequeueState)
    accumulated_past_execution_time_seconds: Int32 = 0


class Workload(Wire):
    metadata: Meta
    spec: Spec
    status: Status = field(default_factory=Status)
