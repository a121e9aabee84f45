"""Share queues that take work from some namespaces only. A limit binds the queues below, too."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from reckon.events.queues import ShareQueueSeen
from reckon.events.reasons import Cause, Reason
from reckon.projections.matching import meets_all
from reckon.projections.workloads import Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


def exclusion(lineage: Iterable[ShareQueueSeen], namespace: str, labels: Mapping[str, str]) -> str:
    """Why a namespace may not use a queue, which comes first in `lineage`, if it may not.

    It does not quote the selector, which may name other tenants.
    """
    for queue in lineage:
        if not meets_all(labels, queue.namespaces):
            return f"The namespace selector of Queue {queue.name} leaves out namespace {namespace}"
    return ""


def refuse_tenant(cluster: Cluster, workload: Workload) -> Reason | None:
    account, queues = workload.account, cluster.queues
    exempt = workload.ticket and not (workload.ticket.share and workload.ticket.errand)
    if account is None or exempt or not queues.shares.any:
        return None
    lineage = (queues.shares.get(each.id.name) for each in cluster.books.ledger[account].path())
    limited = [queue for queue in lineage if queue and queue.namespaces]
    if not limited:
        return None
    if seen := cluster.census.namespaces.get(workload.namespace):
        text = exclusion(limited, seen.name, seen.labels)
    else:  # With no labels, it would pass a selector that only rules some out.
        text = f"Namespace {workload.namespace} has not been seen yet"
    return Reason(Cause.MISCONFIGURED, f"{text}.", hopeless=True) if text else None
