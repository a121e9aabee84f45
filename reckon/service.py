"""One process that is both a cluster's connector and the scheduler, on a real cluster or not."""

import asyncio
import logging
from typing import NoReturn

from reckon.connectors.applying.applier import Applier
from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.client import Client
from reckon.connectors.clock import Clock, wait_for
from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.ssh_keys import KeySource, fresh_keys
from reckon.connectors.watching.mirror import Mirror
from reckon.connectors.watching.watcher import Watcher
from reckon.engine.decide import wake_ms
from reckon.events.log import OBSERVED, Store, Writer
from reckon.events.observations import Listing
from reckon.events.settings import Settings
from reckon.scheduler import Scheduler

logger = logging.getLogger(__name__)

DEFAULT_CLUSTER = "default"
EVENTS_PER_RECORD = 2_000
CONFIRMATION_MS = 100  # About how long a bind takes to come back through the watch.


class Service:
    def __init__(
        self,
        client: Client,
        clock: Clock,
        store: Store,
        settings: Settings,
        cluster: str = DEFAULT_CLUSTER,
        patience_ms: int = 0,
        new_keys: KeySource = fresh_keys,
    ) -> None:
        self.scheduler = Scheduler(store, settings)
        self._observed = Writer(store, OBSERVED + cluster)
        # The cluster has moved on since the log was last written. This round decides nothing.
        self._observed.append([Listing(tuple(dialect.kind.key for dialect in DIALECTS))])
        self.scheduler.round(clock.now_ms())
        self._cluster = self.scheduler.state.cluster(cluster)
        self._mirror = Mirror(self._cluster.objects, settings)
        self._clock = clock
        self._patience_ms = patience_ms
        self._finishing = False
        self._gateway = Gateway(client, clock, self._mirror, new_keys)

    async def run(self) -> NoReturn:
        """Until it is cancelled, or the log fails."""
        try:
            async with asyncio.TaskGroup() as tasks:
                for dialect in DIALECTS:
                    watcher = Watcher(self._gateway.client, self._clock, self._mirror, dialect.kind)
                    tasks.create_task(watcher.run())
                await self._rounds(Applier(self._gateway, self._cluster, tasks, self._patience_ms))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from failures.exceptions[0].__cause__
        raise AssertionError("unreachable")

    async def finish(self) -> None:
        """Start nothing new, and return when the urgent writes under way are done and logged."""
        self._finishing = True
        await self._gateway.lull(CONFIRMATION_MS)

    async def _rounds(self, applier: Applier) -> NoReturn:
        listed = False
        while True:
            await self._clock.settle()
            self._mirror.news.clear()
            events = self._mirror.drain()
            for start in range(0, len(events), EVENTS_PER_RECORD):
                self._observed.append(events[start : start + EVENTS_PER_RECORD])
            verdict = self.scheduler.round(self._clock.now_ms())
            if not self._finishing:
                applier.dispatch()
            if self._cluster.listed and not listed:
                nodes, pods = self._cluster.nodes.present.sum(), len(self._cluster.pods)
                logger.info("scheduling: %d nodes and %d pods are listed", nodes, pods)
            listed = self._cluster.listed
            if not verdict.decisions:
                await wait_for(self._clock, self._mirror.news, wake_ms(self.scheduler.state))
