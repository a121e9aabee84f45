"""The daemon's side of the writer: it runs one while it leads, and only ever listens to it."""

import asyncio
import logging
import os
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from typing import NoReturn

import msgspec

from reckon.daemon import Daemon
from reckon.events.settings import Settings
from reckon.metrics.sheet import Sheet
from reckon.read_model.address import Address

logger = logging.getLogger(__name__)

RESTART_SECONDS = 5.0


class Report(msgspec.Struct):
    round: int = 0
    read_ms: int = 0
    rebuilds: int = 0
    problem: str = ""


class Keeper:
    def __init__(self, daemon: Daemon, log: str, address: Address) -> None:
        self._daemon = daemon
        self._log = log
        self._address = address
        self._task: asyncio.Task[NoReturn] | None = None
        self._last = Report()  # That told of no problem.
        self._problem: str | None = None  # None until it has reported.

    async def lead(self) -> None:
        self._last, self._problem = Report(read_ms=int(time.time() * 1000)), None
        self._task = asyncio.create_task(self._keep())

    def stand_by(self) -> None:
        if self._task:
            self._task.cancel()

    def reconfigure(self, settings: Settings) -> None:
        """The writer finds them in the log."""

    def read(self, sheet: Sheet) -> None:
        if self._daemon.role and (state := self._daemon.state):
            last = self._last
            lag = 0 if last.round >= state.round else max(0, time.time() - last.read_ms / 1000)
            sheet.gauge("reckon_redis_up", "Whether the last write worked.", self._problem == "")
            sheet.gauge("reckon_redis_lag_seconds", "Since Redis had the last round.", lag)
            sheet.counter("reckon_redis_rebuilds_total", "Writes of all rows.", last.rebuilds)

    async def _keep(self) -> NoReturn:
        while True:
            try:
                await self._run_writer()
                self._note(Report(problem=self._problem or "the writer of Redis has ended"))
            except OSError as error:
                self._note(Report(problem=f"cannot start the writer of Redis: {error}"))
            await asyncio.sleep(RESTART_SECONDS)

    async def _run_writer(self) -> None:
        # It imports what this process would, and a terminal's Ctrl-C is not meant for it.
        imports = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        writer = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "reckon.read_model.writer", self._log),
            stdin=DEVNULL,
            stdout=PIPE,
            env=os.environ | self._address.environment | imports,
            start_new_session=True,
        )
        try:
            assert writer.stdout is not None
            async for line in writer.stdout:
                if report := msgspec.json.decode(line, type=Report | None):
                    self._note(report)
        finally:
            with suppress(ProcessLookupError):
                writer.kill()
            await asyncio.shield(writer.wait())

    def _note(self, report: Report) -> None:
        if report.problem and not self._problem:
            logger.warning("%s; readers fold the log meanwhile", report.problem)
        elif not report.problem:
            if report.rebuilds != self._last.rebuilds:
                logger.info("Redis at %s is built anew, at round %d", self._address, report.round)
            self._last = report
        self._problem = report.problem
