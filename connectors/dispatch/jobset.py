"""JobSet. Its status counts Jobs."""

from msgspec import field
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.wire import Count, read, without_nulls
from reckon.connectors.dispatch.portable import of_adapter
from reckon.connectors.dispatch.statuses import Common, Counts, condition_json, put
from reckon.connectors.jobs.jobset import ADAPTER
from reckon.events.federation import CopyStatus
from reckon.events.job_status import JobStatus

_ENDINGS = ("Completed", "Failed")
_COUNTED = ("active", "ready", "succeeded", "failed", "suspended")  # All are required.


class _Status(Common):
    replicated_jobs_status: list[Counts] = field(default_factory=list)
    restarts: Count = 0


def _read(job: Json) -> JobStatus:
    said = read(without_nulls(job.get("status") or {}), _Status)
    counts = (each.tally(each.name) for each in said.replicated_jobs_status)
    return replace(said.status(job, counts), restarts=said.restarts)


def _write(status: Status, _: Json, returned: CopyStatus) -> None:
    if any(map(status.condition, _ENDINGS)):
        return
    copy = returned.job
    put(
        status.fields,
        replicatedJobsStatus=[
            {"name": each.role} | {name: getattr(each, name) for name in _COUNTED}
            for each in copy.tallies
        ],
        conditions=[condition_json(each, status.now_ms) for each in copy.conditions],
        restarts=copy.restarts,
    )
    put(status.fields, terminalState=next(filter(status.condition, _ENDINGS), ""))


PORTABLE = of_adapter(ADAPTER, "jobset.sigs.k8s.io/jobset-controller", _read, _write)
