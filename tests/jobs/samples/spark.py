from tests.jobs.samples import SECRET, Sample
from tests.simulated.scenes import manifest


def _role(**fields):
    sidecar = {"name": "logs", "image": "busybox", "env": [{"name": "TOKEN", "value": SECRET}]}
    return {"coreRequest": "1", "memory": "512m", "sidecars": [sidecar]} | fields


def _state(state, executors=None):
    return {"applicationState": {"state": state}, "executorState": executors}


_SPEC = {"mode": "cluster", "driver": _role(), "executor": _role(instances=2)}

SAMPLES = [
    Sample(
        job=manifest("sparkoperator.k8s.io/v1beta2", "SparkApplication", "j", spec=_SPEC),
        counts={"driver": 1, "executor": 2},
        running=_state("RUNNING", {"j-exec-1": "RUNNING", "j-exec-2": "RUNNING"}),
        idle=_state("SUSPENDED"),
        succeeded=_state("COMPLETED"),
        failed=_state("FAILED"),
    )
]
