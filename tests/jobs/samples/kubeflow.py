from tests.jobs.samples import Sample, condition, pod_template
from tests.simulated.scenes import manifest


def _status(state, counts):
    roles = {role: {"active": count * (state == "Running")} for role, count in counts.items()}
    return {"conditions": [condition(state)], "replicaStatuses": roles}


def _sample(version, kind, field, **counts):
    roles = {role: {"replicas": n, "template": pod_template()} for role, n in counts.items()}
    spec = {field: dict(reversed(roles.items()))}
    return Sample(
        manifest(f"kubeflow.org/{version}", kind, "j", spec=spec),
        {role.lower(): count for role, count in counts.items()},
        *(_status(state, counts) for state in ("Running", "Suspended", "Succeeded", "Failed")),
    )


SAMPLES = [
    _sample("v1", "PyTorchJob", "pytorchReplicaSpecs", Master=1, Worker=2),
    _sample("v1", "TFJob", "tfReplicaSpecs", Chief=1, PS=2, Worker=3, Evaluator=1),
    _sample("v1", "JAXJob", "jaxReplicaSpecs", Worker=2),
    _sample("v1", "XGBoostJob", "xgbReplicaSpecs", Master=1, Worker=2),
    _sample("v1", "PaddleJob", "paddleReplicaSpecs", Master=1, Worker=2),
    _sample("v2beta1", "MPIJob", "mpiReplicaSpecs", Launcher=1, Worker=2),
]
