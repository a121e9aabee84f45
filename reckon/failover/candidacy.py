"""What a process needs of an election, and the embedded log's: a lock on a file."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Protocol

from reckon.connectors.client import Client
from reckon.connectors.clock import Clock
from reckon.events.sqlite import SqliteStore

logger = logging.getLogger(__name__)

LOCK_POLL_MS = 200


class Candidacy(Protocol):
    """For one term: `win`, perhaps `lose`, and in any case `resign`."""

    async def win(self) -> None:
        """Returns when this process may write."""

    async def lose(self) -> None:
        """Returns when it no longer may."""

    async def resign(self) -> None:
        """Let another win without waiting."""

    def guard(self, client: Client) -> Client:
        """A client that writes only during the term."""


class Unopposed:
    """For a shadow, to whom a Lease would be a write. The log fences an earlier one."""

    async def win(self) -> None:
        pass

    async def lose(self) -> None:
        await asyncio.Event().wait()

    async def resign(self) -> None:
        pass

    def guard(self, client: Client) -> Client:
        return client


class FileLocks(Unopposed):
    """They are held until the store is closed or the process ends, so nobody is ever deposed."""

    def __init__(self, store: SqliteStore, clock: Clock, streams: Sequence[str]) -> None:
        self._store = store
        self._clock = clock
        self._streams = streams

    async def win(self) -> None:
        for stream in self._streams:
            if not self._store.try_lead(stream):
                logger.info("standing by: another process is writing %s", self._store)
            while not self._store.try_lead(stream):
                await self._clock.sleep(LOCK_POLL_MS)
