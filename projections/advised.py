"""Folding an advisory round. It changes what has been said, and nothing that has been taken."""

from collections.abc import Sequence

from reckon.events.decisions import (
    Decision,
    DevicesCounted,
    Held,
    Placed,
    QuotaGranted,
    Round,
    Waiting,
)
from reckon.events.observations import DecisionId
from reckon.projections.advice import by_advisee
from reckon.projections.cluster import Cluster
from reckon.projections.decided import fold_decision, fold_reasons, line_up
from reckon.projections.workloads import Workload


def fold_advice(cluster: Cluster, round: Round, decisions: Sequence[Decision]) -> None:
    # After a round that was cut short all get another turn, in which only the rest is news.
    handled = cluster.agenda.clear() if round.complete else set()
    cluster.docket.clear([])
    for index, decision in enumerate(decisions):
        if isinstance(decision, DevicesCounted):
            fold_decision(cluster, DecisionId(round.number, index), decision)
    for key, own in by_advisee(decisions).items():
        workload = cluster.workloads[key]
        for decision in own:
            _fold(cluster, workload, decision)
        cluster.settle(workload)
        cluster.advice.note(cluster, round.number, key, own)
    for key in cluster.advice.standing():
        cluster.agenda.touch(key)
        cluster.agenda.reshaped = True  # Its room may be free again without any node's telling.
    cluster.refresh()
    line_up(cluster, handled - cluster.agenda.touched)


def _fold(cluster: Cluster, workload: Workload, decision: Decision) -> None:
    match decision:
        case Waiting():
            fold_reasons(cluster, workload, decision)
        case Placed():
            workload.reason = None
            for placement in decision.placements:
                cluster.pods[placement.pod.uid].reason = None
                cluster.agenda.doubt(workload.key, placement.pod.uid)
        case QuotaGranted():
            workload.reason = None
        case Held(awaited=()):
            cluster.end_hold(workload)
