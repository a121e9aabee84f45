"""What brakes and quarantines remember. The Brakes themselves are objects like any other."""

from collections import deque
from collections.abc import Iterator

from reckon.events.incidents import BrakeSeen, BrakeTripped, Quarantined
from reckon.events.values import Value
from reckon.projections.brakes import LastGap, Spending
from reckon.projections.cluster import Cluster
from reckon.projections.snapshots.values import Kept


class IncidentsKept(Value, frozen=True):
    trips: tuple[BrakeTripped, ...] = ()
    of_hub: BrakeSeen | None = None
    spent: tuple[Spending, ...] = ()
    last_gap: LastGap | None = None
    quarantined: tuple[Quarantined, ...] = ()


VALUES = (IncidentsKept,)


def keep(cluster: Cluster) -> Iterator[Value]:
    brakes, quarantined = cluster.brakes, tuple(cluster.quarantine.all())
    trips, spent = tuple(brakes.trips.values()), tuple(brakes.spent)
    if (kept := IncidentsKept(trips, brakes.of_hub, spent, brakes.last_gap, quarantined)) != _NONE:
        yield kept


def restore(cluster: Cluster, kept: Kept) -> None:
    own, brakes = kept.one(IncidentsKept), cluster.brakes
    brakes.trips = {each.subject: each for each in own.trips}
    brakes.of_hub, brakes.spent, brakes.last_gap = own.of_hub, deque(own.spent), own.last_gap
    for each in own.quarantined:
        cluster.quarantine.add(each)


_NONE = IncidentsKept()
