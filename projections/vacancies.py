"""Keeping a lost member's room for its replacement.

A controller takes seconds to replace a pod. On a busy cluster somebody else would have the room by
then, and one lost pod would cost the whole gang.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reckon.events.decisions import Held, Seat
from reckon.events.devices import ClaimGrant
from reckon.projections.books import by_flavor, by_key
from reckon.projections.holds import Hold
from reckon.projections.neighbours.census import likeness_of
from reckon.projections.quota.accounts import Charge
from reckon.projections.volumes.usage import mounts_of
from reckon.projections.workloads import Pod, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster

VACANCY_MS = 120_000


def keep_vacancy(cluster: Cluster, workload: Workload, pod: Pod, paid: tuple[Charge, ...]) -> None:
    """Call when a pod has given up its room. `paid` is what its queue was charged for it."""
    seen, hold = pod.seen, workload.hold
    node = cluster.nodes.get(seen.node)
    replaceable = seen.controller and node and node.seen and not pod.evicted
    if not (replaceable and workload.group and workload.partial) or workload.released:
        return
    if hold is None:
        hold = workload.hold = Hold(Held(cluster.name, workload.key), cluster.now.time_ms)
        hold.vacant_until_ms = cluster.now.time_ms + VACANCY_MS
        cluster.holding[workload.key] = workload
        cluster.agenda.set_alarm(hold.vacant_until_ms, workload.key)
    elif hold.vacant_until_ms is None:
        return
    quota = Counter(by_key(hold.decision.quota))
    for charge in paid:
        quota.update(charge.amounts)
    hold.decision = replace(hold.decision, quota=by_flavor(quota))
    claims = tuple(
        ClaimGrant(claim.uid, claim.namespace, claim.name, claim.allocation)
        for claim in cluster.books.claims_of(pod)
        if claim.allocation and claim.owner_uid == seen.uid
    )
    role, likeness = seen.membership.role, likeness_of(seen)
    seat = Seat(seen.uid, role, seen.node, seen.requests, claims, likeness, mounts_of(seen))
    cluster.add_seat(workload, seat)
    cluster.settle(workload)
