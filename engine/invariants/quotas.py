"""No decision takes a hard quota past its limit.

Use is added up afresh from pods, claims and admissions, and limits are read from the queue
objects. Excess that a decision does not add to, as after a limit was lowered, is not its fault.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from reckon.engine.invariants.changes import Changes
from reckon.engine.invariants.stated_quotas import admitted_use, carried_use, over_stated
from reckon.events.decisions import Held, Placement, QueueKind
from reckon.projections.cluster import Cluster
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import AccountId, Key
from reckon.projections.quota.amounts import by_resource
from reckon.projections.quota.prices import claim_price, grant_price

# By cluster: a pod's UID, a guest's key, or a claim, which counts once however many pods name it.
_Bill = dict[tuple[str, str | ClaimKey], Mapping[str, int]]


class Spent:
    """What the round gives out in the clusters of the federation that were checked before."""

    def __init__(self) -> None:
        self.placed: dict[AccountId, _Bill] = defaultdict(dict)
        self.granted: dict[AccountId, Counter[Key]] = defaultdict(Counter)


def violations(cluster: Cluster, changes: Changes, spent: Spent) -> Iterator[str]:
    placed, granted = _placed(cluster, changes), _granted(cluster, changes)
    spent = spent if len(cluster.pool) > 1 else Spent()
    yield from _over_capability(cluster, placed, spent.placed, ())
    yield from over_stated(cluster, granted, spent.granted, {})
    for id, bill in placed.items():
        spent.placed[id] |= bill
    for id, use in granted.items():
        spent.granted[id] += use


def once_cleared(
    cluster: Cluster, changes: Changes, held: Held, account: AccountId | None
) -> Iterator[str]:
    """What would still keep a hold's quota from fitting when all that it awaits has gone."""
    if account is None:
        return
    amounts = Counter(
        {(each.flavor, r): n for each in held.quota for r, n in each.resources.items()}
    )
    if account.kind is QueueKind.SHARE:
        bill: _Bill = {(cluster.name, held.workload): by_resource(amounts)}
        beside = _placed(cluster, changes)
        yield from _over_capability(cluster, {account: bill}, beside, set(held.awaited))
    else:
        shrunk = {each.ticket.uid: each.shrunk for each in changes.evicted if each.ticket}
        after = {uid: shrunk.get(uid) for uid in held.awaited}
        yield from over_stated(cluster, {account: amounts}, _granted(cluster, changes), after)


def _granted(cluster: Cluster, changes: Changes) -> dict[AccountId, Counter[Key]]:
    found: dict[AccountId, Counter[Key]] = defaultdict(Counter)
    for grant in changes.granted:
        ticket = cluster.workloads[grant.workload].ticket
        if not (ticket and (ticket.errand or ticket.share)):  # A routed job's guest pays for it.
            use = admitted_use(grant.admission) - carried_use(ticket)
            found[AccountId(QueueKind.QUOTA, grant.admission.queue)] += use
    return found


def _placed(cluster: Cluster, changes: Changes) -> dict[AccountId, _Bill]:
    found: dict[AccountId, _Bill] = defaultdict(dict)
    for decision in changes.placed:
        workload = cluster.workloads[decision.workload]
        account = None if workload.ticket else workload.account
        if account and account.kind is QueueKind.SHARE and _limited(cluster, account):
            for placement in decision.placements:
                found[account] |= _bill(cluster, placement)
    for grant in changes.granted:
        if (ticket := cluster.workloads[grant.workload].ticket) and ticket.share:
            price = by_resource(admitted_use(grant.admission))
            found[ticket.share][cluster.name, grant.workload] = price
    return found


def _over_capability(
    cluster: Cluster,
    new: Mapping[AccountId, _Bill],
    beside: Mapping[AccountId, _Bill],
    gone: Container[str],
) -> Iterator[str]:
    limited = {name: limits for id in new for name, limits in _limited(cluster, id).items()}
    if not limited:
        return
    running: dict[AccountId, _Bill] = defaultdict(dict)
    for each in cluster.pool:
        for id, bill in _running(each, gone if each is cluster else ()).items():
            running[id] |= bill
    for name, limits in limited.items():
        before = _below(cluster, name, running) | _below(cluster, name, beside)
        added = _total(n for payer, n in _below(cluster, name, new).items() if payer not in before)
        total = _total(before.values()) + added
        for resource, limit in limits.items():
            if added[resource] and total[resource] > limit:
                yield f"queue {name} is given {total[resource]} of {resource}, and may have {limit}"


def _limited(cluster: Cluster, id: AccountId) -> dict[str, Mapping[str, int]]:
    """The capabilities of a queue and of those above it."""
    lineage = (id, *(cluster.queues.ancestry(id) or ()))
    queues = filter(None, (cluster.queues.shares.get(each.name) for each in lineage))
    return {queue.name: queue.capability for queue in queues if queue.capability}


def _below(cluster: Cluster, name: str, bills: Mapping[AccountId, _Bill]) -> _Bill:
    own = (bill for id, bill in bills.items() if name in _limited(cluster, id))
    return {payer: price for bill in own for payer, price in bill.items()}


def _running(cluster: Cluster, gone: Container[str]) -> dict[AccountId, _Bill]:
    found: dict[AccountId, _Bill] = defaultdict(dict)
    for workload in cluster.workloads.values():
        account, ticket = workload.account, workload.ticket
        if ticket and ticket.share and ticket.admission and ticket.seen.uid not in gone:
            price = by_resource(admitted_use(ticket.admission, ticket.seen))
            found[ticket.share][cluster.name, workload.key] = price
        if account is None or ticket or len(workload.members) == len(workload.pending):
            continue
        for uid, pod in workload.members.items() if account.kind is QueueKind.SHARE else ():
            if pod.room is None or uid in gone:
                continue
            found[account] |= _bill(cluster, pod.placement) if pod.placement else {}
            found[account][cluster.name, uid] = pod.seen.requests
            for claim in cluster.books.devices.claims_of(pod):
                payer = cluster.name, (claim.namespace, claim.name)
                found[account][payer] = claim_price(cluster.devices, claim)
    return found


def _bill(cluster: Cluster, placement: Placement) -> _Bill:
    bill: _Bill = {(cluster.name, placement.pod.uid): placement.requests}
    for grant in placement.claims:
        bill[cluster.name, (grant.namespace, grant.name)] = grant_price(cluster.devices, grant)
    return bill


def _total(prices: Iterable[Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for price in prices:
        total.update(price)
    return total
