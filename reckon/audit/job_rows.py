"""What `reckon get` shows of jobs, and of what makes them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from reckon.audit.jobs import JOB_KINDS, Job, jobs_in
from reckon.audit.pending import Place, places, wording
from reckon.audit.stories.jobs import held, refusal
from reckon.audit.stories.volcano import batch_hold, flow_hold, schedule_hold
from reckon.audit.times import format_time
from reckon.connectors.jobs.jobset import JOB_SET
from reckon.events.batch import BatchJobSeen, BatchPhase, TaskCount
from reckon.events.flows import FlowPhase, FlowSeen, JobTemplateSeen, ScheduleSeen
from reckon.events.job_status import Tally
from reckon.events.jobs import JobSeen
from reckon.projections.cluster import Cluster
from reckon.projections.federation.errands import Errand
from reckon.projections.federation.jobs import has_ended
from reckon.projections.survey import natural
from reckon.projections.workloads import ACTIVE, Stage

Item = dict[str, Any]


def job_items(cluster: Cluster) -> Iterator[Item]:
    jobs = [job for job in jobs_in(cluster) if job.kind in JOB_KINDS]
    waits = {place.workload.key: place for place in places(cluster)} if jobs else {}
    return (job_item(cluster, job, waits) for job in jobs)


def job_item(cluster: Cluster, job: Job, waits: Mapping[str, Place]) -> Item:
    """`waits` has the workloads that do, by key."""
    workloads = sorted(
        job.workloads.values(), key=lambda w: (not w.ticket, not w.group, natural(w.name), w.key)
    )
    errand = cluster.errands.by_uid.get(job.uid)
    guest = errand.guest if errand and errand.away else None
    stages = Counter(pod.stage for pod in (guest.workload.members if guest else job.pods).values())
    if errand and has_ended(errand.seen):
        stages |= _ended_abroad(errand)
    place = next(filter(None, (waits.get(w.key) for w in workloads)), None)
    hold = batch_hold(cluster, job.seen) if isinstance(job.seen, BatchJobSeen) else ""
    if errand or getattr(job.seen, "copy", None):  # No batch machine runs the hub's.
        hold = _abroad(errand) if errand else ""
    reason = hold or held(cluster, job) or refusal(cluster, job)
    reason = reason or (wording(cluster, place) if place else _last_word(job))
    return _named(job) | {
        "kind": job.kind,
        "queue": next((w.account.name for w in workloads if w.account), ""),
        "status": _status(job, stages, waiting=place is not None),
        "member": guest.cluster.name if guest else "",
        "pending": stages[Stage.PENDING],
        "running": sum(stages[each] for each in ACTIVE),
        "succeeded": stages[Stage.SUCCEEDED],
        "failed": stages[Stage.FAILED],
        "workloads": [w.name for w in workloads if w.ticket or w.group],
        "reason": reason,
    }


def schedule_items(cluster: Cluster) -> Iterator[Item]:
    for job in jobs_in(cluster):
        if isinstance(seen := job.seen, ScheduleSeen):
            yield _named(job) | {
                "active": len(seen.active),
                "next": "" if seen.due_ms is None else format_time(seen.due_ms),
                "reason": schedule_hold(cluster, seen) or refusal(cluster, job),
            }


def flow_items(cluster: Cluster) -> Iterator[Item]:
    for job in jobs_in(cluster):
        if isinstance(seen := job.seen, FlowSeen):
            yield _named(job) | {
                "status": seen.phase or FlowPhase.PENDING,
                "completed": sum(each.phase is BatchPhase.COMPLETED for each in seen.states),
                "jobs": len(seen.stages),
                "reason": flow_hold(cluster, seen) or refusal(cluster, job),
            }


def template_items(cluster: Cluster) -> Iterator[Item]:
    for job in jobs_in(cluster):
        if isinstance(job.seen, JobTemplateSeen):
            yield _named(job) | {"jobs": job.seen.jobs}


def _named(job: Job) -> Item:
    return {"namespace": job.namespace, "name": job.name, "uid": job.uid}


def _abroad(errand: Errand) -> str:
    if not (guest := errand.guest) or not guest.admitted:
        return ""
    if guest.cluster.silent:
        return f"It is frozen in cluster {guest.cluster.name}, which is silent."
    return f"It is {'leaving' if guest.recall else 'in'} cluster {guest.cluster.name}."


def _ended_abroad(errand: Errand) -> Counter[Stage]:
    """Its pods go with its copy, whose last status is then all that tells of them."""
    status = errand.status
    if isinstance(errand.seen, JobSeen) and errand.seen.kind == JOB_SET.key:
        return Counter()  # Its status counts Jobs.
    parts: tuple[Tally | TaskCount, ...] = (*status.job.tallies, *status.counts.tasks)
    succeeded, failed = sum(e.succeeded for e in parts), sum(e.failed for e in parts)
    return Counter({Stage.SUCCEEDED: succeeded, Stage.FAILED: failed})


def _last_word(job: Job) -> str:
    message = job.seen.state.message if isinstance(job.seen, BatchJobSeen) else ""
    return message and f"{message}."


def _status(job: Job, stages: Counter[Stage], *, waiting: bool) -> str:
    match seen := job.seen:
        case BatchJobSeen():
            return seen.state.phase or BatchPhase.PENDING
        case JobSeen() if seen.route and waiting and not seen.suspended:
            return "Pending"
        case JobSeen():
            return seen.ending or ("Suspended" if seen.suspended else "Running")
    if any(stages[each] for each in ACTIVE):
        return "Running"
    return "Pending" if waiting or stages[Stage.PENDING] else "Idle"
