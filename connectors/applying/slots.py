"""A bound on the requests under way, which serves the oldest decision first.

First come, first served would start every gang's claims before finishing any gang's binds.
"""

import asyncio
import heapq
from contextvars import ContextVar
from itertools import count

from reckon.events.observations import DecisionId

# Set by the task that carries a decision out, and inherited by the tasks that it starts.
serving: ContextVar[DecisionId] = ContextVar("serving")


class Slots:
    def __init__(self, size: int) -> None:
        self.calm = asyncio.Event()  # Set while none is in use.
        self.calm.set()
        self._size = self._free = size
        self._waiting: list[tuple[DecisionId, int, asyncio.Future[None]]] = []
        self._arrivals = count()

    @property
    def crowded(self) -> bool:
        return bool(self._waiting)

    async def __aenter__(self) -> None:
        self.calm.clear()
        if self._free:
            self._free -= 1
            return
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (serving.get(), next(self._arrivals), turn))
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # It had just been handed a slot.
                self._release()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._release()

    def _release(self) -> None:
        while self._waiting:
            *_, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                turn.set_result(None)
                return
        self._free += 1
        if self._free == self._size:
            self.calm.set()
