"""What keeps an account from being charged more."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from reckon.events.decisions import QueueKind
from reckon.events.reasons import Cause, Reason
from reckon.events.values import LARGEST
from reckon.events.vgpu import MEMORY_RESOURCE
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate
from reckon.projections.devices.vgpu import relative_memory
from reckon.projections.quota.accounts import Account, AccountId, Key
from reckon.projections.quota.amounts import by_resource
from reckon.projections.quota.ledger import unflavored
from reckon.projections.quota.prices import device_resource, spec_price
from reckon.projections.quota.queues import ROOT


def refuse_queue(cluster: Cluster, id: AccountId | None) -> Reason | None:
    if id is None:
        return None
    ledger = cluster.books.ledger
    if problem := ledger.problems.get(id):
        cause = Cause.STOPPED if problem.word == "Stopped" else Cause.MISCONFIGURED
        return Reason(cause, problem.sentence)
    if id.kind is QueueKind.SHARE and ledger[id].children:
        return Reason(Cause.MISCONFIGURED, f"Queue {id.name} has queues below it. Use one of them.")
    return None


def over_quota(cluster: Cluster, account: Account, amounts: Mapping[Key, int]) -> Reason | None:
    for key, amount in amounts.items():
        if amount > 0 and amount > (available := account.available(key)):
            limiting, queue = account.limiting(key), account.id.name
            if limiting.id == ROOT and not _root_states(cluster, key[1]):
                cause = Cause.OVER_SHARE  # The rest of the cluster is guaranteed to others.
            elif amount > account.ceiling(key):
                cause, available = Cause.OVER_LIMIT, account.ceiling(key)
            else:
                cause = Cause.NO_QUOTA
                queue = limiting.id.name if account.id.kind is QueueKind.SHARE else queue
            return _short_of(cause, key, amount, available, queue)
    return over_cap(cluster, account, amounts) if cluster.books.ledger.caps else None


def over_cap(cluster: Cluster, account: Account, amounts: Mapping[Key, int]) -> Reason | None:
    """A member's caps count all flavors together."""
    for resource, amount in by_resource(amounts).items():
        for cap, left in cluster.books.ledger.left_of_caps(account, resource):
            if amount > left:
                lack = _short_of(Cause.OVER_CAP, ("", resource), amount, left, cap.queue)
                return replace(lack, domain=cluster.name)
    return None


def over_share(
    cluster: Cluster,
    account: Account,
    amounts: Mapping[Key, int],
    *,
    last_call: bool,
    had: Mapping[Key, int],
) -> Reason | None:
    """At the `last_call`, when everybody else has had a turn, a queue that is under its share may
    step over it. Otherwise two gangs that each need the whole cluster would wait for ever.
    And it may have as much as it `had`, where its own work makes way: the others lose nothing."""
    for key, share in cluster.books.shares.caps.get(account.id, {}).items():
        left, amount = share - account.claimed(key), amounts.get(key, 0)
        returned = had.get(key, 0) - account.claimed(key)
        if amount > max(0, left, returned) and not (last_call and left > 0):
            return _short_of(Cause.OVER_SHARE, key, amount, left, account.id.name)
    return None


def least_cost(cluster: Cluster, candidates: Sequence[Candidate], count: int) -> dict[Key, int]:
    """What any `count` of these pods cost at least, wherever they go."""
    if count == 1 == len(candidates):
        return unflavored(_certain_price(cluster, candidates[0], set()))
    first = candidates[0].shape.requests if candidates else None
    if first and all(each.need is None and each.shape.requests == first for each in candidates):
        pods = min(count, len(candidates))
        return unflavored({name: n * pods for name, n in sorted(first.items()) if n * pods})
    seen: set[str] = set()
    prices = [_certain_price(cluster, each, seen) for each in candidates]
    resources = sorted({resource for price in prices for resource in price})
    least = {
        name: sum(sorted(price.get(name, 0) for price in prices)[:count]) for name in resources
    }
    return unflavored({name: amount for name, amount in least.items() if amount})


def _short_of(cause: Cause, key: Key, needed: int, found: int, queue: str) -> Reason:
    figures = min(needed, LARGEST), max(0, min(found, LARGEST))
    return Reason(cause, key[1], *figures, queue=queue, flavor=key[0])


def _certain_price(cluster: Cluster, candidate: Candidate, seen: set[str]) -> Mapping[str, int]:
    if candidate.need is None:
        return candidate.shape.requests
    price = Counter(candidate.shape.requests)
    for claim in candidate.need.claims:
        if not (claim.allocation or claim.uid in seen or cluster.devices.holders(claim.uid)):
            seen.add(claim.uid)
            price.update(spec_price(claim.spec, certain=True))
    if least := relative_memory(candidate.pod.seen, min(cluster.devices.card_sizes, default=0)):
        price[MEMORY_RESOURCE] += least
    for asked in candidate.need.extended_requests:
        if not cluster.nodes.total[asked.resource]:
            price[device_resource(asked.device_class)] += asked.count
    return price


def _root_states(cluster: Cluster, resource: str) -> bool:
    root = cluster.queues.share(ROOT.name)
    return root is not None and resource in root.capability
