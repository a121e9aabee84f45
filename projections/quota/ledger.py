"""Every account of a cluster, and the tree that the queue objects make of them.

Charges name their account, and outlive its queue: what runs in a deleted queue stays counted.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from reckon.events.decisions import QueueKind
from reckon.events.federation import Cap
from reckon.events.queues import CohortSeen, QuotaQueueSeen, ShareQueueSeen
from reckon.events.values import LARGEST
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import Account, AccountId, Charge, Key, Use
from reckon.projections.quota.queues import DEFAULT, ROOT, Problem, Queues
from reckon.projections.sums import Sums


class Ledger:
    def __init__(self, queues: Queues) -> None:
        self._queues = queues
        self.accounts: dict[AccountId, Account] = {}
        self.problems: dict[AccountId, Problem] = {}
        self.outdated = False  # The tree is no longer as the queue objects say.
        self.claims: dict[tuple[AccountId, ClaimKey], tuple[int, Charge]] = {}
        self.caps: tuple[Cap, ...] = ()  # These two only in a member: what it may have itself,
        self.own: Sums[tuple[AccountId, str]] | None = None  # and what it has.
        self.rebuild(())

    def __getitem__(self, id: AccountId) -> Account:
        return self.accounts[id]

    def open(self, id: AccountId) -> None:
        """Make sure that there is an account, even if there is no such queue."""
        if id not in self.accounts:
            self.accounts[id], self.outdated = Account(id), True

    def book(self, charges: Iterable[Charge], sign: int) -> None:
        for charge in charges:
            if charge.claim is not None:
                key = charge.account, charge.claim
                before, charge = self.claims.pop(key, (0, charge))
                if before + sign:
                    self.claims[key] = before + sign, charge
                if before and before + sign:
                    continue
            self.accounts[charge.account].book(charge.amounts, charge.use, sign)
            if self.own is not None:
                self.count(charge, sign)

    def count(self, charge: Charge, sign: int) -> None:
        if self.own is not None and charge.account.kind is not QueueKind.LOCAL:
            for (_, resource), amount in charge.amounts.items():
                self.own[charge.account, resource] += sign * amount

    def left_of_caps(self, account: Account, resource: str) -> Iterator[tuple[Cap, int]]:
        """Those that bind an account in this cluster."""
        for cap in self.caps:
            if resource in cap.resources and _is_under(account, cap.queue):
                used = sum(
                    amount
                    for (id, name), amount in (self.own or {}).items()
                    if amount and name == resource and _is_under(self.accounts[id], cap.queue)
                )
                yield cap, cap.resources[resource] - used

    def pays_for(self, id: AccountId, claim: ClaimKey) -> bool:
        return (id, claim) in self.claims

    def rebuild(self, in_use: Iterable[AccountId]) -> None:
        """Keeps the accounts of queues that exist, those `in_use`, and all above them."""
        own = {id: _own_charges(account) for id, account in self.accounts.items()}
        ancestries = {id: self._queues.ancestry(id) or [] for id in (*self._declared(), *in_use)}
        for ancestry in list(ancestries.values()):
            ancestries |= {id: ancestry[index + 1 :] for index, id in enumerate(ancestry)}
        self.accounts.clear()  # In place, like `problems`: a hub's members have the same dict.
        self.accounts |= {id: Account(id) for id in sorted(ancestries)}
        for id, account in self.accounts.items():
            if ancestry := ancestries[id]:
                account.parent = self.accounts[ancestry[0]]
                account.parent.children.append(account)
        for root in [account for account in self.accounts.values() if account.parent is None]:
            for account in reversed(list(root.subtree())):
                self._set_limits(account)
        for id, charges in own.items():
            for use, amounts in zip(Use, charges, strict=True):
                if amounts:
                    self.accounts[id].book(amounts, use, 1)
        leaves = (id for id in self.accounts if id.kind in (QueueKind.SHARE, QueueKind.QUOTA))
        self.problems.clear()
        self.problems |= {id: found for id in leaves if (found := self._queues.problem(id))}
        self.outdated = False

    def _declared(self) -> list[AccountId]:
        queues = self._queues
        return [
            ROOT,
            DEFAULT,
            *(AccountId(QueueKind.SHARE, each.name) for each in queues.shares.all()),
            *(AccountId(QueueKind.QUOTA, each.name) for each in queues.quotas.all()),
            *(AccountId(QueueKind.COHORT, each.name) for each in queues.cohorts.all()),
            *(local_id(each.namespace, each.name) for each in queues.locals.all()),
        ]

    def _set_limits(self, account: Account) -> None:
        kind, name = account.id
        if kind is QueueKind.SHARE:
            _limit_share(account, self._queues.share(name) or ShareQueueSeen("", name))
        elif kind is QueueKind.QUOTA:
            _limit_stated(account, self._queues.quotas.get(name))
        elif kind is QueueKind.COHORT:
            _limit_stated(account, self._queues.cohorts.get(name))


def local_id(namespace: str, name: str) -> AccountId:
    return AccountId(QueueKind.LOCAL, f"{namespace}/{name}")


def unflavored(resources: Mapping[str, int]) -> dict[Key, int]:
    return {_key(resource): amount for resource, amount in resources.items()}


@lru_cache(maxsize=1_024)
def _key(resource: str) -> Key:
    """A dict finds the very same tuple sooner than an equal one."""
    return "", resource


def kept_below(account: Account) -> Counter[Key]:
    """What the accounts under it never lend, and so never pass up to it."""
    total: Counter[Key] = Counter()
    for each in list(account.subtree())[1:]:
        total.update(each.kept)
    return total


def _is_under(account: Account, queue: str) -> bool:
    return not queue or any(each.id.name == queue for each in account.path())


def _own_charges(account: Account) -> list[Counter[Key]]:
    below = (sum((child.charged[use] for child in account.children), Counter[Key]()) for use in Use)
    return [account.charged[use] - theirs for use, theirs in zip(Use, below, strict=True)]


def _limit_stated(account: Account, seen: QuotaQueueSeen | CohortSeen | None) -> None:
    """An account owns its nominal quota and whatever its children lend."""
    quota: Counter[Key] = Counter()
    for child in account.children:
        quota.update({key: n - child.kept.get(key, 0) for key, n in child.quota.items()})
    for each in (each for group in (seen.groups if seen else ()) for each in group.flavors):
        for stated in each.quotas:
            key = each.flavor, stated.resource
            quota[key] += stated.nominal
            if stated.lending_limit is not None:
                account.kept[key] = max(0, quota[key] - stated.lending_limit)
            if stated.borrowing_limit is not None:
                account.cap[key] = quota[key] + stated.borrowing_limit
    account.quota = dict(sorted(quota.items()))
    account.weight_milli = seen.weight_milli if seen else 1_000
    if account.parent is None:
        account.cap = {key: min(n, LARGEST) for key, n in account.quota.items()}


def _limit_share(account: Account, seen: ShareQueueSeen) -> None:
    """What it deserves depends on demand, and is left to `division`."""
    below = kept_below(account)
    account.weight_milli = 1_000 * seen.weight
    account.cap = {key: n - below[key] for key, n in unflavored(seen.capability).items()}
    if account.parent is not None:
        account.kept = dict(Counter(unflavored(seen.guarantee)) - below)
