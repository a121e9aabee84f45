"""The jobs of Kubeflow's training operator and MPI operator, which share one form of status."""

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.wire import read, without_nulls
from reckon.connectors.dispatch.needs import Need
from reckon.connectors.dispatch.portable import Portable, of_adapter
from reckon.connectors.dispatch.statuses import Common, Counts, condition_json, put, time_json
from reckon.connectors.jobs.adapter import Adapter
from reckon.connectors.jobs.kubeflow import ADAPTERS
from reckon.connectors.kinds import CONFIG_MAP, SECRET
from reckon.events.federation import CopyStatus
from reckon.events.job_status import JobStatus

_ENDINGS = ("Succeeded", "Failed")


class _Status(Common):
    replica_statuses: dict[str, Counts] = field(default_factory=dict)


def _read(job: Json) -> JobStatus:
    said = read(without_nulls(job.get("status") or {}), _Status)
    roles = said.replica_statuses
    return said.status(job, (roles[role].tally(role) for role in sorted(roles)))


def _write(status: Status, _: Json, returned: CopyStatus) -> None:
    if any(map(status.condition, _ENDINGS)):
        return
    copy = returned.job
    # Older definitions require these two even when they are empty.
    status.fields["conditions"] = [condition_json(each, status.now_ms) for each in copy.conditions]
    status.fields["replicaStatuses"] = {
        each.role: present(active=each.active, succeeded=each.succeeded, failed=each.failed)
        for each in copy.tallies
    }
    put(
        status.fields,
        startTime=time_json(copy.started_ms),
        completionTime=time_json(copy.completed_ms),
    )


def _made_for_mpi(job: Json) -> list[Need]:
    name = job["metadata"]["name"]
    return [Need(CONFIG_MAP, f"{name}-config"), Need(SECRET, f"{name}-ssh")]


def _portable(adapter: Adapter) -> Portable:
    if adapter.kind.name == "MPIJob":
        portable = of_adapter(adapter, "kubeflow.org/mpi-operator", _read, _write)
        return portable._replace(provided=_made_for_mpi)
    return of_adapter(adapter, "kubeflow.org/training-operator", _read, _write)


PORTABLES = tuple(map(_portable, ADAPTERS))
