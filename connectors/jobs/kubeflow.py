"""The jobs of Kubeflow's training operator and MPI operator. They differ in little but names."""

from functools import partial

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.topology import COMPANY
from reckon.connectors.jobs import names, templates
from reckon.connectors.jobs.adapter import (
    Adapter,
    Find,
    PodSet,
    Progress,
    true_condition,
    with_ending,
)
from reckon.connectors.kinds import Kind

_INDEX_LABEL = "training.kubeflow.org/replica-index"


def _pod_sets(field: str, roles: tuple[str, ...], job: Json, _: Find) -> list[PodSet]:
    """The operators take a role's name in any case. One that we passed over would run for free."""
    order = [role.lower() for role in roles]
    launches_late = job["spec"].get("launcherCreationPolicy") == "WaitForWorkersReady"
    found = []
    for role, spec in job["spec"][field].items():
        if role.lower() not in order:
            raise ValueError(f"{field} may have {', '.join(roles)}, but not {role}")
        if spec is not None:
            count = 1 if spec.get("replicas") is None else int(spec["replicas"])
            name, late = role.lower(), launches_late and role == "Launcher"
            found.append(PodSet(name, spec["template"], count, None, _INDEX_LABEL, late=late))
    return sorted(found, key=lambda each: order.index(each.name))


def _progress(job: Json) -> Progress:
    roles = (job.get("status") or {}).get("replicaStatuses") or {}
    active = any(each and each.get("active") for each in roles.values())
    return with_ending(Progress(active, bool(true_condition(job, "Running"))), job, "Succeeded")


def _priority_class(job: Json) -> str:
    policy = (job["spec"].get("runPolicy") or {}).get("schedulingPolicy") or {}
    return str(policy.get("priorityClass") or "")


def _offset_workers(job: Json) -> None:
    """A launcher that works too has rank 0, so the workers' begin at 1."""
    roles = job["spec"]["mpiReplicaSpecs"]
    launcher, worker = roles.get("Launcher"), roles.get("Worker")
    if not (job["spec"].get("runLauncherAsWorker") and launcher and worker):
        return
    if COMPANY not in names.annotations_of(launcher["template"]):
        templates.add(
            worker["template"], templates.Additions(annotations={names.INDEX_OFFSET: "1"})
        )


def _adapter(version: str, name: str, field: str, *roles: str) -> Adapter:
    return Adapter(
        f"kubeflow.org/{name.lower()}",
        Kind(f"kubeflow.org/{version}", name, f"{name.lower()}s", True),
        ("spec", "runPolicy", "suspend"),
        partial(_pod_sets, field, roles),
        _progress,
        priority_class=_priority_class,
    )


ADAPTERS = (
    _adapter("v1", "PyTorchJob", "pytorchReplicaSpecs", "Master", "Worker"),
    _adapter("v1", "TFJob", "tfReplicaSpecs", "Chief", "Master", "PS", "Worker", "Evaluator"),
    _adapter("v1", "JAXJob", "jaxReplicaSpecs", "Worker"),
    _adapter("v1", "XGBoostJob", "xgbReplicaSpecs", "Master", "Worker"),
    _adapter("v1", "PaddleJob", "paddleReplicaSpecs", "Master", "Worker"),
    _adapter("v2beta1", "MPIJob", "mpiReplicaSpecs", "Launcher", "Worker")._replace(
        default=_offset_workers
    ),
)
