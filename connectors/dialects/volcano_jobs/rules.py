"""What makes a Job unfit to run, whatever else is in the cluster.

The webhook refuses such a job. Where there is none, the job is held with the same cause.
Names and hosts are checked here for a second reason: plugins put them into shell commands and
ssh configuration. No cause quotes anything that could be a secret.
"""

import re
from graphlib import CycleError, TopologicalSorter

from reckon.connectors.dialects.quantity import NANO
from reckon.connectors.dialects.volcano_jobs.plugins import PLUGINS
from reckon.connectors.dialects.volcano_jobs.spec import Job, PodSpec, Policy, Spec, Task
from reckon.connectors.dns_names import DOTTED_LABELS, LABEL
from reckon.connectors.manifests import FieldPath
from reckon.connectors.webhooks.hook import Refusal
from reckon.events.batch import BatchEvent

MOST_PODS = 100_000
LONGEST_NAME = 63
_SUBDOMAIN = re.compile(rf"(?=.{{1,253}}$){DOTTED_LABELS}")


def check_job(job: Job) -> None:
    """Takes a job that has its defaults, and raises `Refusal`."""
    spec = job.spec
    if not spec.tasks:
        raise Refusal("no task is specified", ("spec", "tasks"))
    if len(job.name) > LONGEST_NAME or not _SUBDOMAIN.fullmatch(job.name):
        cause = f"must be a DNS name of at most {LONGEST_NAME} characters"
        raise Refusal(cause, ("metadata", "name"))
    names = set()
    for index, task in enumerate(spec.tasks):
        if task.name in names:
            raise Refusal(f"duplicated task name {task.name}", ("spec", "tasks", index, "name"))
        _check_task(job, task, ("spec", "tasks", index))
        names.add(task.name)
    total = sum(task.replicas for task in spec.tasks)
    if total > MOST_PODS:
        raise Refusal(f"{total:,} pods are over the limit of {MOST_PODS:,}", ("spec", "tasks"))
    if spec.min_available > total:
        cause = f"{spec.min_available} is greater than the total replicas in tasks, {total}"
        raise Refusal(cause, ("spec", "minAvailable"))
    _check_policies(spec.policies, ("spec", "policies"))
    _check_dependencies(spec)
    _check_volumes(spec)
    _check_plugins(job)


def _check_task(job: Job, task: Task, path: FieldPath) -> None:
    _check_label(task.name, (*path, "name"))
    if len(last := job.pod_name(task.name, max(0, task.replicas - 1))) > LONGEST_NAME:
        cause = f"the pod name {last} would be longer than {LONGEST_NAME} characters"
        raise Refusal(cause, (*path, "name"))
    if task.minimum > task.replicas:
        cause = f"{task.minimum} is greater than the task's replicas, {task.replicas}"
        raise Refusal(cause, (*path, "minAvailable"))
    if partitions := task.partition_policy:
        if task.replicas != partitions.total_partitions * partitions.partition_size:
            raise Refusal("must equal totalPartitions times partitionSize", (*path, "replicas"))
        if partitions.least_pods not in (0, task.minimum):
            raise Refusal("must equal minPartitions times partitionSize", (*path, "minAvailable"))
    _check_policies(task.policies, (*path, "policies"))
    pinned = task.topology_policy not in ("", "none")
    _check_template(task.template.spec, pinned, (*path, "template", "spec"))


def _check_template(pod: PodSpec, pinned: bool, path: FieldPath) -> None:
    if not pod.containers:
        raise Refusal("required, but missing", (*path, "containers"))
    for field, text in (("hostname", pod.hostname), ("subdomain", pod.subdomain)):
        if text:
            _check_label(text, (*path, field))
    names = set()
    for field, found in (("initContainers", pod.init_containers), ("containers", pod.containers)):
        for index, container in enumerate(found):
            at = (*path, field, index)
            _check_label(container.name, (*at, "name"))
            if container.name in names:
                raise Refusal(f"duplicated container name {container.name}", (*at, "name"))
            names.add(container.name)
            if not container.image:
                raise Refusal("required, but missing", (*at, "image"))
            cpu = (container.resources.limits | container.resources.requests).get("cpu")
            if pinned and (cpu is None or not cpu.nanos or cpu.nanos % NANO):
                raise Refusal("a topologyPolicy needs a whole number of CPUs", (*at, "resources"))


def _check_label(text: str, path: FieldPath) -> None:
    if not LABEL.fullmatch(text):
        raise Refusal("must be 1 to 63 lower-case letters, digits and inner hyphens", path)


def _check_policies(policies: tuple[Policy, ...], path: FieldPath) -> None:
    events: set[BatchEvent] = set()
    codes: set[int | None] = set()
    for index, policy in enumerate(policies):
        at = (*path, index)
        if bool(policy.all_events) == (policy.exit_code is not None):
            raise Refusal("needs either an event or an exitCode, and not both", at)
        if policy.exit_code == 0:
            raise Refusal("0 is not a valid error code", (*at, "exitCode"))
        if policy.exit_code and policy.exit_code in codes:
            raise Refusal(f"duplicate exitCode {policy.exit_code}", (*at, "exitCode"))
        if repeated := events.intersection(policy.all_events):
            raise Refusal(f"duplicate event {min(repeated)} across policies", at)
        events.update(policy.all_events)
        codes.add(policy.exit_code)
    if BatchEvent.ANY in events and len(events) > 1:
        raise Refusal("with the event *, no other event can be named", path)


def _check_dependencies(spec: Spec) -> None:
    graph = {task.name: task.depends_on.name for task in spec.tasks}
    for index, task in enumerate(spec.tasks):
        if unknown := [name for name in task.depends_on.name if name not in graph]:
            path = ("spec", "tasks", index, "dependsOn")
            raise Refusal(f"there is no task {unknown[0]!r:.80}", path)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cause = f"dependsOn makes a cycle, not a DAG: {', '.join(error.args[1])}"
        raise Refusal(cause, ("spec", "tasks")) from None


def _check_volumes(spec: Spec) -> None:
    paths = set()
    for index, volume in enumerate(spec.volumes):
        at = ("spec", "volumes", index)
        if not volume.mount_path or ":" in volume.mount_path:
            raise Refusal("required, and without a colon", (*at, "mountPath"))
        if volume.mount_path in paths:
            raise Refusal(f"duplicated mountPath {volume.mount_path!r:.80}", (*at, "mountPath"))
        paths.add(volume.mount_path)
        if volume.volume_claim is None and not volume.volume_claim_name:
            raise Refusal("needs either volumeClaim or volumeClaimName", at)
        if volume.volume_claim_name and not _SUBDOMAIN.fullmatch(volume.volume_claim_name):
            raise Refusal("is not a DNS name in lower case", (*at, "volumeClaimName"))


def _check_plugins(job: Job) -> None:
    for name in job.spec.plugins:
        path = ("spec", "plugins", name[:LONGEST_NAME])
        if name not in PLUGINS:
            raise Refusal(f"unknown job plugin; there are {', '.join(sorted(PLUGINS))}", path)
        try:
            PLUGINS[name](job, job.spec.plugins[name])
        except ValueError as error:
            raise Refusal(str(error), path) from None
