"""A shadow on the simulated cluster, beside another scheduler or none."""

import asyncio

from msgspec.structs import replace

from reckon.audit.advice import advice_items
from reckon.audit.verification import verify
from reckon.connectors.kinds import POD
from reckon.connectors.manifests import Document
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.simulated.world import World
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.export.events import entries
from reckon.service import Service
from reckon.shadow import SHADOWED, Shadow

MOST_ROUNDS = 1_000


async def nobody(world):
    pass


def binder(*binds):
    """A rival that binds `(second, pod, node)`, whatever the gang or the quota."""

    async def rival(world):
        for second, name, node in binds:
            await world.clock.sleep(world.start_ms + second * 1000 - world.clock.now_ms())
            metadata = (await world.client.get(POD, "default", name))["metadata"]
            target = {"kind": "Node", "name": node}
            await world.client.bind("default", name, {"metadata": metadata, "target": target})

    return rival


def live(settings=None):
    """Reckon itself, on a log of its own. It answers at the very moment that it is asked."""

    async def rival(world):
        own = replace(settings or Settings(), scheduler_names=SHADOWED)
        await Service(world.client, world.clock, SqliteStore(None, writable=True), own).run()

    return rival


class Shadowed:
    def __init__(self, *objects, rival=nobody, until="10m", settings=None, path=None):
        bodies = [b for each in objects for b in (each if isinstance(each, list) else [each])]
        self.world = World([Document.of(body) for body in bodies], webhooks=False)
        self.store = SqliteStore(path, writable=True)
        self._settings = replace(settings or Settings(), scheduler_names=SHADOWED)
        self.until(until, rival)

    def until(self, duration, rival=nobody):
        """Go on, with a newly started shadow, and check the whole log."""
        world = self.world
        shadow = Shadow(world.client, world.clock, self.store, self._settings, "default")
        self.state, one_round = shadow.scheduler.state, shadow.scheduler.round

        def bounded(now_ms):
            assert self.state.round < MOST_ROUNDS, "it never came to rest"
            return one_round(now_ms)

        async def both():
            await asyncio.gather(shadow.run(), rival(world))

        shadow.scheduler.round = bounded
        world.run(both, parse_duration(duration))
        self.cluster = self.state.clusters["default"]
        assert verify(self.store).problem == ""
        return self

    @property
    def advice(self):
        return {item["name"]: item for item in advice_items(self.cluster)}

    @property
    def findings(self):
        return {name: item["finding"] for name, item in self.advice.items()}

    def events(self, kind):
        return [each.event for each in entries(self.store) if isinstance(each.event, kind)]
