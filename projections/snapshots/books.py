"""The queues' past use and published status, and the prices at which devices were booked."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache

from reckon.events.decisions import QueueKind, QueueReported, QueueStatus
from reckon.events.values import Labels, Ref, Resources, Value
from reckon.projections.cluster import Cluster
from reckon.projections.device_bills import device_charge
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import AccountId, Charge, Key, Use
from reckon.projections.quota.amounts import by_resource
from reckon.projections.quota.consumption import Consumption
from reckon.projections.quota.device_demand import DeviceDemand, Party
from reckon.projections.quota.totals import Total
from reckon.projections.snapshots.values import (
    AccountKept,
    Kept,
    kept_account,
    kept_accounts,
    kept_amounts,
)


class BooksKept(Value, frozen=True):
    accounts: tuple[AccountKept, ...] = ()  # One that has fallen out of use stays for a while.
    devices: Resources = Resources()
    obeyed: tuple[str, ...] = ()


class ConsumptionKept(Value, frozen=True):
    account: AccountKept
    levels: Labels  # In decimal, being too large for a long.
    using: Labels
    changed_ms: int


class UsedKept(Value, frozen=True):
    flavor: str
    resource: str
    level: str  # These two in decimal too.
    using: str


class TotalKept(Value, frozen=True):
    account: AccountKept
    used: tuple[UsedKept, ...]
    changed_ms: int


class PublishedKept(Value, frozen=True):
    time_ms: int
    report: QueueReported


class NewsKept(Value, frozen=True):
    kind: QueueKind
    queue: Ref
    status: QueueStatus


class Price(Value, frozen=True):
    namespace: str
    claim: str
    amounts: Resources

    @property
    def key(self) -> ClaimKey:
        return self.namespace, self.claim


class PodPaid(Value, frozen=True):
    pod: str
    prices: tuple[Price, ...]


class AccountPaid(Value, frozen=True):
    account: AccountKept
    price: Price


class PodWants(Value, frozen=True):
    pod: str
    account: AccountKept | None
    prices: tuple[Price, ...]


class AccountWants(Value, frozen=True):
    account: AccountKept | None
    price: Price


VALUES = (
    *(BooksKept, ConsumptionKept, TotalKept, PublishedKept, NewsKept),
    *(PodPaid, AccountPaid, PodWants, AccountWants),
)


def keep(cluster: Cluster) -> Iterator[Value]:
    books, bulletins = cluster.books, cluster.bulletins
    accounts, obeyed = kept_accounts(books.ledger.accounts), tuple(sorted(bulletins.obeyed))
    yield BooksKept(accounts, kept_amounts(books.shares.devices), obeyed)
    for id, past in sorted(books.consumption.items()):
        levels, using = _in_decimal(past.sampled), _in_decimal(past.using)
        yield ConsumptionKept(kept_account(id), levels, using, past.changed_ms)
    yield from (_kept_total(*each) for each in sorted(books.totals.items()))
    yield from (PublishedKept(*each) for _, each in sorted(bulletins.published.items()))
    yield from (NewsKept(*each) for _, each in sorted(bulletins.news.items()))
    yield from _kept_prices(cluster)


def restore(cluster: Cluster, kept: Kept) -> None:
    """After everything has been booked as it would be today."""
    books, bulletins, own = cluster.books, cluster.bulletins, kept.one(BooksKept)
    _restore_prices(cluster, kept)
    books.shares.devices, books.redivide = own.devices, True
    books.head.ledger.rebuild(each.id for each in own.accounts)
    books.ledger.outdated = False
    books.balance()
    books.consumption.clear()  # In place: a hub and its members have the same.
    books.consumption |= {each.account.id: _consumption(each) for each in kept.all(ConsumptionKept)}
    books.totals = {each.account.id: _total(each) for each in kept.all(TotalKept)}
    bulletins.obeyed = set(own.obeyed)
    published = kept.all(PublishedKept)
    bulletins.published = {e.report.queue.uid: (e.time_ms, e.report) for e in published}
    bulletins.news = {e.queue.uid: (e.kind, e.queue, e.status) for e in kept.all(NewsKept)}


def _kept_prices(cluster: Cluster) -> Iterator[Value]:
    """A device's slice may have changed or gone since."""
    paid, demand = cluster.books.ledger.claims, cluster.books.shares.device_demand
    for uid, pod in cluster.pods.items() if paid else ():
        if prices := tuple(_paid(c.claim, c) for c in pod.charges if c.claim):
            yield PodPaid(uid, prices)
    for (id, claim), (_, charge) in sorted(paid.items()):
        yield AccountPaid(kept_account(id), _paid(claim, charge))
    for uid, (party, wanted) in demand.by_pod.items():
        yield PodWants(uid, _party(party), tuple(_price(*each) for each in wanted.items()))
    for (party, claim), (_, amounts) in demand.claims.items():
        yield AccountWants(_party(party), _price(claim, amounts))


