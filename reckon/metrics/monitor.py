"""/metrics, /healthz and /readyz. They are served on the listener's thread, and never touch state:
the daemon's own loop reads it for them, between two rounds."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from itertools import count
from typing import NoReturn, cast

from aiohttp import web
from prometheus_client import (
    CollectorRegistry,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from reckon.apart import ConnectorAlone
from reckon.connectors.client import Client
from reckon.connectors.clock import Clock
from reckon.daemon import Daemon, Part
from reckon.events.settings import Settings
from reckon.metrics.activity import Activity
from reckon.metrics.sheet import Sheet
from reckon.metrics.vitals import read_daemon
from reckon.metrics.writes import Counted

BEAT_SECONDS = 0.25
BEATS_PER_SWEEP = 240
STUCK_SECONDS = 120.0
READING_SECONDS = 2.0  # A scrape waits so long for a round to end, then takes the last reading.
REST_PER_WORK = 50  # Scrapes that come sooner share an answer, and so cannot slow scheduling.
_TEXT = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}


class Monitor:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.sources: list[Callable[[Sheet], None]] = []  # Called on the daemon's thread.
        self.registry = CollectorRegistry()
        self._activity = Activity(self.registry)
        ProcessCollector(registry=self.registry)
        # The daemon's thread replaces these whole, and the listener's reads them.
        self._loop: asyncio.AbstractEventLoop | None = None
        self._beat = time.monotonic()
        self._unready = "starting"
        self._sheet = Sheet()
        self._lag_ms = 0
        # These are the listener's.
        self._scraping = asyncio.Lock()
        self._text, self._good_until = b"", 0.0

    def counted(self, client: Client) -> Client:
        return cast(Client, Counted(client, self.registry))

    def attend(self, daemon: Daemon, clock: Clock) -> None:
        self._daemon, self._clock = daemon, clock
        daemon.companions.append(self)

    async def lead(self) -> None:
        role, activity = self._daemon.role, self._activity
        if role and not isinstance(role, ConnectorAlone):
            role.scheduler.on_round = partial(activity.decided, role.scheduler.state)
            if self._daemon.part is not Part.SHADOW:  # What it sees, others have done.
                role.scheduler.log.on_observed = activity.observing

    def stand_by(self) -> None:
        """The next term has a new scheduler and a new replay."""

    def reconfigure(self, settings: Settings) -> None:
        """No metric depends on them."""

    async def run(self, stop: asyncio.Event, *, webhooks: bool) -> NoReturn:
        """The heartbeat. Webhooks are answered with or without a log, so they make it ready."""
        self._loop, round = asyncio.get_running_loop(), None
        for beat in count():
            state, self._beat = self._daemon.state, time.monotonic()
            waiting = "" if webhooks or state else "the log has not been read to its end"
            self._unready = "stopping" if stop.is_set() else waiting
            moved = state and round is not None and state.round != round
            self._lag_ms = self._clock.now_ms() - state.now.time_ms if state and moved else 0
            round = state.round if state else None
            if state and beat % BEATS_PER_SWEEP == 0:
                self._activity.admissions.sweep(state)
            await asyncio.sleep(BEAT_SECONDS)
        raise AssertionError("unreachable")

    async def read(self) -> Sheet:
        """On the daemon's loop."""
        sheet = Sheet()
        if self._daemon.state:
            self._activity.admissions.sweep(self._daemon.state)
        read_daemon(sheet, self._daemon, self._clock.now_ms())
        lag = max(0, self._lag_ms) / 1000
        sheet.gauge("reckon_log_lag_seconds", "The age of a round just folded; 0 if idle.", lag)
        for source in self.sources:
            source(sheet)
        self._sheet = sheet
        return sheet

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/metrics", self._metrics),
            web.get("/healthz", self._health),
            web.get("/readyz", self._readiness),
        ]

    @property
    def _stall(self) -> float:
        return max(0, time.monotonic() - self._beat - BEAT_SECONDS)

    async def _metrics(self, _: web.Request) -> web.Response:
        async with self._scraping:
            if time.monotonic() >= self._good_until:
                await self._ask_for_reading()
                began = time.thread_time()
                self._text = generate_latest(self._sheet) + generate_latest(self.registry)
                self._good_until = time.monotonic() + REST_PER_WORK * (time.thread_time() - began)
        own = Sheet()
        own.gauge("reckon_loop_stall_seconds", "How long the main loop has been busy.", self._stall)
        return web.Response(body=self._text + generate_latest(own), headers=_TEXT)

    async def _ask_for_reading(self) -> None:
        if self._loop and self._loop.is_running() and self._stall < READING_SECONDS:
            reading = asyncio.run_coroutine_threadsafe(self.read(), self._loop)
            await asyncio.wait([asyncio.wrap_future(reading)], timeout=READING_SECONDS)

    async def _health(self, _: web.Request) -> web.Response:
        stall = self._stall
        return _verdict(f"stuck for {stall:.0f} s" if stall > STUCK_SECONDS else "")

    async def _readiness(self, _: web.Request) -> web.Response:
        return _verdict(self._unready)


def _verdict(problem: str) -> web.Response:
    status = HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK
    return web.Response(status=status, text=f"{problem or 'ok'}\n")
