"""The types of the fields that the simulated cluster itself reads.

They are only checked, never used: once an object has passed, the code reads its JSON unguarded.
The dialects check the fields that the scheduler reads.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta as Bounds

from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.wire import Int32, LabelSelector, Wire
from reckon.connectors.simulated.limits import MOST_COMPLETIONS, MOST_COPIES

Count = Annotated[int, Bounds(ge=0, lt=2**31)]
Replicas = Annotated[int, Bounds(ge=0, le=MOST_COPIES)]
Text = Annotated[str, Bounds(min_length=1)]
Indexes = Annotated[str, Bounds(pattern=r"^(\d{1,9}(-\d{1,9})?(,|$))*$")]
Strings = dict[str, str] | None
Resources = dict[str, Quantity] | None
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
Preemption = Literal["PreemptLowerPriority", "Never"]


class Owner(Wire):
    kind: str
    name: str
    api_version: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(Wire):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    deletion_grace_period_seconds: int = 0
    labels: Strings = None
    annotations: Strings = None
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[Owner, ...] = ()


class Condition(Wire):
    type: str
    status: str = ""
    last_transition_time: datetime | None = None


class Status(Wire):
    conditions: tuple[Condition, ...] = ()


class Object(Wire):
    metadata: Metadata
    spec: dict[str, Any] | None = None
    status: Status | None = None


class Requirements(Wire, forbid_unknown_fields=True):
    """A misspelt `requests` would otherwise make a pod that asks for nothing."""

    requests: Resources = None
    limits: Resources = None
    claims: tuple[Any, ...] = ()


class Port(Wire):
    container_port: Annotated[int, Bounds(ge=1, le=65535)] = 1
    host_port: Annotated[int, Bounds(ge=0, le=65535)] = 0


class Container(Wire):
    name: str = ""
    restart_policy: str = ""
    resources: Requirements | None = None
    ports: tuple[Port, ...] = ()


class Toleration(Wire):
    operator: Literal["", "Equal", "Exists", "Gt", "Lt"] = ""
    effect: Effect | Literal[""] = ""


class Named(Wire):
    name: Text


class PodClaim(Named):
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class PodSpec(Wire):
    containers: Annotated[list[Container], Bounds(min_length=1)]
    init_containers: tuple[Container, ...] = ()
    resources: Requirements | None = None
    overhead: Resources = None
    node_name: str = ""
    node_selector: Strings = None
    tolerations: tuple[Toleration, ...] = ()
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: tuple[PodClaim, ...] = ()
    priority: Int32 = 0
    priority_class_name: str = ""
    preemption_policy: Preemption = "Never"
    runtime_class_name: str = ""
    host_network: bool = False
    active_deadline_seconds: Annotated[int, Bounds(ge=1, lt=2**31)] = 1
    termination_grace_period_seconds: Int32 = 0


class PodStatus(Status):
    phase: Literal["Pending", "Running", "Succeeded", "Failed", "Unknown"] = "Pending"
    resource_claim_statuses: tuple[PodClaim, ...] = ()
    container_statuses: tuple[dict[str, Any], ...] = ()


class Pod(Wire):
    spec: PodSpec
    status: PodStatus | None = None


class Taint(Wire):
    key: Text
    effect: Effect


class NodeSpec(Wire):
    taints: tuple[Taint, ...] = ()


class NodeStatus(Wire):
    capacity: Resources = None
    allocatable: Resources = None


class Node(Wire):
    spec: NodeSpec | None = None
    status: NodeStatus | None = None


class PriorityClass(Wire):
    value: Int32 = 0
    global_default: bool = False
    preemption_policy: Preemption = "Never"


class Overhead(Wire):
    pod_fixed: Resources = None


class Scheduling(Wire):
    node_selector: Strings = None
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Wire):
    overhead: Overhead | None = None
    scheduling: Scheduling | None = None


class Limit(Wire):
    type: str
    min: Resources = None
    max: Resources = None
    default: Resources = None
    default_request: Resources = None


class LimitRangeSpec(Wire):
    limits: tuple[Limit, ...] = ()


class LimitRange(Wire):
    spec: LimitRangeSpec | None = None


class Template(Wire):
    spec: dict[str, Any]
    metadata: Metadata | None = None


class Ordinals(Wire):
    start: Count = 0


class ReplicatedSpec(Wire):
    template: Template
    selector: LabelSelector | None = None
    replicas: Replicas = 1
    paused: bool = False
    pod_management_policy: Literal["OrderedReady", "Parallel"] = "OrderedReady"
    ordinals: Ordinals | None = None


class Replicated(Wire):
    spec: ReplicatedSpec


class ExitCodes(Wire):
    operator: Literal["In", "NotIn"]
    values: tuple[int, ...]


class FailureRule(Wire):
    action: Literal["FailJob", "FailIndex", "Ignore", "Count"]
    on_exit_codes: ExitCodes | None = None
    on_pod_conditions: tuple[Condition, ...] = ()


class FailurePolicy(Wire):
    rules: tuple[FailureRule, ...] = ()


class JobSpec(Wire):
    template: Template
    parallelism: Replicas = 1
    completions: Annotated[int, Bounds(ge=0, le=MOST_COMPLETIONS)] = 1
    completion_mode: Literal["NonIndexed", "Indexed"] = "NonIndexed"
    backoff_limit: Count = 6
    backoff_limit_per_index: Count = 0
    max_failed_indexes: Count = 0
    suspend: bool = False
    active_deadline_seconds: Count = 0
    ttl_seconds_after_finished: Count = 0
    pod_failure_policy: FailurePolicy | None = None
    pod_replacement_policy: Literal["TerminatingOrFailed", "Failed"] = "Failed"


class JobStatus(Wire):
    succeeded: Count = 0
    failed: Count = 0
    start_time: datetime | None = None
    completed_indexes: Indexes = ""
    failed_indexes: Indexes = ""


class Job(Wire):
    spec: JobSpec
    status: JobStatus | None = None


class PodGroupSpec(Wire):
    min_member: Count = 0
    min_resources: Resources = None


class PodGroup(Wire):
    spec: PodGroupSpec | None = None


class ClaimTemplate(Wire):
    spec: Template
