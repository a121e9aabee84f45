"""What a workload needs besides room: its automatic group, its status, an end to being partial."""

from reckon.events.decisions import GroupRequested, Released, Reported
from reckon.events.observations import Grouping, GroupPhase, GroupProgress
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.workloads import Pod, Stage, Workload


def request_group(cluster: Cluster, workload: Workload) -> GroupRequested | None:
    if workload.group or workload.requested:
        return None
    if workload.setback and workload.setback.retry_ms > cluster.now.time_ms:
        return None
    automatic = [
        pod
        for pod in workload.pending.values()
        if pod.seen.membership.grouping in (Grouping.BY_OWNER, Grouping.IMPLIED)
        and _ours(cluster, pod)
    ]
    if not automatic:
        return None
    pod = min(automatic, key=_by_name)
    return GroupRequested(cluster.name, workload.key, workload.name, pod.ref, pod.seen.controller)


def release(cluster: Cluster, workload: Workload) -> Released | None:
    """Give back the room of a gang that could not be repaired in time."""
    since_ms, timeout_ms = workload.partial_since_ms, cluster.now.settings.repair_timeout_ms
    if since_ms is None or not timeout_ms or workload.released or workload.stages[Stage.BINDING]:
        return None
    partial_ms = cluster.now.time_ms - since_ms
    if partial_ms < timeout_ms:
        return None
    holding = sorted(workload.in_stage(Stage.BOUND, Stage.RUNNING), key=_by_name)
    if not all(_ours(cluster, pod) and cluster.scope.has_node(pod.seen.node) for pod in holding):
        return None
    automatic = any(pod.seen.membership.grouping is Grouping.BY_OWNER for pod in holding)
    if automatic and len(holding) + len(workload.pending) < workload.minimum.count:
        return None  # Its controller wants fewer, as in a rollout, so they would never start again.
    if any(pod.seen.batch for pod in workload.in_stage(Stage.FAILED)):
        return None  # A batch job keeps a failed pod, so the rest would never start again.
    deleted = tuple(pod.ref for pod in holding if pod.seen.controller)
    bare = tuple(pod.ref for pod in holding if not pod.seen.controller)
    return Released(cluster.name, workload.key, partial_ms, deleted, bare)


def report(cluster: Cluster, workload: Workload) -> Reported | None:
    """The group's status, if it is not what was last published or has been overwritten since."""
    group, last = workload.group, workload.report
    if group is None or workload.dormant:
        return None
    if workload.members and not any(_ours(cluster, pod) for pod in workload.members.values()):
        return None
    now = progress(workload)
    reason = None if workload.completed else workload.reason
    if last and (last.progress, last.reason) == (now, reason):
        in_flight = cluster.open.concerning(Reported, workload.key)
        if group.passive or group.progress == now or in_flight or workload.report_refused:
            return None
    ref = Ref(group.uid, group.namespace, group.name)
    still = last is not None and (last.reason is None) == (reason is None)
    since_ms = last.since_ms if last and still else cluster.now.time_ms
    return Reported(cluster.name, workload.key, ref, now, since_ms, reason)


def progress(workload: Workload) -> GroupProgress:
    """The phase follows binds that have been seen, not those that were only decided."""
    stages = workload.stages
    running, succeeded, failed = (stages[s] for s in (Stage.RUNNING, Stage.SUCCEEDED, Stage.FAILED))
    bound = stages[Stage.BOUND] + running + succeeded + failed
    if workload.completed:
        phase = GroupPhase.COMPLETED
    elif running and workload.reason and not workload.winding_down:
        phase = GroupPhase.BROKEN
    elif bound >= max(1, workload.minimum.count) or (running and workload.winding_down):
        phase = GroupPhase.RUNNING
    else:
        phase = GroupPhase.ADMITTED if workload.admitted else GroupPhase.PENDING
    return GroupProgress(phase, running, succeeded, failed)


def _ours(cluster: Cluster, pod: Pod) -> bool:
    return pod.seen.scheduler in cluster.now.settings.scheduler_names


def _by_name(pod: Pod) -> tuple[str, str]:
    return pod.seen.name, pod.seen.uid
