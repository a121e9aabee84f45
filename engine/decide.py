"""`decide(state)`: give each workload that may be able to move its turn, best rank first."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from reckon.engine import upkeep
from reckon.engine.memo import Memo
from reckon.engine.trial import Trial
from reckon.engine.turn import Turn
from reckon.events.decisions import Decision, Placed, Waiting
from reckon.events.reasons import Reason
from reckon.projections.agenda import Rank
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Demand
from reckon.projections.state import State
from reckon.projections.survey import rank

# Raised by any change to what `decide` answers, so that `verify` knows which rounds it can repeat.
ENGINE_VERSION = 1


class Verdict(NamedTuple):
    decisions: list[Decision]
    complete: bool
    wake_ms: int | None


def decide(state: State, memo: Memo) -> Verdict:
    """Depends on `state` alone, and leaves it as it was."""
    clusters = [cluster for cluster in state.clusters.values() if cluster.listed]
    alarms = (cluster.agenda.next_alarm_ms for cluster in clusters)
    wake_ms = min((time_ms for time_ms in alarms if time_ms is not None), default=None)
    decisions: list[Decision] = []
    room = state.now.settings.round_size
    for cluster in clusters:
        with Trial(cluster, memo.of(cluster.name)) as trial:
            for decision in _Turns(trial):
                decisions.append(decision)
                room -= _size(decision)
                if room <= 0:
                    return Verdict(decisions, False, wake_ms)
    return Verdict(decisions, True, wake_ms)


def _size(decision: Decision) -> int:
    if isinstance(decision, Placed):
        return len(decision.placements)
    return max(1, len(decision.pods)) if isinstance(decision, Waiting) else 1


class _Entry(NamedTuple):
    rank: Rank
    behind: Iterator[Rank] | None = None  # The rest of its line, if it stands in one.
    turn: Turn | None = None  # If it has started, and is back for its surplus pods.


class _Turns:
    """One cluster's decisions. A workload appears once in the heap, so ranks alone order it."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._cluster = cluster = trial.cluster
        self._refused: dict[Demand, Reason] = {}
        touched = (cluster.workloads.get(key) for key in cluster.agenda.touched)
        self._heap = [_Entry(rank(cluster, workload)) for workload in touched if workload]
        for line in _woken_lines(cluster):
            self._heap.append(_Entry(next(line), line))
        heapq.heapify(self._heap)

    def __iter__(self) -> Iterator[Decision]:
        while self._heap:
            yield from self._take(heapq.heappop(self._heap))

    def _take(self, entry: _Entry) -> Iterator[Decision]:
        cluster, workload = self._cluster, self._cluster.workloads[entry.rank.key]
        turn = entry.turn
        if turn is None:
            if request := upkeep.request_group(cluster, workload):
                yield request
            turn = Turn(self._trial, workload, self._refused)
            yield from turn.start()
            later = entry.rank._replace(whole=True, surplus=True)
            if turn.surplus and turn.demand.shortfall.pods:
                heapq.heappush(self._heap, _Entry(later, turn=turn))
                self._call_next(entry.behind)
                return
        yield from turn.grow()
        news = list(turn.news())
        # Those behind it want the same. They get a turn if it moved, or to hear of a new obstacle.
        if turn.advanced or (news and cluster.agenda.reshaped):
            self._call_next(entry.behind)
        yield from news
        if not turn.advanced and not news:  # Otherwise the next round will know better.
            if released := upkeep.release(cluster, workload):
                yield released
            if reported := upkeep.report(cluster, workload):
                yield reported

    def _call_next(self, line: Iterator[Rank] | None) -> None:
        if line and (following := next(line, None)):
            heapq.heappush(self._heap, _Entry(following, line))


def _woken_lines(cluster: Cluster) -> Iterator[Iterator[Rank]]:
    """The lines whose demand may be met now."""
    agenda = cluster.agenda
    if not (agenda.reshaped or agenda.freed or agenda.unreserved):
        return
    for demand, line in agenda.lines.items():
        if agenda.reshaped or demand.admission is not None or _fits_freed(cluster, demand):
            yield iter(line)


def _fits_freed(cluster: Cluster, demand: Demand) -> bool:
    """Room that none of its pods could use cannot help a workload."""
    for name in cluster.agenda.freed:
        if node := cluster.nodes.get(name):
            for (shape, _), _ in demand.pods:
                requests = shape.requests.items()
                if all(node.free(r) >= n or cluster.devices.serves(r) for r, n in requests):
                    return True
    return False
