"""Why a workload waits, worked out afresh by giving it the very turn that a round would."""

from typing import NamedTuple

import numpy as np

from reckon.engine.devices import Explanation, explain
from reckon.engine.memo import ClusterMemo
from reckon.engine.trial import Trial
from reckon.engine.turn import Turn
from reckon.events.reasons import Cause, Reason
from reckon.projections.cluster import Cluster
from reckon.projections.workloads import Pod, Workload


class Diagnosis(NamedTuple):
    """A pending pod that has no reason here would be placed, if no one else went first."""

    reason: Reason | None
    pods: dict[Pod, Reason]


def diagnose(cluster: Cluster, memo: ClusterMemo, workload: Workload) -> Diagnosis:
    with Trial(cluster, memo) as trial:
        turn = Turn(trial, workload, {})
        for _ in (*turn.start(), *turn.grow()):
            pass
        return Diagnosis(turn.reason, turn.reasons)


def devices_ruled_out(
    cluster: Cluster, memo: ClusterMemo, workload: Workload, pod: Pod, reason: Reason
) -> list[Explanation]:
    """For a pod that lacks room: what became of the devices on the nodes that it could use."""
    if reason.cause not in (Cause.NO_ROOM, Cause.GAVE_UP):
        return []
    with Trial(cluster, memo) as trial:
        for candidate in Turn(trial, workload, {}).survey.candidates:
            if candidate.pod is pod and candidate.need:
                rows = np.flatnonzero(trial.fit.eligible(candidate))
                nodes = sorted((cluster.nodes.at(int(row)) for row in rows), key=lambda n: n.name)
                facts = [(node.name, node.labels, node.allocatable) for node in nodes]
                return explain(cluster.devices, memo.devices, candidate.need, facts)
    return []
