"""KubeRay's RayCluster, and RayJob and RayService, which each hold the spec of one.

KubeRay adds containers to the head's pod. Quota must cover them, so the head's pod set has a copy
of its template. Ray's autoscaler resizes the RayCluster itself, even one that has an owner, so an
owner's counts are read from there.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial

from reckon.connectors.client import Json
from reckon.connectors.dialects.quantity import parse_quantity
from reckon.connectors.jobs import names, templates
from reckon.connectors.jobs.adapter import Adapter, Find, Missing, PodSet, Progress, true_condition
from reckon.connectors.jobs.templates import Additions
from reckon.connectors.kinds import Kind
from reckon.connectors.webhooks.hook import Refusal
from reckon.events.jobs import Ending

RAY_CLUSTER = Kind("ray.io/v1", "RayCluster", "rayclusters", True)
RAY_JOB = Kind("ray.io/v1", "RayJob", "rayjobs", True)
RAY_SERVICE = Kind("ray.io/v1", "RayService", "rayservices", True)

_HEAD, _SUBMITTER = "head", "submitter"
_GATE = {"name": names.ELASTIC}
# What KubeRay gives to the containers that it adds.
_AUTOSCALER = {part: {"cpu": "500m", "memory": "512Mi"} for part in ("requests", "limits")}
_REDIS_CLEANUP = {"cpu": "200m", "memory": "256Mi"}
_SUBMITTING = {
    "name": "ray-job-submitter",
    "resources": {
        "requests": {"cpu": "500m", "memory": "200Mi"},
        "limits": {"cpu": "1", "memory": "1Gi"},
    },
}

Path = tuple[str, ...]  # From an object to the spec of its cluster.
_OF_CLUSTER, _OF_JOB = ("spec",), ("spec", "rayClusterSpec")
_OF_SERVICE = ("spec", "rayClusterConfig")


def _spec_at(path: Path, job: Json) -> Json:
    for name in path:
        job = job[name]
    return job


def _groups(spec: Json) -> list[Json]:
    return spec.get("workerGroupSpecs") or []


def _count(group: Json) -> int:
    """KubeRay keeps within a group's bounds, whatever replicas are asked for."""
    replicas = 1 if group.get("replicas") is None else int(group["replicas"])
    if group.get("maxReplicas") is not None:
        replicas = min(replicas, int(group["maxReplicas"]))
    replicas = max(replicas, int(group.get("minReplicas") or 0))
    return 0 if group.get("suspend") else replicas * int(group.get("numOfHosts") or 1)


def _pod_sets(path: Path, job: Json, find: Find, cluster_name: str = "") -> list[PodSet]:
    spec = _spec_at(path, job)
    counts = {group["groupName"]: _count(group) for group in _groups(spec)}
    if cluster_name and spec.get("enableInTreeAutoscaling") and names.is_elastic(job):
        with suppress(Missing):
            scaled = _groups(find(RAY_CLUSTER, cluster_name)["spec"])
            counts |= {group["groupName"]: _count(group) for group in scaled}
    workers = (
        PodSet(group["groupName"].lower(), group["template"], counts[group["groupName"]])
        for group in _groups(spec)
    )
    return [PodSet(_HEAD, _head(job, spec), 1), *workers]


def _head(job: Json, spec: Json) -> Json:
    template: Json = deepcopy(spec["headGroupSpec"]["template"])
    containers = template["spec"]["containers"]
    tolerant = names.annotations_of(job).get("ray.io/ft-enabled", "").lower() == "true"
    if tolerant or spec.get("gcsFaultToleranceOptions") is not None:
        _cover_cleanup(containers[0].setdefault("resources", {}))
    if spec.get("enableInTreeAutoscaling"):
        resources = (spec.get("autoscalerOptions") or {}).get("resources", _AUTOSCALER)
        containers.append({"name": "autoscaler", "resources": deepcopy(resources)})
    return template


def _cover_cleanup(resources: Json) -> None:
    """The Job that clears Redis afterwards runs in the head's place. A limit implies a request."""
    requests = resources.setdefault("requests", {})
    for name, least in _REDIS_CLEANUP.items():
        own = requests.get(name, (resources.get("limits") or {}).get(name, 0))
        requests[name] = max(own, least, key=lambda each: parse_quantity(each).nanos)


def _job_pod_sets(job: Json, find: Find) -> list[PodSet]:
    cluster_name = (job.get("status") or {}).get("rayClusterName", "")
    pod_sets = _pod_sets(_OF_JOB, job, find, cluster_name)
    if job["spec"].get("submissionMode") == "SidecarMode":
        pod_sets[0].template["spec"]["containers"].append(deepcopy(_SUBMITTING))
    if _has_submitter(job):
        template = job["spec"].get("submitterPodTemplate") or {"spec": _usual_submitter(job)}
        pod_sets.append(PodSet(_SUBMITTER, template, 1, late=True))
    return pod_sets


def _has_submitter(job: Json) -> bool:
    return job["spec"].get("submissionMode") in (None, "", "K8sJobMode")


def _usual_submitter(job: Json) -> Json:
    head = _spec_at(_OF_JOB, job)["headGroupSpec"]["template"]["spec"]["containers"][0]
    container = deepcopy(_SUBMITTING) | {"image": head.get("image", "")}
    return {"containers": [container], "restartPolicy": "Never"}


