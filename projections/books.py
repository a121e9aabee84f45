"""Keeping the ledger in step with pods and workloads.

Each of them carries the charges that were booked for it, so that undoing them is exact whatever
has changed since, and so that a trial can lift them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reckon.events.decisions import Placement, QueueKind
from reckon.events.devices import ClaimSeen
from reckon.events.observations import GroupSeen
from reckon.events.queues import DEFAULT_QUEUE
from reckon.events.values import Resources
from reckon.projections.device_bills import DeviceBills
from reckon.projections.quota.accounts import AccountId, Charge, Key, Use
from reckon.projections.quota.amounts import by_key, by_resource
from reckon.projections.quota.consumption import Consumption
from reckon.projections.quota.division import Shares
from reckon.projections.quota.ledger import Ledger, local_id, unflavored
from reckon.projections.quota.queues import ROOT
from reckon.projections.quota.totals import Total, follow_totals
from reckon.projections.sums import Sums
from reckon.projections.tallies import Register, Tally, is_hopeless
from reckon.projections.workloads import LIVE, Pod, Workload, group_key, workload_key

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster

_SHARE = QueueKind.SHARE  # Looking it up is slow.
_share_account = lru_cache(maxsize=4_096)(partial(AccountId, _SHARE))


class Books:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.head = self  # The hub's, in a member. Its accounts and its sums are then those.
        self.ledger = Ledger(cluster.queues)
        self.shares = Shares(cluster.queues, self.ledger)
        self.devices = DeviceBills(cluster)
        self.register = Register(self)
        self.tallies: dict[AccountId, Tally] = {}
        self.consumption: dict[AccountId, Consumption] = {}
        self.totals: dict[AccountId, Total] = {}
        self.redivide = True
        self.changed: set[AccountId] = set()  # Since the last `balance`.
        self._outside: dict[str, Resources] = {}  # What each pod in no share queue takes.

    def price(self, account: AccountId, placement: Placement) -> tuple[Charge, ...]:
        """What a share queue would be charged for a pod."""
        devices = tuple(self.devices.granted(account, placement)) if placement.claims else ()
        return _price(account, placement.requests) + devices

    def follow_claim(self, old: ClaimSeen | None, new: ClaimSeen | None) -> None:
        before, after = (claim.reserved_for if claim else () for claim in (old, new))
        if not (claim := new or old):
            return
        if old and new and replace(old, protected=new.protected) == new:
            return
        self.devices.follow(old, new)
        naming = self.shares.device_demand.pods_naming((claim.namespace, claim.name))
        for uid in dict.fromkeys([*(consumer.uid for consumer in (*before, *after)), *naming]):
            if pod := self._cluster.pods.get(uid):
                self.follow_pod(self._cluster.workloads[workload_key(pod.seen)], pod)
        for consumer in set(before).symmetric_difference(after):
            if isinstance(group := self._cluster.objects.get(consumer.uid), GroupSeen):
                self.review(self._cluster.workloads[group_key(group.namespace, group.name)])

    def follow_local_queue(self, namespace: str, name: str) -> None:
        id, seen = local_id(namespace, name), self._cluster.queues.locals.get(name, namespace)
        self.ledger.outdated = True
        if seen is None:
            self.consumption.pop(id, None)
        elif id not in self.consumption:
            self.consumption[id] = Consumption(seen.consumed or {}, self._cluster.now.time_ms)

    def has_local(self, id: AccountId) -> bool:
        return self._cluster.queues.local(id) is not None

    def follow_pod(self, workload: Workload, pod: Pod) -> None:
        self._locate(workload)
        account, seen, room = workload.account, pod.seen, pod.room
        if account and account.kind is not _SHARE:
            account = None
        elif account and workload.ticket:  # A guest's, which has paid for it.
            self.drop_pod(pod)
            return
        has_devices = self.devices.has_devices(pod)
        may_ask = room is None and self._cluster.devices.classes
        if has_devices or may_ask or seen.uid in self.shares.device_demand.by_pod:
            self._follow_demand(account, pod, is_hopeless(workload))
        if room is None or (account is None and self._is_elsewhere(pod)):
            self._charge_pod(pod, (), None)
        elif account is None:
            self._charge_pod(pod, (), seen.requests)
        else:
            devices = tuple(self.devices.charges(account, pod)) if has_devices else ()
            self._charge_pod(pod, _price(account, seen.requests) + devices, None)

    def drop_pod(self, pod: Pod) -> None:
        if pod.seen.uid in self.shares.device_demand.by_pod:
            self.redivide |= self.shares.device_demand.follow(pod.seen.uid, None, {})
        self._charge_pod(pod, (), None)

    def review(self, workload: Workload) -> None:
        """Work out afresh what depends on other objects."""
        if workload.ticket:
            workload.ticket.review(self._cluster.queues, self._cluster.census.namespaces)
        for pod in workload.members.values():
            self.follow_pod(workload, pod)

    def follow(self, workload: Workload) -> None:
        self._locate(workload)
        if workload.ticket:
            self.register.enter(workload)  # At once, since that opens its local queue's account.
        if workload.charges or workload.ticket or workload.reserved or workload.hold:
            workload.charges = self.rebook(workload.charges, tuple(_charges(workload)))

    def balance(self) -> set[AccountId]:
        """Returns the accounts whose figures may have changed since the last time."""
        cluster, settings = self._cluster, self._cluster.now.settings
        if (head := self.head) is not self:
            head.ledger.outdated |= self.ledger.outdated
            head.redivide |= self.redivide
            head.changed |= self.changed
            self.ledger.outdated, self.redivide, self.changed = False, False, set()
            return set()
        if self.ledger.outdated:
            self.ledger.rebuild(self.tallies)
            self.changed.update(self.ledger.accounts)
            self.redivide = True
        if self.redivide and self._divide():
            cluster.agenda.quota_freed.add(ROOT)
        changed, self.changed, self.redivide = self.changed, set(), False
        if changed:
            follow_totals(self.totals, self.ledger.accounts, changed, cluster.now.time_ms)
        changed &= self.ledger.accounts.keys()
        for id in changed & self.consumption.keys() if settings.quotas.usage else ():
            assert settings.quotas.usage is not None
            using = by_resource(self.ledger[id].charged[Use.TAKEN])
            self.consumption[id].use(settings.quotas.usage, cluster.now.time_ms, using)
        return changed

    def post_all(self, sign: int) -> None:
        """Enter all of this cluster's in the accounts (1), or take it out of them (-1)."""
        self.register.post_all(sign)
        for workload in self._cluster.workloads.values():
            if workload.account:
                self.ledger.open(workload.account)  # It may not be in the register yet.
            self.ledger.book(workload.charges, sign)
            for pod in workload.members.values():
                self.ledger.book(pod.charges, sign)
        for requests in self._outside.values():
            (self.shares.outside.update if sign > 0 else self.shares.outside.subtract)(requests)

    def rebook(self, old: tuple[Charge, ...], new: tuple[Charge, ...]) -> tuple[Charge, ...]:
        if old != new:
            self.ledger.book(old, -1)
            self.ledger.book(new, 1)
            freed = old and _exceeds(old, new)
            for charge in old + new:
                self.changed.add(charge.account)
            for charge in old if freed else ():
                self._cluster.agenda.quota_freed.add(charge.account)
        return new

    def _divide(self) -> bool:
        pool, classes = self._cluster.pool, self.shares.classes
        total: Mapping[str, int] = pool[0].nodes.total
        if len(pool) > 1:
            total = summed = Sums[str]()
            for each in pool:
                summed.add(each.nodes.total, 1)
        changed = self.shares.divide(self._cluster.now.settings.shares.division, total)
        for each in pool if classes != self.shares.classes else ():
            each.rested = False  # It has devices to count.
        return changed

    def _locate(self, workload: Workload) -> None:
        # Share queues divide our nodes, so others' work is in none. Stated quota is spent by all.
        charged = workload.ticket or self._cluster.scope.has_namespace(workload.namespace)
        account = _account_of(workload) if charged else None
        if account != workload.account:
            workload.account = account
            if account is not None:
                self.ledger.open(account)
            for pod in workload.members.values():
                self.follow_pod(workload, pod)

    def _is_elsewhere(self, pod: Pod) -> bool:
        return pod.room is not None and not self._cluster.scope.has_node(pod.room.node)

    def _follow_demand(self, account: AccountId | None, pod: Pod, hopeless: bool) -> None:
        """Without share queues nothing is divided, and pods are spared the cost."""
        waiting_counts = account and not hopeless
        counts = self._cluster.queues.shares.any and (_asks(pod) if waiting_counts else pod.room)
        unrelated = account is None and self._is_elsewhere(pod)
        prices = dict(self.devices.wanted(pod)) if counts and not unrelated else {}
        self.redivide |= self.shares.device_demand.follow(pod.seen.uid, account, prices)

    def _charge_pod(self, pod: Pod, charges: tuple[Charge, ...], outside: Resources | None) -> None:
        if charges != pod.charges:
            pod.charges = self.rebook(pod.charges, charges)
        before = self._outside.get(pod.seen.uid)
        if outside != before:
            self.shares.outside.subtract(self._outside.pop(pod.seen.uid, {}))
            if outside is not None:
                self.shares.outside.update(outside)
                self._outside[pod.seen.uid] = outside
            self.redivide = True


