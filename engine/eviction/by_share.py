"""Whom the pods of a share queue may evict: other queues' borrowing first, then their own queue's
lower priorities, and among equals the surplus of a workload that has more of the cluster."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from reckon.engine.eviction.clearing import Clearing, Taken
from reckon.engine.eviction.victims import Victim, evictable
from reckon.engine.trial import Trial
from reckon.events.workloads import Ground
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import Account, AccountId, Key
from reckon.projections.quota.amounts import by_resource
from reckon.projections.quota.queues import DEFAULT, ROOT
from reckon.projections.standing import dominant_part, priority
from reckon.projections.workloads import Workload


class ShareRule:
    def __init__(
        self, trial: Trial, workload: Workload, least: Mapping[Key, int], *, surplus: bool
    ) -> None:
        """Pods that are themselves `surplus` never cost anybody a whole gang."""
        self._cluster = cluster = trial.cluster
        self._ledger, self._rules = cluster.books.ledger, cluster.now.settings.shares
        self._account = self._ledger[workload.account or DEFAULT]
        self._priority = priority(cluster, workload)
        self._size = dominant_part(cluster, workload.held + by_resource(least))
        self._wanted = set(least)
        self._entitled: dict[AccountId, bool] = {}
        found: list[Victim] = []
        if self._rules.reclaim and workload.account and deserves(self._account, least):
            others = (each for each in self._ledger[ROOT].subtree() if each is not self._account)
            for queue in (each for each in others if lends_back(cluster, each, self._wanted)):
                found += (each for each in evictable(trial, queue) if each.workload.account)
        if self._rules.preempt_by_priority or self._rules.preempt_by_share:
            up_to = self._priority - (not self._rules.preempt_by_share)
            own = evictable(trial, self._account, up_to)
            found += (each for each in own if each.workload is not workload and self._yields(each))
        self.victims: Sequence[Victim] = sorted(
            (each for each in found if not (surplus and each.whole and len(each.pods) > 1)),
            key=self._cost,
        )

    def take(self, clearing: Clearing, victims: Sequence[Victim]) -> Iterator[None]:
        lost: dict[str, Counter[str]] = {}
        for victim in victims:
            if victim.account != self._account.id:
                taken = self._reclaim(clearing, victim)
            elif victim.priority < self._priority and self._rules.preempt_by_priority:
                taken = clearing.take(victim, Ground.PRIORITY)
            else:
                taken = self._even_out(
                    clearing, victim, lost.setdefault(victim.workload.key, Counter())
                )
            if taken:
                yield

    def accepts(self, clearing: Clearing, amounts: Mapping[Key, int]) -> bool:
        """What its devices cost is known only once they are chosen."""
        return deserves(self._account, amounts) or not any(
            each.ground is Ground.RECLAIM for each in clearing.taken
        )

    def objections(self, taken: Sequence[Taken], amounts: Mapping[Key, int]) -> list[Victim]:
        """None: a queue from which fewer are taken is only further over what it deserves."""
        return []

    def _cost(self, victim: Victim) -> tuple[object, ...]:
        own = victim.account == self._account.id
        entitled = not own and self._is_entitled(victim.account)
        return own, entitled, victim.whole, victim.priority, len(victim.pods), victim.cost()

    def _is_entitled(self, id: AccountId) -> bool:
        """Whether it borrows only inside a branch that is within what it deserves."""
        if id not in self._entitled:
            ours = set(self._account.path())
            branch = (each for each in self._ledger[id].path() if each not in ours)
            self._entitled[id] = not all(_is_over(each, self._wanted) for each in branch)
        return self._entitled[id]

    def _yields(self, victim: Victim) -> bool:
        if victim.priority < self._priority and self._rules.preempt_by_priority:
            return True
        return self._rules.preempt_by_share and not victim.whole

    def _reclaim(self, clearing: Clearing, victim: Victim) -> bool:
        """The test is the preemptor's own, turned round, so that neither can undo the other."""
        queue = self._ledger[victim.account]
        payers = [victim.workload] if victim.workload.ticket else victim.pods  # A guest pays whole.
        used = {key for payer in payers for charge in payer.charges for key in charge.amounts}
        if not (_is_over(queue, used) and _is_over(queue, self._wanted)):
            return False
        if not clearing.take(victim, Ground.RECLAIM):
            return False
        seen = self._cluster.queues.share(queue.id.name)
        for resource, guarantee in seen.guarantee.items() if seen else ():
            if ("", resource) in used and queue.claimed(("", resource)) < guarantee:
                clearing.put_back()
                return False
        return True

    def _even_out(self, clearing: Clearing, victim: Victim, lost: Counter[str]) -> bool:
        losing = sum((Counter(pod.seen.requests) for pod in victim.pods), Counter())
        left = dominant_part(self._cluster, victim.workload.held - lost - losing)
        if self._size > left or not clearing.take(victim, Ground.FAIR_SHARE):
            return False
        lost.update(losing)
        return True


def deserves(account: Account, amounts: Mapping[Key, int]) -> bool:
    """Whether it has a share of any of these, and stays within each such share."""
    shared = [key for key in amounts if key in account.quota]
    return bool(shared) and all(
        account.claimed(key) + amounts[key] <= account.quota[key] for key in shared
    )


def lends_back(cluster: Cluster, queue: Account, wanted: set[Key]) -> bool:
    """A deleted queue deserves nothing, and protects nothing."""
    seen = cluster.queues.share(queue.id.name)
    return (seen is None or seen.reclaimable) and _is_over(queue, wanted)


def _is_over(queue: Account, keys: set[Key]) -> bool:
    """In any of these that it has a share of. If it has none of them, in all that it uses."""
    shared = keys & queue.quota.keys() or keys
    return any(queue.claimed(key) > queue.quota.get(key, 0) for key in shared)
