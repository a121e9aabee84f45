"""A predecessor's running work, for the simulated cluster."""

from tests.adoption import predecessors as left
from tests.adoption.predecessors import K, standing
from tests.jobs import objects
from tests.simulated.scenes import manifest, meta

RUNNING = {"phase": "Running", "startTime": left.SINCE, "conditions": [left.true("Ready")]}


def kueue_job(pods=2, admitted=None, run=None, **how):
    job = standing(objects.job(pods=pods, run=run, suspend=False))
    more = {"admitted": admitted, "minCount": 1} if admitted else {}
    workload = standing(left.workload_for(job, **more))
    if admitted:
        job = meta(job, annotations={f"{K}job-min-parallelism": "1"})
    template = left.started(job["spec"]["template"], workload["metadata"]["name"], **how)
    template["metadata"].setdefault("labels", {})["job-name"] = "j"
    count = admitted or pods
    job["spec"] = job["spec"] | {"template": template, "parallelism": count}
    job["status"] = {"active": count, "ready": count, "startTime": left.SINCE}
    members = [standing(left.pod_of(f"j-{n}", template, job), **RUNNING) for n in range(count)]
    return [job, workload, *members]


def kueue_pod(run=None, annotations=None):
    pod = standing(left.queued_pod("p", run, annotations=annotations), **RUNNING)
    template = {"spec": objects.template()["spec"]}
    return [
        pod,
        standing(left.workload(left.workload_name(pod), [left.owned_by(pod)], template, 1)),
    ]


def kueue_pod_group(run=None):
    notes = {f"{K}pod-group-total-count": "2", f"{K}role-hash": "0a1b2c3d"}
    pods = [left.queued_pod(f"g-{n}", run, {f"{K}pod-group-name": "g"}, notes) for n in range(2)]
    pods = [standing(pod, **RUNNING) for pod in pods]
    owners = [left.owned_by(pod, controller=False) for pod in pods]
    workload = left.workload(
        "g", owners, {"spec": objects.template()["spec"]}, 2, pod_set="0a1b2c3d"
    )
    return [*pods, standing(meta(workload, annotations={f"{K}is-group-workload": "true"}))]


def volcano_job(run=None, **parts):
    job = standing(left.volcano_job(run=run), **left.volcano_status())
    group, *pods = left.volcano_parts(job, **parts)
    return [job, standing(group), *(standing(pod, **RUNNING) for pod in pods)]


def paused():
    return manifest("reckon.dev/v1alpha1", "Brake", "take-over", spec={"pause": "Evictions"})


def mismatched_job():
    """Its Workload is not the one that Reckon would have made for it."""
    job, workload, *pods = kueue_job()
    workload["spec"]["podSets"][0]["count"] = 3
    return [job, workload, *pods]
