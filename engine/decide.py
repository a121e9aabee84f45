"""`decide(state)`: give each workload that may be able to move its turn, in its queue's order."""

from collections.abc import Iterator
from typing import NamedTuple

from reckon.engine import advice, queue_upkeep
from reckon.engine.cycles import Cycles
from reckon.engine.eviction import notice
from reckon.engine.federation import recalls
from reckon.engine.lanes import streams
from reckon.engine.lifecycles import machines
from reckon.engine.memo import Memo
from reckon.engine.replacement import reseat
from reckon.engine.share_order import ShareOrder
from reckon.engine.trial import Trial
from reckon.engine.trials import Trials
from reckon.engine.turns.turn import Refused
from reckon.events.decisions import (
    Decision,
    Dispatched,
    Held,
    Placed,
    QueueKind,
    QuotaGranted,
    Waiting,
    WorkloadDecision,
)
from reckon.projections.cluster import Cluster
from reckon.projections.state import State

# Raised by any change to what `decide` answers, so that `verify` knows which rounds it can repeat.
ENGINE_VERSION = 1


class Verdict(NamedTuple):
    decisions: list[Decision]
    complete: bool


def decide(state: State, memo: Memo) -> Verdict:
    """Depends on `state` alone, and leaves it as it was, even if it raises a `Fault`.

    A round ends when it is full, or with a hold: the next plan must see that one's victims go.
    """
    if state.advisory:
        return _advise(state, memo)
    if departures := list(recalls.departures(state.federation)):
        return Verdict(departures, complete=False)
    with Trials(memo, state.round + 1) as trials:
        return _decide(state, trials)


def _decide(state: State, trials: Trials) -> Verdict:
    decisions: list[Decision] = []
    room = state.now.settings.round_size
    for cluster in state.at_work():
        trial = trials.of(cluster)
        restraint = trial.restraint
        if cluster.brakes.all_paused:
            decisions += (*notice.endings(cluster), *restraint.trips())
            continue
        decisions += filter(None, (queue_upkeep.obey(cluster), *queue_upkeep.reports(cluster)))
        decisions += notice.endings(cluster)
        decisions += (*machines.steps(cluster, restraint), *restraint.trips())
        if counted := queue_upkeep.count_devices(cluster, trial.stock):
            return Verdict([*decisions, counted], complete=False)  # Shares depend on it.
        if cluster.recovering and (reseated := reseat(trial)):
            return Verdict([*decisions, *reseated], complete=False)  # Turns depend on it.
        for turn in filter(None, (each + restraint.trips() for each in _turns(trial))):
            decisions += turn
            trial.moved.update(d.workload for d in turn if isinstance(d, WorkloadDecision))
            room -= sum(map(_size, turn))
            if room <= 0 or any(isinstance(each, Held) for each in turn):
                return Verdict(decisions, complete=False)
    return Verdict(decisions, complete=True)


def wake_ms(state: State) -> int | None:
    """When there may next be something to decide, if nothing is observed meanwhile.

    Ask once a round has been folded, since that may set alarms.
    """
    timers = (time for each in state.clusters.values() if each.listed for time in _timers(each))
    return min(filter(None, (*timers, state.federation.next_lapse_ms())), default=None)


def _advise(state: State, memo: Memo) -> Verdict:
    decisions: list[Decision] = []
    room = state.now.settings.round_size
    for cluster in (each for each in state.clusters.values() if each.listed):
        if counted := queue_upkeep.count_devices(cluster, memo.of(cluster.name).stock):
            return Verdict([*decisions, counted], complete=False)
        with Trial(cluster, memo.of(cluster.name)) as trial:
            everything = advice.advise(trial, _turns(trial))
        chosen, news = [], advice.news(cluster, everything)
        for key, own in news.items():
            if room > 0:
                chosen.append(key)
                room -= sum(map(_size, own))
        decisions += advice.concerning(everything, chosen)
        if len(chosen) < len(news):
            return Verdict(decisions, complete=False)
    return Verdict(decisions, complete=True)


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
    alarms = (
        cluster.agenda.next_alarm_ms,
        cluster.docket.next_alarm_ms,
        cluster.brakes.next_lapse_ms,
    )
    if cluster.resting or cluster.silent:
        return alarms
    return *alarms, queue_upkeep.next_report_ms(cluster), notice.next_deadline_ms(cluster)


def _size(decision: Decision) -> int:
    if isinstance(decision, Placed):
        return len(decision.placements)
    if isinstance(decision, QuotaGranted | Dispatched):
        return max(1, len(decision.seats))
    return max(1, len(decision.pods)) if isinstance(decision, Waiting) else 1
