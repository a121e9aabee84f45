"""Volcano's CronJob: into the log, the jobs that it makes, and its status."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.calendar import MINUTE_MS, Calendar, zone
from reckon.connectors.dialects.volcano_jobs.made import identity, job_of, problem
from reckon.connectors.dialects.wire import (
    Count,
    Meta,
    TemplateMeta,
    Wire,
    epoch_ms,
    read,
    timestamp,
)
from reckon.connectors.kinds import VOLCANO_JOB
from reckon.connectors.webhooks.hook import Refusal
from reckon.events.flows import Overlap, ScheduleReported, ScheduleSeen
from reckon.events.values import Ref

SCHEDULED_AT = "volcano.sh/cronjob-scheduled-timestamp"
# The status has no place for a run that was missed, and it must not fall due again.
MISSED = "reckon.dev/last-missed"
LONGEST_NAME = 52  # Its jobs' names add up to 11 characters, and must be labels.


class JobTemplate(Wire):
    metadata: TemplateMeta = field(default_factory=TemplateMeta)
    spec: dict[str, Any] = field(default_factory=dict)


class Spec(Wire):
    schedule: str
    job_template: JobTemplate
    time_zone: str | None = None
    starting_deadline_seconds: Count | None = None
    concurrency_policy: Overlap = Overlap.ALLOW
    suspend: bool = False
    successful_jobs_history_limit: Count = 3
    failed_jobs_history_limit: Count = 1


class Reference(Wire):
    uid: str = ""
    namespace: str = ""
    name: str = ""


class Status(Wire):
    active: tuple[Reference, ...] = ()
    last_schedule_time: datetime | None = None
    last_successful_time: datetime | None = None


class CronJob(Wire):
    metadata: Meta
    spec: Spec
    status: Status = field(default_factory=Status)

    def calendar(self) -> Calendar:
        """Raises `Refusal`."""
        if len(self.metadata.name) > LONGEST_NAME:
            raise Refusal(f"can be at most {LONGEST_NAME} characters", ("metadata", "name"))
        where = "timeZone"
        try:
            time_zone, where = zone(self.spec.time_zone), "schedule"
            return Calendar(self.spec.schedule, time_zone)
        except ValueError as error:
            raise Refusal(str(error), ("spec", where)) from None

    @property
    def considered_ms(self) -> int:
        """Every run up to this time has been started, or missed."""
        times = [self.status.last_schedule_time or self.metadata.creation_timestamp]
        with suppress(msgspec.ValidationError):
            times.append(msgspec.convert(self.metadata.annotations.get(MISSED), datetime))
        return max(map(epoch_ms, times))


def normalize_cron_job(obj: Json) -> ScheduleSeen:
    cron = read(obj, CronJob)
    spec, status = cron.spec, cron.status
    try:
        due_ms = cron.calendar().first_after(cron.considered_ms)
    except Refusal as refusal:
        return ScheduleSeen(*identity(obj), problem=problem(refusal))
    except ValueError:  # Its last run is at the end of time.
        due_ms = None
    return ScheduleSeen(
        *identity(obj),
        due_ms=None if spec.suspend or cron.metadata.deletion_timestamp else due_ms,
        overlap=spec.concurrency_policy,
        kept_completed=spec.successful_jobs_history_limit,
        kept_failed=spec.failed_jobs_history_limit,
        active=tuple(Ref(each.uid, each.namespace, each.name) for each in status.active),
        succeeded_ms=epoch_ms(status.last_successful_time),
    )


def salvage_cron_job(obj: Json, cause: str) -> ScheduleSeen:
    return ScheduleSeen(*identity(obj), problem=f"It has {cause}.")


def run_at(obj: Json, cron: CronJob, time_ms: int) -> Json:
    """The job for one time of its schedule."""
    template, name = cron.spec.job_template, f"{cron.metadata.name}-{time_ms // MINUTE_MS}"
    annotations = template.metadata.annotations | {SCHEDULED_AT: cron.calendar().written(time_ms)}
    return job_of(obj, name, template.spec, template.metadata.labels, annotations)


def cron_status(report: ScheduleReported) -> Json:
    kind = {"apiVersion": VOLCANO_JOB.api_version, "kind": VOLCANO_JOB.name}
    active = [
        kind | {"namespace": job.namespace, "name": job.name, "uid": job.uid}
        for job in report.active
    ]
    succeeded = timestamp(report.succeeded_ms) if report.succeeded_ms else None
    return {"active": active or None, "lastSuccessfulTime": succeeded}
