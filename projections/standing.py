"""What a workload's group, ticket, pods and queue say about its turn and its right to stay."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from reckon.events.decisions import QueueKind
from reckon.events.queues import QuotaQueueSeen, ShareQueueSeen
from reckon.events.workloads import Disruption
from reckon.projections.quota.accounts import AccountId
from reckon.projections.workloads import Pod, Stage, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster

# After so many it evicts no more. Its victims would restart and be evicted again, for ever.
MOST_VOLUME_FAILURES = 3


def queue_of(cluster: Cluster, id: AccountId | None) -> ShareQueueSeen | QuotaQueueSeen | None:
    if id is None:
        return None
    queues = cluster.queues
    return queues.share(id.name) if id.kind is QueueKind.SHARE else queues.quotas.get(id.name)


def priority(cluster: Cluster, workload: Workload) -> int:
    """A group or a ticket has a priority of its own, whatever its pods say."""
    if workload.ticket is not None:
        seen = workload.ticket.seen
        if workload.ticket.new_priority is not None:
            return workload.ticket.new_priority
        if seen.priority is not None:
            return seen.priority
        if named := cluster.queues.priorities.get(seen.priority_class):
            return named.value
        return cluster.priorities.of(seen.pod_priority_class) if seen.pod_priority_class else 0
    group = workload.group
    if group and group.priority is not None:
        return group.priority
    if group and (group.priority_class or not group.passive):
        return cluster.priorities.of(group.priority_class)
    pods = workload.members if group else workload.pending or workload.members
    return max((pod.seen.priority for pod in pods.values()), default=0)


def created_ms(workload: Workload) -> int:
    """A workload that is preempted keeps its place in line."""
    if workload.ticket is not None:
        return workload.ticket.seen.created_ms
    if workload.group is not None:
        return workload.group.created_ms
    return min((pod.seen.created_ms for pod in workload.pending.values()), default=0)


def overdue_ms(cluster: Cluster, workload: Workload) -> int | None:
    """From when on room is reserved for it, if ever."""
    group, queue = workload.group, queue_of(cluster, workload.account)
    for patience_ms in (
        group.patience_ms if group else None,
        queue.patience_ms if queue else None,
        cluster.now.settings.shares.patience_ms,
    ):
        if patience_ms is not None:
            return created_ms(workload) + patience_ms
    return None


def backing_off(cluster: Cluster, workload: Workload) -> bool:
    return workload.setback is not None and workload.setback.retry_ms > cluster.now.time_ms


def let_down_by_volumes(workload: Workload, pending: Collection[Pod] = ()) -> list[Pod]:
    """While it has such a pending pod, it evicts nobody.

    Here and below, `pending` may give a few that speak for all.
    """
    pods = pending or workload.pending.values()
    return [pod for pod in pods if len(pod.shunned) >= MOST_VOLUME_FAILURES]


def may_preempt(cluster: Cluster, workload: Workload, pending: Collection[Pod] = ()) -> bool:
    if workload.ticket is not None:
        class_name = workload.ticket.seen.pod_priority_class
    else:
        class_name = workload.group.priority_class if workload.group else ""
    if let_down_by_volumes(workload, pending):
        return False
    stated = _stated(workload, pending or workload.pending.values())
    return cluster.priorities.may_preempt(class_name) and all(each.may_preempt for each in stated)


def is_exposed(cluster: Cluster, workload: Workload, pending: Collection[Pod] = ()) -> bool:
    """Whether it could be evicted as soon as it runs."""
    stated = _stated(workload, pending or workload.pending.values())
    shielded = any(each.protected or each.critical or each.min_run_ms for each in stated)
    return not (shielded or cluster.now.settings.min_run_ms)


def max_run_ms(workload: Workload, pods: Iterable[Pod]) -> int | None:
    """The longest that these pods of it say they will run, if they all do."""
    if workload.disruption and workload.disruption.max_run_ms is not None:
        return workload.disruption.max_run_ms
    longest = None
    for pod in pods:
        if pod.seen.disruption is None or pod.seen.disruption.max_run_ms is None:
            return None
        longest = max(longest or 0, pod.seen.disruption.max_run_ms)
    return longest


def started_ms(workload: Workload) -> int:
    if workload.ticket is not None:
        return workload.ticket.seen.reserved_ms
    bound = workload.in_stage(Stage.BOUND, Stage.RUNNING)
    return min((pod.seen.bound_ms for pod in bound), default=0)


def safe_until_ms(cluster: Cluster, workload: Workload) -> int:
    stated = _stated(workload, workload.members.values())
    least_ms = max([cluster.now.settings.min_run_ms, *[each.min_run_ms for each in stated]])
    return max(started_ms(workload) + least_ms if least_ms else 0, workload.spared_until_ms)


def dominant_part(cluster: Cluster, amounts: Mapping[str, int]) -> int:
    """The largest part of the cluster that these are of any resource, in millionths."""
    total = cluster.nodes.total
    return max((n * 10**6 // total[name] for name, n in amounts.items() if total[name]), default=0)


def _stated(workload: Workload, pods: Iterable[Pod]) -> list[Disruption]:
    of_pods = [pod.seen.disruption for pod in pods if pod.seen.disruption]
    return [own, *of_pods] if (own := workload.disruption) else of_pods
