"""Whom a ticket may evict without fair sharing: borrowers of what it has the better claim to,
lower priorities that borrow beside it, and then its own queue's workloads."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from reckon.engine.eviction.clearing import Clearing, Taken
from reckon.engine.eviction.victims import Victim, evictable
from reckon.engine.trial import Trial
from reckon.events.decisions import QueueKind
from reckon.events.queues import Preempt, QuotaQueueSeen
from reckon.events.workloads import Ground
from reckon.projections.quota.accounts import Account, AccountId, Key
from reckon.projections.standing import created_ms
from reckon.projections.tickets import Ticket


class Contender(NamedTuple):
    """A ticket that lacks quota or room."""

    trial: Trial
    queue: QuotaQueueSeen
    account: Account
    priority: int
    ticket: Ticket
    amounts: Mapping[Key, int]
    contested: set[Key]

    def victims_in(self, account: Account) -> list[Victim]:
        """Those that its queue's policy lets it evict, and that have something it lacks."""
        own, policy = account is self.account, self.queue.preemption
        scope = policy.within if own else policy.reclaim
        if scope is Preempt.NEVER or not (own or self.is_over(account)):
            return []
        up_to = {Preempt.LOWER: self.priority - 1, Preempt.LOWER_OR_NEWER: self.priority}.get(scope)
        return [
            victim
            for victim in evictable(self.trial, account, up_to)
            if victim.uses(self.contested)
            and (
                scope is Preempt.ANY
                or victim.priority < self.priority
                or created_ms(victim.workload) > self.ticket.seen.created_ms
            )
        ]

    def may_borrow_from(self, victim: Victim) -> bool:
        """Only once. The victim's queue may reclaim, and they would go on evicting each other."""
        return not (victim.whole and victim.workload.identity in self.ticket.displaced)

    def is_over(self, account: Account) -> bool:
        return any(map(account.borrows, self.contested))

    def cost(self, victim: Victim) -> tuple[object, ...]:
        """Other queues' first. In its own, first those of the local queue that has used most."""
        own, ticket = victim.account == self.account.id, victim.workload.ticket
        used = self.trial.past_use(ticket.local) if own and ticket and self.queue.by_usage else 0
        return own, victim.whole, -used, victim.cost()


class _Claim(NamedTuple):
    """Its standing against another queue."""

    better: bool  # What it asks for is within the quota of a branch that the other is outside of.
    branch: tuple[Account, ...]  # The other queue and those above it that it does not share.


class QuotaRule:
    def __init__(
        self,
        contender: Contender,
        victims: Sequence[Victim],
        claims: Mapping[AccountId, _Claim],
        borrowing: bool,
    ) -> None:
        self._contender = contender
        self.victims = victims
        self._claims = claims
        self._borrowing = borrowing  # Whether the contender may end up beyond its own quota.

    def take(self, clearing: Clearing, victims: Sequence[Victim]) -> Iterator[None]:
        for victim in victims:
            if (ground := self._ground(victim)) and clearing.take(victim, ground):
                yield

    def accepts(self, clearing: Clearing, amounts: Mapping[Key, int]) -> bool:
        account = self._contender.account
        return self._borrowing or not any(account.borrows(key, n) for key, n in amounts.items())

    def objections(self, taken: Sequence[Taken], amounts: Mapping[Key, int]) -> list[Victim]:
        """None: a queue from which fewer are taken is only further over its quota."""
        return []

    def _ground(self, victim: Victim) -> Ground | None:
        contender, claim = self._contender, self._claims.get(victim.account)
        if claim is None:
            return Ground.PRIORITY
        if not all(map(contender.is_over, claim.branch)):
            return None
        if claim.better:
            return Ground.RECLAIM
        policy, threshold = (
            contender.queue.preemption,
            contender.queue.preemption.borrowing_threshold,
        )
        low = victim.priority < contender.priority and (
            threshold is None or victim.priority <= threshold
        )
        if policy.while_borrowing and low and contender.may_borrow_from(victim):
            return Ground.BORROWING
        return None if self._borrowing else Ground.RECLAIM


def quota_rules(contender: Contender) -> list[QuotaRule]:
    """Staying within its own quota opens more victims to it, and borrowing needs fewer."""
    account, claims = contender.account, dict(_claims(contender))
    others = [each for claim in claims.values() for each in contender.victims_in(claim.branch[0])]
    others.sort(key=lambda victim: (not claims[victim.account].better, victim.cost()))
    victims = others + sorted(contender.victims_in(account), key=contender.cost)
    must_own = not contender.queue.preemption.while_borrowing
    under = all(account.used[key] < account.quota.get(key, 0) for key in contender.contested)
    if not others or (must_own and not under):
        attempts: tuple[bool, ...] = (True,)
    elif must_own and not claims[others[0].account].better:
        attempts = (False, True)
    else:
        attempts = (True, False)
    return [QuotaRule(contender, victims, claims, borrowing) for borrowing in attempts]


def _claims(contender: Contender) -> Iterator[tuple[AccountId, _Claim]]:
    if contender.queue.preemption.reclaim is Preempt.NEVER:
        return
    better, left = False, dict(contender.amounts)
    for side in contender.account.path():
        better |= not any(side.borrows(key, n) for key, n in left.items())
        left = {key: max(0, n - side.unlent(key)) for key, n in left.items()}
        for sibling in side.parent.children if side.parent else ():
            if sibling is not side:
                for branch in _borrowing_branches(contender, (sibling,)):
                    yield branch[0].id, _Claim(better, branch)


def _borrowing_branches(
    contender: Contender, branch: tuple[Account, ...]
) -> Iterator[tuple[Account, ...]]:
    if contender.is_over(branch[0]):
        if branch[0].id.kind is QueueKind.QUOTA:
            yield branch
        for child in branch[0].children:
            yield from _borrowing_branches(contender, (child, *branch))
