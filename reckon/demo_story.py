"""The story that `reckon demo` tells: a Saturday on a cluster of 96 GPUs that four teams share."""

from collections.abc import Iterator
from typing import NamedTuple

from reckon.connectors import kinds
from reckon.connectors.client import Json

START = "2026-01-03T00:00:00Z"
GPU = "nvidia.com/gpu"
DRIVER = "gpu.nvidia.com"
NODES, NODES_IN_A_RACK, GPUS_IN_A_NODE = 12, 4, 8
PRIORITIES = {"low": 10, "normal": 100, "high": 1000}
# Each team's department, and the GPUs that it owns. What it leaves idle, the others may borrow.
TEAMS = {
    "language": ("research", 32),
    "vision": ("research", 16),
    "search": ("product", 32),
    "speech": ("product", 16),
}


class Job(NamedTuple):
    arrives: str
    team: str
    name: str
    pods: int
    gpus_each: int
    runs: str
    priority: str = "normal"


JOBS = (
    Job("0h", "language", "pretrain", 4, 8, "30h", "high"),
    Job("0h", "search", "embed", 4, 2, "9h"),
    Job("0h30m", "speech", "transcribe", 6, 1, "5h", "low"),
    Job("1h", "vision", "segment", 2, 4, "7h"),
    Job("2h15m", "search", "rerank", 2, 8, "6h"),
    Job("3h", "speech", "vocoder", 1, 8, "8h"),
    Job("4h", "language", "ablate", 4, 4, "2h", "low"),
    Job("6h45m", "vision", "detect", 2, 8, "5h"),
    Job("8h", "search", "notebook", 1, 1, "10h", "high"),
    Job("9h10m", "speech", "diarize", 4, 2, "3h"),
    Job("9h30m", "search", "distill", 3, 8, "4h"),
    Job("10h", "language", "evaluate", 4, 1, "1h30m"),
    Job("11h20m", "vision", "caption", 2, 8, "3h"),
    Job("12h", "speech", "align", 2, 4, "4h", "low"),
    Job("13h", "language", "finetune", 2, 8, "3h30m"),
    Job("14h40m", "search", "index", 4, 2, "2h"),
    Job("16h", "vision", "diffusion", 4, 8, "8h"),
    Job("18h30m", "speech", "translate", 2, 8, "7h"),
    Job("19h", "search", "spellcheck", 2, 4, "5h", "low"),
    Job("22h10m", "search", "release", 3, 8, "3h", "high"),
    Job("23h", "speech", "nightly", 2, 2, "1h", "low"),
)


def manifests() -> list[Json]:
    return [*_machines(), *_queues(), *map(_job, JOBS)]


def _manifest(kind: kinds.Kind, name: str, metadata: Json | None = None, **fields: object) -> Json:
    head = {"apiVersion": kind.api_version, "kind": kind.name}
    return head | {"metadata": {"name": name, **(metadata or {})}, **fields}


def _machines() -> Iterator[Json]:
    selector = {"cel": {"expression": f"device.driver == '{DRIVER}'"}}
    spec = {"extendedResourceName": GPU, "selectors": [selector]}
    yield _manifest(kinds.DEVICE_CLASS, DRIVER, {"creationTimestamp": START}, spec=spec)
    card = {
        "attributes": {"productName": {"string": "H100"}},
        "capacity": {"memory": {"value": "80Gi"}},
    }
    for index in range(NODES):
        name, rack = f"gpu-{index + 1:02}", "abc"[index // NODES_IN_A_RACK]
        status = {"allocatable": {"cpu": "96", "memory": "1Ti"}}
        yield _manifest(kinds.NODE, name, {"labels": {"rack": rack}}, status=status)
        pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
        devices = [{"name": f"gpu-{each}", **card} for each in range(GPUS_IN_A_NODE)]
        offer = {"driver": DRIVER, "nodeName": name, "pool": pool, "devices": devices}
        yield _manifest(kinds.RESOURCE_SLICE, f"{name}-gpus", spec=offer)


def _queues() -> Iterator[Json]:
    yield _manifest(kinds.RESOURCE_FLAVOR, "h100")
    for name, value in PRIORITIES.items():
        yield _manifest(kinds.WORKLOAD_PRIORITY_CLASS, name, value=value)
    yield _manifest(kinds.COHORT, "company")
    for department in dict.fromkeys(department for department, _ in TEAMS.values()):
        yield _manifest(kinds.COHORT, department, spec={"parentName": "company"})
    for team, (department, gpus) in TEAMS.items():
        flavor = {"name": "h100", "resources": [{"name": GPU, "nominalQuota": gpus}]}
        spec = {
            "cohortName": department,
            "namespaceSelector": {},
            "preemption": {"reclaimWithinCohort": "Any"},
            "resourceGroups": [{"coveredResources": [GPU], "flavors": [flavor]}],
        }
        yield _manifest(kinds.CLUSTER_QUEUE, team, spec=spec)
        yield _manifest(kinds.LOCAL_QUEUE, team, {"namespace": team}, spec={"clusterQueue": team})


def _job(job: Job) -> Json:
    metadata = {
        "namespace": job.team,
        "labels": {
            "kueue.x-k8s.io/queue-name": job.team,
            "kueue.x-k8s.io/priority-class": job.priority,
        },
        "annotations": {"reckon.dev/sim-at": job.arrives, "reckon.dev/sim-run": job.runs},
    }
    container = {"name": "main", "image": "trainer", "resources": {"limits": {GPU: job.gpus_each}}}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    spec = {"parallelism": job.pods, "completions": job.pods, "template": template}
    return _manifest(kinds.JOB, job.name, metadata, spec=spec)
