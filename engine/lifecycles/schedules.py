"""A schedule: its status first, then its history, and then the next run.

Of the runs that were missed, only the latest is made up for. One that may not overlap waits for
the last to finish.
"""

from reckon.events.batch import BatchJobSeen, BatchPhase
from reckon.events.flows import (
    MakerHeld,
    OldJobsDeleted,
    Overlap,
    ScheduleFellDue,
    ScheduleReported,
    ScheduleSeen,
)
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster


def next_step(cluster: Cluster, subject: str) -> Step | None:
    schedule, now = cluster.makers.by_uid.get(subject), cluster.now
    if not isinstance(schedule, ScheduleSeen):
        return None
    if schedule.scheduler not in now.settings.scheduler_names:
        return None
    about, ref = (cluster.name, subject), schedule.ref
    if schedule.problem:
        told = cluster.makers.told.get(subject) == schedule.problem
        return None if told else MakerHeld(*about, ref, False, schedule.problem)
    jobs = [job for job in cluster.makers.jobs(subject) if not job.terminating]
    active = tuple(job.ref for job in jobs if job.finished_ms is None)
    completed = [job for job in jobs if job.state.phase is BatchPhase.COMPLETED]
    failed = [job for job in jobs if job.finished_ms is not None and job not in completed]
    succeeded_ms = max((schedule.succeeded_ms, *(job.state.since_ms for job in completed)))
    if (active, succeeded_ms) != (schedule.active, schedule.succeeded_ms):
        return ScheduleReported(*about, ref, active, succeeded_ms)
    if old := _beyond(completed, schedule.kept_completed) + _beyond(failed, schedule.kept_failed):
        return OldJobsDeleted(*about, tuple(job.ref for job in old))
    if schedule.due_ms is None or schedule.due_ms > now.time_ms:
        return None
    if active and schedule.overlap is Overlap.FORBID:
        return None
    replaced = active if schedule.overlap is Overlap.REPLACE else ()
    return ScheduleFellDue(*about, ref, schedule.due_ms, now.time_ms, replaced)


def _beyond(jobs: list[BatchJobSeen], kept: int) -> list[BatchJobSeen]:
    return jobs[: max(0, len(jobs) - kept)]
