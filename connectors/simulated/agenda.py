"""What the controllers have to do, now and later, and the time that it is."""

import heapq
from collections import OrderedDict
from collections.abc import Callable
from itertools import count

# Brings the world in line for one key, and says when to be called again even if nothing changes.
Reconcile = Callable[[str], int | None]
_Item = tuple[Reconcile, str]


class Agenda:
    def __init__(self, start_ms: int) -> None:
        self.now_ms = start_ms
        self._ready: OrderedDict[_Item, None] = OrderedDict()
        self._due_ms: dict[_Item, int] = {}
        # An entry that disagrees with `_due_ms` was called off.
        self._timers: list[tuple[int, int, _Item]] = []
        self._arrivals = count()

    def wake(self, reconcile: Reconcile, key: str) -> None:
        self._ready[reconcile, key] = None

    def work(self) -> bool:
        """Run, first come first served, until all is quiet. Says whether there was any work."""
        worked = bool(self._ready)
        while self._ready:
            item, _ = self._ready.popitem(last=False)
            reconcile, key = item
            due_ms = reconcile(key)
            if due_ms is None:
                self._due_ms.pop(item, None)
            elif due_ms != self._due_ms.get(item):
                assert due_ms > self.now_ms
                self._due_ms[item] = due_ms
                heapq.heappush(self._timers, (due_ms, next(self._arrivals), item))
        return worked

    def next_ms(self) -> int | None:
        while self._timers:
            due_ms, _, item = self._timers[0]
            if self._due_ms.get(item) == due_ms:
                return due_ms
            heapq.heappop(self._timers)
        return None

    def advance(self, now_ms: int) -> None:
        self.now_ms = now_ms
        while (due_ms := self.next_ms()) is not None and due_ms <= now_ms:
            item = heapq.heappop(self._timers)[2]
            del self._due_ms[item]
            self._ready[item] = None
