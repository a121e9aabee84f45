"""Maximum flow through a small network, by augmenting paths."""

from collections import deque
from collections.abc import Hashable

from reckon.engine.devices.tally import Budget

SOURCE, SINK = "source", "sink"


class Network:
    def __init__(self) -> None:
        self._room: dict[Hashable, dict[Hashable, int]] = {SOURCE: {}, SINK: {}}

    def link(self, start: Hashable, end: Hashable, room: int) -> None:
        """Linking the same pair again replaces its room."""
        self._room.setdefault(start, {})[end] = room
        self._room.setdefault(end, {}).setdefault(start, 0)

    def saturates(self, budget: Budget) -> bool:
        """Whether all that leaves the source can reach the sink. Uses the network up."""
        return all(
            self._augment(start, budget)
            for start, amount in self._room[SOURCE].items()
            for _ in range(amount)
        )

    def _augment(self, start: Hashable, budget: Budget) -> bool:
        """Send one unit from `start` by a shortest path."""
        came_from: dict[Hashable, Hashable] = {SOURCE: SOURCE, start: SOURCE}
        frontier = deque([start])
        while frontier:
            here = frontier.popleft()
            for there, room in self._room[here].items():
                if room and there not in came_from:
                    came_from[there] = here
                    if self._room[there].get(SINK):
                        budget.spend(1 + len(came_from) // 8)
                        came_from[SINK] = there
                        self._push(came_from, start)
                        return True
                    frontier.append(there)
        return False

    def _push(self, came_from: dict[Hashable, Hashable], start: Hashable) -> None:
        here: Hashable = SINK
        while here != start:
            before = came_from[here]
            self._room[before][here] -= 1
            self._room[here][before] += 1
            here = before
