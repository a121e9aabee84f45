"""Each queue's status as it is, beside what was last published."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from reckon.events.decisions import QueueKind, QueueReported, QueueStatus
from reckon.events.queues import Stop
from reckon.events.values import LARGEST, Ref, Resources
from reckon.projections.quota.accounts import Account, AccountId, Key, Use
from reckon.projections.quota.amounts import by_flavor
from reckon.projections.quota.consumption import ONE
from reckon.projections.quota.fairness import weighted_share
from reckon.projections.quota.queues import QUEUE_EVENTS, Problem
from reckon.projections.tallies import NOBODY

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class Bulletins:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.news: dict[str, tuple[QueueKind, Ref, QueueStatus]] = {}  # By the queue's UID.
        self.published: dict[str, tuple[int, QueueReported]] = {}  # With the time.
        self.obeyed: set[str] = set()  # The commands that still exist and have had their turn.

    def follow(self, changed: Iterable[AccountId]) -> None:
        if not self._cluster.queues.has_own:
            return
        ledger = self._cluster.books.ledger
        for id in {above.id for each in changed for above in ledger[each].path()}:
            if ref := self._ref(id):
                status, last = self.status(id), self.published.get(ref.uid)
                if last is None or last[1].status != status:
                    self.news[ref.uid] = id.kind, ref, status
                else:
                    self.news.pop(ref.uid, None)

    def publish(self, report: QueueReported) -> None:
        self.published[report.queue.uid] = self._cluster.now.time_ms, report
        self.news.pop(report.queue.uid, None)

    def forget(self, uid: str) -> None:
        self.obeyed.discard(uid)
        self.published.pop(uid, None)
        self.news.pop(uid, None)

    def status(self, id: AccountId) -> QueueStatus:
        cluster, books = self._cluster, self._cluster.books
        account, tally = books.ledger[id], books.tallies.get(id, NOBODY)
        keys = self._keys(account)
        taken, promised = account.charged[Use.TAKEN], account.charged[Use.PROMISED]
        used = {key: taken[key] for key in keys}
        reserved = {key: n + promised.get(key, 0) for key, n in used.items()}
        in_use = by_flavor(used)
        borrows = id.kind is QueueKind.QUOTA and account.parent is not None
        fair = cluster.now.settings.quotas.fair_rules and id.kind in _SHARING_FAIRLY
        share = cluster.queues.share(id.name) if id.kind is QueueKind.SHARE else None
        return QueueStatus(
            *self._problem(id) or ("", ""),
            closed=bool(share and share.closed),
            pending=tally.pending,
            reserving=tally.reserving,
            admitted=tally.admitted,
            reserved=in_use if reserved == used else by_flavor(reserved),
            used=in_use,
            borrowed=by_flavor(_beyond_quota(account, reserved)) if borrows else (),
            used_borrowed=by_flavor(_beyond_quota(account, used)) if borrows else (),
            share=weighted_share(account).rounded if fair else None,
            consumed=self._consumed(id),
        )

    def _ref(self, id: AccountId) -> Ref | None:
        """Of the cluster's own object. In a federation, its figures are those of all clusters."""
        namespace, _, name = id.name.rpartition("/")
        seen = self._cluster.queues.own(QUEUE_EVENTS[id.kind]).get(name, namespace)
        return Ref(seen.uid, namespace, name) if seen else None

    def _keys(self, account: Account) -> list[Key]:
        """A queue of stated quotas lists them all, used or not."""
        if account.id.kind is QueueKind.SHARE:
            taken, promised = account.charged[Use.TAKEN], account.charged[Use.PROMISED]
            return [key for key in {**taken, **promised} if taken.get(key) or promised.get(key)]
        if account.id.kind is QueueKind.COHORT:
            return []
        local = self._cluster.queues.local(account.id)
        target = AccountId(QueueKind.QUOTA, local.queue) if local else account.id
        stated = self._cluster.books.ledger.accounts.get(target)
        return list(stated.quota) if stated else []

    def _problem(self, id: AccountId) -> Problem | None:
        local = self._cluster.queues.local(id) if id.kind is QueueKind.LOCAL else None
        if local is None:
            return self._cluster.books.ledger.problems.get(id)
        if local.stop is not Stop.NONE:
            return Problem("Stopped", f"LocalQueue {local.name} is stopped.")
        above = self._cluster.queues.problem(AccountId(QueueKind.QUOTA, local.queue))
        if above is None:
            return None
        word = "ClusterQueueDoesNotExist" if above.word == "NotFound" else "ClusterQueueIsInactive"
        return Problem(word, above.sentence)

    def _consumed(self, id: AccountId) -> Resources | None:
        now, consumption = self._cluster.now, self._cluster.books.consumption.get(id)
        if now.settings.quotas.usage is None or consumption is None:
            return None
        levels = consumption.levels(now.settings.quotas.usage, now.time_ms)
        return Resources(
            sorted((name, min(level // ONE, LARGEST)) for name, level in levels.items())
        )


_SHARING_FAIRLY = (QueueKind.QUOTA, QueueKind.COHORT)


def _beyond_quota(account: Account, amounts: dict[Key, int]) -> Counter[Key]:
    return Counter(amounts) - Counter(account.quota)
