"""Tickets: granting quota, evicting, taking quota back, and saying why there is none yet.

Each edit looks at the ticket as the mirror has it, and leaves alone what is done already.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.wording import eviction_message
from reckon.connectors.client import ApiError
from reckon.connectors.dialects.kueue import check_status, workload_status
from reckon.connectors.dialects.status import Status
from reckon.connectors.kinds import WORKLOAD
from reckon.connectors.retry import LONGEST_WAIT_MS, persist
from reckon.events.decisions import Admitted, Evicted, QuotaGranted, QuotaReturned, Waiting
from reckon.events.values import Ref
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.open_decisions import Open

Edit = Callable[[WorkloadSeen, Status], None]

# With their waits, these outlast the minute for which an API server works on a request.
FENCE_ATTEMPTS = 24


class Tickets:
    def __init__(self, gateway: Gateway, cluster: Cluster) -> None:
        self._gateway = gateway
        self._cluster = cluster
        # An earlier connector may have tried these.
        self._inherited = {entry.id for entry in cluster.open}

    async def grant(self, entry: Open, grant: QuotaGranted) -> None:
        def edit(seen: WorkloadSeen, status: Status) -> None:
            if seen.admission:
                body = workload_status.admission_body(grant.admission, status.version)
                if seen.admission != grant.admission and status.fields["admission"] != body:
                    raise Stale(f"Workload {seen.name} has been given other quota")
            elif seen.generation != grant.generation or not entry.parts:
                raise Stale(f"Workload {seen.name} has changed")
            elif seen.finished or seen.deleting or not seen.active:
                raise Stale(f"Workload {seen.name} no longer wants to run")
            else:
                workload_status.grant(status, grant)

        in_doubt = entry.id in self._inherited

        async def attempt(repeat: bool) -> None:
            nonlocal in_doubt
            in_doubt |= repeat
            await _attempt(self._gateway, grant.ticket, edit, repeat)

        try:
            await self._gateway.urgently(attempt)
        except ApiError:
            if not in_doubt or await self._fence(grant.ticket):
                raise
            await edit_ticket(self._gateway, grant.ticket, edit)  # It tells whose grant landed.

    async def _fence(self, ticket: Ref) -> bool:
        """A failed grant frees its quota, so an earlier attempt must not land afterwards.

        Returns False if it is too late for that, because the ticket has quota.
        """
        gateway = self._gateway

        async def attempt(_: bool) -> bool:
            kind = gateway.mirror.served(WORKLOAD)
            found = await gateway.read(kind, ticket)
            if found is None:
                return True
            if (seen := gateway.mirror.get(ticket.uid, WorkloadSeen)) and seen.admission:
                return False
            await gateway.update(kind, ticket, gateway.fence(ticket))
            return True

        for _ in range(FENCE_ATTEMPTS):
            with suppress(ApiError):
                return await gateway.urgently(attempt)
            await gateway.clock.sleep(LONGEST_WAIT_MS)
        return True  # A ticket that takes no write at all must not keep quota for ever.

    async def admit(self, admitted: Admitted) -> None:
        def edit(seen: WorkloadSeen, status: Status) -> None:
            if not seen.admitted:
                if not holds_quota(seen) or not seen.active:
                    raise Stale(f"Workload {seen.name} has lost its quota")
                if not check_status.all_ready(status):
                    raise Stale(f"an admission check of Workload {seen.name} is no longer ready")
                workload_status.admit(status)

        if admitted.ticket:
            await edit_ticket(self._gateway, admitted.ticket, edit)

    async def evict(self, entry: Open, eviction: Evicted) -> None:
        def edit(seen: WorkloadSeen, status: Status) -> None:
            if holds_quota(seen) and eviction.workload in entry.parts:
                if eviction.whole:
                    workload_status.evict(status, eviction.ground, eviction_message(eviction))
                    rules, count = self._cluster.now.settings.pods_ready, seen.requeues + 1
                    if rules and eviction.ground in workload_status.LATENESS:
                        workload_status.back_off(status, count, rules.backoff.delay_ms(count))
                elif eviction.shrunk:
                    workload_status.assign(status, eviction.shrunk)

        if eviction.ticket:
            with suppress(Stale):  # Its pods are in the way all the same.
                await edit_ticket(self._gateway, eviction.ticket, edit)

    async def requeue(self, entry: Open, returned: QuotaReturned) -> None:
        def edit(seen: WorkloadSeen, status: Status) -> None:
            # After a crash, the admission that is found may be that of the grant that came next.
            grant = self._cluster.open.concerning(QuotaGranted, returned.workload)
            granted_again = grant and grant.id > entry.id and seen.evicted_ms is None
            if status.fields.get("admission") and not granted_again:
                workload_status.requeue(status)

        await edit_ticket(self._gateway, returned.ticket, edit)

    async def mark_waiting(self, entry: Open, waiting: Waiting) -> None:
        def edit(seen: WorkloadSeen, status: Status) -> None:
            grant = self._cluster.open.concerning(QuotaGranted, waiting.workload)
            granted = seen.admission or (grant and grant.id > entry.id)
            if waiting.workload in entry.parts and not granted and not seen.finished:
                workload_status.wait(status, waiting.reason)

        if waiting.ticket:
            with suppress(Stale):
                await persist(
                    self._gateway.clock, partial(_attempt, self._gateway, waiting.ticket, edit)
                )


async def edit_ticket(gateway: Gateway, ticket: Ref, edit: Edit) -> None:
    await gateway.urgently(partial(_attempt, gateway, ticket, edit))


async def _attempt(gateway: Gateway, ticket: Ref, edit: Edit, repeat: bool) -> None:
    def with_seen(status: Status) -> None:
        seen = gateway.mirror.get(ticket.uid, WorkloadSeen)
        if seen is None:
            raise Stale(f"Workload {ticket.name} is gone")
        edit(seen, status)

    await gateway.edit_status(WORKLOAD, ticket, with_seen, repeat)


def holds_quota(seen: WorkloadSeen) -> bool:
    return seen.admission is not None and seen.evicted_ms is None and not seen.finished
