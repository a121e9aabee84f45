"""Tickets that only the log has: a guest's, and that of a hub's job which is in no local queue."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from zlib import crc32

from msgspec.structs import replace

from reckon.events.decisions import Dispatched, QueueKind
from reckon.events.workloads import WorkloadSeen
from reckon.projections.quota.accounts import AccountId
from reckon.projections.tickets import Ticket, ticket_key
from reckon.projections.workloads import Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster
    from reckon.projections.federation.errands import Errand

_STEM = 40  # Pods name their ticket in a label, which has 63 characters at most.
_GUEST = re.compile(r"(.+-[0-9a-f]{8})-[0-9]+")


def ticket_name(job: str, uid: str, attempt: int | None = None) -> str:
    name = f"{job[:_STEM].rstrip('.-')}-{crc32(uid.encode()):08x}"
    return name if attempt is None else f"{name}-{attempt}"


def without_attempt(name: str) -> str:
    """From the name of a guest's ticket, what all its job's attempts share. Else empty."""
    found = _GUEST.fullmatch(name)
    return found[1] if found else ""


def unlisted_workload(cluster: Cluster, dispatch: Dispatched) -> Workload:
    """A guest's, as it would be while it waits. Nothing of the cluster knows of it."""
    seen = replace(dispatch.guest, admission=None)
    workload = Workload(dispatch.workload, seen.namespace, seen.name)
    ticket = workload.ticket = Ticket(seen)
    ticket.share, ticket.origin = _share(dispatch.share_queue), dispatch.origin.ref.uid
    ticket.review(cluster.queues, cluster.census.namespaces)
    workload.account = ticket.account
    return workload


def put_ticket(
    cluster: Cluster,
    seen: WorkloadSeen,
    share_queue: str = "",
    *,
    origin: str = "",
    errand: Errand | None = None,
    remove: bool = False,
) -> None:
    """What the fold does with an observed one. None of these is among the cluster's objects."""
    workload = cluster.workload(ticket_key(seen.namespace, seen.name), seen.namespace, seen.name)
    old, new = workload.ticket, None if remove else seen
    cluster.census.follow_ticket(workload.key, old.seen if old else None, new)
    cluster.storage.follow_ticket(workload.key, new)
    if new is None:
        cluster.end_hold(workload)
        workload.ticket = workload.account = workload.reason = None
    else:
        ticket = workload.ticket = old or Ticket(new)
        ticket.share, ticket.origin, ticket.errand = _share(share_queue), origin, errand
        ticket.follow(new)
    cluster.books.review(workload)
    cluster.settle(workload)


def _share(queue: str) -> AccountId | None:
    return AccountId(QueueKind.SHARE, queue) if queue else None
