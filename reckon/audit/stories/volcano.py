"""The stories of Volcano's Job, CronJob, JobFlow and JobTemplate."""

from collections.abc import Iterator

from reckon.audit.jobs import Job
from reckon.audit.past import Past, when
from reckon.audit.phrases import counted, some
from reckon.audit.times import format_time
from reckon.engine.lifecycles.batch import PATIENCE_MS, cause_of
from reckon.events.batch import FINISHED, BatchJobSeen, BatchPhase
from reckon.events.flows import (
    FlowPhase,
    FlowSeen,
    FlowStage,
    JobTemplateSeen,
    Overlap,
    ScheduleSeen,
)
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.batch_run import BatchRun

MOST_STAGES = 20

_FLOW_PHASES = {
    None: "is pending",
    FlowPhase.PENDING: "is pending",
    FlowPhase.RUNNING: "is running",
    FlowPhase.SUCCEEDED: "has succeeded",
    FlowPhase.FAILED: "has failed, and makes no more jobs",
}


def unserved(cluster: Cluster, *schedulers: str) -> str:
    if any(name in cluster.now.settings.scheduler_names for name in schedulers):
        return ""
    return f"It is left to the scheduler {schedulers[0]}, which Reckon does not serve."


def batch_hold(cluster: Cluster, seen: BatchJobSeen) -> str:
    """Why Reckon does nothing for it, if so."""
    wrong = seen.problem and f"It is left as it is until it is mended: {seen.problem}."
    deleted = "It is being deleted." if seen.terminating else ""
    return deleted or unserved(cluster, *seen.schedulers) or wrong


def batch_story(cluster: Cluster, job: Job, seen: BatchJobSeen, past: Past) -> Iterator[str]:
    state, run = seen.state, cluster.batch_jobs.runs[seen.uid]
    since = f" since {format_time(state.since_ms)}" if state.since_ms else ""
    cause = f": {state.message}" if state.message and not (state.action or seen.problem) else ""
    yield f"{job.title} is {state.phase or BatchPhase.PENDING}{since}{cause}."
    if hold := batch_hold(cluster, seen):
        yield hold
        return
    if seen.ref in past.acted:
        round, move = past.acted[seen.ref]
        action, message = move.state.action, move.state.message
        yield f"Its last action was {action}, {when(round)}. Cause: {message}."
    elif state.action:
        yield f"Its last action was {state.action}. Cause: {state.message or 'not known'}."
    if state.retries and state.phase not in FINISHED:
        yield f"Its retryCount is {state.retries}, and it fails on reaching {seen.max_runs}."
    if state.phase is BatchPhase.ABORTED:
        yield "A ResumeJob command starts it again."
    if state.phase in (BatchPhase.PENDING, BatchPhase.RUNNING):
        yield from _under_way(job, seen, run)
    else:
        yield from _clearing(cluster, run)
    if seen.finished_ms is not None and seen.ttl_ms is not None:
        yield f"It is deleted at {format_time(seen.finished_ms + seen.ttl_ms)}."


def _under_way(job: Job, seen: BatchJobSeen, run: BatchRun) -> Iterator[str]:
    if not run.pods and any(each.needs_admission for each in job.workloads.values()):
        yield "Its pods are made once its PodGroup is admitted."
    else:
        yield from _dependencies(seen, run)
    if first := run.first_incident:
        due = format_time(first.due_ms)
        yield f"{first.action} is due at {due}, if this still holds: {cause_of(seen, first)}."
    if run.refused_since_ms and seen.state.phase is BatchPhase.PENDING:
        end = format_time(run.refused_since_ms + PATIENCE_MS)
        yield f"What it needs cannot be created. If that lasts, it is terminated at {end}."


def _clearing(cluster: Cluster, run: BatchRun) -> Iterator[str]:
    if run.unwanted:
        until = ", which waits until the Brake is released" if cluster.brakes.strongest else ""
        yield f"It has yet to delete {counted(len(run.unwanted), 'pod')}{until}."
    if deleted := run.terminating - len(run.unwanted):
        yield f"It waits for {counted(deleted, 'deleted pod')} to go."


