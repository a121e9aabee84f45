"""The Spark operator's SparkApplication, whose templates are put together from its own fields."""

from collections.abc import Sequence
from copy import deepcopy

from reckon.connectors.client import Json
from reckon.connectors.jobs import names, spark_sizes
from reckon.connectors.jobs.adapter import Adapter, Find, PodSet, Progress
from reckon.connectors.kinds import Kind
from reckon.connectors.webhooks.hook import Refusal
from reckon.events.jobs import Ending

SPARK_APPLICATION = Kind(
    "sparkoperator.k8s.io/v1beta2", "SparkApplication", "sparkapplications", True
)

_REPLACED = ("priorityClassName", "schedulerName", "affinity")
_ENDINGS = {
    "COMPLETED": Ending.SUCCEEDED,
    "FAILED": Ending.FAILED,
    "SUBMISSION_FAILED": Ending.FAILED,
}


def _pod_sets(job: Json, _: Find) -> list[PodSet]:
    spec = job["spec"]
    return [
        PodSet("driver", _template(spec, "driver"), 1),
        PodSet("executor", _template(spec, "executor"), spark_sizes.executors(spec), late=True),
    ]


def _template(spec: Json, name: str) -> Json:
    """Spark starts from the role's `template`, and the operator lays the role's fields over it."""
    role = spec[name]
    base = role.get("template") or {}
    metadata = {
        "labels": names.labels_of(base) | (role.get("labels") or {}),
        "annotations": names.annotations_of(base) | (role.get("annotations") or {}),
    }
    pod = _base_pod(role) | _stated({field: role.get(field) for field in _REPLACED})
    pod["containers"] = _containers(spec, name)
    for each in (spec, role):
        pod["nodeSelector"] = (pod.get("nodeSelector") or {}) | (each.get("nodeSelector") or {})
    for field in ("initContainers", "tolerations"):
        pod[field] = [*(pod.get(field) or ()), *(role.get(field) or ())]
    mounted = {each["name"] for each in role.get("volumeMounts") or ()}
    volumes = (each for each in spec.get("volumes") or () if each["name"] in mounted)
    volumes = (each for each in volumes if not _is_on_demand(each))
    pod["volumes"] = [*(pod.get("volumes") or ()), *volumes]
    return deepcopy({"metadata": _stated(metadata), "spec": _stated(pod)})


def _is_on_demand(volume: Json) -> bool:
    """Spark makes such a claim for each pod, once it runs."""
    return (volume.get("persistentVolumeClaim") or {}).get("claimName") == "OnDemand"


def _base_pod(role: Json) -> Json:
    return (role.get("template") or {}).get("spec") or {}


def _containers(spec: Json, name: str) -> list[Json]:
    """Spark runs in the container that has its name, or else in the first."""
    role, own_name = spec[name], f"spark-kubernetes-{name}"
    given = _base_pod(role).get("containers") or [{}]
    own = next((each for each in given if each.get("name") == own_name), given[0])
    resources = dict(own.get("resources") or {})
    for part, amounts in spark_sizes.resources(spec, name).items():
        resources[part] = (resources.get(part) or {}) | amounts
    others = (each for each in given if each is not own)
    return [
        own | {"name": own_name, "resources": resources},
        *others,
        *(role.get("sidecars") or ()),
    ]


def _stated(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}


def _write_back(job: Json, pod_sets: Sequence[PodSet], _: object) -> None:
    """The operator refuses a selector for all beside one for a role, so each role takes it over."""
    job["spec"].pop("nodeSelector", None)
    for pod_set in pod_sets:
        role, template = job["spec"][pod_set.name], pod_set.template
        base, pod = role.get("template") or {}, _base_pod(role)
        tolerations = template["spec"].get("tolerations", [])
        _put(role, "tolerations", tolerations[len(pod.get("tolerations") or ()) :])
        for field, now, inherited in (
            ("nodeSelector", template["spec"].get("nodeSelector", {}), pod.get("nodeSelector")),
            ("labels", names.labels_of(template), names.labels_of(base)),
            ("annotations", names.annotations_of(template), names.annotations_of(base)),
        ):
            own, inherited = role.get(field) or (), inherited or {}
            _put(role, field, {k: v for k, v in now.items() if k in own or v != inherited.get(k)})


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
    ready = running and good >= spark_sizes.executors(job["spec"])
    return Progress(running, ready, ending, said.get("errorMessage", ""))


def _check(job: Json, _: Json | None) -> None:
    if job["spec"].get("mode") not in (None, "", "cluster"):
        raise Refusal("only cluster mode can wait for quota", ("spec", "mode"))
    if spark_sizes.is_dynamic(job["spec"]):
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
