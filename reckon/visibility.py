"""The visibility API's lines: those of `reckon get pending`, from a leader's or standby's state."""

import asyncio

from reckon.audit.pending import places
from reckon.connectors.client import ApiError
from reckon.connectors.webhooks.visibility import UNAVAILABLE, Waiting
from reckon.daemon import Daemon
from reckon.events.decisions import QueueKind
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import AccountId
from reckon.projections.survey import rank


class QueueLines:
    """Made on the scheduler's thread and called on another. It reads between rounds."""

    def __init__(self, daemon: Daemon) -> None:
        self._loop = asyncio.get_running_loop()
        self._daemon = daemon

    async def __call__(self, namespace: str, name: str) -> list[Waiting] | None:
        reading = asyncio.run_coroutine_threadsafe(self._read(namespace, name), self._loop)
        return await asyncio.wrap_future(reading)

    async def _read(self, namespace: str, name: str) -> list[Waiting] | None:
        state = self._daemon.state
        cluster = state.clusters.get(self._daemon.cluster) if state else None
        if cluster is None or not cluster.listed:
            raise ApiError(UNAVAILABLE, "this process is not up to date with the cluster")
        return line(cluster, namespace, name)


def line(cluster: Cluster, namespace: str, name: str) -> list[Waiting] | None:
    if namespace:
        local = cluster.queues.locals.get(name, namespace)
        name = local.queue if local else ""
    if cluster.queues.quotas.get(name) is None:
        return None
    return [
        Waiting(ticket.seen, -rank(cluster, place.workload).urgency)
        for place in places(cluster, AccountId(QueueKind.QUOTA, name))
        if (ticket := place.workload.ticket) and ticket.waiting and ticket.seen.active
    ]
