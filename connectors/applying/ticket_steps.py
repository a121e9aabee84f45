"""The steps of a ticket's own life, and the removal of Kueue's finalizer."""

from reckon.connectors import kinds
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import Writers
from reckon.connectors.applying.tickets import edit_ticket
from reckon.connectors.dialects.kueue import check_status, workload_status
from reckon.connectors.dialects.kueue.finalizer import IN_USE, is_wedged
from reckon.connectors.dialects.status import Status
from reckon.events.settings import Settings
from reckon.events.ticket_steps import (
    ChecksListed,
    Deactivation,
    FinalizerRemoved,
    Guarded,
    TicketDeactivated,
    TicketExpired,
    TicketReprioritized,
    TicketRequeued,
    TicketShelved,
)
from reckon.events.workloads import WorkloadSeen

_GUARDED = {
    Guarded.TICKET: kinds.WORKLOAD,
    Guarded.QUEUE: kinds.CLUSTER_QUEUE,
    Guarded.FLAVOR: kinds.RESOURCE_FLAVOR,
    Guarded.CHECK: kinds.ADMISSION_CHECK,
    Guarded.TOPOLOGY: kinds.TOPOLOGY,
}
_NOTICES = {
    Deactivation.REJECTED: ("AdmissionCheckRejected", "Deactivated: an admission check said no"),
    Deactivation.OUT_OF_TIME: ("MaximumExecutionTimeExceeded", "Deactivated: its time is up"),
    Deactivation.OUT_OF_RETRIES: ("RequeuingLimitExceeded", "Deactivated: it has no retries left"),
}


async def deactivate(
    gateway: Gateway, poster: EventPoster, __: Settings, step: TicketDeactivated
) -> None:
    """The reason is written first, where the eviction that follows will find it."""
    kind = gateway.mirror.served(kinds.WORKLOAD)

    def give_reason(seen: WorkloadSeen, status: Status) -> None:
        if seen.active and not seen.deactivating:
            withdrawn = step.cause is Deactivation.ASKED or (
                step.cause is Deactivation.REJECTED and not check_status.saying(status, "Rejected")
            )
            if withdrawn or seen.finished or seen.generation != step.generation:
                raise Stale(f"Workload {seen.name} has changed")
            workload_status.doom(status, step.cause)

    async def switch_off(repeat: bool) -> None:
        if repeat:
            await gateway.read(kind, step.ticket)
        seen = gateway.mirror.get(step.ticket.uid, WorkloadSeen)
        if seen and seen.active and seen.deactivating:
            await gateway.update(kind, step.ticket, {"spec": {"active": False}})
            if notice := _NOTICES.get(step.cause):
                poster.post(step.ticket, *notice, warning=True, kind=kind)

    await edit_ticket(gateway, step.ticket, give_reason)
    await gateway.urgently(switch_off)


async def shelve(gateway: Gateway, _: EventPoster, __: Settings, step: TicketShelved) -> None:
    def edit(seen: WorkloadSeen, status: Status) -> None:
        if not seen.active and (seen.admission is None or seen.evicted_ms is not None):
            workload_status.shelve(status)

    await edit_ticket(gateway, step.ticket, edit)


async def requeue(gateway: Gateway, _: EventPoster, __: Settings, step: TicketRequeued) -> None:
    def edit(seen: WorkloadSeen, status: Status) -> None:
        if seen.active and seen.admission is None and seen.requeue_ms == step.due_ms:
            workload_status.rejoin(status)

    await edit_ticket(gateway, step.ticket, edit)


async def reprioritize(
    gateway: Gateway, _: EventPoster, __: Settings, step: TicketReprioritized
) -> None:
    kind = gateway.mirror.served(kinds.WORKLOAD)

    async def attempt(repeat: bool) -> None:
        if repeat:
            await gateway.read(kind, step.ticket)
        seen = gateway.mirror.get(step.ticket.uid, WorkloadSeen)
        if seen and seen.priority_class == step.priority_class and seen.priority != step.priority:
            await gateway.update(kind, step.ticket, {"spec": {"priority": step.priority}})

    await gateway.urgently(attempt)


async def list_checks(gateway: Gateway, _: EventPoster, __: Settings, step: ChecksListed) -> None:
    def edit(seen: WorkloadSeen, status: Status) -> None:
        if step.reserved == (seen.admission is not None):
            check_status.expect(status, step.checks)

    await edit_ticket(gateway, step.ticket, edit)


async def expire(gateway: Gateway, _: EventPoster, __: Settings, step: TicketExpired) -> None:
    kind = gateway.mirror.served(kinds.WORKLOAD)
    await gateway.urgently(lambda _: gateway.delete(kind, step.ticket))


async def let_go(gateway: Gateway, _: EventPoster, __: Settings, step: FinalizerRemoved) -> None:
    kind = gateway.mirror.served(_GUARDED[step.kind])

    async def attempt(_: bool) -> None:
        found = await gateway.read(kind, step.target)
        if found is None or not is_wedged(found):
            return
        metadata = found["metadata"]
        kept = {key: metadata[key] for key in ("uid", "resourceVersion")}
        others = [each for each in metadata["finalizers"] if each != IN_USE]
        patch = {"metadata": kept | {"finalizers": others}}
        await gateway.client.patch(kind, step.target.namespace, step.target.name, patch)
        # The answer to the removal of a last finalizer does not say that the object went.
        await gateway.read(kind, step.target)

    await gateway.urgently(attempt)


WRITERS: Writers = {
    TicketDeactivated: deactivate,
    TicketShelved: shelve,
    TicketRequeued: requeue,
    TicketReprioritized: reprioritize,
    ChecksListed: list_checks,
    TicketExpired: expire,
    FinalizerRemoved: let_go,
}