@lru_cache(maxsize=4_096)
def _price(account: AccountId, requests: Resources) -> tuple[Charge, ...]:
    """Pods of one shape in one queue share it."""
    return (Charge(account, unflavored(requests)),)


def _exceeds(old: tuple[Charge, ...], new: tuple[Charge, ...]) -> bool:
    """In anything."""
    if not new and len(old) == 1:  # As when a pod ends.
        return any(old[0].amounts.values())
    return bool(_total(old) - _total(new))


def _total(charges: tuple[Charge, ...]) -> Counter[tuple[AccountId, Key]]:
    total: Counter[tuple[AccountId, Key]] = Counter()
    for charge in charges:
        for key, amount in charge.amounts.items():
            total[charge.account, key] += amount
    return total


def _asks(pod: Pod) -> bool:
    """Whether it runs, or would if it could."""
    return pod.stage in LIVE and bool(pod.room or not (pod.seen.gates or pod.seen.unsupported))


def _account_of(workload: Workload) -> AccountId | None:
    if workload.ticket:
        return workload.ticket.account
    if workload.group:
        return _share_account(workload.group.queue or DEFAULT_QUEUE)
    if not (workload.members or workload.vacancies):
        return None
    if workload.account and workload.account.kind is _SHARE:
        return workload.account  # Pods that outlive their group stay charged where they were.
    queue = next((pod.seen.membership.queue for pod in workload.members.values()), "")
    return _share_account(queue) if queue else None


def _charges(workload: Workload) -> Iterator[Charge]:
    account, ticket = workload.account, workload.ticket
    if account is None:
        return
    if ticket and ticket.admission and not ticket.errand:  # For that one, its guest pays.
        use = Use.TAKEN if ticket.admitted else Use.PROMISED
        usage = dict(ticket.usage())  # A Counter is slow to compare.
        yield Charge(account, usage, use)
        if not ticket.share:
            yield Charge(ticket.local, usage, use)
    if workload.reserved:
        yield Charge(account, unflavored(workload.reserved), Use.PROMISED)
    if workload.hold:
        yield Charge(account, by_key(workload.hold.decision.quota), Use.HELD)
