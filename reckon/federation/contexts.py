"""`reckon run --members`: the members' connectors in the scheduler's own process.

Each is what `reckon connect` would be, with its own election and its own fold of the log. So one
that is unreachable holds up no other, and it can be handed to a real `reckon connect` at any time.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import NamedTuple

from reckon.connectors.clock import Clock
from reckon.connectors.input_error import InputError
from reckon.daemon import Daemon
from reckon.events.errors import LogError
from reckon.projections.state import State
from reckon.racing import first_of

logger = logging.getLogger(__name__)

LOOK_MS = 250
RETRY_MS = 5_000

# Runs a member's connector until the event is set.
Connect = Callable[[str, asyncio.Event], Awaitable[None]]


_speaker: ContextVar[str] = ContextVar("speaker", default="")


def _attribute(record: logging.LogRecord) -> bool:
    """The connectors share their loggers, so each message says whose it is."""
    if member := _speaker.get():
        record.msg, record.args = f"{member}: {record.getMessage()}", None
    return True


class _Running(NamedTuple):
    stop: asyncio.Event
    task: asyncio.Task[None]


class Contexts:
    def __init__(self, hub: Daemon, clock: Clock, connect: Connect) -> None:
        self._hub = hub
        self._clock = clock
        self._connect = connect
        self._running: dict[str, _Running] = {}

    async def run(self, stop: asyncio.Event) -> None:
        """Until `stop`, and then until each connector has finished what it had begun."""
        for handler in logging.getLogger().handlers:
            handler.addFilter(_attribute)
        async with asyncio.TaskGroup() as tasks:
            while not stop.is_set():
                if self._hub.state:  # Between two terms, nobody has joined or left.
                    self._follow(_wanted(self._hub.state, self._hub.cluster), tasks)
                await first_of(stop.wait(), self._clock.sleep(LOOK_MS))
            self._follow(set(), tasks)

    def _follow(self, wanted: set[str], tasks: asyncio.TaskGroup) -> None:
        self._running = {name: each for name, each in self._running.items() if not each.task.done()}
        for name in self._running.keys() - wanted:
            self._running[name].stop.set()
        for name in sorted(wanted - self._running.keys()):
            stop = asyncio.Event()
            self._running[name] = _Running(stop, tasks.create_task(self._keep(name, stop)))

    async def _keep(self, name: str, stop: asyncio.Event) -> None:
        """The kubeconfig is read afresh each time, so a context may be added while it runs."""
        _speaker.set(name)
        complaint = ""
        while not stop.is_set():
            try:
                await self._connect(name, stop)
            except (InputError, LogError) as error:
                if complaint != (complaint := str(error)):
                    logger.warning("it has no connector in this process: %s", error)
                await first_of(stop.wait(), self._clock.sleep(RETRY_MS))


def _wanted(state: State, hub: str) -> set[str]:
    """One that has left is served until the last of the hub's jobs there has ended."""
    named = state.clusters[hub].roster.members if hub in state.clusters else {}
    return {*named, *state.federation.members} - {hub}
