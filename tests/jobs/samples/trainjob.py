from reckon.connectors.jobs.trainjob import STEP, TRAIN_JOB
from tests.jobs.samples import Sample
from tests.jobs.samples.jobset import ended, jobs, replicated
from tests.simulated.scenes import manifest


def step(name, ancestor=None):
    job = replicated(name, container="node")
    job["template"]["metadata"] = {"labels": {STEP: ancestor} if ancestor else {}}
    return job


def runtime(*steps, kind="ClusterTrainingRuntime", **policy):
    spec = {"mlPolicy": policy, "template": {"spec": {"replicatedJobs": list(steps)}}}
    return manifest(TRAIN_JOB.api_version, kind, "torch", spec=spec)


_SPEC = {"runtimeRef": {"name": "torch"}, "trainer": {"numNodes": 3}}
_RUNNING = [jobs(name, active=1, ready=1) for name in ("data", "node")]

SAMPLES = [
    Sample(
        job=manifest(TRAIN_JOB.api_version, "TrainJob", "j", spec=_SPEC),
        counts={"data": 1, "node": 3},
        running={"jobsStatus": _RUNNING},
        idle={"jobsStatus": [jobs(name, suspended=1) for name in ("data", "node")]},
        succeeded=ended("Complete"),
        failed=ended("Failed"),
        others=(runtime(step("data", "dataset-initializer"), step("node", "trainer"), numNodes=1),),
    )
]
