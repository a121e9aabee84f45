"""Finding volumes for a pod's unbound claims: the smallest that exist, or else new ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reckon.events.observations import NodeSeen
from reckon.events.volumes import StorageCapacitySeen, Vicinity, VolumeRequest, VolumeSeen
from reckon.projections.volumes.matching import suits
from reckon.projections.volumes.places import reaches
from reckon.projections.volumes.state import Storage

PLENTY = 2**20


class Order(NamedTuple):
    request: VolumeRequest
    must_be_new: bool = False  # A provisioner is at work on it already.


class _Site(NamedTuple):
    """All that tells one node from another for an order."""

    volumes: frozenset[Vicinity]
    provisions: bool
    capacities: frozenset[Vicinity] | None  # None if nobody keeps count.


class Supply:
    """Holds only for as long as nothing is placed. Orders come smallest first."""

    def __init__(self, storage: Storage, orders: Sequence[Order]) -> None:
        self._catalog = storage.catalog
        self._usage = storage.usage
        self._orders = orders
        self._times: dict[tuple[_Site, ...], int] = {}

    def times(self, node: NodeSeen) -> int:
        """At most how many such pods can be served on a node. It is exact about none."""
        sites = self._sites(node)
        if sites not in self._times:
            self._times[sites] = 0 if self._fill(sites) is None else self._most(sites)
        return self._times[sites]

    def fill(self, node: NodeSeen) -> list[VolumeSeen | None] | None:
        """For each order its volume, or None for a new one."""
        return self._fill(self._sites(node))

    def most(self) -> int:
        """The same as `times`, on all nodes together."""
        most = PLENTY
        for order, count in Counter(self._orders).items():
            name = order.request.storage_class or ""
            if self._catalog.classes[name].provisioner is None:
                free = self._catalog.free.get(name)
                volumes = self._volumes(order, frozenset(free.pools if free else ()))
                most = min(most, len(list(volumes)) // count)
        return most

    def _sites(self, node: NodeSeen) -> tuple[_Site, ...]:
        return tuple(self._site(order, node) for order in self._orders)

    def _site(self, order: Order, node: NodeSeen) -> _Site:
        catalog, name = self._catalog, order.request.storage_class or ""
        of_class, free = catalog.classes[name], catalog.free.get(name)
        volumes = free.at(node) if free and not order.must_be_new else frozenset()
        provisions = of_class.provisioner is not None and reaches(node, of_class.reach)
        if not (provisions and order.request.size and catalog.tracks_capacity(of_class)):
            return _Site(volumes, provisions, None)
        capacities = catalog.capacities.get(name)
        return _Site(volumes, provisions, capacities.at(node) if capacities else frozenset())

    def _fill(self, sites: Sequence[_Site]) -> list[VolumeSeen | None] | None:
        found: list[VolumeSeen | None] = []
        spent: Counter[StorageCapacitySeen] = Counter()
        for order, site in zip(self._orders, sites, strict=True):
            left = (each for each in self._volumes(order, site.volumes) if each not in found)
            found.append(min(left, key=lambda each: (each.size, each.name), default=None))
            if found[-1] is None and not self._provide(order.request, site, spent):
                return None
        return found

    def _provide(
        self, request: VolumeRequest, site: _Site, spent: Counter[StorageCapacitySeen]
    ) -> bool:
        if site.capacities is None:
            return site.provisions
        for capacity in self._capacities(request, site.capacities):
            if self._room(capacity, request.size, spent[capacity]):
                spent[capacity] += request.size
                return True
        return False

    def _most(self, sites: Sequence[_Site]) -> int:
        most = PLENTY
        for (order, site), count in Counter(zip(self._orders, sites, strict=True)).items():
            if site.provisions and site.capacities is None:
                continue
            capacities = self._capacities(order.request, site.capacities or frozenset())
            new = sum(self._room(each, order.request.size, 0) for each in capacities)
            most = min(most, (new + len(list(self._volumes(order, site.volumes)))) // count)
        return max(1, most)

    def _volumes(self, order: Order, pools: frozenset[Vicinity]) -> Iterator[VolumeSeen]:
        for reach in pools:
            for each in self._catalog.free[order.request.storage_class or ""].pools[reach].values():
                if each.uid not in self._usage.taken and suits(each, order.request):
                    yield each

    def _capacities(
        self, request: VolumeRequest, pools: frozenset[Vicinity]
    ) -> list[StorageCapacitySeen]:
        by_class, name = self._catalog.capacities, request.storage_class or ""
        found = (each for reach in pools for each in by_class[name].pools[reach].values())
        return sorted(found, key=lambda each: (each.namespace, each.name))

    def _room(self, capacity: StorageCapacitySeen, size: int, spent: int) -> int:
        """For how many volumes. Drivers report late, so what is on its way is taken off."""
        largest = capacity.capacity if capacity.largest is None else capacity.largest
        if largest is None or largest < size:
            return 0
        if capacity.capacity is None:
            return PLENTY
        if promised := self._usage.promised.get(capacity.storage_class):
            spent += sum(promised[node.name] for node in self._usage.locator.within(capacity.reach))
        return max(0 if spent else 1, (capacity.capacity - spent) // size)
