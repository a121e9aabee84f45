from tests.jobs.samples import Sample, condition, pod_template
from tests.simulated.scenes import manifest


def _cluster():
    group = {"groupName": "small", "replicas": 2, "numOfHosts": 2, "template": pod_template()}
    return {"headGroupSpec": {"template": pod_template()}, "workerGroupSpecs": [group]}


def _job(stage, state, outcome=None):
    cluster = {"state": state}
    return {"jobDeploymentStatus": stage, "jobStatus": outcome, "rayClusterStatus": cluster}


_COUNTS = {"head": 1, "small": 4}
_JOB = {"shutdownAfterJobFinishes": True, "rayClusterSpec": _cluster()}

SAMPLES = [
    Sample(
        job=manifest("ray.io/v1", "RayCluster", "j", spec=_cluster()),
        counts=_COUNTS,
        running={"state": "ready"},
        idle={"state": "suspended"},
        succeeded=None,
        failed=None,
    ),
    Sample(
        job=manifest("ray.io/v1", "RayJob", "j", spec=_JOB),
        counts=_COUNTS | {"submitter": 1},
        running=_job("Running", "ready", "RUNNING"),
        idle=_job("Suspended", None),
        succeeded=_job("Complete", "ready", "SUCCEEDED"),
        failed=_job("Failed", "ready", "FAILED"),
    ),
    Sample(
        job=manifest("ray.io/v1", "RayService", "j", spec={"rayClusterConfig": _cluster()}),
        counts=_COUNTS,
        running={"conditions": [condition("Ready")]},
        idle={"conditions": [condition("Ready", status="False")]},
        succeeded=None,
        failed=None,
    ),
]
