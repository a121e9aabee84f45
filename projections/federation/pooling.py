"""One set of queues and one ledger for a hub and its members.

A queue's name means the same everywhere: the hub's object, or else that of the first member that
has one. Flavors, checks and priority classes describe a cluster, so there its own come first.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reckon.events.queues import (
    CheckRule,
    CheckSeen,
    CohortSeen,
    FlavorSeen,
    LocalQueueSeen,
    QuotaQueueSeen,
    ShareQueueSeen,
    TicketPrioritySeen,
)
from reckon.projections.books import Books
from reckon.projections.quota.ledger import local_id
from reckon.projections.quota.queues import Queues, S, Shelf
from reckon.projections.quota.totals import follow_totals
from reckon.projections.sums import Sums

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class Shelves(Shelf[S]):
    """Several, read as one. The first that has a name answers for it."""

    def __init__(self, shelves: Sequence[Shelf[S]]) -> None:
        # Most members have no queues, and `filter` passes over those at next to no cost.
        self._contents = [shelf._namespaces for shelf in shelves]

    @property
    def any(self) -> bool:
        return any(self._contents)

    def get(self, name: str, namespace: str = "") -> S | None:
        for content in filter(None, self._contents):
            if namespace in content and name in content[namespace]:
                return content[namespace][name]
        return None

    def within(self, namespace: str) -> list[S]:
        named: dict[str, S] = {}
        for content in filter(None, self._contents):
            named = content.get(namespace, {}) | named
        return [seen for _, seen in sorted(named.items())]

    def all(self) -> list[S]:
        namespaces = sorted({each for content in filter(None, self._contents) for each in content})
        return [seen for namespace in namespaces for seen in self.within(namespace)]


class _MembersQuotas(Shelves[QuotaQueueSeen]):
    """Nobody in a member would answer the hub's admission checks, so it has only its own."""

    def __init__(
        self, shelves: Sequence[Shelf[QuotaQueueSeen]], own: Shelf[QuotaQueueSeen]
    ) -> None:
        super().__init__(shelves)
        self._own = own

    def get(self, name: str, namespace: str = "") -> QuotaQueueSeen | None:
        queue, own = super().get(name), self._own.get(name)
        checks = own.checks if own else ()
        return _with_checks(queue, checks) if queue and queue.checks != checks else queue


def pool(former: Sequence[Cluster], hub: Cluster | None, members: Sequence[Cluster]) -> None:
    """Those that were `former`ly pooled, and are not among these, go back to their own."""
    pooled = [hub, *members] if hub else []
    for cluster in (each for each in former if each not in pooled):
        _arrange(cluster, [cluster])
    for cluster in pooled:
        _arrange(cluster, pooled)
    everyone = list(dict.fromkeys((*former, *pooled)))
    for cluster in sorted(everyone, key=lambda each: each in members):  # Those that leave first.
        _move_books(cluster, cluster.pool[0].books)
    for cluster in everyone:
        cluster.errands.reconsider()


def _arrange(cluster: Cluster, pooled: list[Cluster]) -> None:
    cluster.pool, queues = pooled, cluster.queues
    tree = [each.queues for each in pooled]
    nearest = [queues, *(each for each in tree if each is not queues)]
    queues.shares = _shelf(tree, ShareQueueSeen)
    queues.cohorts = _shelf(tree, CohortSeen)
    queues.locals = _shelf(tree, LocalQueueSeen)
    queues.quotas = _shelf(tree, QuotaQueueSeen)
    if cluster is not pooled[0]:
        shelves = [each.own(QuotaQueueSeen) for each in tree]
        queues.quotas = _MembersQuotas(shelves, queues.own(QuotaQueueSeen))
    queues.flavors = _shelf(nearest, FlavorSeen)
    queues.checks = _shelf(nearest, CheckSeen)
    queues.priorities = _shelf(nearest, TicketPrioritySeen)
    cluster.books.shares.peers = [each.books.shares for each in pooled]
    cluster.agenda.reshaped = True
    cluster.reconsider()


def _move_books(cluster: Cluster, head: Books) -> None:
    """Keep its charges in a hub's accounts from now on, or in its own again."""
    books = cluster.books
    former, ledger, past = books.head, books.ledger, books.consumption
    if head is former:
        return
    books.post_all(-1)
    former.ledger.outdated = True
    if former is books:  # What it has used on its own ends here.
        follow_totals(books.totals, ledger.accounts, books.totals, cluster.now.time_ms)
    source = Books(cluster) if head is books else head
    books.head, books.tallies, books.consumption = head, source.tallies, source.consumption
    ledger.accounts, ledger.problems = source.ledger.accounts, source.ledger.problems
    books.shares.wanted, books.shares.outside = source.shares.wanted, source.shares.outside
    ledger.own = None if head is books else Sums()
    books.post_all(1)
    for local in cluster.queues.own(LocalQueueSeen).all():
        if (id := local_id(local.namespace, local.name)) in past:
            books.consumption.setdefault(id, deepcopy(past[id]))
    for id in [id for id in past if former is not books and not former.has_local(id)]:
        del past[id]
    ledger.outdated = True


def _shelf(sources: Sequence[Queues], event: type[S]) -> Shelf[S]:
    shelves = [each.own(event) for each in sources]
    return Shelves(shelves) if len(shelves) > 1 else shelves[0]


@lru_cache(maxsize=1_024)
def _with_checks(queue: QuotaQueueSeen, checks: tuple[CheckRule, ...]) -> QuotaQueueSeen:
    return replace(queue, checks=checks)
