"""Creating, changing and finishing the Workload of a job, or of any other set of pods."""

from collections.abc import Callable
from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.client import CONFLICT, ApiError, Json
from reckon.connectors.dialects.status import Status, difference
from reckon.connectors.jobs import census
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.kinds import WORKLOAD, Kind
from reckon.events.jobs import (
    Ending,
    JobRef,
    ReadinessReported,
    ReclaimableReported,
    TicketDropped,
    TicketFinished,
)
from reckon.events.settings import Settings
from reckon.events.values import Ref, Resources
from reckon.events.workloads import Readiness, WorkloadSeen

_READINESS = {
    Readiness.STARTING: ("WaitForStart", "Not all pods are ready or succeeded"),
    Readiness.RECOVERING: ("WaitForRecovery", "At least one pod has failed, waiting for recovery"),
    Readiness.READY: ("Started", "All pods reached readiness and the workload is running"),
}
_ENDINGS = {
    Ending.SUCCEEDED: "Job finished successfully",
    Ending.FAILED: "Job failed",
    Ending.OUT_OF_SYNC: "The prebuilt workload is out of sync with its user job",
    Ending.REPLACED: "Replaced by a workload slice for the job's new size",
}


async def read_existing(gateway: Gateway, kind: Kind, ref: Ref) -> Json:
    found = await gateway.read(gateway.mirror.served(kind), ref)
    if found is None:
        raise Stale(f"{kind.name} {ref.name} is gone")
    return found


def known(gateway: Gateway, ticket: Ref) -> WorkloadSeen:
    seen = gateway.mirror.get(ticket.uid, WorkloadSeen)
    if seen is None:
        raise Stale(f"Workload {ticket.name} is gone")
    return seen


def still_admitted(gateway: Gateway, ticket: Ref) -> WorkloadSeen:
    seen = known(gateway, ticket)
    if not seen.admitted or seen.evicted_ms is not None or seen.finished or seen.deleting:
        raise Stale(f"Workload {seen.name} is no longer admitted")
    return seen


async def write_changes(gateway: Gateway, kind: Kind, found: Json, wanted: Json) -> Json:
    """One attempt to make the one into the other, apart from its status.

    The precondition is the version that was read, which the mirror may be past already.
    """
    metadata = found["metadata"]
    patch = difference(found | {"status": None}, wanted | {"status": None})
    if not patch:
        return found
    held = {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}
    patch["metadata"] = patch.get("metadata", {}) | held
    kind = gateway.mirror.served(kind)
    written = await gateway.client.patch(kind, metadata["namespace"], metadata["name"], patch)
    gateway.mirror.answered(kind, written)
    return written


async def edit(gateway: Gateway, kind: Kind, ref: Ref, change: Callable[[Json], Json]) -> Json:
    """`change` gets the object as it is now, and returns a new one."""

    async def attempt(_: bool) -> Json:
        found = await read_existing(gateway, kind, ref)
        return await write_changes(gateway, kind, found, change(found))

    return await gateway.urgently(attempt)


async def create_ticket(gateway: Gateway, body: Json) -> Json:
    """Returns the Workload of that name, which an earlier attempt may have made.

    Raises `ValueError` if it is somebody else's.
    """
    kind, metadata = gateway.mirror.served(WORKLOAD), body["metadata"]
    namespace, name = metadata["namespace"], metadata["name"]

    async def attempt(_: bool) -> Json:
        try:
            return await gateway.create(kind, namespace, body | {"apiVersion": kind.api_version})
        except ApiError as error:
            found = await gateway.find(kind, namespace, name) if error.status == CONFLICT else None
            if found is None:
                raise
        gateway.mirror.answered(kind, found)
        return found

    made = await gateway.urgently(attempt)
    owners = {each["uid"] for each in made["metadata"].get("ownerReferences") or ()}
    if owners.isdisjoint(each["uid"] for each in metadata["ownerReferences"]):
        raise ValueError(f"Workload {namespace}/{name} exists already, and is not this job's")
    return made


async def edit_status(gateway: Gateway, ticket: Ref, change: Callable[[Status], None]) -> None:
    await gateway.urgently(partial(gateway.edit_status, WORKLOAD, ticket, change))


async def finish_ticket(gateway: Gateway, ticket: Ref, reason: str, message: str) -> None:
    def change(status: Status) -> None:
        if not status.condition("Finished"):
            status.set_condition("Finished", True, reason, message)

    await edit_status(gateway, ticket, change)


async def set_reclaimable(gateway: Gateway, ticket: Ref, pods: Resources) -> None:
    def change(status: Status) -> None:
        listed = [{"name": name, "count": count} for name, count in pods.items()]
        status.fields["reclaimablePods"] = listed or None

    await edit_status(gateway, ticket, change)


def tell(poster: EventPoster, job: JobRef | None, reason: str, message: str) -> None:
    if job:
        poster.post(job.ref, reason, message, warning=False, kind=BY_KEY[job.kind].kind)


async def finish(gateway: Gateway, poster: EventPoster, _: Settings, step: TicketFinished) -> None:
    message, ticket = _ENDINGS[step.ending], step.ticket
    if step.job and step.ending in (Ending.SUCCEEDED, Ending.FAILED):
        job = gateway.mirror.jobs.managed(step.job.ref.uid)
        message = (job and BY_KEY[step.job.kind].progress(job).message) or message
    await finish_ticket(gateway, ticket, step.ending.value, message)
    text = f"Workload '{ticket.namespace}/{ticket.name}' is declared finished"
    tell(poster, step.job, "FinishedWorkload", text)


async def drop(
    gateway: Gateway, poster: EventPoster, settings: Settings, step: TicketDropped
) -> None:
    ticket = step.ticket

    async def attempt(_: bool) -> bool:
        if step.orphan and step.job and await _is_kept(gateway, settings, step.job):
            return False
        await gateway.delete(gateway.mirror.served(WORKLOAD), ticket)
        return True

    if await gateway.urgently(attempt) and not step.orphan:
        text = f"Deleted not matching Workload: {ticket.namespace}/{ticket.name}"
        tell(poster, step.job, "DeletedWorkload", text)


async def _is_kept(gateway: Gateway, settings: Settings, job: JobRef) -> bool:
    """A job that only the configuration has let go of keeps its Workload."""
    adapter = BY_KEY[job.kind]
    found = await gateway.read(gateway.mirror.served(adapter.kind), job.ref)
    if found is None or found["metadata"].get("deletionTimestamp"):
        return False
    return census.asks_for_quota(found, settings) or not adapter.is_suspended(found)


async def report_reclaimable(
    gateway: Gateway, _: EventPoster, __: Settings, step: ReclaimableReported
) -> None:
    await set_reclaimable(gateway, step.ticket, step.pods)


async def report_readiness(
    gateway: Gateway, _: EventPoster, __: Settings, step: ReadinessReported
) -> None:
    reason, message = _READINESS[step.readiness]
    ready = step.readiness is Readiness.READY

    def change(status: Status) -> None:
        earlier = status.condition("PodsReady", holds=False) or status.condition("PodsReady") or {}
        again = ready and earlier.get("reason") in ("WaitForRecovery", "Recovered")
        status.set_condition("PodsReady", ready, "Recovered" if again else reason, message)

    await edit_status(gateway, step.ticket, change)
