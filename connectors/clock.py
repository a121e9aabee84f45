"""Time, as the running parts see it. The simulated cluster supplies a virtual one."""

import asyncio
import time
from typing import Protocol


class Clock(Protocol):
    def now_ms(self) -> int:
        """Milliseconds since 1970."""

    async def sleep(self, duration_ms: int) -> None: ...

    async def settle(self) -> None:
        """Let changes that belong to the same moment arrive, so that one round sees them all."""


class WallClock:
    def now_ms(self) -> int:
        return time.time_ns() // 1_000_000

    async def sleep(self, duration_ms: int) -> None:
        await asyncio.sleep(duration_ms / 1000)

    async def settle(self) -> None:
        await asyncio.sleep(0.002)
