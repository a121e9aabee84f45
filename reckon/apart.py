"""The scheduler and a connector as processes of their own, which meet only in the log."""

import asyncio
from typing import NoReturn

from reckon.connector import Connector
from reckon.connectors.client import Client
from reckon.connectors.clock import Clock, wait_for
from reckon.connectors.ssh_keys import KeySource, fresh_keys
from reckon.events.log import OBSERVED, Pulses, Store, Writer
from reckon.events.settings import Settings
from reckon.federation.liveness import Hearing, Heart
from reckon.racing import first_of
from reckon.replay import Replay
from reckon.scheduler import Scheduler

SHORTEST_PAUSE_MS = 10
LONGEST_PAUSE_MS = 250


class Pace:
    """How long to wait before looking at the log again: the longer it is quiet, the longer."""

    def __init__(self) -> None:
        self._round = -1
        self._pause_ms = SHORTEST_PAUSE_MS

    def pause_ms(self, round: int) -> int:
        quiet, self._round = round == self._round, round
        self._pause_ms = min(2 * self._pause_ms, LONGEST_PAUSE_MS) if quiet else SHORTEST_PAUSE_MS
        return self._pause_ms


class SchedulerAlone:
    def __init__(
        self, clock: Clock, store: Store, settings: Settings, pulses: Pulses, log: Replay
    ) -> None:
        self.scheduler = Scheduler(store, settings, log)
        self._hearing = Hearing(pulses)
        self._clock = clock

    async def run(self) -> NoReturn:
        """Timers need no alarm here: a round that finds nothing to do is not recorded."""
        pace = Pace()
        while True:
            await self._clock.settle()
            self._hearing.inform(self.scheduler, self._clock.now_ms())
            if not self.scheduler.round(self._clock.now_ms()).decisions:
                await self._clock.sleep(pace.pause_ms(self.scheduler.state.round))

    def reconfigure(self, settings: Settings) -> None:
        self.scheduler.settings = settings

    async def finish(self) -> None:
        """Nothing is ever under way between two rounds."""


class ConnectorAlone:
    def __init__(
        self,
        client: Client,
        clock: Clock,
        store: Store,
        cluster: str,
        patience_ms: int = 0,
        new_keys: KeySource = fresh_keys,
        log: Replay | None = None,
        *,
        hub: Client | None = None,
        pulses: Pulses | None = None,
        polls: bool = True,
    ) -> None:
        """Unless it `polls` the log, it must be nudged after each round."""
        self.log = log or Replay.latest(store, only=cluster)
        observed = Writer(store, OBSERVED + cluster, self.log.reader_of(cluster))
        self.connector = Connector(client, clock, observed, patience_ms, new_keys, hub)
        self._clock = clock
        self._cluster = cluster
        self._pace = Pace() if polls else None
        self._nudged = asyncio.Event()
        self._heart = Heart(client, clock, pulses, cluster) if pulses else None
        self._among_others = asyncio.Event()

    async def run(self) -> NoReturn:
        await first_of(self._connect(), self._beat())
        raise AssertionError("unreachable")

    async def _beat(self) -> None:
        """A log's only cluster is never judged."""
        await self._among_others.wait()
        await (self._heart.run(self.log.state) if self._heart else asyncio.Event().wait())

    async def _connect(self) -> NoReturn:
        while True:
            # Only a round can fold what an earlier connector logged last, such as a failed bind.
            announced = self.connector.announce()
            due_ms = self._follow()
            while self.log.reader_of(self._cluster).sequence < announced:
                await wait_for(self._clock, self._nudged, due_ms)
                due_ms = self._follow()
            await self.connector.run(self.log.state.cluster(self._cluster), self._follow)

    def nudge(self) -> None:
        self._nudged.set()
        self.connector.nudge()

    def reconfigure(self, settings: Settings) -> None:
        """Its settings are the scheduler's, and come with the rounds."""

    async def finish(self) -> None:
        await self.connector.finish()

    def _follow(self) -> int | None:
        for recorded in self.log.rounds():
            self.log.fold(recorded)
            if len(recorded.round.cuts) > 1:
                self._among_others.set()
        if self._pace is None:
            return None
        return self._clock.now_ms() + self._pace.pause_ms(self.log.state.round)
