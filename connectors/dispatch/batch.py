"""Kubernetes' own Job, whose status the API server holds to strict rules.

A job may have several copies in turn, on releases other than the hub's, so the hub's status cannot
simply be the copy's. There, counts of ended pods never fall, the start time is fixed, an ending
is final and needs the condition that foretells it, and a job that has ended has no pods.
"""

from datetime import datetime

from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.wire import epoch_ms, read, timestamp, without_nulls
from reckon.connectors.dispatch.portable import of_adapter
from reckon.connectors.dispatch.statuses import Common, condition_json, put, time_json
from reckon.connectors.jobs import names
from reckon.connectors.jobs.batch import ADAPTER
from reckon.events.federation import CopyStatus
from reckon.events.job_status import JobCondition, JobStatus, Tally

_COMPLETE = "Complete"
_FORETOLD_BY = {_COMPLETE: "SuccessCriteriaMet", "Failed": "FailureTarget"}
_PROGRESS = ("succeeded", "failed", "completedIndexes", "failedIndexes")
_GENERATED = ("controller-uid", "batch.kubernetes.io/controller-uid")


class _Status(Common):
    completed_indexes: str = ""
    failed_indexes: str = ""


def _read(job: Json) -> JobStatus:
    said = read(without_nulls(job.get("status") or {}), _Status)
    status = said.status(job, [said.tally("")])
    # What only foretells an ending is left out. It could never be taken back from the hub's job,
    # whose next copy may end otherwise.
    endings = [each for each in status.conditions if each.holds and each.type in _FORETOLD_BY]
    return replace(
        status,
        conditions=tuple(endings[:1]),
        completed_indexes=said.completed_indexes,
        failed_indexes=said.failed_indexes,
    )


def _write(status: Status, job: Json, returned: CopyStatus) -> None:
    if any(map(status.condition, _FORETOLD_BY)):
        return
    fields, copy = status.fields, returned.job
    pods, ending = next(iter(copy.tallies), Tally()), next(iter(copy.conditions), None)
    live = Tally() if ending else pods
    fields |= {"ready": min(live.ready, live.active), "terminating": live.terminating}
    put(fields, active=live.active)
    if copy.tallies and pods.succeeded >= fields.get("succeeded", 0):
        put(fields, succeeded=pods.succeeded)
        put(fields, completedIndexes=copy.completed_indexes, failedIndexes=copy.failed_indexes)
    put(fields, failed=max(pods.failed, fields.get("failed", 0)))
    put(fields, startTime=fields.get("startTime") or time_json(copy.started_ms))
    if ending:
        _end(status, ending, copy.completed_ms)
    else:
        _note_suspension(status, job["spec"].get("suspend") is True)


def _end(status: Status, ending: JobCondition, completed_ms: int) -> None:
    fields, ended_ms = status.fields, ending.since_ms or status.now_ms
    started = fields.setdefault("startTime", timestamp(ended_ms))
    said = replace(ending, type=_FORETOLD_BY[ending.type]), ending
    earlier = [c for c in fields.get("conditions") or () if c["type"] != "Suspended"]
    fields["conditions"] = [*earlier, *(condition_json(each, ended_ms) for each in said)]
    if ending.type == _COMPLETE:  # The clocks of two members may disagree.
        started_ms = epoch_ms(datetime.fromisoformat(started))
        fields["completionTime"] = timestamp(max(completed_ms or ended_ms, started_ms))


def _note_suspension(status: Status, suspended: bool) -> None:
    """Some releases let a template be restored only under this condition."""
    if suspended != bool(status.condition("Suspended")):
        word = "Suspended" if suspended else "Resumed"
        said = JobCondition("Suspended", suspended, f"Job{word}", f"Job {word.lower()}")
        status.fields["conditions"] = [condition_json(said, status.now_ms)]


def _strip(job: Json) -> None:
    """A selector that was generated names the original's UID."""
    if not job["spec"].get("manualSelector"):
        job["spec"].pop("selector", None)
        for label in _GENERATED:
            names.labels_of(job).pop(label, None)
            names.labels_of(job["spec"]["template"]).pop(label, None)


def _head_start(job: Json) -> Json:
    """The Job controller keeps no other record, so it does not run again what is said here."""
    status = job.get("status") or {}
    return present(**{name: status.get(name) for name in _PROGRESS})


PORTABLE = of_adapter(ADAPTER, "kubernetes.io/job-controller", _read, _write)._replace(
    adapt=_strip, head_start=_head_start
)
