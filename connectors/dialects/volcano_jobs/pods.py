"""The pods of a Job, and the claims of its volumes."""

from collections.abc import Iterable, Iterator
from hashlib import sha256

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano import GROUP_NAME, ROLE
from reckon.connectors.dialects.volcano_jobs.owned import owned, pod_labels
from reckon.connectors.dialects.volcano_jobs.parts import JOB_VERSION
from reckon.connectors.dialects.volcano_jobs.plugins import plugins_of
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import add
from reckon.connectors.dialects.volcano_jobs.spec import Job, Task, Volume
from reckon.connectors.dialects.wire import read, without_nulls
from reckon.connectors.kinds import POD
from reckon.events.batch import BatchState, Replica

PARTITION = "volcano.sh/partition-id"
_LABELS_PASSED_DOWN = ("volcano.sh/preemptable", "volcano.sh/cooldown-time")
_ANNOTATIONS_PASSED_DOWN = (*_LABELS_PASSED_DOWN, "volcano.sh/revocable-zone")
_BUDGETS = ("volcano.sh/jdb-min-available", "volcano.sh/jdb-max-unavailable")
# As on any other workload in a simulation, these stand for the templates that do not have them.
_SCRIPT = ("reckon.dev/sim-run", "reckon.dev/sim-exit", "reckon.dev/sim-grace")


def pods_for(obj: Json, state: BatchState, replicas: Iterable[Replica]) -> Iterator[Json]:
    """Takes a job that has its defaults and has passed `check_job`."""
    job = read(obj, Job)
    plugins = plugins_of(job)
    pairs = zip(job.spec.tasks, obj["spec"]["tasks"], strict=True)
    tasks = {task.name: (task, raw["template"]["spec"]) for task, raw in pairs}
    for replica in replicas:
        task, template = tasks[replica.task]
        spec = without_nulls(template)
        spec["schedulerName"] = spec.get("schedulerName") or job.spec.scheduler_name
        if priority_class := spec.get("priorityClassName") or job.spec.priority_class_name:
            spec["priorityClassName"] = priority_class
        _mount_volumes(job, spec)
        pod = owned(job, POD, job.pod_name(task.name, replica.index), spec=spec)
        pod["metadata"]["labels"] = _labels(job, task, replica.index)
        pod["metadata"]["annotations"] = _annotations(job, task, replica.index, state)
        for plugin in plugins:
            plugin.shape(pod, replica)
        yield pod


def claim_name(job: Job, volume: Volume) -> str:
    return volume.volume_claim_name or f"{job.name}-pvc-{_suffix(job, volume.mount_path)}"


def _suffix(job: Job, text: str) -> str:
    return sha256(f"{job.metadata.uid} {text}".encode()).hexdigest()[:12]


def _mount_volumes(job: Job, spec: Json) -> None:
    names: dict[str, str] = {}
    for volume in job.spec.volumes:
        if (claim := claim_name(job, volume)) not in names:
            names[claim] = f"{job.name[:50].replace('.', '-')}-{_suffix(job, claim)}"
            source = {"persistentVolumeClaim": {"claimName": claim}}
            add([spec], "volumes", {"name": names[claim]} | source)
        mount = {"name": names[claim], "mountPath": volume.mount_path}
        add(spec["containers"], "volumeMounts", mount)


def _place(job: Job, task: Task, index: int) -> dict[str, str]:
    return {
        "volcano.sh/job-name": job.name,
        "volcano.sh/queue-name": job.spec.queue,
        ROLE: task.name,
        "volcano.sh/task-index": str(index),
    }


def _labels(job: Job, task: Task, index: int) -> dict[str, str]:
    labels = task.template.metadata.labels | pod_labels(job) | _place(job, task, index)
    if task.partition_policy:
        labels[PARTITION] = str(index // task.partition_policy.partition_size)
    return labels | _picked(job.metadata.labels, _LABELS_PASSED_DOWN)


def _annotations(job: Job, task: Task, index: int, state: BatchState) -> dict[str, str]:
    own = job.metadata.annotations
    budget = [name for name in _BUDGETS if name in own][:1]
    numa = {"volcano.sh/numa-topology-policy": task.topology_policy} if task.topology_policy else {}
    return {
        **_picked(own, _SCRIPT),
        **task.template.metadata.annotations,
        **_place(job, task, index),
        GROUP_NAME: job.group_name,
        JOB_VERSION: str(state.version),
        "volcano.sh/job-retry-count": str(state.retries),
        "volcano.sh/template-uid": f"{job.name}-{task.name}",
        **numa,
        **_picked(own, (*_ANNOTATIONS_PASSED_DOWN, *budget)),
    }


def _picked(found: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    return {name: found[name] for name in names if name in found}
