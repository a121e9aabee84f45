"""Keeping the ledger in step with pods and workloads.

Each of them carries the charges that were booked for it, so that undoing them is exact whatever
has changed since, and so that a trial can lift them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import lru_cache, partial
from operator import add, sub
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from reckon.events.decisions import Placement, QueueKind
from reckon.events.devices import ClaimSeen
from reckon.events.observations import GroupSeen
from reckon.events.queues import DEFAULT_QUEUE, Amounts, LocalQueueSeen
from reckon.events.values import LARGEST, Resources
from reckon.events.vgpu import MEMORY_RESOURCE, VGPU
from reckon.projections.devices import ClaimKey, Need
from reckon.projections.devices.group_claims import is_of_group
from reckon.projections.devices.vgpu import relative_memory
from reckon.projections.federation.billing import wanted_by
from reckon.projections.quota.accounts import AccountId, Charge, Key, Use
from reckon.projections.quota.consumption import Consumption
from reckon.projections.quota.division import Shares
from reckon.projections.quota.ledger import Ledger, local_id, unflavored
from reckon.projections.quota.prices import (
    claim_price,
    class_of,
    device_resource,
    grant_price,
    spec_price,
)
from reckon.projections.quota.queues import ROOT
from reckon.projections.quota.totals import Total, follow_totals
from reckon.projections.sums import Sums
from reckon.projections.tickets import Ticket
from reckon.projections.workloads import LIVE, Pod, Workload, group_key, workload_key

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster

_SHARE = QueueKind.SHARE  # Looking it up is slow.
_price = lru_cache(maxsize=4_096)(unflavored)
_share_account = lru_cache(maxsize=4_096)(partial(AccountId, _SHARE))


class Tally(NamedTuple):
    """Numbers of workloads. Those `admitted` are also `reserving`."""

    workloads: int = 0
    pending: int = 0
    reserving: int = 0
    admitted: int = 0


class _Entry(msgspec.Struct, frozen=True, gc=False):
    accounts: tuple[AccountId, ...]
    tally: Tally
    wanted: Mapping[str, int]
    hopeless: bool = False
    devices: Resources = Resources()  # That a federated job wants. Pods say so for themselves.


_NOBODY, _ONE = Tally(), Tally(1)
_NO_ENTRY = _Entry((), _NOBODY, {})
_tally = lru_cache(maxsize=16)(Tally)


class Books:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.head = self  # The hub's, in a member. Its accounts and its sums are then those.
        self.ledger = Ledger(cluster.queues)
        self.shares = Shares(cluster.queues, self.ledger)
        self.tallies: dict[AccountId, Tally] = {}
        self.consumption: dict[AccountId, Consumption] = {}
        self.totals: dict[AccountId, Total] = {}
        self.redivide = True
        self._changed: set[AccountId] = set()
        self._entries: dict[str, _Entry] = {}
        self._outside: dict[str, Resources] = {}  # What each pod in no share queue takes.
        self._reserved_for: dict[str, dict[ClaimKey, None]] = {}  # By pod.

    def claims_of(self, pod: Pod) -> list[ClaimSeen]:
        """Those that are reserved for it, and those of its group's that it uses."""
        seen, own = pod.seen, self.reserved_for(pod.seen.uid)
        if not (seen.claims and seen.membership.group):
            return own
        named = (self._cluster.devices.claims.get((seen.namespace, c.claim)) for c in seen.claims)
        return own + [each for each in named if each and is_of_group(each) and each not in own]

    def has_devices(self, pod: Pod) -> bool:
        """Whether it has any, or names any. If not, it may still ask for an extended resource."""
        seen, placement = pod.seen, pod.placement
        granted = placement and placement.claims
        return bool(seen.claims or seen.vgpu or granted or seen.uid in self._reserved_for)

    def reserved_for(self, pod_uid: str) -> list[ClaimSeen]:
        """The allocated claims that are reserved for a pod, which may have gone."""
        if pod_uid not in self._reserved_for:
            return []
        keys = sorted(self._reserved_for[pod_uid])
        return [self._cluster.devices.claims[key] for key in keys]

    def price(self, account: AccountId, placement: Placement) -> tuple[Charge, ...]:
        """What a share queue would be charged for a pod."""
        return Charge(account, _price(placement.requests)), *self._granted(account, placement)

    def follow_claim(self, old: ClaimSeen | None, new: ClaimSeen | None) -> None:
        before, after = (claim.reserved_for if claim else () for claim in (old, new))
        if not (claim := new or old):
            return
        for consumer in before:
            claims = self._reserved_for.pop(consumer.uid, {})
            claims.pop((claim.namespace, claim.name), None)
            if claims:
                self._reserved_for[consumer.uid] = claims
        for consumer in after:
            self._reserved_for.setdefault(consumer.uid, {})[claim.namespace, claim.name] = None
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

    def follow_pod(self, workload: Workload, pod: Pod) -> None:
        self._locate(workload)
        account, seen = workload.account, pod.seen
        if account and account.kind is not _SHARE:
            account = None
        elif account and workload.ticket:  # A guest's, which has paid for it.
            self.drop_pod(pod)
            return
        has_devices = self.has_devices(pod)
        may_ask = pod.room is None and self._cluster.devices.classes
        if has_devices or may_ask or seen.uid in self.shares.device_demand.by_pod:
            self._follow_demand(account, pod, _is_hopeless(workload))
        if pod.room is None or (account is None and self._is_elsewhere(pod)):
            self._charge_pod(pod, (), None)
        elif account is None:
            self._charge_pod(pod, (), seen.requests)
        else:
            devices = self._devices(account, pod) if has_devices else ()
            self._charge_pod(pod, (Charge(account, _price(seen.requests)), *devices), None)

    def drop_pod(self, pod: Pod) -> None:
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
        old = self._entries.get(workload.key, _NO_ENTRY)
        if workload.account is None and workload.ticket is None and old is _NO_ENTRY:
            return
        new = _entry(workload)
        if new != old:
            self._reenter(old, new)
            self._entries[workload.key] = new
            if old.devices or new.devices:
                prices = {("", workload.key): new.devices} if new.devices else {}
                self.shares.device_demand.follow(workload.key, workload.account, prices)
            for pod in workload.pending.values() if new.hopeless != old.hopeless else ():
                self.follow_pod(workload, pod)
        if new is _NO_ENTRY:
            self._entries.pop(workload.key, None)
        if workload.charges or workload.ticket or workload.reserved or workload.hold:
            workload.charges = self.rebook(workload.charges, tuple(_charges(workload)))

    def balance(self) -> set[AccountId]:
        """Returns the accounts whose figures may have changed since the last time."""
        cluster, settings = self._cluster, self._cluster.now.settings
        if (head := self.head) is not self:
            head.ledger.outdated |= self.ledger.outdated
            head.redivide |= self.redivide
            head._changed |= self._changed
            self.ledger.outdated, self.redivide, self._changed = False, False, set()
            return set()
        if self.ledger.outdated:
            self.ledger.rebuild(self.tallies)
            self._changed.update(self.ledger.accounts)
            self.redivide = True
        if self.redivide and self._divide():
            cluster.agenda.quota_freed.add(ROOT)
        changed, self._changed, self.redivide = self._changed, set(), False
        if changed:
            follow_totals(self.totals, self.ledger.accounts, changed, cluster.now.time_ms)
        changed &= self.ledger.accounts.keys()
        for id in changed & self.consumption.keys() if settings.quotas.usage else ():
            assert settings.quotas.usage is not None
            using = by_resource(self.ledger[id].charged[Use.TAKEN])
            self.consumption[id].use(settings.quotas.usage, cluster.now.time_ms, using)
        return changed

    def move_to(self, head: Books) -> None:
        """Keep this cluster's charges in a hub's accounts from now on, or in its own again."""
        if head is self.head:
            return
        cluster, former = self._cluster, self.head
        self._post_all(-1)
        former.ledger.outdated = True
        if former is self:  # What it has used on its own ends here.
            follow_totals(self.totals, self.ledger.accounts, self.totals, cluster.now.time_ms)
        source, past = Books(cluster) if head is self else head, self.consumption
        self.head, self.tallies, self.consumption = head, source.tallies, source.consumption
        self.ledger.accounts, self.ledger.problems = source.ledger.accounts, source.ledger.problems
        self.shares.wanted, self.shares.outside = source.shares.wanted, source.shares.outside
        self.ledger.own = None if head is self else Sums()
        self._post_all(1)
        for local in cluster.queues.own(LocalQueueSeen).all():
            if (id := local_id(local.namespace, local.name)) in past:
                self.consumption.setdefault(id, deepcopy(past[id]))
        for id in [id for id in past if former is not self and not former._has_local(id)]:
            del past[id]
        self.ledger.outdated = True

    def _has_local(self, id: AccountId) -> bool:
        return self._cluster.queues.local(id) is not None

    def _post_all(self, sign: int) -> None:
        for entry in self._entries.values():
            self._enter(entry, add if sign > 0 else sub)
            self._want(entry, sign)
        for workload in self._cluster.workloads.values():
            self.ledger.book(workload.charges, sign)
            for pod in workload.members.values():
                self.ledger.book(pod.charges, sign)
        for requests in self._outside.values():
            (self.shares.outside.update if sign > 0 else self.shares.outside.subtract)(requests)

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
        prices = dict(self._devices_wanted(pod)) if counts and not unrelated else {}
        self.redivide |= self.shares.device_demand.follow(pod.seen.uid, account, prices)

    def _devices_wanted(self, pod: Pod) -> Iterator[tuple[ClaimKey, Mapping[str, int]]]:
        """Those that it has been given, or else its first choices."""
        devices, seen = self._cluster.devices, pod.seen
        if pod.room:
            for charge in self._devices(ROOT, pod):
                assert charge.claim is not None
                yield charge.claim, by_resource(charge.amounts)
            return
        if seen.vgpu:
            most = relative_memory(seen, max(devices.card_sizes, default=0))
            yield (seen.uid, VGPU), {MEMORY_RESOURCE: most}
        for key in ((seen.namespace, each.claim) for each in seen.claims if each.claim):
            claim = devices.claims.get(key)
            given = claim and claim_price(devices, claim)
            yield key, given or (spec_price(claim.spec, certain=False) if claim else {})
        if isinstance(need := devices.need(seen.uid, seen.namespace, (), seen.requests), Need):
            for asked in need.extended_requests:
                yield (seen.uid, asked.resource), {device_resource(asked.device_class): asked.count}

    def _devices(self, account: AccountId, pod: Pod) -> Iterator[Charge]:
        if pod.placement:
            yield from self._granted(account, pod.placement)
            return
        for claim in self.claims_of(pod):
            if price := claim_price(self._cluster.devices, claim):
                yield Charge(account, unflavored(price), claim=(claim.namespace, claim.name))

    def _granted(self, account: AccountId, placement: Placement) -> Iterator[Charge]:
        for grant in placement.claims:
            if price := grant_price(self._cluster.devices, grant):
                yield Charge(account, unflavored(price), claim=(grant.namespace, grant.name))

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

    def rebook(self, old: tuple[Charge, ...], new: tuple[Charge, ...]) -> tuple[Charge, ...]:
        if old != new:
            self.ledger.book(old, -1)
            self.ledger.book(new, 1)
            freed = old and _exceeds(old, new)
            for charge in old + new:
                self._changed.add(charge.account)
            for charge in old if freed else ():
                self._cluster.agenda.quota_freed.add(charge.account)
        return new

    def _reenter(self, old: _Entry, new: _Entry) -> None:
        moved = new.accounts != old.accounts
        if moved or new.tally != old.tally:
            self._enter(old, sub)
            self._enter(new, add)
        if moved or new.wanted != old.wanted:
            self._want(old, -1)
            self._want(new, 1)
        self.redivide |= bool(old.wanted or new.wanted)

    def _enter(self, entry: _Entry, combine: Callable[[int, int], int]) -> None:
        for id in entry.accounts:
            self.ledger.open(id)
            self._changed.add(id)
            after = Tally(*map(combine, self.tallies.pop(id, _NOBODY), entry.tally))
            if after.workloads:
                self.tallies[id] = after

    def _want(self, entry: _Entry, sign: int) -> None:
        if entry.wanted:
            wanted = self.shares.wanted.pop(entry.accounts[0], None) or Sums()
            for resource, amount in entry.wanted.items():
                if (total := wanted.pop(resource, 0) + sign * amount) > 0:
                    wanted[resource] = total
            if wanted:
                self.shares.wanted[entry.accounts[0]] = wanted


