"""Nobody is evicted unless the preemptor then fits, and holds a recorded claim on that room."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from reckon.engine.filters import objection
from reckon.engine.invariants import neighbours, quotas, room
from reckon.engine.invariants.changes import Changes
from reckon.engine.quota.checks import fit_waived
from reckon.engine.quota.stand_ins import is_for_others
from reckon.events.decisions import Held
from reckon.events.devices import ClaimSeen
from reckon.projections.cluster import Cluster
from reckon.projections.workloads import Stage, Workload


def violations(cluster: Cluster, changes: Changes) -> Iterator[str]:
    own = [each for each in changes.held if not each.elsewhere]
    here = [*((each, cluster.workloads[each.workload].account) for each in own), *changes.abroad]
    awaited = {each.workload: set(each.awaited) for each, _ in here if not each.reservation}
    for eviction in changes.evicted:
        uids = {ref.uid for ref in (*eviction.pods, eviction.ticket) if ref}
        if eviction.by and not uids <= awaited.get(eviction.by.workload, set()):
            yield f"{eviction.workload} is evicted, and {eviction.by.workload} has no hold on that"
    for held, account in here:
        going = _not_going(cluster, changes, held)
        for problem in chain(going, quotas.once_cleared(cluster, changes, held, account)):
            yield f"the hold of {held.workload} is in vain: {problem}"
    for held in (replace(each, awaited=()) if each.elsewhere else each for each in changes.held):
        for problem in chain(
            _unseated(cluster, cluster.workloads[held.workload], held),
            room.once_cleared(cluster, changes, held),
            neighbours.once_cleared(cluster, changes, held),
        ):
            yield f"the hold of {held.workload} is in vain: {problem}"


def _not_going(cluster: Cluster, changes: Changes, held: Held) -> Iterator[str]:
    evicted = {ref.uid for each in changes.evicted for ref in each.pods}
    awaited = set(held.awaited)
    for uid in held.awaited:
        pod, seen = cluster.pods.get(uid), cluster.objects.get(uid)
        if pod and not (held.reservation or uid in evicted or pod.stage is Stage.LEAVING):
            yield f"pod {pod.seen.name} is not leaving"
        for consumer in seen.reserved_for if isinstance(seen, ClaimSeen) else ():
            user = cluster.pods.get(consumer.uid)
            if user and user.room and consumer.uid not in awaited:
                yield f"pod {user.seen.name} keeps a claim that it waits for"


def _unseated(cluster: Cluster, workload: Workload, held: Held) -> Iterator[str]:
    if len(held.seats) < (needed := _seats_needed(cluster, workload, held)):
        yield f"it has {len(held.seats)} seats for {needed} pods"
    pods = {pod.seen.name: pod.seen for pod in workload.pending.values() if not workload.ticket}
    for seat in held.seats:
        node, pod = cluster.nodes.get(seat.node), pods.get(seat.id)
        if pod and pod.requests != seat.requests:
            yield f"seat {seat.id} has other requests than its pod"
        if pod and node and node.seen and (found := objection(pod.constraints, node.seen)):
            yield f"seat {seat.id} is on a node {found}"


def _seats_needed(cluster: Cluster, workload: Workload, held: Held) -> int:
    if workload.ticket is None or workload.ticket.admission:
        return max(1, workload.shortfall.pods)
    queue = cluster.queues.quotas.get(workload.account.name) if workload.account else None
    checks = [rule.check for rule in queue.checks] if queue else []
    flavors = [each.flavor for each in held.quota]
    if workload.ticket.seen.owner is None or fit_waived(cluster, flavors, checks):
        return 0
    if is_for_others(cluster, workload.ticket):
        return 0
    return sum(ask.least for ask in workload.ticket.asks)
