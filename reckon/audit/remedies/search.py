"""The smallest change that would let a workload run.

The engine says what is lacking, the lever for that is moved, and so on until the workload starts.
Then each lever is moved back as far as it can be. Nothing is offered that was not seen to work.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from reckon.audit.member_obstacles import obstacles
from reckon.audit.pending import ahead_of
from reckon.audit.remedies import levers
from reckon.audit.remedies.changes import AddNodes, Change, EndWorkloads, in_words
from reckon.audit.remedies.experiment import Experiments, OutOfExperiments, Result
from reckon.audit.remedies.levers import Lever
from reckon.engine.diagnosis import diagnose
from reckon.engine.memo import ClusterMemo
from reckon.events.reasons import LACK_OF_QUOTA, LACK_OF_ROOM, Cause, Reason
from reckon.projections.cluster import Cluster
from reckon.projections.state import State
from reckon.projections.workloads import Workload

LACKS = LACK_OF_QUOTA | LACK_OF_ROOM | {Cause.NOT_ADMITTED}
_RESULTS = {
    Result.PLACED: "be placed",
    Result.ADMITTED: "be admitted",
    Result.PREEMPTS: "evict others, and start once they have stopped",
}
MOST_MEMBERS = 3  # In which a remedy is sought for a hub's job.
Positions = dict[Lever, int]


class Remedy(msgspec.Struct, frozen=True):
    """All of `changes`, made at once. Unless it is `minimal`, the search ran out before its end."""

    changes: tuple[Change, ...]
    result: Result
    minimal: bool = True

    def __str__(self) -> str:
        unproven = "" if self.minimal else " Less may be enough: the search reached its limit."
        changes = ", and ".join(map(in_words, self.changes))
        return f"{changes}. It would then {_RESULTS[self.result]}.{unproven}"


class Found(NamedTuple):
    remedies: list[Remedy]  # The smallest first.
    needless: bool = False  # It starts with no change at all.
    exhausted: bool = False


def lack_of(cluster: Cluster, workload: Workload) -> tuple[Workload, Reason] | None:
    """What it lacks or, if it would start but for its place in line, what one ahead of it does."""
    memo = ClusterMemo()
    if own := diagnose(cluster, memo, workload).lack:
        return workload, own
    for other in ahead_of(cluster, workload):
        if (found := diagnose(cluster, memo, other)).blocked and found.lack:
            return other, found.lack
    return None


def is_routed(workload: Workload) -> bool:
    """For a hub's job only quotas and caps are tried: the hub's own nodes are of no use to it."""
    return bool(workload.ticket and workload.ticket.errand)


def find_remedies(state: State, cluster: Cluster, workload: Workload, share: int = 1) -> Found:
    """`share` is how many workloads the one question's experiments are divided among."""
    search = _Search(Experiments(state, cluster, workload, share), cluster, workload)
    found, exhausted = list[Remedy](), False
    try:
        for remedy in search.in_members() if is_routed(workload) else search.remedies():
            found.append(remedy)
    except OutOfExperiments:
        exhausted = True
    if found and not found[0].changes:
        return Found([], needless=True)
    fewest_nodes = min(filter(_new_nodes, found), key=_size, default=None)
    distinct = (each for each in found if not _new_nodes(each) or each is fewest_nodes)
    return Found(sorted(dict.fromkeys(distinct), key=_size), exhausted=exhausted)


def _new_nodes(remedy: Remedy) -> int:
    return sum(each.count for each in remedy.changes if isinstance(each, AddNodes))


def _size(remedy: Remedy) -> tuple[int, ...]:
    """Changing a setting is less than ending somebody's work, and that is less than new nodes."""
    ended = sum(len(each.workloads) for each in remedy.changes if isinstance(each, EndWorkloads))
    return _new_nodes(remedy), ended, remedy.result is Result.PREEMPTS, len(remedy.changes)