def by_resource(amounts: Mapping[Key, int]) -> Counter[str]:
    total: Counter[str] = Counter()
    for (_, resource), amount in amounts.items():
        total[resource] += amount
    return +total


def by_flavor(amounts: Mapping[Key, int]) -> tuple[Amounts, ...]:
    flavors: dict[str, dict[str, int]] = {}
    for (flavor, resource), amount in sorted(amounts.items()):
        flavors.setdefault(flavor, {})[resource] = min(amount, LARGEST)
    return tuple(Amounts(flavor, Resources(each)) for flavor, each in flavors.items())


def by_key(amounts: tuple[Amounts, ...]) -> dict[Key, int]:
    return {(each.flavor, name): n for each in amounts for name, n in each.resources.items()}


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


def _is_hopeless(workload: Workload) -> bool:
    """To keep a share for one that could not use it would leave that part of the cluster idle."""
    reason = workload.reason
    if workload.group is None and len(workload.pending) == 1:
        reason = next(iter(workload.pending.values())).reason
    return reason is not None and reason.hopeless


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


def _entry(workload: Workload) -> _Entry:
    account, ticket, group = workload.account, workload.ticket, workload.group
    if ticket and ticket.share:
        return _federated_entry(workload, ticket, ticket.share)
    if ticket:
        pending = ticket.waiting and ticket.seen.active
        tally = Tally(1, pending, ticket.admission is not None, ticket.admitted)
        tally = _ONE if ticket.origin else tally  # Its ticket in the hub is counted.
        return _Entry((account, ticket.local) if account else (ticket.local,), tally, {})
    if account is None:
        return _NO_ENTRY
    hopeless = _is_hopeless(workload)
    asked = workload.held if hopeless else workload.asked
    wanted = {resource: n for resource, n in asked.items() if n > 0}
    if group is None or workload.completed:
        return _Entry((account,), _ONE, wanted, hopeless)
    running = workload.active > 0 and not workload.short
    tally = _tally(1, not workload.admitted, workload.admitted, workload.admitted and running)
    if (workload.reserved or not workload.admitted) and not hopeless:  # Pods are still to come.
        wanted |= {name: n for name, n in group.min_resources.items() if n > wanted.get(name, 0)}
    return _Entry((account,), tally, wanted, hopeless)


def _federated_entry(workload: Workload, ticket: Ticket, account: AccountId) -> _Entry:
    hopeless, runs = _is_hopeless(workload), ticket.admission is not None
    wanted = sorted(wanted_by(ticket).items()) if not hopeless or runs else []
    tally = _tally(1, ticket.waiting and not ticket.origin, runs, runs)
    devices = Resources((name, n) for name, n in wanted if class_of(name))
    plain = {name: n for name, n in wanted if name not in devices}
    return _Entry((account,), tally, plain, hopeless, devices)


def _charges(workload: Workload) -> Iterator[Charge]:
    account, ticket = workload.account, workload.ticket
    if account is None:
        return
    if ticket and ticket.admission and not ticket.errand:  # For that one, its guest pays.
        use, usage = Use.TAKEN if ticket.admitted else Use.PROMISED, ticket.usage()
        yield Charge(account, usage, use)
        if not ticket.share:
            yield Charge(ticket.local, usage, use)
    if workload.reserved:
        yield Charge(account, unflavored(workload.reserved), Use.PROMISED)
    if workload.hold:
        yield Charge(account, by_key(workload.hold.decision.quota), Use.HELD)
