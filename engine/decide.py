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
from reckon.projections.survey import touched_ranks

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


class _Line(NamedTuple):
    demand: Demand
    behind: Iterator[Rank]


class _Entry(NamedTuple):
    rank: Rank
    line: _Line | None = None  # If it is at the head of one.
    turn: Turn | None = None  # If it has started, and is back for its surplus pods.


class _Turns:
    """One cluster's decisions: the workloads that are due, merged by rank with a heap of those
    that may be (the heads of lines, and gangs that are back for their surplus pods)."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._cluster = cluster = trial.cluster
        self._refused: dict[Demand, Reason] = {}
        agenda = cluster.agenda
        self._due = heapq.merge(sorted(touched_ranks(cluster)), agenda.backlog)
        self._heap: list[_Entry] = []
        if agenda.reshaped or agenda.freed or agenda.unreserved:
            for demand, ranks in agenda.lines.items():
                self._call_next(_Line(demand, iter(ranks)))

    def __iter__(self) -> Iterator[Decision]:
        for rank in self._due:
            yield from self._from_heap(before=rank)
            yield from self._start(_Entry(rank))
        yield from self._from_heap(before=None)

    def _from_heap(self, before: Rank | None) -> Iterator[Decision]:
        while self._heap and (before is None or self._heap[0].rank < before):
            entry = heapq.heappop(self._heap)
            if entry.turn:
                yield from self._finish(entry.turn, None)
            elif entry.line and _may_be_met(self._cluster, entry.line.demand):
                yield from self._start(entry)

    def _start(self, entry: _Entry) -> Iterator[Decision]:
        workload = self._cluster.workloads[entry.rank.key]
        if request := upkeep.request_group(self._cluster, workload):
            yield request
        turn = Turn(self._trial, workload, self._refused)
        yield from turn.start()
        if turn.surplus and turn.demand.shortfall.pods:
            later = entry.rank._replace(whole=True, surplus=True)
            heapq.heappush(self._heap, _Entry(later, turn=turn))
            self._call_next(entry.line)
        else:
            yield from self._finish(turn, entry.line)

    def _finish(self, turn: Turn, line: _Line | None) -> Iterator[Decision]:
        yield from turn.grow()
        news = list(turn.news())
        yield from news
        # Those behind it want the same. They get a turn if it moved, or to hear of a new obstacle.
        if turn.advanced or (news and self._cluster.agenda.reshaped):
            self._call_next(line)
        if not turn.advanced and not news:  # Otherwise the next round will know better.
            if released := upkeep.release(self._cluster, turn.workload):
                yield released
            if reported := upkeep.report(self._cluster, turn.workload):
                yield reported

    def _call_next(self, line: _Line | None) -> None:
        if line and (following := next(line.behind, None)):
            heapq.heappush(self._heap, _Entry(following, line))


def _may_be_met(cluster: Cluster, demand: Demand) -> bool:
    """Freed room cannot help a waiting workload unless one of its pods could still use it."""
    if cluster.agenda.reshaped or demand.admission is not None:
        return True
    for node in filter(None, map(cluster.nodes.get, cluster.agenda.freed)):
        for (shape, _), _ in demand.pods:
            requests = shape.requests.items()
            if all(node.free(name) >= n or cluster.devices.serves(name) for name, n in requests):
                return True
    return False
