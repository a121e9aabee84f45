"""The Spark operator's SparkApplication, whose templates are put together from its own fields."""

import re
from collections.abc import Sequence
from copy import deepcopy

from reckon.connectors.client import Json
from reckon.connectors.jobs import names
from reckon.connectors.jobs.adapter import Adapter, Find, PodSet, Progress
from reckon.connectors.kinds import Kind
from reckon.connectors.webhooks.hook import Refusal
from reckon.events.jobs import Ending

SPARK_APPLICATION = Kind(
    "sparkoperator.k8s.io/v1beta2", "SparkApplication", "sparkapplications", True
)

_AS_IN_A_POD = ("initContainers", "priorityClassName", "schedulerName", "affinity", "tolerations")
_JAVA_SIZE = re.compile(r"([0-9]+)(?:([kmgtp])b?|b)", re.IGNORECASE)
_ENDINGS = {
    "COMPLETED": Ending.SUCCEEDED,
    "FAILED": Ending.FAILED,
    "SUBMISSION_FAILED": Ending.FAILED,
}


def _executors(job: Json) -> int:
    return int(job["spec"]["executor"].get("instances") or 0)


def _pod_sets(job: Json, _: Find) -> list[PodSet]:
    return [
        PodSet("driver", _template(job["spec"], "driver"), 1),
        PodSet("executor", _template(job["spec"], "executor"), _executors(job), late=True),
    ]


def _template(spec: Json, name: str) -> Json:
    role = spec[name]
    base = role.get("template") or {}
    metadata = {
        "labels": names.labels_of(base) | (role.get("labels") or {}),
        "annotations": names.annotations_of(base) | (role.get("annotations") or {}),
    }
    container = {"name": f"spark-kubernetes-{name}", "resources": _resources(role)}
    pod = {field: role.get(field) for field in _AS_IN_A_POD} | {
        "containers": [container, *(role.get("sidecars") or ())],
        "nodeSelector": (spec.get("nodeSelector") or {}) | (role.get("nodeSelector") or {}),
        "schedulingGates": (base.get("spec") or {}).get("schedulingGates"),
    }
    return deepcopy({"metadata": _stated(metadata), "spec": _stated(pod)})


def _resources(role: Json) -> Json:
    requests = {"cpu": role.get("coreRequest"), "memory": _quantity(role.get("memory"))}
    limits = {"cpu": role.get("coreLimit"), "memory": _quantity(role.get("memoryLimit"))}
    gpu = role.get("gpu") or {}
    if gpu.get("name") and gpu.get("quantity", 0) > 0:
        limits[gpu["name"]] = str(gpu["quantity"])
    return _stated({"requests": _stated(requests), "limits": _stated(limits)})


def _quantity(size: str | None) -> str | None:
    """Java's `512m` is Kubernetes' `512Mi`."""
    java = _JAVA_SIZE.fullmatch(size or "")
    return java[1] + (f"{java[2].upper()}i" if java[2] else "") if java else size


def _stated(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}


def _write_back(job: Json, pod_sets: Sequence[PodSet], _: object) -> None:
    """The operator refuses a selector for all beside one for a role, so each role takes it over."""
    job["spec"].pop("nodeSelector", None)
    for pod_set in pod_sets:
        role, template = job["spec"][pod_set.name], pod_set.template
        for field in ("nodeSelector", "tolerations"):
            _put(role, field, template["spec"].get(field))
        for field, read in (("labels", names.labels_of), ("annotations", names.annotations_of)):
            own, inherited = role.get(field) or (), read(role.get("template") or {})
            kept = {k: v for k, v in read(template).items() if k in own or k not in inherited}
            _put(role, field, kept)


def _put(role: Json, field: str, value: object) -> None:
    role[field] = value
    if not value:
        del role[field]


def _progress(job: Json) -> Progress:
    """It is RUNNING as soon as its driver is, even if no executor ever will be."""
    status = job.get("status") or {}
    said, executors = status.get("applicationState") or {}, status.get("executorState") or {}
    running = said.get("state") == "RUNNING"
    good = sum(state in ("RUNNING", "COMPLETED") for state in executors.values())
    ending = _ENDINGS.get(said.get("state", ""))
    return Progress(
        running, running and good >= _executors(job), ending, said.get("errorMessage", "")
    )


def _check(job: Json, _: Json | None) -> None:
    if job["spec"].get("mode") not in (None, "", "cluster"):
        raise Refusal("only cluster mode can wait for quota", ("spec", "mode"))
    if (job["spec"].get("dynamicAllocation") or {}).get("enabled"):
        cause = "a job that waits for quota must have a fixed number of executors"
        raise Refusal(cause, ("spec", "dynamicAllocation", "enabled"))


ADAPTER = Adapter(
    "sparkoperator.k8s.io/sparkapplication",
    SPARK_APPLICATION,
    ("spec", "suspend"),
    _pod_sets,
    _progress,
    write_back=_write_back,
    prebuilt=False,
    check=_check,
)
