"""Kubeflow Trainer's TrainJob, which has no templates of its own.

Its pod sets are those of the JobSet that Trainer will make from its runtime and its patches. What
a start adds goes into one more patch, under the name that Kueue uses.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from reckon.connectors.client import Json
from reckon.connectors.jobs import jobset, names, templates
from reckon.connectors.jobs.adapter import Adapter, Find, PodSet, Progress, with_ending
from reckon.connectors.jobs.templates import Additions
from reckon.connectors.kinds import Kind
from reckon.connectors.webhooks.hook import Refusal

_VERSION = "trainer.kubeflow.org/v1alpha1"
TRAIN_JOB = Kind(_VERSION, "TrainJob", "trainjobs", True)
RUNTIME = Kind(_VERSION, "TrainingRuntime", "trainingruntimes", True)
CLUSTER_RUNTIME = Kind(_VERSION, "ClusterTrainingRuntime", "clustertrainingruntimes", False)

MANAGER = "kueue.x-k8s.io/manager"
STEP = "trainer.kubeflow.org/trainjob-ancestor-step"

_NODE = "node"  # The container that trains. Under MPI, also the Job of the workers.
_PROGRAM = ("image", "command", "args")
_ALL_PODS = 2**31
_NAMED = ("replicatedJobs", "containers", "initContainers", "volumes", "env", "schedulingGates")
# The lists that a patch is merged into, and by which field. It replaces any other.
_MERGE_KEYS = dict.fromkeys((*_NAMED, "claims"), "name") | {"volumeMounts": "mountPath"}


def _pod_sets(job: Json, find: Find) -> list[PodSet]:
    runtime, trainer = _runtime(job, find), job["spec"].get("trainer") or {}
    job_set = deepcopy(runtime["template"])
    for patch in job["spec"].get("runtimePatches") or ():
        job_set = _merged(job_set, (patch.get("trainingRuntimeSpec") or {}).get("template") or {})
    for replicated in job_set["spec"]["replicatedJobs"]:
        _set_size(replicated, runtime.get("mlPolicy"), trainer.get("numNodes"))
        _set_trainer(replicated, runtime.get("mlPolicy"), trainer)
    return jobset.pod_sets_of(job_set["spec"])


def _runtime(job: Json, find: Find) -> Json:
    reference = job["spec"]["runtimeRef"]
    named = reference.get("apiGroup", RUNTIME.group), reference.get("kind", CLUSTER_RUNTIME.name)
    for kind in (RUNTIME, CLUSTER_RUNTIME):
        if named == (kind.group, kind.name):
            spec: Json = find(kind, reference["name"])["spec"]
            return spec
    raise ValueError(f"runtimeRef names a {named[1]}.{named[0]}, which is no kind of runtime")


def _step(replicated: Json) -> str:
    return names.labels_of(replicated["template"]).get(STEP, "")


def _set_size(replicated: Json, policy: Json | None, nodes: int | None) -> None:
    spec, step = replicated["template"]["spec"], _step(replicated)
    mpi, count = (policy or {}).get("mpi"), spec.get("parallelism", 1)
    if step == "trainer" and policy is not None:
        count = policy.get("numNodes", 1)
    if nodes is not None and mpi is None and step == "trainer":
        count = nodes
    if nodes is not None and mpi is not None and replicated["name"] == _NODE:
        count = max(nodes - 1, 1) if mpi.get("runLauncherAsNode") else nodes
    spec["parallelism"] = spec["completions"] = count
    if step in ("trainer", "dataset-initializer", "model-initializer"):
        replicated["replicas"] = 1


def _set_trainer(replicated: Json, policy: Json | None, trainer: Json) -> None:
    leads, mpi = _step(replicated) == "trainer", (policy or {}).get("mpi") or {}
    follows = mpi.get("runLauncherAsNode") and replicated["name"] == _NODE
    patch = {key: value for key, value in trainer.items() if leads and key in _PROGRAM}
    if policy is not None and (leads or follows) and trainer.get("resourcesPerNode"):
        patch["resources"] = trainer["resourcesPerNode"]
    for container in replicated["template"]["spec"]["template"]["spec"]["containers"]:
        if container["name"] == _NODE:
            container.update(_merged(container, patch))


def _merged(base: Any, patch: Any, field: str = "") -> Any:
    """A strategic merge, as far as these patches need one. It shares nothing with the patch."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {key: _merged(base.get(key), value, key) for key, value in patch.items()}
    if isinstance(base, list) and isinstance(patch, list) and (key := _MERGE_KEYS.get(field)):
        old, new = ({each[key]: each for each in items} for items in (base, patch))
        return list(_merged(old, new).values())
    return deepcopy(patch)


def _write_back(job: Json, pod_sets: Sequence[PodSet], added: Mapping[str, Additions]) -> None:
    jobs = [_job_patch(each, added[each.name]) for each in pod_sets if each.name in added]
    _set_patch(job, {"replicatedJobs": jobs} if jobs else {})


def _job_patch(pod_set: PodSet, added: Additions) -> Json:
    template: Json = {}
    templates.add(template, added)
    if added.tolerations:  # The list replaces the runtime's, so it must have those too.
        template["spec"]["tolerations"] = pod_set.template["spec"]["tolerations"]
    return {"name": pod_set.name, "template": {"spec": {"template": template}}}


def _set_patch(job: Json, spec: Json) -> None:
    """Ours comes last, so that no other undoes it."""
    patches = job["spec"].get("runtimePatches") or ()
    ours = next((each for each in patches if each["manager"] == MANAGER), {"manager": MANAGER})
    others = [each for each in patches if each is not ours]
    ours = ours | {"trainingRuntimeSpec": {"template": {"spec": spec}}}
    job["spec"]["runtimePatches"] = [*others, ours]


def _progress(job: Json) -> Progress:
    """Its status counts Jobs. Trainer makes one for a pod set, which is thus done all at once."""
    jobs = (job.get("status") or {}).get("jobsStatus") or ()
    done = [each["name"] for each in jobs if _is_done(each)]
    progress = Progress(
        active=any(each.get("active") for each in jobs),
        ready=bool(jobs) and all(_is_done(each) or _is_ready(each) for each in jobs),
        reclaimable=dict.fromkeys(done, _ALL_PODS),
    )
    return with_ending(progress, job, "Complete")


def _is_done(status: Json) -> bool:
    return bool(status.get("succeeded")) and not any(
        map(status.get, ("active", "ready", "suspended", "failed"))
    )


def _is_ready(status: Json) -> bool:
    return bool(status.get("ready", 0) >= max(1, status.get("active", 0)))


def _check(job: Json, _: Json | None) -> None:
    for older in ("podSpecOverrides", "podTemplateOverrides"):
        if job["spec"].get(older):
            raise Refusal("is of an older Trainer; use runtimePatches", ("spec", older))


ADAPTER = Adapter(
    "trainer.kubeflow.org/trainjob",
    TRAIN_JOB,
    ("spec", "suspend"),
    _pod_sets,
    _progress,
    reads=(RUNTIME, CLUSTER_RUNTIME),
    write_back=_write_back,
    default=lambda job: _set_patch(job, {}),
    check=_check,
    # Trainer refuses a change of patches unless the job stays suspended and has no pods.
    starts_in_two_writes=True,
    locked_while_active=True,
)
