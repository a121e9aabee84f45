"""An election on a thread of its own, so that no long round or silent broker costs the Lease."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from contextvars import copy_context
from functools import partial

from reckon.connectors.client import Client
from reckon.failover.lease import LeaseElection
from reckon.racing import first_of


class Aside:
    """Its public methods are for the daemon's thread."""

    def __init__(
        self,
        connect: Callable[[], AbstractAsyncContextManager[Client]],
        stand: Callable[[Client], LeaseElection],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._won, self._lost = asyncio.Event(), asyncio.Event()
        self._resigned: Future[None] = Future()
        # Not the loop's pool, which is small: a process may stand in one election for each member.
        own = ThreadPoolExecutor(1, thread_name_prefix="election")
        work = partial(asyncio.run, self._run(connect, stand))
        self._thread = asyncio.wrap_future(own.submit(copy_context().run, work))
        own.shutdown(wait=False)

    async def win(self) -> None:
        await first_of(self._won.wait(), _outcome(self._thread))

    async def lose(self) -> None:
        await first_of(self._lost.wait(), _outcome(self._thread))

    async def resign(self) -> None:
        self._resigned.set_result(None)
        await self._thread

    def guard(self, client: Client) -> Client:
        return self._election.guard(client)

    async def _run(
        self,
        connect: Callable[[], AbstractAsyncContextManager[Client]],
        stand: Callable[[Client], LeaseElection],
    ) -> None:
        async with connect() as client:
            self._election = stand(client)
            await first_of(self._serve(), _outcome(asyncio.wrap_future(self._resigned)))
            await self._election.resign()

    async def _serve(self) -> None:
        await self._election.win()
        self._loop.call_soon_threadsafe(self._won.set)
        await self._election.lose()
        self._loop.call_soon_threadsafe(self._lost.set)
        await asyncio.Event().wait()  # The daemon resigns once it has stopped writing.


async def _outcome(future: asyncio.Future[None]) -> None:
    await asyncio.shield(future)
