"""Every kind of job, and what makes jobs, each with its workloads and its pods.

The log has the jobs that Reckon runs or holds. Others are known only as the owners of something.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from reckon.connectors import kinds
from reckon.connectors.jobs.catalog import ADAPTERS
from reckon.events.batch import BatchJobSeen
from reckon.events.flows import FlowObservation, FlowSeen, JobTemplateSeen, ScheduleSeen
from reckon.events.jobs import JobSeen
from reckon.events.observations import Seen
from reckon.events.pod_jobs import ReplicatedSeen
from reckon.events.values import Owner
from reckon.projections.cluster import Cluster
from reckon.projections.federation.jobs import AnyJob
from reckon.projections.survey import natural
from reckon.projections.tickets import ticket_key
from reckon.projections.workloads import Pod, Workload, group_key, workload_key

# By the word that a person types for each.
JOB_KINDS = {
    **{adapter.kind.name.lower(): adapter.kind for adapter in ADAPTERS},
    "vcjob": kinds.VOLCANO_JOB,
    "statefulset": kinds.STATEFUL_SET,
    "leaderworkerset": kinds.LEADER_WORKER_SET,
}
MAKER_KINDS = {
    "cronjob": kinds.VOLCANO_CRON_JOB,
    "jobflow": kinds.JOB_FLOW,
    "jobtemplate": kinds.JOB_TEMPLATE,
}
SHORT_NAMES = {
    "vj": "vcjob",
    "sts": "statefulset",
    "lws": "leaderworkerset",
    "sparkapp": "sparkapplication",
    "cronvcjob": "cronjob",
    "cronvj": "cronjob",
    "jf": "jobflow",
    "jt": "jobtemplate",
}
_WORDS = {kind.key: word for word, kind in JOB_KINDS.items()}
_OWN_WORDS = {
    BatchJobSeen: "vcjob",
    ScheduleSeen: "cronjob",
    FlowSeen: "jobflow",
    JobTemplateSeen: "jobtemplate",
}

Logged = JobSeen | BatchJobSeen | ReplicatedSeen | FlowObservation


@dataclass
class Job:
    kind: str  # A key of `JOB_KINDS` or of `MAKER_KINDS`.
    uid: str
    namespace: str
    name: str
    seen: Logged | None = None
    workloads: dict[str, Workload] = field(default_factory=dict)
    pods: dict[str, Pod] = field(default_factory=dict)

    @property
    def order(self) -> tuple[object, ...]:
        return self.namespace, natural(self.name), self.kind, self.uid

    @property
    def title(self) -> str:
        kind = (JOB_KINDS | MAKER_KINDS)[self.kind].name
        return f"{'Volcano Job' if self.kind == 'vcjob' else kind} {self.name}"


def without_group(kind: str) -> str:
    """As in `workloads.kueue.x-k8s.io`. Only Volcano's Job needs its group to be told apart."""
    bare, _, group = kind.lower().partition(".")
    return "vcjob" if bare in ("job", "jobs") and group.endswith("volcano.sh") else bare


def job_word(key: str) -> str:
    """For the key of a kind. Empty if it is no job."""
    return _WORDS.get(key, "")


def kind_of(owner: Owner) -> str:
    """Empty if it is no job."""
    return job_word(kinds.kind_key(owner.api_version, owner.kind))


def owner_word(owner: Owner) -> str:
    return kind_of(owner) or owner.kind.lower()


def jobs_in(cluster: Cluster) -> list[Job]:
    everything = cluster.objects.values(), cluster.workloads.values(), cluster.pods.values()
    return jobs_among(cluster, *everything)


def jobs_among(
    cluster: Cluster, objects: Iterable[Seen], workloads: Iterable[Workload], pods: Iterable[Pod]
) -> list[Job]:
    found: dict[str, Job] = {}

    def owning(owner: Owner | None, namespace: str) -> Job | None:
        if owner and owner.uid and owner.uid not in found and (kind := kind_of(owner)):
            found[owner.uid] = Job(kind, owner.uid, namespace, owner.name)
        return found.get(owner.uid) if owner else None

    for seen in objects:
        if isinstance(seen, Logged) and (kind := _logged_kind(seen)):
            found[seen.uid] = Job(kind, seen.uid, seen.namespace, seen.name, seen)
            for named in filter(None, map(cluster.workloads.get, named_by(cluster, seen))):
                _take(found[seen.uid], named)
    for workload in workloads:
        if workload.ticket and (job := owning(workload.ticket.seen.owner, workload.namespace)):
            _take(job, workload)
    for pod in pods:
        if job := owning(pod.seen.controller, pod.seen.namespace):
            key = workload_key(pod.seen)
            job.pods[pod.seen.uid], job.workloads[key] = pod, cluster.workloads[key]
    return sorted(found.values(), key=lambda job: job.order)


def _logged_kind(seen: Logged) -> str:
    if isinstance(seen, JobSeen | ReplicatedSeen):
        return job_word(seen.kind)
    return _OWN_WORDS[type(seen)]


def named_by(cluster: Cluster, seen: Logged) -> Iterable[str]:
    if isinstance(seen, AnyJob) and seen.copy:
        guest = cluster.guests.by_origin.get(seen.copy.origin)
        return [guest.dispatch.workload] if guest and guest.is_copy(seen) else []
    if (errand := cluster.errands.by_uid.get(seen.uid)) and errand.share_queue:
        return [errand.made_up_key]
    match seen:
        case BatchJobSeen():
            return [group_key(seen.namespace, seen.group)]
        case JobSeen():
            return cluster.jobs.by_uid[seen.uid].keys
        case ReplicatedSeen():
            return [ticket_key(seen.namespace, name) for name in seen.tickets]
    return ()


def _take(job: Job, workload: Workload) -> None:
    job.workloads[workload.key] = workload
    job.pods |= workload.members
