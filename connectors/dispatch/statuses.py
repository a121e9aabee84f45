"""The parts of a status that the kinds of job share, in both directions."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present
from reckon.connectors.dialects.wire import Condition, Count, Wire, epoch_ms, timestamp
from reckon.connectors.redaction import redact
from reckon.events.job_status import JobCondition, JobStatus, Tally
from reckon.events.workloads import LONGEST_NOTE

MOST_CONDITIONS = 16
_LONGEST_WORD = 128


class Counts(Wire):
    name: str = ""
    active: Count = 0
    ready: Count = 0
    succeeded: Count = 0
    failed: Count = 0
    terminating: Count = 0
    suspended: Count = 0

    def tally(self, role: str) -> Tally:
        numbers = self.active, self.ready, self.succeeded, self.failed
        return Tally(role, *numbers, self.terminating, self.suspended)


class Common(Counts):
    conditions: list[Condition] = field(default_factory=list)
    start_time: datetime | None = None
    completion_time: datetime | None = None

    def status(self, job: Json, tallies: Iterable[Tally]) -> JobStatus:
        """A controller's message may quote the job, whose env and commands stay out of the log."""
        conditions = (
            JobCondition(
                each.type[:_LONGEST_WORD],
                each.status == "True",
                each.reason[:_LONGEST_WORD],
                each.message and redact(each.message, [job])[:LONGEST_NOTE],
                epoch_ms(each.last_transition_time),
            )
            for each in self.conditions[-MOST_CONDITIONS:]
        )
        times_ms = epoch_ms(self.start_time), epoch_ms(self.completion_time)
        return JobStatus(tuple(tallies), tuple(conditions), *times_ms)


def condition_json(condition: JobCondition, now_ms: int) -> Json:
    return {
        "type": condition.type,
        "status": str(condition.holds),
        "reason": condition.reason or condition.type,
        "message": condition.message,
        "lastTransitionTime": timestamp(condition.since_ms or now_ms),
    }


def put(fields: Json, **values: object) -> None:
    """As Go does, leave out what is empty or zero."""
    for name in values:
        fields.pop(name, None)
    fields |= present(**values)


def time_json(time_ms: int) -> str:
    return timestamp(time_ms) if time_ms else ""
