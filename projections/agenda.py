"""What the next round has to look at, so that its cost follows what changed.

A workload is either *touched* (something about it changed), *in line* (it waits for room), or
at rest. Workloads that want the same stand in one line, best first: when room appears, a round
tries the head, and a head that does not fit answers for everyone behind it.
"""

import heapq
from bisect import bisect_left, insort
from typing import NamedTuple

from reckon.projections.demand import Demand


class Rank(NamedTuple):
    """Who goes first: the lowest. Ends with keys that tell any two workloads apart."""

    whole: bool  # A partial gang is repaired before anything else starts.
    urgency: int  # Priority, negated.
    surplus: bool  # Pods beyond a minimum yield to gangs that have not started.
    created_ms: int
    namespace: str
    name: tuple[str, int, str]
    key: str


class Agenda:
    def __init__(self) -> None:
        self.touched: set[str] = set()
        self.lines: dict[Demand, list[Rank]] = {}
        self.freed: set[str] = set()  # Nodes on which room was given back.
        self.unreserved = False  # A reservation shrank.
        self.reshaped = False  # Nodes or devices changed, so anything may fit now.
        self._places: dict[str, tuple[Demand, Rank]] = {}
        self._alarms: list[tuple[int, str]] = []

    @property
    def next_alarm_ms(self) -> int | None:
        return self._alarms[0][0] if self._alarms else None

    def touch(self, key: str) -> None:
        self.touched.add(key)
        if place := self._places.pop(key, None):
            demand, rank = place
            line = self.lines[demand]
            del line[bisect_left(line, rank)]
            if not line:
                del self.lines[demand]

    def line_up(self, demand: Demand, rank: Rank) -> None:
        self._places[rank.key] = demand, rank
        insort(self.lines.setdefault(demand, []), rank)

    def set_alarm(self, time_ms: int, key: str) -> None:
        heapq.heappush(self._alarms, (time_ms, key))

    def ring_alarms(self, now_ms: int) -> None:
        while self._alarms and self._alarms[0][0] <= now_ms:
            self.touch(heapq.heappop(self._alarms)[1])

    def clear(self) -> set[str]:
        """A round has dealt with everything. Returns what had been touched."""
        touched, self.touched = self.touched, set()
        self.freed = set()
        self.unreserved = self.reshaped = False
        return touched
