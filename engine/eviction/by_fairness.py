"""Whom a ticket may evict under fair sharing: always from the branch with the highest share."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from reckon.engine.eviction.by_quota import Contender
from reckon.engine.eviction.clearing import Clearing, Taken
from reckon.engine.eviction.victims import Victim
from reckon.events.decisions import QueueKind
from reckon.events.settings import FairRule
from reckon.events.workloads import Ground
from reckon.projections.quota.accounts import Account, AccountId, Key, Use
from reckon.projections.quota.fairness import borrowed, weighted_share

_Lines = dict[AccountId, deque[Victim]]


class FairnessRule:
    """Shares are always read with the contender counted in."""

    def __init__(self, contender: Contender, rules: Sequence[FairRule]) -> None:
        self._contender = contender
        self._rules = rules
        self._own = list(contender.account.path())
        queues = (each for each in self._own[-1].subtree() if each.id.kind is QueueKind.QUOTA)
        found = (victim for queue in queues for victim in contender.victims_in(queue))
        self.victims: Sequence[Victim] = sorted(found, key=contender.cost)
        with self._counted_in(contender.amounts):
            self._owns_it = not contender.is_over(contender.account)

    def take(self, clearing: Clearing, victims: Sequence[Victim]) -> Iterator[None]:
        """Of those that the first rule spares, the next looks at one for each queue."""
        lines, spared = _lines(victims), list[Victim]()
        for step, rule in enumerate(self._rules):
            while True:
                with self._counted_in(self._contender.amounts):
                    queue = self._highest(self._own[-1], lines)
                    if queue is None:
                        break
                    victim = lines[queue.id].popleft()
                    taken = self._take(clearing, victim, rule)
                if step:
                    lines[queue.id].clear()
                if taken:
                    yield
                else:
                    spared.append(victim)
            lines, spared = _lines(spared), []

    def accepts(self, clearing: Clearing, amounts: Mapping[Key, int]) -> bool:
        return True

    def objections(self, taken: Sequence[Taken], amounts: Mapping[Key, int]) -> list[Victim]:
        """Its own queue's victims lower its share. If they were then spared, it must do without
        the other queues' victims that only the lower share allowed."""
        with Clearing(self._contender.trial) as clearing, self._counted_in(amounts):
            return [
                each.victim
                for each in sorted(taken, key=lambda each: each.ground is Ground.FAIR_SHARE)
                if not self._upheld(clearing, each)
            ]

    def _upheld(self, clearing: Clearing, taken: Taken) -> bool:
        if taken.ground is not Ground.FAIR_SHARE:
            return clearing.take(taken.victim, taken.ground)
        return any(self._take(clearing, taken.victim, rule) for rule in self._rules)

    def _take(self, clearing: Clearing, victim: Victim, rule: FairRule) -> bool:
        if victim.account == self._contender.account.id:
            return clearing.take(victim, Ground.PRIORITY)
        if self._owns_it:
            return clearing.take(victim, Ground.RECLAIM)
        if not self._contender.may_borrow_from(victim):
            return False
        ours, theirs = self._rivals(victim)
        share, initial = weighted_share(ours), weighted_share(theirs)
        if not clearing.take(victim, Ground.FAIR_SHARE):
            return False
        if share < initial if rule is FairRule.BELOW_INITIAL else share <= weighted_share(theirs):
            return True
        clearing.put_back()
        return False

    def _rivals(self, victim: Victim) -> tuple[Account, Account]:
        """The two children of the lowest cohort that has both queues."""
        queue = self._contender.trial.cluster.books.ledger[victim.account]
        theirs = next(each for each in queue.path() if each.parent in self._own)
        return next(each for each in self._own if each.parent is theirs.parent), theirs

    def _highest(self, account: Account, lines: _Lines) -> Account | None:
        """The queue to take from next. On a tie, a cohort, or else the cheaper victim's queue."""
        if account.id.kind is QueueKind.QUOTA:
            return account if lines.get(account.id) else None
        open_to_it = (child for child in account.children if child in self._own or borrowed(child))
        found = [(child, queue) for child in open_to_it if (queue := self._highest(child, lines))]
        found.sort(key=lambda each: self._contender.cost(lines[each[1].id][0]))
        best = max(
            found, key=lambda each: (weighted_share(each[0]), each[0] is not each[1]), default=None
        )
        return best[1] if best else None

    @contextmanager
    def _counted_in(self, amounts: Mapping[Key, int]) -> Iterator[None]:
        self._contender.account.book(amounts, Use.HELD, 1)
        try:
            yield
        finally:
            self._contender.account.book(amounts, Use.HELD, -1)


def _lines(victims: Sequence[Victim]) -> _Lines:
    lines: _Lines = {}
    for victim in victims:
        lines.setdefault(victim.account, deque()).append(victim)
    return lines
