"""Why a workload waits, worked out afresh by giving it the very turn that a round would."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from reckon.engine.devices import Explanation, explain
from reckon.engine.faults import Fault, TurnOf
from reckon.engine.federation.turn import waiting_turn
from reckon.engine.memo import ClusterMemo, Memo
from reckon.engine.trial import Trial
from reckon.engine.trials import Trials
from reckon.engine.turns.pods import PodTurn
from reckon.engine.turns.running import RunningTurn
from reckon.engine.turns.turn import Refused, Turn
from reckon.engine.turns.waiting import WaitingTurn, is_being_written
from reckon.events.decisions import Decision
from reckon.events.incidents import Quarantined
from reckon.events.reasons import LACK_OF_ROOM, Cause, Reason
from reckon.events.scope import Duty
from reckon.projections import quarantine
from reckon.projections.cluster import Cluster
from reckon.projections.scope import left_to_others
from reckon.projections.standing import overdue_ms
from reckon.projections.survey import demand, survey
from reckon.projections.workloads import Pod, Workload


class Diagnosis(NamedTuple):
    """A pending pod that has no reason here would be placed, if no one else went first."""

    reason: Reason | None
    pods: dict[Pod, Reason]
    blocked: bool = False  # In a strict queue, it holds up those behind it.
    flavors: tuple[str, ...] = ()  # Those that a waiting ticket would have, as far as is known.
    lack: Reason | None = None  # What it is short of, even when room is reserved for it.
    withheld: tuple[Decision, ...] = ()  # By a brake.


class Finding(NamedTuple):
    reason: Reason | None  # The workload's, or else that of its first pod that has one.
    blocked: bool


class Diagnoses:
    """For many workloads at one moment: those that want the same are answered once."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._memo = ClusterMemo()
        self._known: dict[Hashable, Finding] = {}

    def of(self, workload: Workload, behind: Reason | None = None) -> Finding:
        try:
            with TurnOf(self._cluster, workload.key):
                key = self._likeness(workload), behind
        except Fault:
            key = workload.key, behind  # `diagnose` meets it too, and says so.
        if key not in self._known:
            found = diagnose(self._cluster, self._memo, workload, behind)
            reason = found.reason or next(iter(found.pods.values()), None)
            self._known[key] = Finding(reason, found.blocked)
        return self._known[key]

    def _likeness(self, workload: Workload) -> Hashable:
        """Its demand, and what else a turn looks at. Troubles of its own make it unlike any."""
        cluster, ticket, group = self._cluster, workload.ticket, workload.group
        if workload.key in cluster.quarantine.workloads:
            return workload.key
        pods = survey(cluster, workload)
        if pods.held_up or workload.setback or (ticket and is_being_written(cluster, workload)):
            return workload.key
        due_ms = overdue_ms(cluster, workload)
        return (
            demand(cluster, workload, pods),
            (workload.namespace, workload.minimum, workload.placed, workload.active),
            (ticket and ticket.refusal, group and group.unsupported),
            due_ms is not None and due_ms <= cluster.now.time_ms,
        )


def diagnose(
    cluster: Cluster, memo: ClusterMemo, workload: Workload, behind: Reason | None = None
) -> Diagnosis:
    """`behind` is why it may not start, if one ahead of it in a strict queue cannot."""
    if not cluster.scope.serves(workload):
        duty = Duty.ADMIT if workload.ticket else Duty.PLACE
        reason = Reason(Cause.OUT_OF_SCOPE, left_to_others(cluster, workload.namespace, duty))
        return Diagnosis(reason, dict.fromkeys(workload.pending.values(), reason))
    if step := cluster.quarantine.workloads.get(workload.key):
        return _quarantined(workload, step)
    try:
        with TurnOf(cluster, workload.key):
            return _diagnose(cluster, memo, workload, behind)
    except Fault as fault:
        # A round quarantines one at a time, so the others that meet the same fault are to follow.
        if not cluster.quarantine.workloads:
            raise
        return _quarantined(workload, fault.quarantine)


def _quarantined(workload: Workload, step: Quarantined) -> Diagnosis:
    reason = Reason(Cause.QUARANTINED, quarantine.wording(step))
    return Diagnosis(reason, dict.fromkeys(workload.pending.values(), reason))


def _diagnose(
    cluster: Cluster, memo: ClusterMemo, workload: Workload, behind: Reason | None
) -> Diagnosis:
    with Trials(Memo(), 0) as trials, Trial(cluster, memo) as trial:
        trial.peers = trials
        refused: Refused = {}
        turn = _take_turn(trial, workload, behind, refused)
        flavors = {key[0] for key in turn.amounts} if isinstance(turn, WaitingTurn) else set()
        if turn.reason and turn.reason.flavor:
            flavors.add(turn.reason.flavor)
        lack = next(filter(None, (*refused.values(), turn.reason, *turn.reasons.values())), None)
        rest = tuple(sorted(flavors)), lack, tuple(trial.restraint.withheld)
        return Diagnosis(turn.reason, turn.reasons, turn.blocked, *rest)


def _take_turn(trial: Trial, workload: Workload, behind: Reason | None, refused: Refused) -> Turn:
    if workload.ticket is None:
        turn = PodTurn(trial, workload, refused)
        turn.start(behind)
        while turn.surplus:
            turn.grow()
        return turn
    if workload.ticket.waiting and not workload.ticket.origin:
        waiting = waiting_turn(trial, workload, refused)
        waiting.make_bid(behind)
        waiting.act()
        return waiting
    running = RunningTurn(trial, workload)
    running.act()
    return running


def devices_ruled_out(
    cluster: Cluster, memo: ClusterMemo, workload: Workload, pod: Pod, reason: Reason
) -> list[Explanation]:
    """For a pod that lacks room: what became of the devices on the nodes that it could use."""
    if reason.cause not in LACK_OF_ROOM:
        return []
    with Trial(cluster, memo) as trial:
        for candidate in survey(cluster, workload).candidates:
            if candidate.pod is pod and candidate.need:
                rows = np.flatnonzero(trial.fit.eligible(candidate))
                nodes = sorted((cluster.nodes.at(int(row)) for row in rows), key=lambda n: n.name)
                facts = [(node.name, node.labels, node.allocatable) for node in nodes]
                return explain(cluster.devices, memo.devices, candidate.need, facts)
    return []
