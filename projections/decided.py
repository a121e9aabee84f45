"""Folding a round's decisions into a cluster's state."""

from reckon.events.decisions import (
    Admitted,
    Decision,
    GroupRequested,
    Placed,
    QueueDecision,
    Released,
    Reported,
    Waiting,
)
from reckon.events.observations import DecisionId
from reckon.projections.cluster import Cluster
from reckon.projections.survey import demand, rank, survey


def fold_decision(cluster: Cluster, id: DecisionId, decision: Decision) -> None:
    cluster.open.add(id, decision, cluster.now.time_ms)
    if isinstance(decision, QueueDecision):
        return
    workload = cluster.workloads[decision.workload]
    match decision:
        case Placed():
            for placement in decision.placements:
                pod = cluster.pods[placement.pod.uid]
                cluster.devices.hold(pod.seen.uid, placement.claims)
                with cluster.editing(pod):
                    pod.placement, pod.decision = placement, id
        case Waiting():
            for ref in decision.pods:
                cluster.pods[ref.uid].reason = decision.reason
                cluster.devices.faulted.note(ref.uid, decision.reason)
            if decision.whole:
                workload.reason = decision.reason
        case Admitted():
            workload.admitted, workload.reason = True, None
        case Reported():
            workload.report, workload.report_refused = decision, False
        case GroupRequested():
            workload.requested = True
        case Released():
            workload.released = True
    cluster.settle(workload)


def line_up(cluster: Cluster, keys: set[str]) -> None:
    """Put those of these workloads that still want room into the line for their demand."""
    for key in keys:
        workload = cluster.workloads.get(key)
        if workload and (workload.pending or workload.needs_admission):
            candidates = survey(cluster, workload).candidates
            if candidates or workload.needs_admission:
                cluster.agenda.line_up(
                    demand(cluster, workload, candidates), rank(cluster, workload)
                )
