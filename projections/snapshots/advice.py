"""What a shadow log has advised, and what it has found."""

from collections import Counter
from collections.abc import Iterator

from reckon.events.values import Resources, Value
from reckon.projections.advice import Advice, Finding
from reckon.projections.cluster import Cluster
from reckon.projections.snapshots.values import Kept, kept_amounts


class FindingsKept(Value, frozen=True):
    totals: Resources = Resources()


VALUES = Advice, FindingsKept


def keep(cluster: Cluster) -> Iterator[Value]:
    yield FindingsKept(kept_amounts({each.value: n for each, n in cluster.advice.totals.items()}))
    yield from cluster.advice


def restore(cluster: Cluster, kept: Kept) -> None:
    counsel, totals = cluster.advice, kept.one(FindingsKept).totals
    counsel.totals = Counter({Finding(name): n for name, n in totals.items()})
    for advice in kept.all(Advice):
        if advice.closed_ms is None:
            counsel.open[advice.workload] = advice
        else:
            counsel.closed[advice.finding].append(advice)