def _service_pod_sets(job: Json, find: Find) -> list[PodSet]:
    active = (job.get("status") or {}).get("activeServiceStatus") or {}
    return _pod_sets(_OF_SERVICE, job, find, active.get("rayClusterName", ""))


def _write_head(path: Path, job: Json, pod_sets: Sequence[PodSet], _: object) -> None:
    head, changed = _spec_at(path, job)["headGroupSpec"], pod_sets[0].template
    own = {"containers": head["template"]["spec"]["containers"]}
    head["template"] = changed | {"spec": changed["spec"] | own}


def _write_job(job: Json, pod_sets: Sequence[PodSet], added: Mapping[str, Additions]) -> None:
    """A job without a template for its submitter has one for as long as it is started."""
    _write_head(_OF_JOB, job, pod_sets, added)
    if _has_submitter(job):
        template = job["spec"]["submitterPodTemplate"] = pod_sets[-1].template
        if not template.get("metadata") and template["spec"] == _usual_submitter(job):
            del job["spec"]["submitterPodTemplate"]


def _cluster_progress(job: Json) -> Progress:
    ready = (job.get("status") or {}).get("state") == "ready"
    return Progress(ready, ready)


def _job_progress(job: Json) -> Progress:
    status = job.get("status") or {}
    stage = status.get("jobDeploymentStatus") or ""
    ready = (status.get("rayClusterStatus") or {}).get("state") == "ready"
    if stage not in ("Complete", "Failed", "ValidationFailed"):
        return Progress(stage not in ("", "Suspended"), ready)
    ending = Ending.SUCCEEDED if status.get("jobStatus") == "SUCCEEDED" else Ending.FAILED
    return Progress(False, ready, ending, status.get("message", ""))


def _service_progress(job: Json) -> Progress:
    ready = bool(true_condition(job, "Ready"))
    return Progress(ready, ready)


def _own_templates(spec: Json) -> list[Json]:
    return [group["template"] for group in (spec["headGroupSpec"], *_groups(spec))]


def _gate(path: Path, job: Json) -> None:
    for template in _own_templates(_spec_at(path, job)) if names.is_elastic(job) else ():
        templates.add(template, Additions(scheduling_gates=[dict(_GATE)]))


def _check(path: Path, job: Json, old: Json | None) -> None:
    spec = _spec_at(path, job)
    if spec.get("enableInTreeAutoscaling") and not names.is_elastic(job):
        cause = f'only an elastic job may autoscale; annotate it with {names.ELASTIC}: "true"'
        raise Refusal(cause, (*path, "enableInTreeAutoscaling"))
    for index, group in enumerate(_groups(spec)):
        if group["groupName"].lower() == _HEAD:
            cause = f'"{_HEAD}" is reserved for the head group'
            raise Refusal(cause, (*path, "workerGroupSpecs", index, "groupName"))
    # Kueue gates a RayJob's cluster only, so a job from its time may have no gates to keep.
    if old and names.is_elastic(job) and _is_gated(_spec_at(path, old)) and not _is_gated(spec):
        raise Refusal(f"every template of an elastic job must have the gate {names.ELASTIC}", path)


def _is_gated(spec: Json) -> bool:
    return all(_GATE in each["spec"].get("schedulingGates", ()) for each in _own_templates(spec))


def _check_job(job: Json, old: Json | None) -> None:
    spec = job["spec"]
    if spec.get("clusterSelector"):
        cause = "a job with a cluster of its own should not use an existing one"
        raise Refusal(cause, ("spec", "clusterSelector"))
    if not spec.get("rayClusterSpec"):
        raise Refusal("is required for a job that has no clusterSelector", _OF_JOB)
    if not spec.get("shutdownAfterJobFinishes"):
        cause = "should be true, or the cluster would outlive its quota"
        raise Refusal(cause, ("spec", "shutdownAfterJobFinishes"))
    _check(_OF_JOB, job, old)


def _uses_another_cluster(job: Json) -> bool:
    return bool(job["spec"].get("clusterSelector")) and not job["spec"].get("rayClusterSpec")


def _adapter(kind: Kind, path: Path, progress: Callable[[Json], Progress]) -> Adapter:
    return Adapter(
        f"ray.io/{kind.name.lower()}",
        kind,
        (*path, "suspend"),
        partial(_pod_sets, path),
        progress,
        write_back=partial(_write_head, path),
        elastic=True,
        default=partial(_gate, path),
        check=partial(_check, path),
    )


ADAPTERS = (
    _adapter(RAY_CLUSTER, _OF_CLUSTER, _cluster_progress),
    _adapter(RAY_JOB, _OF_JOB, _job_progress)._replace(
        suspend=("spec", "suspend"),
        pod_sets=_job_pod_sets,
        reads=(RAY_CLUSTER,),
        write_back=_write_job,
        check=_check_job,
        exempt=_uses_another_cluster,
    ),
    _adapter(RAY_SERVICE, _OF_SERVICE, _service_progress)._replace(
        pod_sets=_service_pod_sets, reads=(RAY_CLUSTER,)
    ),
)
