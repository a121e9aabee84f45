"""The life of `reckon run` and `reckon connect`, in terms.

A term opens the log, follows it as a standby, wins the election and leads. It ends with a signal,
a lost election or a failure of the log. The next starts from what the log holds, since a leader's
state may be ahead of it.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from enum import Enum
from functools import partial
from typing import NoReturn, Protocol

from reckon.apart import LONGEST_PAUSE_MS, ConnectorAlone, SchedulerAlone
from reckon.connectors.client import Client
from reckon.connectors.clock import Clock
from reckon.events.errors import Damaged, Fenced, LogError, Pruned, Unavailable
from reckon.events.log import DECIDED, OBSERVED, OpenStore
from reckon.events.settings import Settings
from reckon.failover.candidacy import Candidacy
from reckon.projections.state import State
from reckon.racing import first_of
from reckon.replay import Replay
from reckon.scheduler import refuse_mixing
from reckon.service import Service
from reckon.shadow import Shadow

logger = logging.getLogger(__name__)

PATIENCE_MS = 500
FINISH_MS = 10_000
FIRST_REOPEN_MS = 250
LONGEST_REOPEN_MS = 5_000

Role = Service | SchedulerAlone | ConnectorAlone | Shadow


class Part(Enum):
    BOTH = "both"
    SCHEDULER = "scheduler"
    CONNECTOR = "connector"
    SHADOW = "shadow"


class Companion(Protocol):
    """Something that runs beside the daemon, and is told of its turns on the daemon's thread."""

    async def lead(self) -> None:
        """The streams are claimed, and nothing has been decided yet."""

    def stand_by(self) -> None: ...

    def reconfigure(self, settings: Settings) -> None: ...


