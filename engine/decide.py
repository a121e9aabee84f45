"""`decide(state)`: give each workload that may be able to move its turn, in its queue's order."""

from collections.abc import Iterator
from typing import NamedTuple

from reckon.engine import queue_upkeep
from reckon.engine.cycles import Cycles
from reckon.engine.lanes import streams
from reckon.engine.lifecycles import machines
from reckon.engine.memo import Memo
from reckon.engine.share_order import ShareOrder
from reckon.engine.trial import Trial
from reckon.engine.turns.turn import Refused
from reckon.events.decisions import (
    Decision,
    Held,
    Placed,
    QueueKind,
    QuotaGranted,
    Waiting,
    WorkloadDecision,
)
from reckon.projections.cluster import Cluster
from reckon.projections.standing import overdue_ms
from reckon.projections.state import State

# Raised by any change to what `decide` answers, so that `verify` knows which rounds it can repeat.
ENGINE_VERSION = 1


class Verdict(NamedTuple):
    decisions: list[Decision]
    complete: bool
    wake_ms: int | None


def decide(state: State, memo: Memo) -> Verdict:
    """Depends on `state` alone, and leaves it as it was.

    A round ends when it is full, or with a hold: the next plan must see that one's victims go.
    """
    clusters = [cluster for cluster in state.clusters.values() if cluster.listed]
    wake_ms = min(filter(None, (time for each in clusters for time in _timers(each))), default=None)
    decisions: list[Decision] = []
    room = state.now.settings.round_size
    for cluster in clusters:
        decisions += filter(None, (queue_upkeep.obey(cluster), *queue_upkeep.reports(cluster)))
        decisions += machines.steps(cluster)
        if counted := queue_upkeep.count_devices(cluster, memo.of(cluster.name).stock):
            return Verdict([*decisions, counted], False, wake_ms)  # Shares depend on it.
        with Trial(cluster, memo.of(cluster.name)) as trial:
            for turn in filter(None, _turns(trial)):
                decisions += turn
                trial.moved.update(
                    each.workload for each in turn if isinstance(each, WorkloadDecision)
                )
                room -= sum(map(_size, turn))
                if room <= 0 or any(isinstance(each, Held) for each in turn):
                    return Verdict(decisions, False, wake_ms)
    later = (time_ms for cluster in clusters for time_ms in _falling_overdue(cluster))
    return Verdict(decisions, True, min(filter(None, (wake_ms, *later)), default=None))


def _turns(trial: Trial) -> Iterator[list[Decision]]:
    """Both kinds of queue draw on the same nodes, so whichever has the better head goes next."""
    refused: Refused = {}
    ready = streams(trial.cluster)
    shares = ShareOrder(
        trial, [s for s in ready if s.lane.account.kind is QueueKind.SHARE], refused
    )
    cycles = Cycles(trial, [s for s in ready if s.lane.account.kind is QueueKind.QUOTA], refused)
    ticket = cycles.peek()
    while (pods := shares.peek()) or ticket:
        if pods and not (ticket and ticket < pods):
            yield shares.step()
        else:
            yield from cycles.cycle()
            ticket = cycles.peek()
    yield from shares.last_call()


def _timers(cluster: Cluster) -> tuple[int | None, ...]:
    alarms = cluster.agenda.next_alarm_ms, cluster.docket.next_alarm_ms
    return *alarms, queue_upkeep.next_report_ms(cluster)


def _falling_overdue(cluster: Cluster) -> Iterator[int]:
    """Those that had their turn get their alarms only as the round is folded, after `_timers`."""
    agenda = cluster.agenda
    keys = (*agenda.touched, *(rank.key for ranks in agenda.backlog.values() for rank in ranks))
    for workload in filter(None, map(cluster.workloads.get, keys)):
        waits = workload.pending or workload.needs_admission
        if waits and (due_ms := overdue_ms(cluster, workload) or 0) > cluster.now.time_ms:
            yield due_ms


def _size(decision: Decision) -> int:
    if isinstance(decision, Placed):
        return len(decision.placements)
    if isinstance(decision, QuotaGranted):
        return max(1, len(decision.seats))
    return max(1, len(decision.pods)) if isinstance(decision, Waiting) else 1
