"""Why a workload waits, worked out afresh by giving it the very turn that a round would."""

from typing import NamedTuple

import numpy as np

from reckon.engine.devices import Explanation, explain
from reckon.engine.memo import ClusterMemo
from reckon.engine.trial import Trial
from reckon.engine.turns.pods import PodTurn
from reckon.engine.turns.running import RunningTurn
from reckon.engine.turns.turn import Turn
from reckon.engine.turns.waiting import WaitingTurn
from reckon.events.reasons import LACK_OF_ROOM, Reason
from reckon.projections.cluster import Cluster
from reckon.projections.survey import survey
from reckon.projections.workloads import Pod, Workload


class Diagnosis(NamedTuple):
    """A pending pod that has no reason here would be placed, if no one else went first."""

    reason: Reason | None
    pods: dict[Pod, Reason]


def diagnose(cluster: Cluster, memo: ClusterMemo, workload: Workload) -> Diagnosis:
    with Trial(cluster, memo) as trial:
        turn = _take_turn(trial, workload)
        return Diagnosis(turn.reason, turn.reasons)


def _take_turn(trial: Trial, workload: Workload) -> Turn:
    if workload.ticket is None:
        turn = PodTurn(trial, workload, {})
        turn.start()
        while turn.surplus:
            turn.grow()
        return turn
    if workload.ticket.waiting:
        waiting = WaitingTurn(trial, workload, {})
        waiting.make_bid()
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