class Daemon:
    """Its attributes are whole whenever another task of its loop runs."""

    def __init__(
        self,
        client: Client,
        clock: Clock,
        open_log: Callable[[], OpenStore],
        elect: Callable[[OpenStore, Sequence[str]], Candidacy],
        settings: Settings,
        cluster: str,
        part: Part = Part.BOTH,
        reach: Callable[[], Awaitable[None]] | None = None,
        hub: Client | None = None,
    ) -> None:
        """`elect` stands for election as the writer of some streams.

        `reach` fails as `open_log` would while the log's server is down, but blocks nothing.
        A member's connector reads the jobs that it is sent from `hub`.
        """
        self.open_log = open_log
        self.settings = settings
        self.cluster = cluster
        self.part = part
        self.companions: list[Companion] = []
        self.store: OpenStore | None = None  # While the log is open,
        self.state: State | None = None  # once it has been read to its end,
        self.role: Role | None = None  # and while this process leads.
        self.terms = 0  # Those in which it has led.
        self._client = client
        self._clock = clock
        self._elect = elect
        self._reach = reach
        self._hub = hub
        self._opened = False
        self._last_round = 0  # That any term has found in the log, or added to it.
        self._complaint = ""

    async def run(self, stop: asyncio.Event, *, persist: bool = False) -> None:
        """Until `stop`. With `persist`, no failure of the log ends it: webhooks depend on it."""
        pause_ms = FIRST_REOPEN_MS
        while not stop.is_set():
            began_ms = self._clock.now_ms()
            try:
                if self._reach and self._complaint:
                    await self._reach()
                with self.open_log() as store:
                    self.store, self._opened = store, True
                    await self._term(store, stop)
            except LogError as error:
                if not (persist or self._may_mend(error)):
                    raise
                if self._complaint != str(error) and not stop.is_set():
                    down = persist and not isinstance(error, Fenced)
                    rest = "only the webhooks work until the log does" if down else "will retry"
                    logger.error("%s; %s", error, rest)
                self._complaint = str(error)
            finally:
                self.store = self.state = None
            if self._clock.now_ms() - began_ms > 4 * LONGEST_REOPEN_MS:
                pause_ms = FIRST_REOPEN_MS
            await first_of(stop.wait(), self._clock.sleep(pause_ms))
            pause_ms = min(2 * pause_ms, LONGEST_REOPEN_MS)

    def reconfigure(self, settings: Settings) -> None:
        self.settings = settings
        for each in filter(None, (self.role, *self.companions)):
            each.reconfigure(settings)

    def _may_mend(self, error: LogError) -> bool:
        """A log that has never opened is more likely misnamed than down."""
        if isinstance(error, Fenced):
            # With no Lease between them, two shadows would fence each other for ever.
            return self.part is not Part.SHADOW
        return self._opened and isinstance(error, Unavailable | Pruned)

    async def _term(self, store: OpenStore, stop: asyncio.Event) -> None:
        log = Replay.latest(store, only=self.cluster if self.part is Part.CONNECTOR else None)
        await first_of(stop.wait(), _catch_up(log))
        if stop.is_set():
            return
        self._refuse_if_shortened(log, store)
        refuse_mixing(log.state, store, advisory=self.part is Part.SHADOW)
        self.state, self._complaint = log.state, ""
        candidacy = self._elect(store, self._streams())
        try:
            await first_of(stop.wait(), candidacy.win(), self._follow(log))
            if not stop.is_set():
                await self._lead(store, log, candidacy, stop)
        finally:
            self.role = self.state = None
            self._last_round = log.state.round
            for companion in self.companions:
                companion.stand_by()
            await candidacy.resign()

    def _refuse_if_shortened(self, log: Replay, store: OpenStore) -> None:
        """A topic that was deleted reads as an empty one, and would start a new history unseen."""
        if log.state.round < self._last_round:
            raise Damaged(
                f"the log {store} had {self._last_round} rounds and now has {log.state.round}:"
                " restore it, or restart to go on without them"
            )

    async def _follow(self, log: Replay) -> NoReturn:
        while True:
            await self._clock.sleep(LONGEST_PAUSE_MS)
            await _catch_up(log)

    async def _lead(
        self, store: OpenStore, log: Replay, candidacy: Candidacy, stop: asyncio.Event
    ) -> None:
        refuse_mixing(log.state, store, advisory=self.part is Part.SHADOW)  # It was empty then.
        role = self.role = self._take_role(candidacy.guard(self._client), store, log)
        self.terms += 1
        connecting = self.part is Part.CONNECTOR
        served = self.cluster if connecting else ", ".join(self.settings.scheduler_names)
        verb = "advising on" if self.part is Part.SHADOW else "serving"
        logger.info("%s %s from round %d of %s", verb, served, log.state.round, store)
        for companion in self.companions:
            await companion.lead()
        await first_of(role.run(), candidacy.lose(), self._wind_down(role, stop))

    async def _wind_down(self, role: Role, stop: asyncio.Event) -> None:
        """Leave no gang half bound."""
        await stop.wait()
        logger.info("stopping")
        await first_of(role.finish(), self._clock.sleep(FINISH_MS))

    def _take_role(self, client: Client, store: OpenStore, log: Replay) -> Role:
        clock, cluster, settings = self._clock, self.cluster, self.settings
        match self.part:
            case Part.BOTH:
                service = partial(Service, client, clock, store, settings, cluster, PATIENCE_MS)
                return service(log=log, pulses=store, polls=True)
            case Part.SHADOW:
                return Shadow(client, clock, store, settings, cluster, log)
            case Part.SCHEDULER:
                return SchedulerAlone(clock, store, settings, store, log)
            case Part.CONNECTOR:
                connector = partial(ConnectorAlone, client, clock, store, cluster, PATIENCE_MS)
                return connector(log=log, hub=self._hub, pulses=store)

    def _streams(self) -> list[str]:
        decided = [] if self.part is Part.CONNECTOR else [DECIDED]
        return decided if self.part is Part.SCHEDULER else [*decided, OBSERVED + self.cluster]


async def _catch_up(log: Replay) -> None:
    for recorded in log.rounds():
        log.fold(recorded)
        await asyncio.sleep(0)  # A long replay must not hold up signals and probes.