class _Search:
    def __init__(self, experiments: Experiments, cluster: Cluster, workload: Workload) -> None:
        self._experiments, self._cluster, self._workload = experiments, cluster, workload
        self._switches = tuple(levers.switches(cluster, workload))
        self._member = ""  # Where a hub's job is being tried.

    def in_members(self) -> Iterator[Remedy]:
        lacks = obstacles(self._workload).items()
        short = [m for m, lack in lacks if isinstance(lack, Reason) and lack.cause in LACK_OF_QUOTA]
        for member in short[:MOST_MEMBERS]:
            self._member = member
            yield from filter(None, [self._grow(None, self._cluster)])

    def remedies(self) -> Iterator[Remedy]:
        result, tried = self._experiments.run(self._switches)
        if result:
            yield Remedy(self._switches, result)
            return
        cluster, workload = self._cluster, self._workload
        if (found := self._lack(tried)) is None:
            return
        lacking, lack = cluster.workloads[found[0].key], found[1]
        by_quota = self._grow(None, tried)
        yield from filter(None, [by_quota])
        rooms = [] if by_quota else list(levers.for_room(cluster, workload))
        ending = levers.for_ending(cluster, workload, lacking, lack)
        yield from filter(None, (self._grow(room, tried) for room in rooms))
        yield from filter(None, [self._grow(ending, tried, for_all=True)])  # It costs the most.

    def _grow(self, room: Lever | None, tried: Cluster, for_all: bool = False) -> Remedy | None:
        """`room` answers any lack of room and, if it is `for_all`, a lack of free quota too."""
        positions: Positions = {}
        while move := self._next(room, tried, for_all):
            lever, short = move
            notches = positions.get(lever, 0)
            lever = next((each for each in positions if each == lever), lever)  # With its step.
            if notches >= lever.most:
                return None
            positions[lever] = min(lever.most, notches + max(short, notches))
            result, tried = self._experiments.run(self._changes(positions))
            if result:
                return self._shrink(positions)
        return None

    def _next(self, room: Lever | None, tried: Cluster, for_all: bool) -> tuple[Lever, int] | None:
        if (found := self._lack(tried)) is None:
            return None
        lacking, lack = found
        if lack.cause is Cause.OVER_CAP and not for_all:
            return levers.for_cap(self._cluster, lack)
        if lack.cause is Cause.OVER_LIMIT or (lack.cause is Cause.NO_QUOTA and not for_all):
            if for_all and lacking.key != self._workload.key:
                return (room, 1) if room else None
            return levers.for_quota(self._cluster, tried, lacking.key, lack)
        return (room, 1) if room else None

    def _lack(self, tried: Cluster) -> tuple[Workload, Reason] | None:
        """Unless it is nothing that a lever could supply."""
        workload = tried.workloads[self._workload.key]
        if self._member:
            lack = obstacles(workload).get(self._member)
            found = (workload, lack) if isinstance(lack, Reason) else None
        else:
            found = lack_of(tried, workload)
        return found if found and found[1].cause in LACKS else None

    def _changes(self, positions: Positions) -> tuple[Change, ...]:
        return (*self._switches, *(lever.at(n) for lever, n in positions.items() if n))

    def _shrink(self, positions: Positions) -> Remedy:
        minimal = False
        with suppress(OutOfExperiments):
            before = None
            while positions != before:  # Moving one lever back can let another go further.
                before = dict(positions)
                for lever in before:
                    self._move_back(positions, lever)
            minimal = True
        changes = self._changes(positions)
        result = self._experiments.result(changes)
        assert result is not None
        return Remedy(changes, result, minimal)

    def _move_back(self, positions: Positions, lever: Lever) -> None:
        def works(lesser: Lever, notches: int) -> bool:
            trial = dict((lesser, notches) if e == lever else (e, n) for e, n in positions.items())
            if enough := bool(self._experiments.result(self._changes(trial))):
                positions.clear()
                positions.update(trial)
            return enough

        lever, notches = next(each for each in positions.items() if each[0] == lever)
        if lever.of:
            _narrow(lever.items[:notches], lambda items: works(lever.over(items), len(items)))
        elif notches and works(lever, notches - 1):
            bisect_left(range(notches - 1), True, key=lambda n: works(lever, n))


def _narrow(items: Sequence[Any], works: Callable[[Sequence[Any]], bool]) -> None:
    """Ends at a set none of which can be spared: the last of the shortest run is always needed."""
    kept: list[Any] = []

    def enough(count: int) -> bool:
        return works([*items[:count], *kept])

    while items:
        needed = len(items)
        if enough(needed - 1):  # Mostly it is not, and one trial has then settled it.
            needed = bisect_left(range(needed - 1), True, key=enough)
        if not needed:
            return
        items, kept = items[: needed - 1], [items[needed - 1], *kept]
