"""The life of `reckon run --webhooks`, and of `reckon connect --webhooks`.

The server has a thread, an event loop and a client of its own. So it answers through a long round
or a long replay, while this process stands by, and while the log is down.
"""

import asyncio
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from reckon.connectors.client import ApiError, Client
from reckon.connectors.clock import WallClock
from reckon.connectors.jobs import names
from reckon.connectors.kubernetes import connect
from reckon.connectors.webhooks.address import Address
from reckon.connectors.webhooks.catalog import HOOKS
from reckon.connectors.webhooks.hook import Hook
from reckon.connectors.webhooks.registrar import find
from reckon.connectors.webhooks.registration import MUTATING, NAME
from reckon.connectors.webhooks.server import Server
from reckon.events.errors import LogError, NotALog
from reckon.events.settings import Settings
from reckon.process import Process
from reckon.visibility import QueueLines

logger = logging.getLogger(__name__)


class _Stopped(Exception):
    """It ends the watches, which would run for ever."""


class Webhooks:
    """Its public methods are for the scheduler's thread."""

    def __init__(
        self,
        process: Process,
        kubeconfig: Path | None,
        address: Address,
        visibility: bool,
        hooks: Sequence[Hook] = HOOKS,
    ) -> None:
        self._hooks = hooks
        self._process = process
        self._kubeconfig = kubeconfig
        self._address = address
        self._settings = process.daemon.settings
        self._lines = QueueLines(process.daemon) if visibility else None
        self._started: Future[None] = Future()
        self._ended: Future[None] = Future()

    async def run(self) -> None:
        """Schedule, and answer webhooks. Returns after SIGTERM or SIGINT."""
        try:  # Bad usage must leave no registration behind.
            with self._process.daemon.open_log():
                pass
        except NotALog:
            raise
        except LogError:
            pass
        threading.Thread(target=self._thread, name="webhooks", daemon=True).start()
        started, ended = map(asyncio.wrap_future, (self._started, self._ended))
        await asyncio.wait([started, ended], return_when=asyncio.FIRST_COMPLETED)
        if ended.done():
            return await ended
        self._process.daemon.companions.append(self)
        scheduling = asyncio.create_task(self._process.run(persist=True))
        await asyncio.wait([scheduling, ended], return_when=asyncio.FIRST_COMPLETED)
        if not ended.done():
            self._loop.call_soon_threadsafe(self._stop.set)
        await ended
        return await scheduling

    async def lead(self) -> None:
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._server.lead(), self._loop))

    def stand_by(self) -> None:
        if not self._process.stop.is_set():  # A leader that stops has more to withdraw.
            self._server.stand_by()

    def reconfigure(self, settings: Settings) -> None:
        self._loop.call_soon_threadsafe(self._server.reconfigure, settings)

    def _thread(self) -> None:
        try:
            asyncio.run(self._serve())
        except ExceptionGroup as failures:
            if isinstance(failures.exceptions[0], _Stopped):
                self._ended.set_result(None)
            else:
                self._ended.set_exception(failures.exceptions[0])
        except BaseException as error:
            self._ended.set_exception(error)

    async def _serve(self) -> None:
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        async with connect(self._kubeconfig) as client, asyncio.TaskGroup() as tasks:
            self._server = Server(
                client, WallClock(), tasks, self._address, self._settings, self._hooks, self._lines
            )
            try:
                await self._server.start()
                upkeep = tasks.create_task(self._server.keep_up())
                self._started.set_result(None)
                await self._stop.wait()
                upkeep.cancel()
            finally:
                await self._server.stop()
            raise _Stopped


async def note_absence(client: Client) -> None:
    """Say what a run without `--webhooks` goes without."""
    off = sorted({hook.kind.key for hook in HOOKS if names.QUEUE in hook.labels})
    logger.info("without --webhooks, Kueue's job integrations are off: %s", ", ".join(off))
    with suppress(ApiError):  # It need not have the right to look.
        if await find(client, MUTATING, "", NAME):
            logger.warning(
                "webhooks are registered, and jobs are refused unless another run answers them:"
                " add --webhooks, or run `reckon install --remove-webhooks`"
            )
