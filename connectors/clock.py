"""Time, as the running parts see it. The simulated cluster supplies a virtual one."""

import asyncio
import time
from contextlib import suppress
from typing import Protocol

BATCH_SECONDS = 0.05
HURRIED_SECONDS = 0.02  # The least between two batches that are cut short.


class Clock(Protocol):
    def now_ms(self) -> int:
        """Milliseconds since 1970."""

    async def sleep(self, duration_ms: int) -> None: ...

    async def settle(self, hurry: asyncio.Event | None = None) -> None:
        """Let changes that belong to the same moment arrive, so that one round sees them all.

        `hurry` is set while somebody waits for that round.
        """


class WallClock:
    def __init__(self) -> None:
        self._settled = self._hurried = 0.0

    def now_ms(self) -> int:
        return time.time_ns() // 1_000_000

    async def sleep(self, duration_ms: int) -> None:
        await asyncio.sleep(duration_ms / 1000)

    async def settle(self, hurry: asyncio.Event | None = None) -> None:
        """A lone change is answered at once. A stream is taken in batches, since each round is
        synced to disk, and kept for good."""
        hurry = hurry or asyncio.Event()
        left = max(0.001, self._settled + BATCH_SECONDS - time.monotonic())
        with suppress(TimeoutError):
            async with asyncio.timeout(left):
                await hurry.wait()
                await asyncio.sleep(self._hurried + HURRIED_SECONDS - time.monotonic())
        if hurry.is_set():
            self._hurried = time.monotonic()
        self._settled = time.monotonic()


async def wait_for(clock: Clock, event: asyncio.Event, deadline_ms: int | None) -> None:
    """Returns when the event is set or the deadline has come. Leaves the event cleared."""

    async def ring(delay_ms: int) -> None:
        await clock.sleep(delay_ms)
        event.set()

    alarm = None
    if deadline_ms is not None and not event.is_set():
        alarm = asyncio.create_task(ring(max(0, deadline_ms - clock.now_ms())))
    try:
        await event.wait()
    finally:
        event.clear()
        if alarm:
            alarm.cancel()
