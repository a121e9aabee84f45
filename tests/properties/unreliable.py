"""A client that is slow, loses requests and answers, and whose writes can outlive a crash."""

import asyncio
from contextlib import suppress
from functools import partial

from reckon.connectors.client import EXPIRED, THROTTLED, UNREACHABLE, ApiError


class Unreliable:
    def __init__(self, client, clock, rng):
        self._client, self._clock, self._rng = client, clock, rng
        self.healthy = False
        self.stragglers = []  # Requests that were on their way when their sender was killed.

    def __getattr__(self, method):
        return partial(self._request, getattr(self._client, method))

    async def _request(self, send, *args, **kwargs):
        try:
            await self._delay()
        except asyncio.CancelledError:
            self.stragglers.append(partial(send, *args, **kwargs))
            raise
        self._maybe_fail(self._rng.choice([UNREACHABLE, THROTTLED, 503]))
        answer = await send(*args, **kwargs)
        await self._delay()
        self._maybe_fail(UNREACHABLE)
        return answer

    async def watch(self, kind, version):
        async for change in self._client.watch(kind, version):
            await self._delay()
            self._maybe_fail(self._rng.choice([UNREACHABLE, EXPIRED]), chance=0.01)
            yield change

    async def deliver_stragglers(self):
        while self.stragglers:
            await self._clock.sleep(self._rng.randint(0, 1_000))
            with suppress(ApiError):
                await self.stragglers.pop()()

    async def _delay(self):
        if not self.healthy:
            await self._clock.sleep(self._rng.choice([0, 1, 10, 100]))

    def _maybe_fail(self, status, chance=0.05):
        if not self.healthy and self._rng.random() < chance:
            raise ApiError(status, "injected")
