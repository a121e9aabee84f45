"""A connector without a scheduler: a test opens decisions by hand, and sees how each one ends."""

import asyncio
from contextlib import asynccontextmanager
from itertools import count

from reckon.connectors import kinds
from reckon.connectors.applying.applier import Applier
from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.clock import wait_for
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import World
from reckon.connectors.watching.mirror import Mirror
from reckon.connectors.watching.watcher import Watcher
from reckon.events.observations import DecisionId, Listed, Outcome
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster, Now
from reckon.projections.observed import fold_observation

WATCHED = (
    *(kinds.POD, kinds.WORKLOAD, kinds.CLUSTER_QUEUE, kinds.LOCAL_QUEUE, kinds.COHORT),
    *(kinds.QUEUE, kinds.COMMAND),
)
PATIENCE_MS = 20_000


class Rig:
    def __init__(self, client, clock, tasks, patience_ms):
        self.client, self.clock, self.mirror = client, clock, Mirror({})
        self.log = []
        self._rounds = count(1)
        self._cluster = Cluster("c", Now())
        fold_observation(self._cluster, Listed(""))
        gateway = Gateway(client, clock, self.mirror)
        self._applier = Applier(gateway, self._cluster, tasks, patience_ms)

    def open(self, *decisions):
        """As one round."""
        round = next(self._rounds)
        ids = [DecisionId(round, index) for index in range(len(decisions))]
        for id, decision in zip(ids, decisions, strict=True):
            self._cluster.open.add(id, decision, self.clock.now_ms())
        self._applier.dispatch()
        return ids

    async def apply(self, *decisions):
        """The name of the outcome of each."""
        ids = self.open(*decisions)
        await self.until(lambda: not any(map(self._cluster.open.get, ids)))
        ends = {
            each.decision: type(each).__name__ for each in self.log if isinstance(each, Outcome)
        }
        return [ends.get(id) for id in ids]

    async def until(self, done):
        deadline_ms = self.clock.now_ms() + PATIENCE_MS
        while True:
            for event in self.mirror.drain():
                self._fold(event)
            if done():
                return
            assert self.clock.now_ms() < deadline_ms
            await wait_for(self.clock, self.mirror.news, deadline_ms)

    def _fold(self, event):
        self.log.append(event)
        if isinstance(event, Outcome) and (entry := self._cluster.open.get(event.decision)):
            for part in [event.pod] if getattr(event, "pod", "") else list(entry.parts):
                self._cluster.open.end(type(entry.decision), part)

    async def get(self, kind, name):
        return await self.client.get(self.mirror.served(kind), _namespace(kind), name)

    async def ref(self, kind, name):
        return Ref((await self.get(kind, name))["metadata"]["uid"], _namespace(kind), name)

    async def status(self, kind, name):
        return (await self.get(kind, name)).get("status", {})

    async def meddle(self, kind, name, body):
        """Somebody else's write, which the mirror may not have seen yet."""
        served, part = self.mirror.served(kind), "status" if "status" in body else ""
        await self.client.patch(served, _namespace(kind), name, body, subresource=part)


def _namespace(kind):
    return "default" if kind.namespaced else ""


class _Tasks(list):
    def create_task(self, coroutine):
        self.append(asyncio.create_task(coroutine))
        return self[-1]


@asynccontextmanager
async def connected(client, clock, patience_ms=0):
    tasks = _Tasks()
    rig = Rig(client, clock, tasks, patience_ms)
    try:
        for kind in WATCHED:
            tasks.create_task(Watcher(client, clock, rig.mirror, kind).run())
        await rig.until(
            lambda: all(rig.mirror.uids(k) or Listed(k.key) in rig.log for k in WATCHED)
        )
        yield rig
    finally:
        for task in tasks:
            task.cancel()
        for ending in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(ending, Exception):
                raise ending


def simulated(bodies, story, patience_ms=0):
    """Plays `story(rig)` to its end on the simulated cluster."""
    world, ended = World([Document.of(body) for body in bodies]), []

    async def main():
        async with connected(world.client, world.clock, patience_ms) as rig:
            await story(rig)
        ended.append(True)

    world.run(main)
    assert ended
    return world