def _restore_prices(cluster: Cluster, kept: Kept) -> None:
    books, ledger = cluster.books, cluster.books.ledger
    paid = {each.pod: each.prices for each in kept.all(PodPaid)}
    for uid, pod in cluster.pods.items():
        if pod.charges and (uid in paid or len(pod.charges) > 1):
            own = pod.charges[0]
            devices = (device_charge(own.account, e.key, e.amounts) for e in paid.get(uid, ()))
            if (charges := (own, *devices)) != pod.charges:
                pod.charges = books.rebook(pod.charges, charges)
    for each in kept.all(AccountPaid):
        then = device_charge(each.account.id, each.price.key, each.price.amounts)
        pods, today = ledger.claims[key := (then.account, each.price.key)]
        if then != today:
            ledger[today.account].book(today.amounts, Use.TAKEN, -1)
            ledger[today.account].book(then.amounts, Use.TAKEN, 1)
            ledger.claims[key] = pods, then
            ledger.count(today, -1)
            ledger.count(then, 1)
    demand = books.shares.device_demand = DeviceDemand()
    for wants in kept.all(PodWants):
        prices = {price.key: price.amounts for price in wants.prices}
        demand.follow(wants.pod, wants.account.id if wants.account else None, prices)
    for all_want in kept.all(AccountWants):
        party = all_want.account.id if all_want.account else None
        demand.count(party, all_want.price.key, 0, all_want.price.amounts)


def _price(claim: ClaimKey, amounts: Mapping[str, int]) -> Price:
    return Price(*claim, _amounts(*amounts.items()))


def _paid(claim: ClaimKey, charge: Charge) -> Price:
    return Price(*claim, _charged(*charge.amounts.items()))


# Tens of thousands of claims have a few prices between them.
@lru_cache(maxsize=4_096)
def _amounts(*amounts: tuple[str, int]) -> Resources:
    return kept_amounts(dict(amounts))


@lru_cache(maxsize=4_096)
def _charged(*amounts: tuple[Key, int]) -> Resources:
    return kept_amounts(by_resource(dict(amounts)))


def _party(party: Party) -> AccountKept | None:
    return kept_account(party) if party else None


def _in_decimal(amounts: Mapping[str, int]) -> Labels:
    return Labels((name, str(n)) for name, n in sorted(amounts.items()))


def _kept_total(id: AccountId, total: Total) -> TotalKept:
    used = (
        UsedKept(*key, str(total.level.get(key, 0)), str(total.using.get(key, 0)))
        for key in sorted({*total.level, *total.using})
    )
    return TotalKept(kept_account(id), tuple(used), total.changed_ms)


def _total(kept: TotalKept) -> Total:
    level = {(each.flavor, each.resource): int(each.level) for each in kept.used}
    using = {(each.flavor, each.resource): int(each.using) for each in kept.used}
    return Total(+Counter(level), dict(+Counter(using)), kept.changed_ms)


def _consumption(kept: ConsumptionKept) -> Consumption:
    past = Consumption({}, kept.changed_ms)
    past.sampled = Counter({name: int(n) for name, n in kept.levels.items()})
    past.using = Counter({name: int(n) for name, n in kept.using.items()})
    return past
