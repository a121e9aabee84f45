"""Queues: publishing their status, and opening and closing them on command."""

from contextlib import suppress
from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.dialects import volcano_status
from reckon.connectors.dialects.kueue import queue_status
from reckon.connectors.dialects.status import Status
from reckon.connectors.kinds import CLUSTER_QUEUE, COHORT, COMMAND, LOCAL_QUEUE, QUEUE
from reckon.connectors.retry import persist
from reckon.events.decisions import QueueCommanded, QueueKind, QueueReported
from reckon.events.queues import CommandSeen, QuotaQueueSeen, ShareQueueSeen
from reckon.events.values import Ref
from reckon.projections.open_decisions import Open

_KINDS = {
    QueueKind.SHARE: QUEUE,
    QueueKind.QUOTA: CLUSTER_QUEUE,
    QueueKind.LOCAL: LOCAL_QUEUE,
    QueueKind.COHORT: COHORT,
}


class Queues:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._mirror = gateway.mirror

    async def report(self, entry: Open, report: QueueReported) -> None:
        edit = partial(self._edit, entry, report)
        attempt = partial(self._gateway.edit_status, _KINDS[report.kind], report.queue, edit)
        await persist(self._gateway.clock, attempt)

    def _edit(self, entry: Open, report: QueueReported, status: Status) -> None:
        if not entry.parts:
            raise Stale("a newer status is on its way")
        match report.kind:
            case QueueKind.SHARE:
                share = self._mirror.get(report.queue.uid, ShareQueueSeen)
                if share is None or share.closed != report.status.closed:
                    raise Stale(f"Queue {report.queue.name} has been opened or closed")
                volcano_status.queue(status, report.status)
            case QueueKind.QUOTA:
                quota = self._mirror.get(report.queue.uid, QuotaQueueSeen)
                queue_status.cluster_queue(status, report, quota.groups if quota else ())
            case QueueKind.LOCAL:
                queue_status.local_queue(status, report, entry.time_ms)
            case QueueKind.COHORT:
                queue_status.cohort(status, report)

    async def obey(self, order: QueueCommanded) -> None:
        """The command goes last, so one that is gone has been obeyed."""
        if self._mirror.get(order.command.uid, CommandSeen) is None:
            return
        if order.queue:
            await self._switch(order.queue, order.close, by_parent=False)
        for queue in order.below:
            await self._switch(queue, order.close, by_parent=order.close)
        await persist(self._gateway.clock, lambda _: self._gateway.delete(COMMAND, order.command))

    async def _switch(self, queue: Ref, close: bool, by_parent: bool) -> None:
        gateway = self._gateway

        async def mark(repeat: bool) -> None:
            if repeat:
                await gateway.read(QUEUE, queue)
            await gateway.update(QUEUE, queue, volcano_status.closed_by_parent(by_parent))

        edit = partial(volcano_status.switch, close=close)
        turn = partial(gateway.edit_status, QUEUE, queue, edit)
        with suppress(Stale):
            # In this order, a queue never looks as if it had been closed for its own sake.
            for step in (mark, turn) if close else (turn, mark):
                await persist(gateway.clock, step)
