"""Trying changes on a copy of a cluster, with the engine's own rounds as the judge.

Whole rounds are played, and not the workload's turn alone: those ahead of it take what they can.
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from reckon.audit.remedies.changes import Change, observations
from reckon.audit.remedies.lazy_copy import copier
from reckon.engine.decide import ENGINE_VERSION, decide
from reckon.engine.faults import Fault
from reckon.engine.memo import Memo
from reckon.events.decisions import (
    Admitted,
    Decision,
    Dispatched,
    Held,
    Placed,
    QuotaGranted,
    Round,
)
from reckon.events.observations import Applied, DecisionId, Observation
from reckon.projections.cluster import Cluster
from reckon.projections.observed import fold_observation
from reckon.projections.state import State
from reckon.projections.workloads import Workload

MOST_ROUNDS = 40
# An experiment costs more on a large cluster, which so gets fewer. Objects are counted, not
# seconds, so that the same question always has the same answer.
OBJECTS_TRIED = 400_000
FEWEST, MOST = 8, 300


class Result(StrEnum):
    PLACED = "placed"
    ADMITTED = "admitted"  # It has no pods yet, or they are held back until then.
    PREEMPTS = "preempts"  # It evicts others, and starts when they have stopped.


class OutOfExperiments(Exception):
    pass


class Outcome(NamedTuple):
    result: Result | None
    cluster: Cluster  # The copy, as the rounds left it.


class Experiments:
    """For one workload at one moment. The state that they are given is never changed."""

    def __init__(self, state: State, cluster: Cluster, workload: Workload, share: int = 1) -> None:
        self._round, self._key = state.round, workload.key
        self._advisory = state.advisory
        self._copy = copier(cluster)
        self._known: dict[tuple[Change, ...], Result | None] = {}
        self.left = max(FEWEST, min(MOST, OBJECTS_TRIED // share // (len(cluster.objects) + 1)))

    def result(self, changes: Sequence[Change]) -> Result | None:
        if tuple(changes) not in self._known:
            self.run(changes)
        return self._known[tuple(changes)]

    def run(self, changes: Sequence[Change]) -> Outcome:
        if self.left <= 0:
            raise OutOfExperiments
        self.left -= 1
        cluster, state = self._copy(), State()
        state.round, state.now, state.federation = self._round, cluster.now, cluster.federation
        state.clusters = dict(sorted((each.name, each) for each in cluster.pool))
        cluster.rested = False
        if self._advisory:  # Advice that was given is not on the agenda, and is still to be done.
            cluster.touch_waiting()
        for change in changes:
            for event in list(observations(cluster, cluster.workloads[self._key], change)):
                fold_observation(_home_of(event, cluster), event)
        result = self._known[tuple(changes)] = self._play(state, cluster)
        return Outcome(result, cluster)

    def _play(self, state: State, cluster: Cluster) -> Result | None:
        memo, time_ms, seen = Memo(), state.now.time_ms, list[Observation]()
        for _ in range(MOST_ROUNDS):
            state.begin(time_ms, None, ((cluster.name, each) for each in seen))
            try:
                decisions, complete = decide(state, memo)
            except Fault as fault:
                if not cluster.quarantine.all():  # As in `diagnose`.
                    raise
                decisions, complete, memo = [fault.quarantine], False, Memo()
            if not decisions:
                break
            workload = cluster.workloads[self._key]
            own = (each for each in decisions if _decided_in(each) == cluster.name)
            if result := next(filter(None, (_result(each, workload) for each in own)), None):
                return result
            round = Round(state.round + 1, time_ms, (), ENGINE_VERSION, None, complete)
            state.conclude(round, decisions)
            seen = list(_confirmations(cluster, round, decisions))
        return None


def _home_of(event: Observation, cluster: Cluster) -> Cluster:
    """A member's queues and caps may be objects of another cluster."""
    uid = getattr(event, "uid", "")
    return next((each for each in (cluster, *cluster.pool) if uid in each.objects), cluster)


def _decided_in(decision: Decision) -> str:
    return decision.hub if isinstance(decision, Dispatched) else decision.cluster


def _confirmations(
    cluster: Cluster, round: Round, decided: list[Decision]
) -> Iterator[Observation]:
    """Grants and plain binds take effect at once. Evictions take time, and none passes here."""
    for index, decision in enumerate(decided):
        if decision.cluster != cluster.name:
            continue
        if isinstance(decision, QuotaGranted):
            ticket = cluster.objects[decision.ticket.uid]
            times = {"reserved_ms": round.time_ms, "admitted_ms": round.time_ms}
            admitted = not decision.checks
            yield replace(ticket, admission=decision.admission, admitted=admitted, **times)
            yield Applied(DecisionId(round.number, index))
        elif isinstance(decision, Placed):
            for each in (each for each in decision.placements if not each.claims):
                yield replace(cluster.objects[each.pod.uid], node=each.node, bound_ms=round.time_ms)


def _result(decision: Decision, workload: Workload) -> Result | None:
    if isinstance(decision, Dispatched):
        return Result.PLACED if decision.turn == workload.key and decision.guest.admission else None
    if getattr(decision, "workload", None) != workload.key:
        return None
    match decision:
        case Placed():
            return Result.PLACED
        case QuotaGranted():
            return Result.ADMITTED
        case Admitted() if not (workload.pending or workload.ticket):
            return Result.ADMITTED
        case Held() if decision.awaited and not decision.reservation:
            return Result.PREEMPTS
    return None
