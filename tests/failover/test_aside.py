"""Elections on threads of their own."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from reckon.connectors.clock import WallClock
from reckon.connectors.simulated.world import World
from reckon.failover.aside import Aside
from reckon.failover.lease import LeaseElection, Terms


def test_a_process_can_lead_in_more_clusters_than_its_loop_has_threads():
    def stand(client):
        return LeaseElection(client, WallClock(), Terms("default", 10), ["lease"], "me")

    async def lead_all():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        clients = [World([]).client for _ in range(3)]
        terms = [Aside(lambda client=client: nullcontext(client), stand) for client in clients]
        won, _ = await asyncio.wait([asyncio.create_task(t.win()) for t in terms], timeout=30)
        await asyncio.gather(*(term.resign() for term in terms))
        return [each.exception() for each in won]

    assert asyncio.run(lead_all()) == [None] * 3
