"""Time, as the running parts see it. The simulated cluster supplies a virtual one."""

import asyncio
import time
from typing import Protocol

BATCH_SECONDS = 0.05


class Clock(Protocol):
    def now_ms(self) -> int:
        """Milliseconds since 1970."""

    async def sleep(self, duration_ms: int) -> None: ...

    async def settle(self) -> None:
        """Let changes that belong to the same moment arrive, so that one round sees them all."""


class WallClock:
    def __init__(self) -> None:
        self._settled = 0.0

    def now_ms(self) -> int:
        return time.time_ns() // 1_000_000

    async def sleep(self, duration_ms: int) -> None:
        await asyncio.sleep(duration_ms / 1000)

    async def settle(self) -> None:
        # A lone change is answered at once; a stream of them is taken in batches.
        await asyncio.sleep(max(0.001, self._settled + BATCH_SECONDS - time.monotonic()))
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
