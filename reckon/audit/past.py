"""What the state forgets and `why` still needs, gathered while the log is folded.

It does not grow with history: what is known of an object that has gone is dropped at each snapshot,
and is found again by folding the stretch of the log in which it went.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, NamedTuple

from reckon.audit.times import format_time
from reckon.engine.quota.checks import fit_waived
from reckon.events.batch import BatchJobMoved
from reckon.events.decisions import (
    Admitted,
    Evicted,
    Placed,
    Placement,
    QuotaGranted,
    Released,
    Round,
)
from reckon.events.log import DECIDED, Reader, Store
from reckon.events.notices import NoticeEnd, NoticeEnded
from reckon.events.observations import DecisionId, PodSeen
from reckon.events.settings import Settings
from reckon.events.ticket_steps import TicketDeactivated
from reckon.events.values import Ref
from reckon.events.workloads import Answer, CheckState, Ground, WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.state import State

if TYPE_CHECKING:
    from reckon.replay import Recorded

Whose = tuple[str, str]  # A cluster, and a workload's key.

KEPT_REMOVALS = 32  # For each workload that lives on.
# How many decisions go by between two sweeps, which cost in proportion to the live objects.
FEWEST_TO_FORGET = 10_000
DECISIONS_PER_OBJECT = 4


class Placing(NamedTuple):
    round: Round
    decision: Placed
    placement: Placement
    settings: Settings


class Removal(NamedTuple):
    round: Round
    decision: Evicted | Released


class Past:
    def __init__(self) -> None:
        self.placed: dict[Ref, Placing] = {}
        self.removed: dict[Ref, tuple[PodSeen, Removal]] = {}
        self.removals: dict[Whose, list[Removal]] = defaultdict(list)
        self.losses: Counter[Whose] = Counter()  # With the removals that are forgotten.
        self.victims: dict[Whose, list[Removal]] = defaultdict(list)  # By preemptor.
        self.granted: dict[Ref, tuple[Round, QuotaGranted]] = {}
        self.waived: dict[Whose, str] = {}  # Why a group was admitted without room, if it was.
        self.deactivated: dict[Ref, tuple[Round, TicketDeactivated]] = {}
        self.objections: dict[Ref, list[CheckState]] = {}  # An eviction wipes them from the status.
        self.acted: dict[Ref, tuple[Round, BatchJobMoved]] = {}  # A job's last policy or command.
        self.unconfirmed: dict[Ref, str] = {}  # Evicted pods not yet seen going, with clusters.
        self.forgetful = True  # It keeps its own size down, for whoever follows a log for ever.
        self._decisions_to_go = FEWEST_TO_FORGET

    def witness(self, state: State, recorded: Recorded) -> None:
        self._follow_evictions(state)
        self._decisions_to_go -= len(recorded.decisions)
        if self.forgetful and self._decisions_to_go < 0:
            self.forget_gone(state)
        round = recorded.round
        for decision in () if round.advisory else recorded.decisions:
            cluster = state.clusters[decision.cluster]
            match decision:
                case Placed():
                    for each in decision.placements:
                        self.placed[each.pod] = Placing(round, decision, each, state.now.settings)
                case QuotaGranted():
                    self.granted[decision.ticket] = round, decision
                case Admitted(ticket=None):
                    self.waived[cluster.name, decision.workload] = fit_waived(cluster)
                case TicketDeactivated():
                    self.deactivated[decision.ticket] = round, decision
                    self._note_objections(cluster, decision.ticket)
                case BatchJobMoved() if _is_action(decision):
                    self.acted[decision.job] = round, decision
                case Evicted() | Released():
                    removal = Removal(round, decision)
                    self.removals[cluster.name, decision.workload].append(removal)
                    self.losses[cluster.name, decision.workload] += 1
                    for ref in decision.pods if isinstance(decision, Evicted) else decision.deleted:
                        self.removed[ref] = cluster.pods[ref.uid].seen, removal
                    if isinstance(decision, Evicted):
                        self.unconfirmed |= dict.fromkeys(decision.pods, cluster.name)
                        if decision.ticket and decision.ground is not Ground.DEACTIVATED:
                            self._note_objections(cluster, decision.ticket)
                        if decision.by:
                            self.victims[cluster.name, decision.by.workload].append(removal)

    def forget_gone(self, state: State) -> None:
        clusters = state.clusters
        live = set[str]().union(*(cluster.objects for cluster in clusters.values()))
        self._decisions_to_go = max(FEWEST_TO_FORGET, DECISIONS_PER_OBJECT * len(live))
        for by_workload in self.removals, self.victims, self.losses, self.waived:
            for whose in [w for w in by_workload if w[1] not in clusters[w[0]].workloads]:
                del by_workload[whose]
        for removals in (*self.removals.values(), *self.victims.values()):
            del removals[:-KEPT_REMOVALS]
        # A workload that lives on is still asked about the pods that it has lost.
        told = {id(each) for removals in self.removals.values() for each in removals}
        live.update(ref.uid for ref, (_, removal) in self.removed.items() if id(removal) in told)
        by_pod = self.placed, self.removed
        for by_ref in *by_pod, self.granted, self.deactivated, self.objections, self.acted:
            for ref in [ref for ref in by_ref if ref.uid not in live]:
                del by_ref[ref]

    def _note_objections(self, cluster: Cluster, ticket: Ref) -> None:
        seen = cluster.objects.get(ticket.uid)
        checks = seen.checks if isinstance(seen, WorkloadSeen) else ()
        self.objections[ticket] = [c for c in checks if c.answer in (Answer.RETRY, Answer.REJECTED)]

    def _follow_evictions(self, state: State) -> None:
        """A pod whose eviction failed runs on, and however it ends later, it was not evicted."""
        for ref, cluster in list(self.unconfirmed.items()):
            pod = state.clusters[cluster].pods.get(ref.uid)
            if pod is None or pod.seen.terminating:
                del self.unconfirmed[ref]
            elif not pod.evicted:
                del self.unconfirmed[ref]
                _, removal = self.removed.pop(ref)
                if not pod.setback:
                    self._forget_withdrawn(removal)

    def _forget_withdrawn(self, removal: Removal) -> None:
        """A notice that was taken back evicted nobody."""
        decision = removal.decision
        if not (isinstance(decision, Evicted) and decision.asked and decision.by):
            return
        if removal in self.removals.get(whose := (decision.cluster, decision.workload), ()):
            self.removals[whose].remove(removal)
            self.losses[whose] -= 1
        if removal in (victims := self.victims.get((decision.cluster, decision.by.workload), [])):
            victims.remove(removal)


def _is_action(move: BatchJobMoved) -> bool:
    """Each action ends a run or spends a retry. The moves that follow from it do neither."""
    was, state = move.was, move.state
    return bool(state.action) and (state.version, state.retries) != (was.version, was.retries)


def is_echo(eviction: Evicted) -> bool:
    """The hub's ticket follows its job out of a member, where it was preempted or recalled."""
    return eviction.ground is Ground.RECALLED


def removals_in(store: Store) -> tuple[list[Removal], int]:
    """Without folding anything. With the time of the last round."""
    found, time_ms = dict[DecisionId, Removal](), 0
    for batch in Reader(store, DECIDED).read():
        round, *decisions = batch.events()
        assert isinstance(round, Round)
        for index, each in enumerate(decisions):
            if isinstance(each, Evicted | Released):
                found[DecisionId(round.number, index)] = Removal(round, each)
            elif isinstance(each, NoticeEnded) and each.ending is NoticeEnd.WITHDRAWN:
                found.pop(each.eviction, None)
        time_ms = round.time_ms
    return list(found.values()), time_ms


def when(round: Round) -> str:
    return f"in round {round.number} ({format_time(round.time_ms)})"
