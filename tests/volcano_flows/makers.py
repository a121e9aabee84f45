"""CronJobs, JobFlows and JobTemplates in a few words."""

from tests.scenario import sim
from tests.simulated.scenes import manifest

FLOW = "flow.volcano.sh/v1alpha1"
MIDNIGHT = 29_453_760  # When the clock starts, in minutes, as jobs are named.


def job_spec(**script):
    container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": 1}}}
    pod = {"metadata": {}, "spec": {"restartPolicy": "Never", "containers": [container]}}
    return {"tasks": [{"name": "t", "replicas": 1, "template": sim(pod, **script)}]}


def cron(schedule="*/10 * * * *", script=None, **spec):
    spec = {"schedule": schedule, "jobTemplate": {"spec": job_spec(**script or {})}} | spec
    return manifest("batch.volcano.sh/v1alpha1", "CronJob", "c", spec=spec)


def template(name, **script):
    return manifest(FLOW, "JobTemplate", name, spec=job_spec(**{"run": "1m"} | script))


def flow(waits, **spec):
    """`waits` has, for each template's name, the names of those that it depends on."""
    flows = [{"name": name, "dependsOn": {"targets": list(after)}} for name, after in waits.items()]
    return manifest(FLOW, "JobFlow", "f", spec={"flows": flows} | spec)
