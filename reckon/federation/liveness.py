"""Telling a quiet cluster from a lost one, without a word in the log.

A connector beats each time that its API server answers it. The scheduler only looks for a change
in each pulse, so no two clocks are compared. Its verdict is an input of the round, like the time.
"""

import logging
from typing import NoReturn

from reckon.connectors.client import NOT_FOUND, ApiError, Client
from reckon.connectors.clock import Clock
from reckon.connectors.kinds import POD
from reckon.events.log import Pulses
from reckon.projections.state import State
from reckon.racing import first_of
from reckon.scheduler import Scheduler

logger = logging.getLogger(__name__)

LONGEST_REST_MS = 2_000
BEATS_PER_SILENCE = 4
# Unlike /readyz, a read of an object needs etcd, good credentials and the connector's own rights.
PROBE = POD, "kube-system", "reckon-liveness-probe"


class Heart:
    def __init__(self, client: Client, clock: Clock, pulses: Pulses, cluster: str) -> None:
        self._client = client
        self._clock = clock
        self._pulses = pulses
        self._cluster = cluster

    async def run(self, state: State) -> NoReturn:
        while True:
            silence_ms = state.now.settings.silence_ms
            await first_of(self._beat(), self._clock.sleep(silence_ms))
            await self._clock.sleep(min(LONGEST_REST_MS, silence_ms // BEATS_PER_SILENCE))

    async def _beat(self) -> None:
        try:
            await self._client.get(*PROBE)
        except ApiError as error:
            if error.status != NOT_FOUND:
                return
        self._pulses.beat(self._cluster)


class Hearing:
    def __init__(self, pulses: Pulses, own: str | None = None) -> None:
        """`own` is a cluster whose connector shares the scheduler's fate."""
        self._pulses = pulses
        self._own = own
        self._last: dict[str, tuple[int, int | None]] = {}  # Each pulse, and when it changed.

    def inform(self, scheduler: Scheduler, now_ms: int) -> None:
        """Before a round reads the log, so that it finds all that was logged before a beat."""
        if len(scheduler.state.clusters) > 1:
            scheduler.silent = self._verdict(scheduler.state, scheduler.silent, now_ms)

    def _verdict(self, state: State, were_silent: frozenset[str], now_ms: int) -> frozenset[str]:
        silence_ms, silent = state.now.settings.silence_ms, set()
        for name in (name for name in state.clusters if name != self._own):
            heard_ms = self._heard_ms(name, name in were_silent, now_ms)
            if heard_ms is None or now_ms - heard_ms >= silence_ms:
                silent.add(name)
        for name in sorted(silent - were_silent):
            logger.info("the cluster %s is silent: it gets no work, and keeps what it has", name)
        for name in sorted(were_silent - silent):
            logger.info("the cluster %s is heard again", name)
        return frozenset(silent)

    def _heard_ms(self, name: str, was_silent: bool, now_ms: int) -> int | None:
        pulse = self._pulses.pulse(name)
        # A new scheduler stands by the log's verdict, and gives the others their full time.
        earlier, heard_ms = self._last.get(name, (pulse, None if was_silent else now_ms))
        if pulse != earlier:
            heard_ms = now_ms
        elif was_silent:
            heard_ms = None  # Neither a longer timeout nor a clock set back is a sign of life.
        self._last[name] = pulse, heard_ms
        return heard_ms
