"""One process that is both a cluster's connector and the scheduler, on a real cluster or not."""

from typing import NoReturn

from reckon.apart import Pace
from reckon.connector import AT_ONCE, Connector
from reckon.connectors.client import Client
from reckon.connectors.clock import Clock
from reckon.connectors.cluster_names import DEFAULT_CLUSTER
from reckon.connectors.ssh_keys import KeySource, fresh_keys
from reckon.engine.decide import wake_ms
from reckon.events.log import OBSERVED, Pulses, Store, Writer
from reckon.events.settings import Settings
from reckon.federation.liveness import Hearing
from reckon.replay import Replay
from reckon.scheduler import Scheduler
from reckon.snapshots.versions import Source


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
        log: Replay | None = None,
        *,
        pulses: Pulses | None = None,
        polls: bool = False,
    ) -> None:
        """Claims both streams. `log` is what a standby has folded so far.

        Unless it `polls` the log, its connector must be nudged when another cluster has news.
        """
        self._hearing = Hearing(pulses, own=cluster) if pulses else None
        self._pace = Pace() if polls else None
        self.scheduler = Scheduler(store, settings, log)
        observed = Writer(store, OBSERVED + cluster, self.scheduler.log.reader_of(cluster))
        self.connector = Connector(client, clock, observed, patience_ms, new_keys)
        self.scheduler.snapshots.versions = Source(cluster, self.connector.logged_version)
        self._clock = clock
        self._cluster = cluster
        self._announce()

    async def run(self) -> NoReturn:
        """Until it is cancelled, or the log fails."""
        while True:
            cluster, log = self.scheduler.state.cluster(self._cluster), self.scheduler.log
            await self.connector.run(cluster, self._round, log.versions.pop(cluster.name, None))
            self._announce()

    def reconfigure(self, settings: Settings) -> None:
        self.scheduler.settings = settings
        self.connector.nudge()

    async def finish(self) -> None:
        await self.connector.finish()

    def _announce(self) -> None:
        self.connector.announce()
        self.scheduler.round(self._clock.now_ms())  # It decides nothing for this cluster.

    def _round(self) -> int | None:
        scheduler, state, now_ms = self.scheduler, self.scheduler.state, self._clock.now_ms()
        if self._hearing:
            self._hearing.inform(scheduler, now_ms)
        if scheduler.round(now_ms).decisions or scheduler.snapshots.under_way:
            return AT_ONCE
        alone = len(state.clusters) == 1 and state.federation.hub is None
        if self._pace is None or alone:
            return wake_ms(state)
        look_ms = self._clock.now_ms() + self._pace.pause_ms(state.round)
        return min(wake_ms(state) or look_ms, look_ms)