def _dependencies(seen: BatchJobSeen, run: BatchRun) -> Iterator[str]:
    waiting = [each for each in run.tallies.values() if each.missing and run.awaited(each.task)]
    for tally in waiting:
        others = (run.tallies[name] for name in run.awaited(tally.task))
        wanted = (" or " if tally.task.after_any else " and ").join(
            f"task {t.task.name} has {counted(t.task.minimum, 'pod')} ready (now {t.ready})"
            for t in others
        )
        yield f"Task {tally.task.name} gets its pods when {wanted}."
    others_pods = sum(task.replicas for task in seen.tasks) - sum(len(t.missing) for t in waiting)
    if waiting and others_pods < seen.minimum and seen.state.phase is BatchPhase.PENDING:
        yield (
            f"Its minAvailable, {seen.minimum}, counts pods that wait for the others to start,"
            f" so none can. Lower it to {others_pods}."
        )


def schedule_hold(cluster: Cluster, seen: ScheduleSeen) -> str:
    if hold := _maker_hold(cluster, seen):
        return hold
    if seen.due_ms is None:
        return "It is suspended, or its schedule has no further time."
    if seen.active and seen.overlap is Overlap.FORBID and seen.due_ms <= cluster.now.time_ms:
        return (
            f"The run of {format_time(seen.due_ms)} waits for"
            f" {some([job.name for job in seen.active])} to finish: concurrencyPolicy is Forbid."
        )
    return ""


def schedule_story(cluster: Cluster, seen: ScheduleSeen) -> Iterator[str]:
    jobs = [f"{job.name} ({_phase(job)})" for job in reversed(cluster.makers.jobs(seen.uid))]
    yield f"CronJob {seen.name} has {f'these jobs: {some(jobs)}' if jobs else 'no jobs'}."
    if hold := schedule_hold(cluster, seen):
        yield hold
    elif seen.due_ms is not None:
        yield f"Its next run is due at {format_time(seen.due_ms)}."
    if seen.succeeded_ms:
        yield f"A run last succeeded at {format_time(seen.succeeded_ms)}."


def flow_hold(cluster: Cluster, seen: FlowSeen) -> str:
    if hold := _maker_hold(cluster, seen):
        return hold
    if seen.phase is FlowPhase.FAILED:
        lost = (
            s for s in seen.states if s.phase in FINISHED and s.phase is not BatchPhase.COMPLETED
        )
        return next((f"Job {each.job} is {each.phase}." for each in lost), "")
    made, templates = {each.job for each in seen.states}, cluster.makers.templates
    unmade = (each.template for each in seen.stages if each.job not in made)
    missing = (name for name in unmade if (seen.namespace, name) not in templates)
    return next((f"JobTemplate {name} does not exist." for name in missing), "")


def flow_story(cluster: Cluster, seen: FlowSeen) -> Iterator[str]:
    yield f"JobFlow {seen.name} {_FLOW_PHASES[seen.phase]}."
    yield from filter(None, [flow_hold(cluster, seen)])
    phases = {each.job: each.phase for each in seen.states}
    for stage in seen.stages[:MOST_STAGES]:
        yield f"  {stage.job}: {_stage(seen, stage, phases)}."
    if len(seen.stages) > MOST_STAGES:
        yield f"  And {counted(len(seen.stages) - MOST_STAGES, 'more job')}."


def template_story(cluster: Cluster, seen: JobTemplateSeen) -> Iterator[str]:
    uids = cluster.makers.users.get((seen.namespace, seen.name), ())
    flows = sorted(cluster.makers.by_uid[uid].name for uid in uids)
    users = f"JobFlow {some(flows)}" if flows else "no JobFlow"
    yield f"JobTemplate {seen.name} is named by {users}."
    if seen.jobs:
        yield f"Made from it: {some(seen.jobs)}."


def _stage(flow: FlowSeen, stage: FlowStage, phases: dict[str, BatchPhase | None]) -> str:
    if stage.job in phases:
        return phases[stage.job] or BatchPhase.PENDING
    awaited = [job for job in stage.after if phases.get(job) is not BatchPhase.COMPLETED]
    if awaited and flow.phase is not FlowPhase.FAILED:
        return f"waits for {some(awaited)} to complete"
    return "not made"


def _maker_hold(cluster: Cluster, seen: ScheduleSeen | FlowSeen) -> str:
    wrong = seen.problem and f"It makes no jobs. {seen.problem.rstrip('.')}."
    return unserved(cluster, seen.scheduler) or wrong


def _phase(job: BatchJobSeen) -> BatchPhase:
    return job.state.phase or BatchPhase.PENDING
