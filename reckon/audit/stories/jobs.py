"""A job's own story, which comes before those of its workloads and its pods."""

from collections.abc import Iterable, Iterator

from reckon.audit.jobs import Job
from reckon.audit.past import Past
from reckon.audit.phrases import some
from reckon.audit.stories.volcano import batch_story, flow_story, schedule_story, template_story
from reckon.audit.times import format_time
from reckon.events.batch import BatchJobSeen
from reckon.events.flows import FlowSeen, JobTemplateSeen, ScheduleSeen
from reckon.events.jobs import Ending, JobSeen
from reckon.events.pod_jobs import ReplicatedSeen
from reckon.projections.cluster import Cluster
from reckon.projections.federation.jobs import (
    AnyJob,
    has_ended,
    has_succeeded,
    is_deleting,
    is_suspended,
)
from reckon.projections.lifecycles.pod_jobs import party_key
from reckon.projections.workloads import Pod


def job_story(cluster: Cluster, job: Job, past: Past) -> Iterator[str]:
    match seen := job.seen:
        case JobSeen() | BatchJobSeen() if seen.route or seen.copy:
            yield from _federated(cluster, job, seen)
        case JobSeen():
            yield from _managed(cluster, job, seen)
        case BatchJobSeen():
            yield from batch_story(cluster, job, seen, past)
        case ScheduleSeen():
            yield from schedule_story(cluster, seen)
        case FlowSeen():
            yield from flow_story(cluster, seen)
        case JobTemplateSeen():
            yield from template_story(cluster, seen)
        case ReplicatedSeen() if not seen.tickets:
            yield f"{job.title} wants no pods."
        case ReplicatedSeen() if not job.workloads:
            yield f"{job.title} has no Workload yet."
    if not job.pods:
        yield from filter(None, [held(cluster, job)])
    yield from filter(None, [refusal(cluster, job)])


def held(cluster: Cluster, job: Job) -> str:
    """What its user was last told about its having no Workload."""
    if managed := cluster.jobs.by_uid.get(job.uid):
        waits = managed.seen.suspended and not (managed.seen.ending or job.workloads)
        return _sentence(managed.held) if waits else ""
    names = job.seen.tickets if isinstance(job.seen, ReplicatedSeen) else ()
    return next(_told(cluster, ((job.namespace, name) for name in names)), "")


def held_pods(cluster: Cluster, pods: Iterable[Pod]) -> Iterator[str]:
    gated = (pod.seen for pod in pods if pod.seen.queued and pod.seen.queued.gated)
    return _told(cluster, ((pod.namespace, pod.queued.ticket) for pod in gated if pod.queued))


def refusal(cluster: Cluster, job: Job) -> str:
    setback = cluster.docket.setbacks.get(job.uid)
    if setback is None or setback.retry_ms <= cluster.now.time_ms:
        return ""
    retry = format_time(setback.retry_ms)
    return _sentence(
        f"Reckon's last step for it failed, and is repeated at {retry}: {setback.cause}"
    )


def _told(cluster: Cluster, tickets: Iterable[tuple[str, str]]) -> Iterator[str]:
    parties = (cluster.pod_jobs.parties.get(party_key(*each)) for each in tickets)
    return map(_sentence, dict.fromkeys(party.held for party in parties if party and party.held))


def _sentence(text: str) -> str:
    return text and f"{text.rstrip('.')}."


def _federated(cluster: Cluster, job: Job, seen: AnyJob) -> Iterator[str]:
    """Where it is, and why, is told after this."""
    if seen.copy:
        guest = cluster.guests.by_origin.get(seen.copy.origin)
        stale = "" if guest and guest.is_copy(seen) else " It is stale, and is to be deleted."
        yield f"{job.title} in cluster {cluster.name} is a copy of the hub's.{stale}"
    elif has_ended(seen):
        yield f"{job.title} has {'succeeded' if has_succeeded(seen) else 'failed'}."
    elif is_deleting(seen):
        yield f"{job.title} is being deleted."
    elif is_suspended(seen) and cluster.errands.by_uid[seen.uid].share_queue:
        yield f"{job.title} is suspended."


def _managed(cluster: Cluster, job: Job, seen: JobSeen) -> Iterator[str]:
    tickets = cluster.jobs.tickets(cluster.jobs.by_uid[seen.uid])
    live = [each for each in tickets if not each.seen.finished]
    admitted = [each.seen.name for each in live if each.admitted and not each.leaving]
    if seen.ending:
        yield f"{job.title} has {'succeeded' if seen.ending is Ending.SUCCEEDED else 'failed'}."
    elif seen.deleting:
        yield f"{job.title} is being deleted."
    elif not seen.suspended and admitted:
        yield f"{job.title} was started, on the quota of Workload {some(admitted)}."
        if not job.pods:
            yield "Its own controller makes its pods, and Reckon has seen none."
    elif not seen.suspended and any(each.evicting and each.evicting.asked for each in live):
        yield f"{job.title} has notice of eviction, and runs on its quota until that is over."
    elif not seen.suspended:
        yield f"{job.title} has no admitted Workload, and is about to be suspended."
    elif admitted:
        yield f"{job.title} is admitted, and is about to be started."
    elif live:
        yield f"{job.title} is held: it stays suspended until its Workload is admitted."
    elif tickets:
        yield f"{job.title} stays suspended, because its Workload finished before it did."
    else:
        yield f"{job.title} is held, and has no Workload."
