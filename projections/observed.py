"""Folding a cluster's observations into its state."""

from reckon.events.decisions import (
    GroupRequested,
    Placed,
    Placement,
    QueueDecision,
    Released,
    Reported,
)
from reckon.events.devices import ClaimSeen, DeviceClassSeen, SliceSeen, TaintRuleSeen
from reckon.events.observations import (
    Applied,
    Failed,
    Gone,
    GroupPhase,
    GroupSeen,
    Listed,
    Listing,
    NamespaceSeen,
    NodeSeen,
    Observation,
    Outcome,
    PodSeen,
    PriorityClassSeen,
    Seen,
    Superseded,
)
from reckon.events.topology import HyperNodeSeen, TopologySeen
from reckon.projections.cluster import Cluster
from reckon.projections.workloads import Pod, Setback, Workload, group_key, set_back, workload_key


def fold_observation(cluster: Cluster, event: Observation) -> None:
    match event:
        case Applied() | Failed() | Superseded():
            _outcome(cluster, event)
        case Gone():
            if last := cluster.objects.pop(event.uid, None):
                _gone(cluster, last)
        case Listing():
            cluster.unlisted = (cluster.unlisted or set()).union(event.kinds)
        case Listed():
            cluster.unlisted = (cluster.unlisted or set()) - {event.kind}
        case _:
            cluster.objects[event.uid] = event
            _seen(cluster, event)


def _seen(cluster: Cluster, seen: Seen) -> None:
    match seen:
        case PodSeen():
            _pod_seen(cluster, seen)
        case GroupSeen():
            _group_seen(cluster, seen)
        case NodeSeen():
            cluster.nodes.observe(seen)
            cluster.agenda.reshaped = True
        case TopologySeen() | HyperNodeSeen():
            cluster.topology.observe(seen)
            cluster.agenda.reshaped = True
        case ClaimSeen() | SliceSeen() | TaintRuleSeen():
            cluster.stir(cluster.devices.observe(seen))
        case DeviceClassSeen():
            cluster.stir(cluster.devices.observe(seen))
            cluster.touch_waiting()
        case PriorityClassSeen():
            cluster.priorities.observe(seen)
            cluster.touch_waiting()
        case NamespaceSeen():
            cluster.repellers.namespaces[seen.name] = seen
            if any(term.namespace_selector for term in cluster.repellers.nodes):
                cluster.touch_waiting()


def _gone(cluster: Cluster, last: Seen) -> None:
    match last:
        case PodSeen():
            pod = cluster.pods[last.uid]
            _end_placement_with_pod(cluster, pod)
            cluster.remove_pod(pod)
        case GroupSeen():
            workload = cluster.workloads.get(group_key(last.namespace, last.name))
            if workload and workload.group == last:
                _replace_group(cluster, workload, None)
        case NodeSeen():
            cluster.nodes.forget(last)
            cluster.agenda.reshaped = True
        case TopologySeen() | HyperNodeSeen():
            cluster.topology.forget(last)
            cluster.agenda.reshaped = True
        case ClaimSeen() | SliceSeen() | TaintRuleSeen():
            cluster.stir(cluster.devices.forget(last))
        case DeviceClassSeen():
            cluster.stir(cluster.devices.forget(last))
            cluster.touch_waiting()
        case PriorityClassSeen():
            cluster.priorities.forget(last)
            cluster.touch_waiting()
        case NamespaceSeen():
            if cluster.repellers.namespaces.get(last.name) == last:
                del cluster.repellers.namespaces[last.name]


def _pod_seen(cluster: Cluster, seen: PodSeen) -> None:
    pod = cluster.pods.get(seen.uid)
    if pod is None:
        cluster.add_pod(seen)
        return
    with cluster.editing(pod):
        pod.seen = seen
        if pod.placement and seen.node:
            if seen.node == pod.placement.node:
                cluster.open.end(Placed, seen.uid)
                cluster.stir(cluster.devices.release(seen.uid, confirmed=True))
            else:
                _end_placement_with_pod(cluster, pod)
                pod.decision = None
            pod.placement = pod.setback = None


def _end_placement_with_pod(cluster: Cluster, pod: Pod) -> None:
    """The pod can no longer be bound as decided. Its claims may still be written, though, so
    their devices stay taken until the connector says that it has cleaned up."""
    if pod.placement and not pod.placement.claims:
        cluster.open.end(Placed, pod.seen.uid)


def _group_seen(cluster: Cluster, seen: GroupSeen) -> None:
    workload = cluster.workload(group_key(seen.namespace, seen.name), seen.namespace, seen.name)
    if workload.group is None or workload.group.uid != seen.uid:
        _replace_group(cluster, workload, seen)
    else:
        workload.group, workload.report_refused = seen, False
        cluster.settle(workload)


def _replace_group(cluster: Cluster, workload: Workload, group: GroupSeen | None) -> None:
    """A group that merely has the name of an earlier one inherits nothing from it."""
    cluster.open.end(Reported, workload.key)
    cluster.open.end(Released, workload.key)
    workload.group = group
    workload.report = workload.reason = workload.whole_with = workload.partial_since_ms = None
    workload.requested = workload.owner_known = workload.report_refused = False
    workload.winding_down = workload.released = False
    # Whoever admitted it before this log began, its operator may have acted on that already.
    phase = group.progress.phase if group and group.progress else GroupPhase.PENDING
    workload.admitted = phase is not GroupPhase.PENDING
    cluster.settle(workload)


def _outcome(cluster: Cluster, outcome: Outcome) -> None:
    entry = cluster.open.get(outcome.decision)
    if entry is None:
        return
    decision = entry.decision
    only = "" if isinstance(outcome, Applied) else outcome.pod
    parts = entry.parts & {only} if only else set(entry.parts)
    for part in parts:
        cluster.open.end(type(decision), part)
    if isinstance(decision, Placed) and not isinstance(outcome, Applied):
        for placement in decision.placements:
            if placement.pod.uid in parts:
                _placement_undone(cluster, decision, placement, outcome)
    elif isinstance(decision, QueueDecision):
        return
    elif workload := cluster.workloads.get(decision.workload):
        if isinstance(decision, Reported):
            workload.report_refused = not isinstance(outcome, Applied)
        elif isinstance(decision, GroupRequested):
            _request_answered(cluster, workload, outcome)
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
        if isinstance(outcome, Failed) and outcome.devices_at_fault:
            gang = [grant for each in decision.placements for grant in each.claims]
            cluster.devices.shun(placement.claims, gang)


def _request_answered(cluster: Cluster, workload: Workload, outcome: Outcome) -> None:
    if isinstance(outcome, Applied):
        workload.owner_known, workload.setback = True, None
    else:
        workload.requested = False
        workload.setback = _set_back(cluster, workload.key, workload.setback, outcome)


def _set_back(
    cluster: Cluster, key: str, earlier: Setback | None, outcome: Failed | Superseded
) -> Setback:
    setback = set_back(earlier, outcome, cluster.now.time_ms)
    if setback.retry_ms > cluster.now.time_ms:
        cluster.agenda.set_alarm(setback.retry_ms, key)
    return setback
