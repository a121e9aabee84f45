from tests.jobs.samples import Sample, condition, pod_template
from tests.simulated.scenes import manifest


def replicated(name, replicas=1, pods=1, container="main"):
    spec = {"parallelism": pods, "completions": pods, "template": pod_template(container)}
    return {"name": name, "replicas": replicas, "template": {"spec": spec}}


def jobs(name, **counts):
    """The status of one replicated Job."""
    none = dict.fromkeys(("active", "ready", "succeeded", "failed", "suspended"), 0)
    return {"name": name} | none | counts


def ended(kind):
    return {"conditions": [condition(kind, reason="Done", message="It has ended.")]}


_SPEC = {"replicatedJobs": [replicated("leader"), replicated("workers", replicas=2, pods=3)]}
_RUNNING = [jobs("leader", active=1, ready=1), jobs("workers", active=2, ready=2)]

SAMPLES = [
    Sample(
        job=manifest("jobset.x-k8s.io/v1alpha2", "JobSet", "j", spec=_SPEC),
        counts={"leader": 1, "workers": 6},
        running={"replicatedJobsStatus": _RUNNING},
        idle={"replicatedJobsStatus": [jobs("leader", suspended=1), jobs("workers", suspended=2)]},
        succeeded=ended("Completed"),
        failed=ended("Failed"),
    )
]
