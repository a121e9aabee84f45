"""Virtual time under plain asyncio: it moves only when nothing is left to do at this instant.

An event loop with nothing ready asks its selector to wait. Ours does not wait. It takes the first
of these that is possible: let the controllers react, release whoever waits for the instant to
settle, jump to the next timer, or end the run.
"""

import asyncio
import heapq
import selectors
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any

from reckon.connectors.simulated.agenda import Agenda


class VirtualClock:
    def __init__(self, start_ms: int) -> None:
        self.agenda = Agenda(start_ms)
        self._sleepers: list[tuple[int, int, asyncio.Future[None]]] = []
        self._settlers: list[asyncio.Future[None]] = []
        self._last_settlers: list[asyncio.Future[None]] = []
        self._arrivals = count()

    def now_ms(self) -> int:
        return self.agenda.now_ms

    async def sleep(self, duration_ms: int) -> None:
        woken: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        due_ms = self.now_ms() + max(duration_ms, 0)
        heapq.heappush(self._sleepers, (due_ms, next(self._arrivals), woken))
        await woken

    async def settle(self, hurry: asyncio.Event | None = None, *, last: bool = False) -> None:
        settled: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        (self._last_settlers if last else self._settlers).append(settled)
        await settled

    def run(self, main: Callable[[], Awaitable[object]], end_ms: int) -> None:
        """Run `main` until nothing more can happen by `end_ms`, and then cancel it."""
        ended = False
        running: list[asyncio.Task[Any]] = []

        async def outlast_main() -> None:
            running.extend(asyncio.all_tasks())
            await main()
            await asyncio.Event().wait()

        def on_idle(asyncio_timer_ms: int | None) -> None:
            nonlocal ended
            if self._work_at_this_instant():
                return
            if not ended and self._advance(end_ms, asyncio_timer_ms):
                return
            # A second time only for cleanup that waits for a time which will never come.
            ended = True
            for task in [task for task in running if not task.done()] or asyncio.all_tasks():
                task.cancel()

        self.agenda.work()
        with asyncio.Runner(loop_factory=lambda: _Loop(self, on_idle)) as runner:
            try:
                runner.run(outlast_main())
            except asyncio.CancelledError:
                if not ended:
                    raise
            finally:
                ended = True

    def _work_at_this_instant(self) -> bool:
        if self.agenda.work():
            return True
        waiting = []
        while self._sleepers and self._sleepers[0][0] <= self.now_ms():
            waiting.append(heapq.heappop(self._sleepers)[2])
        if _release(waiting):
            return True
        waiting, self._settlers = self._settlers, []
        if _release(waiting):
            return True
        waiting, self._last_settlers = self._last_settlers, []
        return _release(waiting)

    def _advance(self, end_ms: int, asyncio_timer_ms: int | None) -> bool:
        while self._sleepers and self._sleepers[0][2].cancelled():
            heapq.heappop(self._sleepers)
        timers_ms = (
            self.agenda.next_ms(),
            self._sleepers[0][0] if self._sleepers else None,
            None if asyncio_timer_ms is None else self.now_ms() + asyncio_timer_ms,
        )
        next_ms = min((due_ms for due_ms in timers_ms if due_ms is not None), default=None)
        if next_ms is None:
            return False
        self.agenda.advance(max(self.now_ms(), min(next_ms, end_ms)))
        return next_ms <= end_ms


class SettlingLast:
    """The same time, for a scheduler that lets every member tell of this instant first."""

    def __init__(self, clock: VirtualClock) -> None:
        self._clock = clock
        self.now_ms, self.sleep = clock.now_ms, clock.sleep

    async def settle(self, hurry: asyncio.Event | None = None) -> None:
        await self._clock.settle(last=True)


def _release(waiting: list[asyncio.Future[None]]) -> bool:
    alive = [future for future in waiting if not future.cancelled()]
    for future in alive:
        future.set_result(None)
    return bool(alive)


class _IdleSelector(selectors.SelectSelector):
    def __init__(self, on_idle: Callable[[int | None], None]) -> None:
        super().__init__()
        self._on_idle = on_idle

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout != 0:
            self._on_idle(None if timeout is None else max(1, round(timeout * 1000)))
        return []


class _Loop(asyncio.SelectorEventLoop):
    """asyncio's own timers and threads would race with virtual time, so they are put on it."""

    def __init__(self, clock: VirtualClock, on_idle: Callable[[int | None], None]) -> None:
        super().__init__(_IdleSelector(on_idle))
        self._virtual = clock
        self._clock_resolution = 0.0005

    def time(self) -> float:
        return self._virtual.now_ms() / 1000

    def run_in_executor(  # type: ignore[override]
        self, executor: object, func: Callable[..., Any], *args: Any
    ) -> asyncio.Future[Any]:
        result = self.create_future()
        try:
            result.set_result(func(*args))
        except Exception as error:
            result.set_exception(error)
        return result
