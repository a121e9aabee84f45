"""Giving an autoscaler time to add nodes, before anybody is evicted for the lack of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reckon.events.reasons import LACK_OF_ROOM, Cause, Reason
from reckon.projections.quota.queues import DEFAULT
from reckon.projections.standing import queue_of
from reckon.projections.workloads import Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


def node_wait_ms(cluster: Cluster, workload: Workload) -> int:
    queue = queue_of(cluster, workload.account or DEFAULT)
    stated = queue.node_wait_ms if queue else None
    return cluster.now.settings.node_wait_ms if stated is None else stated


def nodes_due_ms(cluster: Cluster, workload: Workload) -> int | None:
    """When its wait ends, if that has begun."""
    since_ms = workload.lacks_nodes_since_ms
    return None if since_ms is None else since_ms + node_wait_ms(cluster, workload)


def awaits_nodes(cluster: Cluster, workload: Workload) -> bool:
    """Whether it is too soon for it to evict anybody for what more nodes would cure."""
    if not node_wait_ms(cluster, workload):
        return False
    due_ms = nodes_due_ms(cluster, workload)
    return due_ms is None or cluster.now.time_ms < due_ms


def more_nodes_would_help(reason: Reason | None) -> bool:
    """A larger cluster also makes every share of it larger."""
    if reason is None:
        return False
    return reason.cause in LACK_OF_ROOM or (
        reason.cause is Cause.OVER_SHARE and not reason.has_room
    )


def follow_wait(cluster: Cluster, workload: Workload) -> None:
    """It has had its turn, and still waits. Time in which it lacked anything else does not count,
    since no autoscaler was asked then."""
    if not node_wait_ms(cluster, workload):
        return
    reasons = workload.reason, *(pod.reason for pod in workload.pending.values())
    if workload.lacks_nodes_since_ms is None and any(map(more_nodes_would_help, reasons)):
        workload.lacks_nodes_since_ms = cluster.now.time_ms
    if (due_ms := nodes_due_ms(cluster, workload)) and due_ms > cluster.now.time_ms:
        cluster.agenda.set_alarm(due_ms, workload.key)
