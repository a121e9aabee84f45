"""The fields of a Job, and their defaults.

A template is typed as far as anything here reads or adds to it, since our CRD keeps it unchecked.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano import SCHEDULER
from reckon.connectors.dialects.volcano_topology import NetworkTopology
from reckon.connectors.dialects.wire import (
    Amount,
    Count,
    Int32,
    Positive,
    TemplateMeta,
    Wire,
    read,
    without_nulls,
)
from reckon.connectors.manifests.duration import parse_duration
from reckon.events.batch import BatchAction, BatchEvent
from reckon.events.queues import DEFAULT_QUEUE

DEFAULT_MAX_RETRY = 3
_NEEDS = {"mpi": ("svc", "ssh"), "pytorch": ("svc",), "tensorflow": ("svc",), "ray": ("svc",)}


class Requirements(Wire):
    requests: dict[str, Amount] = field(default_factory=dict)
    limits: dict[str, Amount] = field(default_factory=dict)


class Container(Wire):
    name: str = ""
    image: str = ""
    restart_policy: str = ""
    resources: Requirements = field(default_factory=Requirements)
    env: tuple[dict[str, Any], ...] = ()
    ports: tuple[dict[str, Any], ...] = ()
    volume_mounts: tuple[dict[str, Any], ...] = ()


class PodSpec(Wire):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Requirements = field(default_factory=Requirements)
    overhead: dict[str, Amount] = field(default_factory=dict)
    volumes: tuple[dict[str, Any], ...] = ()
    hostname: str = ""
    subdomain: str = ""
    priority_class_name: str = ""
    restart_policy: Literal["Always", "OnFailure", "Never", ""] = ""


class Template(Wire):
    metadata: TemplateMeta = field(default_factory=TemplateMeta)
    spec: PodSpec = field(default_factory=PodSpec)


class Policy(Wire):
    action: BatchAction
    event: BatchEvent | None = None
    events: tuple[BatchEvent, ...] = ()
    exit_code: Int32 | None = None
    timeout: str | None = None

    def __post_init__(self) -> None:
        parse_duration(self.timeout or "0")

    @property
    def all_events(self) -> tuple[BatchEvent, ...]:
        return tuple(dict.fromkeys(filter(None, (*self.events, self.event))))


class DependsOn(Wire):
    name: tuple[str, ...] = ()
    iteration: str = ""


class Partitions(Wire):
    total_partitions: Positive
    partition_size: Positive
    min_partitions: Count = 0
    network_topology: NetworkTopology | None = None

    @property
    def least_pods(self) -> int:
        return self.min_partitions * self.partition_size


class Task(Wire):
    name: str = ""
    replicas: Count = 0
    min_available: Count | None = None
    max_retry: Annotated[int, msgspec.Meta(ge=-1, lt=2**31)] = 0
    template: Template = field(default_factory=Template)
    policies: tuple[Policy, ...] = ()
    topology_policy: Literal["none", "best-effort", "restricted", "single-numa-node", ""] = ""
    depends_on: DependsOn = field(default_factory=DependsOn)
    partition_policy: Partitions | None = None

    @property
    def minimum(self) -> int:
        if self.min_available is not None:
            return self.min_available
        return (self.partition_policy.least_pods if self.partition_policy else 0) or self.replicas


class Volume(Wire):
    mount_path: str = ""
    volume_claim_name: str = ""
    volume_claim: dict[str, Any] | None = None


class Spec(Wire):
    scheduler_name: str = ""
    queue: str = ""
    min_available: Count = 0
    min_success: Positive | None = None
    max_retry: Count = 0
    priority_class_name: str = ""
    ttl_seconds_after_finished: Count | None = None
    tasks: tuple[Task, ...] = ()
    policies: tuple[Policy, ...] = ()
    plugins: dict[str, tuple[str, ...]] = field(default_factory=dict)
    volumes: tuple[Volume, ...] = ()
    network_topology: NetworkTopology | None = None


class Identity(TemplateMeta):
    """Admission sees a job before it has a UID, and perhaps before it has a name."""

    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""


class Job(Wire):
    metadata: Identity = field(default_factory=Identity)
    spec: Spec = field(default_factory=Spec)

    @property
    def name(self) -> str:
        meta = self.metadata
        return meta.name or f"{meta.generate_name}xxxxx"

    @property
    def group_name(self) -> str:
        return f"{self.name}-{self.metadata.uid}"

    def task(self, name: str) -> Task | None:
        return next((task for task in self.spec.tasks if task.name == name), None)

    def pod_name(self, task: str, index: int) -> str:
        return f"{self.name}-{task}-{index}"

    def host(self, task: Task, index: int) -> str:
        spec = task.template.spec
        return f"{spec.hostname or self.pod_name(task.name, index)}.{spec.subdomain or self.name}"

    def hosts(self, task: Task) -> list[str]:
        """The pods of a template that sets a hostname share it."""
        count = min(task.replicas, 1) if task.template.spec.hostname else task.replicas
        return [self.host(task, index) for index in range(count)]


def defaulted(obj: Json, scheduler: str = SCHEDULER) -> Json:
    """A copy of a Job with every default filled in. Raises `msgspec.ValidationError`."""
    job: Json = without_nulls(obj)
    typed, spec = read(job, Job).spec, job.setdefault("spec", {})
    spec["queue"] = typed.queue or DEFAULT_QUEUE
    spec["schedulerName"] = typed.scheduler_name or scheduler
    spec["maxRetry"] = typed.max_retry or DEFAULT_MAX_RETRY
    spec["minAvailable"] = typed.min_available or sum(task.minimum for task in typed.tasks)
    _default_network(spec)
    for index, task in enumerate(typed.tasks):
        _default_task(spec["tasks"][index], task, index)
    for plugin in typed.plugins:
        for needed in _NEEDS.get(plugin, ()):
            spec["plugins"].setdefault(needed, [])
    return job


def _default_task(task: Json, typed: Task, index: int) -> None:
    task["name"] = typed.name or f"default{index}"
    task["minAvailable"] = typed.minimum
    task["maxRetry"] = typed.max_retry or DEFAULT_MAX_RETRY
    if typed.partition_policy:
        task["partitionPolicy"].setdefault("minPartitions", 0)
        _default_network(task["partitionPolicy"])
    pod = task.get("template", {}).get("spec", {})
    if pod.get("hostNetwork") and not pod.get("dnsPolicy"):
        pod["dnsPolicy"] = "ClusterFirstWithHostNet"


def _default_network(holder: Json) -> None:
    if (network := holder.get("networkTopology")) is not None:
        network["mode"] = network.get("mode") or "hard"
