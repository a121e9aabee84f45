"""Who has what a waiting workload lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reckon.engine.filters import objection
from reckon.events.decisions import QueueKind
from reckon.events.devices import ClaimGrant, ClaimSeen
from reckon.events.observations import NodeSeen
from reckon.events.reasons import LACK_OF_QUOTA, Cause, Reason
from reckon.events.values import Constraints, Resources
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import Account
from reckon.projections.survey import natural
from reckon.projections.workloads import Pod, Workload

DEVICES = "devices"  # Those of DRA, whatever their class.


class Want(NamedTuple):
    requests: Resources
    constraints: Constraints
    claims: bool


class Holding(NamedTuple):
    workload: Workload
    amounts: Counter[str]


def wants(cluster: Cluster, workload: Workload) -> list[Want]:
    """Each shape of pod that it has yet to place."""
    if workload.ticket and workload.ticket.waiting:
        asks = workload.ticket.asks
        stated = [(e.requests, e.pod_set.constraints, e.pod_set.claims) for e in asks]
    else:
        pods = (pod.seen for pod in workload.pending.values())
        stated = [(pod.requests, pod.constraints, pod.claims) for pod in pods]
    if not stated and workload.group:
        stated = [(workload.group.min_resources, Constraints(), ())]
    served = cluster.devices.serves
    found = (Want(r, c, bool(claims) or any(map(served, r))) for r, c, claims in stated)
    return list(dict.fromkeys(found))


def nodes_of(cluster: Cluster) -> Iterator[NodeSeen]:
    return (cluster.nodes.at(node.row) for node in cluster.nodes)


def limiting_account(cluster: Cluster, workload: Workload, lack: Reason) -> Account:
    """The queue, its own or one above it, whose limit it has run into."""
    assert workload.account is not None
    account, key = cluster.books.ledger[workload.account], (lack.flavor, lack.subject)
    if lack.cause is Cause.OVER_LIMIT:
        fixed = (each for each in account.path() if each.cap.get(key) == each.ceiling(key))
        return next(fixed, account.root)
    return account if lack.cause is Cause.OVER_SHARE else account.limiting(key)


def holders(cluster: Cluster, workload: Workload, lack: Reason) -> list[Holding]:
    """Those that have the most come first."""
    by_quota = lack.cause in LACK_OF_QUOTA and workload.account
    found = (_of_quota if by_quota else _of_room)(cluster, workload, lack)
    others = (each for each in found if each.amounts and each.workload is not workload)
    return sorted(others, key=_weight)


def nodes_held(workload: Workload) -> set[str]:
    rooms = filter(None, (pod.room for pod in workload.members.values()))
    return {room.node for room in rooms} | {seat.node for seat in workload.seats.values()}


def node_by_node(holdings: list[Holding]) -> list[Holding]:
    """Room comes in whole nodes, so those of the node that has the fewest come first."""
    on: dict[str, list[Holding]] = defaultdict(list)
    for each in holdings:
        for node in sorted(nodes_held(each.workload)):
            on[node].append(each)
    ordered = (each for crowd in sorted(on.values(), key=len) for each in crowd)
    return list({each.workload.key: each for each in ordered}.values())


def _weight(holding: Holding) -> tuple[object, ...]:
    workload = holding.workload
    amounts = [-n for _, n in sorted(holding.amounts.items())]
    return amounts, workload.namespace, natural(workload.name), workload.key


def _of_quota(cluster: Cluster, workload: Workload, lack: Reason) -> Iterator[Holding]:
    capped = lack.cause is Cause.OVER_CAP  # A member's cap counts all flavors together.
    if capped:
        accounts = cluster.books.ledger.accounts.values()
        within = {each.id for each in accounts if _is_capped(each, lack.queue)}
    else:
        within = {each.id for each in limiting_account(cluster, workload, lack).subtree()}
    for other in cluster.workloads.values():
        charges = (*other.charges, *(c for pod in other.members.values() for c in pod.charges))
        once = {c.claim or index: c for index, c in enumerate(charges) if c.account in within}
        units = sum(
            amount
            for charge in once.values()
            for (flavor, resource), amount in charge.amounts.items()
            if resource == lack.subject and (capped or flavor == lack.flavor)
        )
        yield Holding(other, +Counter({lack.subject: units}))


def _is_capped(account: Account, queue: str) -> bool:
    """A local queue is charged for what its quota queue is, and so is left out."""
    under = not queue or any(each.id.name == queue for each in account.path())
    return under and account.id.kind is not QueueKind.LOCAL


def _of_room(cluster: Cluster, workload: Workload, lack: Reason) -> Iterator[Holding]:
    wanted = wants(cluster, workload)
    usable = {
        node.name
        for node in nodes_of(cluster)
        if any(not objection(want.constraints, node) for want in wanted)
    }
    scarce = _scarce(lack, wanted)
    for other in cluster.workloads.values():
        amounts, claims = Counter[str](), dict[str, int]()
        for pod in other.members.values():
            if pod.room and pod.room.node in usable:
                amounts.update(pod.room.requests)
                claims |= _devices(cluster, pod)
        for seat in (each for each in other.seats.values() if each.node in usable):
            amounts.update(seat.requests)
            claims |= {grant.name: len(grant.allocation.devices) for grant in seat.claims}
        amounts.update(other.reserved if lack.cause is Cause.NOT_ADMITTED else {})
        amounts[DEVICES] = sum(claims.values())
        yield Holding(other, +Counter({name: amounts[name] for name in scarce}))


def _scarce(lack: Reason, wanted: list[Want]) -> set[str]:
    """What the reason names or, if it names nothing, all that it asks for."""
    if lack.cause is Cause.NOT_ADMITTED:
        return {lack.subject}
    asked, texts = {name for w in wanted for name in w.requests}, {o.text for o in lack.obstacles}
    named = {name for name in asked if f"Insufficient {name}" in texts}
    named |= {"pods"} if "with too many pods" in texts else set()
    devices = {DEVICES} if any(want.claims for want in wanted) else set()
    return (named | devices) or (asked - {"pods"}) or {"pods"}


def _devices(cluster: Cluster, pod: Pod) -> dict[str, int]:
    claims = cluster.books.devices.reserved_for(pod.seen.uid)
    given: tuple[ClaimSeen | ClaimGrant, ...]
    given = (*claims, *(pod.placement.claims if pod.placement else ()))
    return {each.name: len(each.allocation.devices) for each in given if each.allocation}
