"""What the state forgets and `why` still needs, gathered while the log is folded."""

from collections import defaultdict
from typing import NamedTuple

from reckon.audit.moment import format_time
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
from reckon.events.observations import PodSeen
from reckon.events.settings import Settings
from reckon.events.ticket_steps import TicketDeactivated
from reckon.events.values import Ref
from reckon.events.workloads import Answer, CheckState, Ground, WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.state import State
from reckon.replay import Recorded

Whose = tuple[str, str]  # A cluster, and a workload's key.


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
        self.victims: dict[Whose, list[Removal]] = defaultdict(list)  # By preemptor.
        self.granted: dict[Ref, tuple[Round, QuotaGranted]] = {}
        self.waived: dict[Whose, str] = {}  # Why a group was admitted without room, if it was.
        self.deactivated: dict[Ref, tuple[Round, TicketDeactivated]] = {}
        self.objections: dict[Ref, list[CheckState]] = {}  # An eviction wipes them from the status.
        self.acted: dict[Ref, tuple[Round, BatchJobMoved]] = {}  # A job's last policy or command.
        self._unconfirmed: dict[Ref, str] = {}  # Evicted pods not yet seen going, with clusters.

    def witness(self, state: State, recorded: Recorded) -> None:
        self._follow_evictions(state)
        round = recorded.round
        for decision in recorded.decisions:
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
                    for ref in decision.pods if isinstance(decision, Evicted) else decision.deleted:
                        self.removed[ref] = cluster.pods[ref.uid].seen, removal
                    if isinstance(decision, Evicted):
                        self._unconfirmed |= dict.fromkeys(decision.pods, cluster.name)
                        if decision.ticket and decision.ground is not Ground.DEACTIVATED:
                            self._note_objections(cluster, decision.ticket)
                        if decision.by:
                            self.victims[cluster.name, decision.by.workload].append(removal)

    def _note_objections(self, cluster: Cluster, ticket: Ref) -> None:
        seen = cluster.objects.get(ticket.uid)
        checks = seen.checks if isinstance(seen, WorkloadSeen) else ()
        self.objections[ticket] = [c for c in checks if c.answer in (Answer.RETRY, Answer.REJECTED)]

    def _follow_evictions(self, state: State) -> None:
        """A pod whose eviction failed runs on, and however it ends later, it was not evicted."""
        for ref, cluster in list(self._unconfirmed.items()):
            pod = state.clusters[cluster].pods.get(ref.uid)
            if pod is None or pod.seen.terminating:
                del self._unconfirmed[ref]
            elif not pod.evicted:
                del self._unconfirmed[ref], self.removed[ref]


def _is_action(move: BatchJobMoved) -> bool:
    """Each action ends a run or spends a retry. The moves that follow from it do neither."""
    was, state = move.was, move.state
    return bool(state.action) and (state.version, state.retries) != (was.version, was.retries)


def removals_in(store: Store) -> tuple[list[Removal], int]:
    """Without folding anything. With the time of the last round."""
    found, time_ms = list[Removal](), 0
    for batch in Reader(store, DECIDED).read():
        round, *decisions = batch.events()
        assert isinstance(round, Round)
        found += (Removal(round, d) for d in decisions if isinstance(d, Evicted | Released))
        time_ms = round.time_ms
    return found, time_ms


def when(round: Round) -> str:
    return f"in round {round.number} ({format_time(round.time_ms)})"
