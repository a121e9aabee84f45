"""Folding what became of a decision."""

from reckon.events.decisions import (
    Admitted,
    Decision,
    Evicted,
    GroupRequested,
    Placed,
    Placement,
    QueueDecision,
    QuotaGranted,
    QuotaReturned,
    Reported,
)
from reckon.events.observations import Applied, Failed, Outcome, Superseded
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster
from reckon.projections.holds import awaiting
from reckon.projections.open_decisions import kind_of
from reckon.projections.workloads import Setback, Workload, set_back, workload_key

MOST_SHUNNED = 8


def fold_outcome(cluster: Cluster, outcome: Outcome) -> None:
    entry = cluster.open.get(outcome.decision)
    if entry is None:
        return
    decision = entry.decision
    only = "" if isinstance(outcome, Applied) else outcome.pod
    parts = entry.parts & {only} if only else set(entry.parts)
    for part in parts:
        cluster.open.end(kind_of(decision), part)
    if isinstance(decision, Placed) and not isinstance(outcome, Applied):
        for placement in decision.placements:
            if placement.pod.uid in parts:
                _placement_undone(cluster, decision, placement, outcome)
    elif isinstance(decision, Step):
        cluster.docket.answered(decision, outcome, cluster.now.time_ms)
    elif isinstance(decision, QueueDecision):
        return
    elif workload := cluster.workloads.get(decision.workload):
        if isinstance(decision, Reported):
            workload.report_refused = not isinstance(outcome, Applied)
        elif isinstance(decision, GroupRequested):
            _request_answered(cluster, workload, outcome)
        elif isinstance(decision, Evicted):
            _eviction_answered(cluster, workload, decision, parts, outcome)
        elif isinstance(decision, QuotaGranted | QuotaReturned | Admitted):
            _ticket_written(cluster, workload, decision, outcome)
        cluster.settle(workload)


def _placement_undone(
    cluster: Cluster, decision: Placed, placement: Placement, outcome: Failed | Superseded
) -> None:
    uid = placement.pod.uid
    cluster.stir(cluster.devices.release(uid, confirmed=False))
    pod = cluster.pods.get(uid)
    if pod is None or pod.placement is None:
        return
    with cluster.editing(pod):
        pod.placement = pod.decision = None
        pod.setback = _set_back(cluster, workload_key(pod.seen), pod.setback, outcome)
        if isinstance(outcome, Failed) and outcome.volumes_at_fault:
            pod.shunned = (*pod.shunned, placement.node)[-MOST_SHUNNED:]
        if isinstance(outcome, Failed) and outcome.devices_at_fault:
            gang = [grant for each in decision.placements for grant in each.claims]
            cluster.devices.shun(placement.claims, gang)


def _request_answered(cluster: Cluster, workload: Workload, outcome: Outcome) -> None:
    if isinstance(outcome, Applied):
        workload.owner_known, workload.setback = True, None
    else:
        workload.requested = False
        workload.setback = _set_back(cluster, workload.key, workload.setback, outcome)


def _ticket_written(
    cluster: Cluster, workload: Workload, decision: Decision, outcome: Outcome
) -> None:
    """From here on, the ticket's status as it was last seen is the truth."""
    if workload.ticket and workload.ticket.granted is decision:
        workload.ticket.granted = None
    if isinstance(outcome, Applied):
        workload.setback = None
    else:
        workload.setback = _set_back(cluster, workload.key, workload.setback, outcome)


def _eviction_answered(
    cluster: Cluster, workload: Workload, eviction: Evicted, parts: set[str], outcome: Outcome
) -> None:
    """A group that has lost only some of its pods is partial, and is repaired or released. A
    ticket has been marked or shrunk by then, so its eviction has to be finished."""
    ticket, stays = workload.ticket, set(parts)
    if ticket and ticket.evicting is eviction and workload.key in parts:
        ticket.evicting = None
        if ticket.origin and isinstance(outcome, Applied):
            cluster.guests.evicted(eviction, ticket)
    if isinstance(outcome, Applied):
        return
    setbacks = []
    if not outcome.pod:
        stays.update([eviction.ticket.uid] if eviction.ticket else [])
        setbacks.append(_set_back(cluster, workload.key, workload.setback, outcome))
    for pod in filter(None, map(cluster.pods.get, sorted(parts))):
        with cluster.editing(pod):
            pod.evicted = False
        if outcome.pod and isinstance(outcome, Failed):
            pod.setback = _set_back(cluster, workload.key, pod.setback, outcome)
            setbacks.append(pod.setback)
            if ticket:
                ticket.unfinished = eviction
    # It stays, so whoever counted on its going plans again, and for a while without it.
    for setback in setbacks:
        if setback.retry_ms >= workload.spared_until_ms:
            workload.setback, workload.spared_until_ms = setback, setback.retry_ms
    for holder, hold in awaiting(cluster):
        if not stays.isdisjoint(hold.left):
            hold.left = ()
            holder.agenda.touch(hold.decision.workload)


def _set_back(
    cluster: Cluster, key: str, earlier: Setback | None, outcome: Failed | Superseded
) -> Setback:
    setback = set_back(earlier, outcome, cluster.now.time_ms)
    if setback.retry_ms > cluster.now.time_ms:
        cluster.agenda.set_alarm(setback.retry_ms, key)
    return setback
