"""Nominal quota, borrowing limits and lending limits, through a tree of cohorts.

A queue or cohort *owns* its nominal quota and what its children lend. It may use that and what
it may borrow, and the root borrows nothing. Its parent is charged for what it uses beyond the part
that it does not lend.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from reckon.events.decisions import QueueKind
from reckon.events.queues import Quota
from reckon.events.workloads import Admission, WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import AccountId, Key
from reckon.projections.tickets import Ticket

Use = Mapping[AccountId, Counter[Key]]


def over_stated(
    cluster: Cluster, new: Use, beside: Use, changed: Mapping[str, Admission | None]
) -> Iterator[str]:
    """`changed` replaces the admissions of some tickets, by UID."""
    if not new:
        return
    tree = _Tree(cluster)
    roots = {tree.root(id) for id in new}
    before = {
        id: _in_use(cluster, id, changed) + beside.get(id, Counter())
        for id in (*tree.queues, *new)
        if tree.root(id) in roots
    }
    after = {id: use + new.get(id, Counter()) for id, use in before.items()}
    for key in sorted({key for use in new.values() for key in use}):
        for root in sorted(roots):
            old, limits = tree.figures(root, key, before), tree.figures(root, key, after)
            for id, (used, limit) in limits.items():
                if limit is not None and used > max(limit, old[id][0]):
                    what = f"{used} of {key[1]} in flavor {key[0]}"
                    yield f"{id.kind} {id.name} is given {what}, and may have {limit}"


def admitted_use(admission: Admission, seen: WorkloadSeen | None = None) -> Counter[Key]:
    """Less that of the pods which a ticket has said that it no longer needs."""
    left = (
        {s.name: s.count - seen.reclaimable.get(s.name, 0) for s in seen.pod_sets} if seen else {}
    )
    total: Counter[Key] = Counter()
    for each in admission.assignments:
        pods = max(0, min(each.count, left.get(each.pod_set, each.count)))
        for resource, flavor in each.flavors.items():
            total[flavor, resource] += each.usage.get(resource, 0) * pods // max(1, each.count)
    return total


def carried_use(ticket: Ticket | None) -> Counter[Key]:
    """The part of a slice's admission for which the one that it replaces is still charged."""
    return admitted_use(Admission("", ticket.carried if ticket else ()))


def _in_use(
    cluster: Cluster, id: AccountId, changed: Mapping[str, Admission | None]
) -> Counter[Key]:
    total: Counter[Key] = Counter()
    for each in cluster.pool:
        for ticket in filter(None, (each.workloads[k].ticket for k in each.occupants.listed(id))):
            own = changed if each is cluster else {}
            if admission := own.get(ticket.seen.uid, ticket.admission):
                total.update(admitted_use(admission, ticket.seen) - carried_use(ticket))
    return total


class _Tree:
    def __init__(self, cluster: Cluster) -> None:
        self._objects = objects = cluster.queues
        self.queues = [AccountId(QueueKind.QUOTA, each.name) for each in objects.quotas.all()]
        cohorts = [AccountId(QueueKind.COHORT, each.name) for each in objects.cohorts.all()]
        self._above = {id: objects.ancestry(id) or [] for id in (*self.queues, *cohorts)}
        self._children: dict[AccountId, list[AccountId]] = defaultdict(list)
        for id, above in self._above.items():
            if above:
                self._children[above[0]].append(id)

    def root(self, id: AccountId) -> AccountId:
        return (self._above.get(id) or [id])[-1]

    def figures(
        self, root: AccountId, key: Key, use: Use
    ) -> dict[AccountId, tuple[int, int | None]]:
        """What each one uses, and the most that it may."""
        found: dict[AccountId, tuple[int, int | None]] = {}

        def lent_and_drawn(id: AccountId) -> tuple[int, int]:
            stated = self._stated(id, key)
            below = [lent_and_drawn(child) for child in self._children.get(id, ())]
            owned = stated.nominal + sum(lent for lent, _ in below)
            used = (use[id][key] if id in use else 0) + sum(drawn for _, drawn in below)
            borrowing = 0 if id == root else stated.borrowing_limit
            found[id] = used, None if borrowing is None else owned + borrowing
            lent = owned if stated.lending_limit is None else min(owned, stated.lending_limit)
            return lent, max(0, used - (owned - lent))

        lent_and_drawn(root)
        return found

    def _stated(self, id: AccountId, key: Key) -> Quota:
        objects = self._objects
        seen = (objects.quotas if id.kind is QueueKind.QUOTA else objects.cohorts).get(id.name)
        flavors = (each for group in (seen.groups if seen else ()) for each in group.flavors)
        stated = (q for each in flavors for q in each.quotas if (each.flavor, q.resource) == key)
        return next(stated, Quota(key[1], 0))
