"""A workload's pending pods when they are many and alike, so that the first can speak for all.

Without this a Job of thousands of pods would be read through each time that one of them ends.
A crowd is a cache that `abridging` fills, and may be thrown away at any time. The fold puts
a pod in doubt when anything about that pod changes, and drops the crowd at any other touch.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from reckon.events.reasons import Reason, differs

if TYPE_CHECKING:
    from reckon.projections.demand import Candidate

Place = tuple[int, tuple[str, int, str], str]  # In the order of placing. It ends with the UID.


class Crowd:
    def __init__(self, uids: Iterable[str]) -> None:
        self.doubted = set(uids)  # To be looked at one by one: they have changed, or are held up.
        self.order: list[Place] = []
        self.told: dict[Reason | None, set[Place]] = {}  # By their last reason to wait.
        self._members: dict[str, tuple[Place, Reason | None]] = {}

    def add(self, place: Place, told: Reason | None) -> None:
        self._members[place[-1]] = place, told
        self.told.setdefault(told, set()).add(place)
        insort(self.order, place)

    def discard(self, uid: str) -> None:
        if uid in self._members:
            place, told = self._members.pop(uid)
            del self.order[bisect_left(self.order, place)]
            self.told[told].remove(place)
            if not self.told[told]:
                del self.told[told]


class Rest:
    """Those of a crowd that one turn has not come to yet. It begins with the first alone."""

    def __init__(self, crowd: Crowd, candidate: Callable[[str], Candidate]) -> None:
        self.size = len(crowd.order)  # These two are of the whole crowd.
        self.reasons: Collection[Reason | None] = crowd.told
        self._crowd = crowd
        self._candidate = candidate
        self._taken = 1

    def take(self, most: int) -> list[Candidate]:
        places = self._crowd.order[self._taken : self._taken + most]
        self._taken += len(places)
        return [self._candidate(uid) for *_, uid in places]

    def untold(self, reason: Reason) -> list[str]:
        """In order, the UIDs of those to whom this reason would be news."""
        last_taken = self._crowd.order[self._taken - 1]
        unaware = (own for told, own in self._crowd.told.items() if differs(told, reason))
        return [uid for *_, uid in sorted(p for own in unaware for p in own if p > last_taken)]
