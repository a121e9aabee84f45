"""What the next round has to look at, so that its cost follows what changed.

A workload is *touched* (something about it changed), in the *backlog* (touched, but the last round
was full before its turn came), *in line* (it waits for room), or at rest. Workloads that want the
same stand in one line, best first: when room appears, a round tries the head, and a head that does
not fit answers for everyone behind it.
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
        self.backlog: list[Rank] = []
        self.lines: dict[Demand, list[Rank]] = {}
        self.freed: set[str] = set()  # Nodes on which room was given back.
        self.unreserved = False  # A reservation shrank.
        self.reshaped = False  # Nodes or devices changed, so anything may fit now.
        self._places: dict[str, tuple[Demand | None, Rank]] = {}
        self._alarms: list[tuple[int, str]] = []

    @property
    def next_alarm_ms(self) -> int | None:
        return self._alarms[0][0] if self._alarms else None

    def touch(self, key: str) -> None:
        self.touched.add(key)
        if place := self._places.pop(key, None):
            demand, rank = place
            line = self.backlog if demand is None else self.lines[demand]
            del line[bisect_left(line, rank)]
            if demand is not None and not line:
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
        """A round has dealt with everything. Returns the workloads that it took off the agenda."""
        handled = self.touched | self._leave_backlog(len(self.backlog))
        self.touched, self.freed = set(), set()
        self.unreserved = self.reshaped = False
        return handled

    def clear_before(self, last: str, touched: list[Rank]) -> set[str]:
        """The same for a round that ended during one workload's turn. The rest is backlog."""
        self.touched = set()
        for rank in sorted(touched):
            self._places[rank.key] = None, rank
            insort(self.backlog, rank)
        # Another engine may have taken its turns in another order. Then nothing is assumed done.
        place = self._places.get(last)
        return self._leave_backlog(bisect_left(self.backlog, place[1]) if place else 0)

    def _leave_backlog(self, count: int) -> set[str]:
        keys = {rank.key for rank in self.backlog[:count]}
        del self.backlog[:count]
        for key in keys:
            del self._places[key]
        return keys
