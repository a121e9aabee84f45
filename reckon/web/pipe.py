"""The listener's end of the reader: a process that starts with the first question."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus

import msgspec

from reckon.web.messages import LENGTH, Question, Refusal, Reply, framed

MOST_WAITING = 64
ANSWER_SECONDS = 300


class Pipe:
    def __init__(self, log: str, environment: Mapping[str, str] | None = None) -> None:
        self._log = log
        self._environment = os.environ | dict(environment or {})
        self._reader: Process | None = None
        self._turn = asyncio.Lock()
        self._waiting = 0

    async def ask(self, question: Question, abandoned: Callable[[], bool] = bool) -> Reply:
        """One at a time. Dragging the slider abandons most questions before their turn."""
        if self._waiting >= MOST_WAITING:
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, "too many questions are waiting")
        self._waiting += 1
        try:
            async with self._turn:
                if abandoned():
                    raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "nobody waits for the answer")
                return await self._exchange(question)
        finally:
            self._waiting -= 1

    async def close(self) -> None:
        if reader := self._reader:
            self._reader = None
            with suppress(ProcessLookupError):
                reader.kill()
            await reader.wait()

    async def _exchange(self, question: Question) -> Reply:
        try:
            if self._reader is None or self._reader.returncode is not None:
                self._reader = await self._start()
            to, back = self._reader.stdin, self._reader.stdout
            assert to is not None
            assert back is not None
            async with asyncio.timeout(ANSWER_SECONDS):
                to.write(framed(question))
                (length,) = LENGTH.unpack(await back.readexactly(LENGTH.size))
                return msgspec.msgpack.decode(await back.readexactly(length), type=Reply)
        except BaseException as error:
            await self.close()  # Half an answer must not reach whoever asks next.
            if not isinstance(error, OSError | asyncio.IncompleteReadError):
                raise
            fate = "took too long" if isinstance(error, TimeoutError) else "has ended"
            message = f"the process that reads the log {fate}; try again"
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message) from error

    async def _start(self) -> Process:
        # It imports what this process would, and a terminal's Ctrl-C is not meant for it.
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "reckon.web.reader", self._log),
            stdin=PIPE,
            stdout=PIPE,
            env=self._environment | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )
