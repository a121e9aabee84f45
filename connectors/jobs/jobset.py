"""JobSet: a pod set for each of its replicated Jobs."""

from reckon.connectors.client import Json
from reckon.connectors.jobs import batch
from reckon.connectors.jobs.adapter import Adapter, Find, PodSet, Progress, with_ending
from reckon.connectors.kinds import Kind

JOB_SET = Kind("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets", True)

_JOB_INDEX = "jobset.sigs.k8s.io/job-index"


def pod_sets_of(spec: Json) -> list[PodSet]:
    in_order = (spec.get("startupPolicy") or {}).get("startupPolicyOrder") == "InOrder"
    return [_pod_set(each, in_order and n > 0) for n, each in enumerate(spec["replicatedJobs"])]


def _pod_set(replicated: Json, waits_its_turn: bool) -> PodSet:
    spec, replicas = replicated["template"]["spec"], _replicas(replicated)
    return PodSet(
        replicated["name"].lower(),
        spec["template"],
        replicas * batch.pod_count(spec),
        index_label=batch.INDEX_LABEL,
        subgroup_label=_JOB_INDEX,
        subgroups=replicas,
        late=waits_its_turn or bool(replicated.get("dependsOn")),
    )


def _replicas(replicated: Json) -> int:
    return int(replicated.get("replicas", 1))


def _pod_sets(job: Json, _: Find) -> list[PodSet]:
    return pod_sets_of(job["spec"])


def _progress(job: Json) -> Progress:
    """Its status counts Jobs, not pods."""
    statuses = (job.get("status") or {}).get("replicatedJobsStatus") or ()
    by_name = {each["name"]: each for each in statuses}
    ready, reclaimable = True, {}
    for replicated in job["spec"]["replicatedJobs"]:
        status, replicas = by_name.get(replicated["name"], {}), _replicas(replicated)
        done = status.get("succeeded", 0)
        ready &= status.get("ready", 0) + done >= replicas
        if 0 < done <= replicas:
            pods_each = batch.pod_count(replicated["template"]["spec"])
            reclaimable[replicated["name"].lower()] = done * pods_each
    active = any(each.get("active") for each in statuses)
    return with_ending(Progress(active, ready, reclaimable=reclaimable), job, "Completed")


ADAPTER = Adapter("jobset.x-k8s.io/jobset", JOB_SET, ("spec", "suspend"), _pod_sets, _progress)
