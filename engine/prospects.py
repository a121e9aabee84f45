"""Telling cheaply that a line's head could not start, so that it needs no turn.

Each answer errs only towards giving a turn.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from reckon.engine.admission import unreserved
from reckon.engine.eviction.by_share import deserves, lends_back
from reckon.events.decisions import QueueKind
from reckon.events.queues import Preempt, QuotaQueueSeen
from reckon.events.reasons import Cause
from reckon.projections.agenda import Outlook
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Demand
from reckon.projections.quota.accounts import Account, AccountId, Key
from reckon.projections.quota.ledger import unflavored
from reckon.projections.standing import queue_of


class _Holding(NamedTuple):
    shares: frozenset[Key]
    lends_back: bool


class Rivals:
    """Whom a queue might take back from, in its tree.

    Every queue asks before the first turn, and until `begin_turns` one look serves them all.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._lowest: dict[AccountId, int | None] = {}
        self._borrowers: dict[Account, list[Account]] = {}
        self._occupied: dict[Account, dict[_Holding, list[Account]]] = {}
        self._turns_begun = False

    def begin_turns(self) -> None:
        self._turns_begun = True

    def lowest_priority(self, account: Account) -> int | None:
        """Of what runs there. No turn changes that."""
        if account.id not in self._lowest:
            # A hub's jobs find their victims in its members.
            clusters = [self._cluster] if self._cluster.hub else self._cluster.pool
            levels = (each.occupants.lowest_priority(account.id) for each in clusters)
            self._lowest[account.id] = min((n for n in levels if n is not None), default=None)
        return self._lowest[account.id]

    def occupied(self, root: Account) -> Iterator[Account]:
        return (each for each in root.subtree() if self.lowest_priority(each) is not None)

    def borrowers(self, account: Account) -> list[Account]:
        root = account.root
        if self._turns_begun or root not in self._borrowers:
            self._borrowers[root] = [e for e in root.subtree() if any(map(e.borrows, e.used))]
        return [each for each in self._borrowers[root] if each is not account]

    def owe(self, account: Account) -> bool:
        """Whether a share queue might reclaim anything from any of them."""
        root = account.root
        if self._turns_begun or root not in self._occupied:
            self._occupied[root] = defaultdict(list)
            for each in self.occupied(root):
                lends = lends_back(self._cluster, each, set(each.quota))
                self._occupied[root][_Holding(frozenset(each.quota), lends)].append(each)
        return any(
            (lends or not account.quota.keys() <= shares) and queues != [account]
            for (shares, lends), queues in self._occupied[root].items()
        )


class Prospects:
    """Of one queue, during one round."""

    def __init__(self, cluster: Cluster, id: AccountId, rivals: Rivals | None = None) -> None:
        self._cluster = cluster
        self._rivals = rivals or Rivals(cluster)
        self._account = cluster.books.ledger.accounts.get(id)
        self._queue = queue_of(cluster, id)
        self._lenders: dict[tuple[str, ...], bool] = {}
        self._borrowed_from: list[Account] | None = None

    def has_victims(self, demand: Demand) -> bool:
        """Whether there is anybody that it might be allowed to evict."""
        if self._account is None or not demand.terms.may_preempt:
            return False
        return self._outranks(self._account, demand.terms.priority) or (
            self._is_owed and self._may_reclaim(self._account, demand)
        )

    def has_victims_for(self, level: int) -> bool:
        """The same for all demands of up to this priority."""
        return self._account is not None and (self._outranks(self._account, level) or self._is_owed)

    def still_lacks(self, who: Demand | Outlook) -> bool:
        """Whether what it was last refused for is still not there."""
        lack, account, cluster = who.lack, self._account, self._cluster
        if lack is None or account is None:
            return False
        if lack.cause is Cause.NOT_ADMITTED:
            return lack.needed > unreserved(cluster, lack.resource, cluster.reserved)
        if account.id.kind is QueueKind.QUOTA:
            keys = [key for key in account.quota if key[1] == lack.resource]
            split = len(keys) > 1 and who.divisible
            return not split and all(lack.needed > account.available(key) for key in keys)
        key = "", lack.resource
        share = cluster.books.shares.caps.get(account.id, {}).get(key)
        spent = share is not None and account.claimed(key) >= share
        return spent or lack.needed > account.available(key)

    def finds_no_room(self, demand: Demand) -> bool:
        """Whether not one of its pods would fit, if all that is free were on one node."""
        free, devices = self._cluster.nodes.total_free, self._cluster.devices
        return bool(demand.pods) and all(
            any(n > free[name] and not devices.serves(name) for name, n in shape.requests.items())
            for (shape, _), _ in demand.pods
        )

    def _outranks(self, account: Account, level: int) -> bool:
        queue, rules = self._queue, self._cluster.now.settings.shares
        if isinstance(queue, QuotaQueueSeen):
            within, reclaim = queue.preemption.within, queue.preemption.reclaim
            others = self._borrowers(account) if reclaim is not Preempt.NEVER else ()
            return self._yields(account, within, level) or any(
                self._yields(other, reclaim, level) for other in others
            )
        if rules.preempt_by_share:
            return self._yields(account, Preempt.LOWER_OR_NEWER, level)
        return rules.preempt_by_priority and self._yields(account, Preempt.LOWER, level)

    @cached_property
    def _is_owed(self) -> bool:
        """Whether, as a share queue, it might reclaim anything from anybody."""
        account = self._account
        if account is None or account.id.kind is not QueueKind.SHARE:
            return False
        return self._cluster.now.settings.shares.reclaim and self._rivals.owe(account)

    def _yields(self, account: Account, scope: Preempt, level: int) -> bool:
        lowest = self._rivals.lowest_priority(account)
        if lowest is None or scope is Preempt.NEVER:
            return False
        return scope is Preempt.ANY or lowest < level + (scope is Preempt.LOWER_OR_NEWER)

    def _borrowers(self, account: Account) -> list[Account]:
        """One that begins to borrow during this round is no victim before the next."""
        if self._borrowed_from is None:
            self._borrowed_from = self._rivals.borrowers(account)
        return self._borrowed_from

    def _may_reclaim(self, account: Account, demand: Demand) -> bool:
        if demand.admission:
            return self._has_lenders(account, demand.admission)
        shapes = [shape for (shape, _), _ in demand.pods]
        if len(shapes) != 1 or shapes[0].devices is not None:
            return True
        return self._has_lenders(account, shapes[0].requests)

    def _has_lenders(self, account: Account, requests: Mapping[str, int]) -> bool:
        amounts, resources = unflavored(requests), tuple(requests)
        if resources not in self._lenders:
            others = (each for each in self._rivals.occupied(account.root) if each is not account)
            wanted = set(amounts)
            self._lenders[resources] = any(lends_back(self._cluster, q, wanted) for q in others)
        return self._lenders[resources] and deserves(account, amounts)
