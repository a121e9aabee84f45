"""A slice that replaces another asks only for the pods that it adds, and in the same flavors."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from reckon.events.queues import QuotaQueueSeen
from reckon.events.topology import DomainCount, TopologyAssignment
from reckon.events.values import Labels, Resources
from reckon.events.workloads import Assignment
from reckon.projections.tickets import Ticket, cut


def barred_flavors(ticket: Ticket, queue: QuotaQueueSeen) -> set[tuple[str, str]]:
    """Pairs of pod set and flavor. A running job's templates are tied to the ones that it has."""
    return {
        (old.pod_set, each.flavor)
        for old in ticket.carried
        for group in queue.groups
        if not old.flavors.keys().isdisjoint(group.resources)
        for each in group.flavors
        if each.flavor not in old.flavors.values()
    }


def with_carried(ticket: Ticket, added: Iterable[Assignment]) -> Iterator[Assignment]:
    """Its admission is written for all of its pods, so that it stands alone afterwards."""
    counts = {each.name: each.count for each in ticket.seen.pod_sets}
    carried = {old.pod_set: cut(old, counts.get(old.pod_set, 0)) for old in ticket.carried}
    for new in added:
        old = carried.get(new.pod_set)
        yield new if old is None else _sum(old, new)


def _sum(old: Assignment, new: Assignment) -> Assignment:
    return Assignment(
        new.pod_set,
        old.count + new.count,
        Labels(sorted((old.flavors | new.flavors).items())),
        Resources(sorted((Counter(old.usage) + Counter(new.usage)).items())),
        _domains(old.topology, new.topology),
    )


def _domains(
    old: TopologyAssignment | None, new: TopologyAssignment | None
) -> TopologyAssignment | None:
    if old is None or new is None or old.levels != new.levels:
        return new or old
    counts: Counter[tuple[str, ...]] = Counter()
    for domain in (*old.domains, *new.domains):
        counts[domain.values] += domain.count
    return replace(new, domains=tuple(DomainCount(*each) for each in sorted(counts.items())))
