"""The PodGroup of a Job."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects import pod_wire
from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.requests import pod_requests
from reckon.connectors.dialects.status import quantities
from reckon.connectors.dialects.volcano import ROLE
from reckon.connectors.dialects.volcano_jobs.owned import owned
from reckon.connectors.dialects.volcano_jobs.pods import PARTITION
from reckon.connectors.dialects.volcano_jobs.spec import Container, Job, PodSpec, Requirements, Task
from reckon.connectors.dialects.wire import Meta
from reckon.connectors.kinds import POD_GROUP
from reckon.events.values import Resources

# It holds the whole job, templates and all.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# The fields of a group's spec that follow its job. Any other is somebody else's.
FROM_JOB = (
    "minMember",
    "minTaskMember",
    "minResources",
    "queue",
    "priorityClassName",
    "networkTopology",
    "subGroupPolicy",
)
_LIMITED = ("cpu", "memory", "ephemeral-storage")


def group_for(job: Job, ranking: Sequence[str]) -> Json:
    spec, meta = job.spec, job.metadata
    optional = {
        "priorityClassName": spec.priority_class_name,
        "networkTopology": msgspec.to_builtins(spec.network_topology),
        "subGroupPolicy": list(filter(None, map(_subgroups, spec.tasks))),
    }
    wanted = {
        "minMember": spec.min_available,
        "minTaskMember": {task.name: task.minimum for task in spec.tasks},
        "minResources": _min_resources(job, ranking),
        "queue": spec.queue,
    } | {name: value for name, value in optional.items() if value}
    group = owned(job, POD_GROUP, job.group_name, spec=wanted)
    annotations = {name: text for name, text in meta.annotations.items() if name != _LAST_APPLIED}
    group["metadata"] |= {"labels": meta.labels, "annotations": annotations}
    return group


def _subgroups(task: Task) -> Json | None:
    if (partitions := task.partition_policy) is None:
        return None
    network = msgspec.to_builtins(partitions.network_topology)
    return {
        "name": task.name,
        "subGroupSize": partitions.partition_size,
        "minSubGroups": partitions.min_partitions,
        "labelSelector": {"matchLabels": {ROLE: task.name}},
        "matchLabelKeys": [PARTITION],
    } | ({"networkTopology": network} if network else {})


def _min_resources(job: Job, ranking: Sequence[str]) -> Json:
    """What `minAvailable` pods ask for, under ResourceQuota's keys as well as their own."""
    by_name = {task.name: task for task in job.spec.tasks}
    requests: Counter[str] = Counter()
    limits: Counter[str] = Counter()
    for task, count in first_pods([by_name[name] for name in ranking], job.spec.min_available):
        for total, of_limits in ((requests, False), (limits, True)):
            each = _sum(task.template.spec, of_limits)
            total.update({name: count * amount for name, amount in each.items()})
    found = quantities(+requests)
    for name, text in list(found.items()):
        found["count/pods" if name == "pods" else f"requests.{name}"] = text
    found |= {f"limits.{name}": n for name, n in quantities(+limits).items() if name in _LIMITED}
    return dict(sorted(found.items()))


def first_pods(tasks: list[Task], wanted: int) -> list[tuple[Task, int]]:
    """Each task's own minimum comes first, unless the job's is too small to cover them all."""
    covered = wanted >= sum(task.minimum for task in tasks)
    spare = wanted - covered * sum(task.minimum for task in tasks)
    counts = []
    for task in tasks:
        least = task.minimum if covered else 0
        more = min(spare, task.replicas - least)
        spare -= more
        counts.append((task, least + more))
    return counts


def _sum(pod: PodSpec, of_limits: bool) -> Resources:
    """A request that is left out equals its limit, as it will in the pod."""

    def asked(given: Requirements) -> pod_wire.Requirements:
        amounts: dict[str, Quantity] = {**given.limits, **({} if of_limits else given.requests)}
        return pod_wire.Requirements(requests=amounts)

    def container(given: Container) -> pod_wire.Container:
        resources = asked(given.resources)
        return pod_wire.Container(resources=resources, restart_policy=given.restart_policy)

    spec = pod_wire.PodSpec(
        containers=tuple(map(container, pod.containers)),
        init_containers=tuple(map(container, pod.init_containers)),
        resources=asked(pod.resources),
        overhead={**pod.overhead},
    )
    return pod_requests(pod_wire.Pod(metadata=Meta(name=""), spec=spec))
