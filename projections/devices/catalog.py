"""A pool's newest generation, checked and laid out for allocation.

A catalog is derived: its pool builds it again whenever a slice changes, and keeps the use
recorded in its offers and gauges up to date in between.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from reckon.events.devices import Attribute, Device, Reach, SliceSeen, to_nanos

DeviceKey = tuple[str, str, str]
"""Driver, pool and device. The node is no part of a device's identity."""

WHOLE = 1000


@dataclass(slots=True, eq=False)
class Gauge:
    """A shared counter, or one capacity of a shareable device. Amounts are in billionths."""

    name: str
    limit: int
    used: int = 0

    def share(self, amount: int) -> int:
        """`amount` in thousandths of the limit, rounded up so that any use shows."""
        return -(-amount * WHOLE // self.limit) if self.limit else 0


Costs = tuple[tuple[Gauge, int], ...]


@dataclass(slots=True, eq=False)
class Bank:
    """A counter set, usually one physical device, and the partitions that draw on it."""

    name: str
    slice_name: str
    gauges: dict[str, Gauge]
    partitions: list["Offer"] = field(default_factory=list)


class Place(NamedTuple):
    """Orders devices as kube-scheduler tries them."""

    needs_preparation: bool
    driver: str
    pool: str
    listing: int


@dataclass(slots=True, eq=False)
class Offer:
    """A published device. `owners` have it whole, and `sharers` have part of its capacity.

    `size` is how much of its counter sets it takes, in thousandths of one.
    """

    key: DeviceKey
    device: Device
    reach: Reach
    attributes: dict[str, Attribute]
    capacities: dict[str, Gauge]
    counters: Costs
    banks: tuple[Bank, ...]
    size: int
    place: Place
    owners: int = 0
    sharers: int = 0

    @property
    def breadth(self) -> int:
        """0 for one node's device, 1 for that of the nodes that match a term, 2 for everyone's."""
        return 0 if self.reach.node else 1 if self.reach.term else 2

    @property
    def in_use(self) -> bool:
        return bool(self.owners or self.sharers)

    @property
    def taken(self) -> bool:
        """Closed to newcomers. A driver may change whether it is shareable while it is in use."""
        return bool(self.owners or (self.sharers and not self.device.shareable))

    def short_counter(self) -> Gauge | None:
        """A counter with too little left to bring this device into use."""
        if not self.in_use:
            for gauge, amount in self.counters:
                if gauge.used + amount > gauge.limit:
                    return gauge
        return None


class Catalog:
    """`problem` says why nothing may be allocated from the pool, and is empty if it may."""

    def __init__(self, slices: Iterable[SliceSeen]) -> None:
        published = sorted(slices, key=lambda s: (s.name, s.uid))
        self.generation = max((s.generation for s in published), default=0)
        self.slices = [s for s in published if s.generation == self.generation]
        self.banks: dict[str, list[Bank]] = {}
        for part in self.slices:
            for group in part.counter_sets:
                gauges = {c.name: Gauge(c.name, to_nanos(c.value)) for c in group.counters}
                self.banks.setdefault(group.name, []).append(Bank(group.name, part.name, gauges))
        self.offers: dict[str, Offer] = {}
        self.local: dict[str, list[Offer]] = {}
        self.reaches: dict[Reach, list[Offer]] = {}
        for part in self.slices:
            if part.reach is not None:
                self.reaches.setdefault(part.reach, [])
            for device in part.devices:
                if device.name not in self.offers:
                    self._add(part, device)
        self.roaming = [reach for reach in self.reaches if not reach.node]
        self.problem = next(self._problems(), "")

    def costs(self, device: Device, slice_name: str) -> Costs:
        """What a device, published now or once, takes of the counters that exist now."""
        total: dict[Gauge, int] = {}
        for use in device.consumes:
            for bank in self._banks(use.name, slice_name):
                for counter in use.counters:
                    if gauge := bank.gauges.get(counter.name):
                        total[gauge] = total.get(gauge, 0) + to_nanos(counter.value)
        return tuple((gauge, amount) for gauge, amount in total.items() if amount)

    def _banks(self, name: str, slice_name: str) -> list[Bank]:
        """Up to Kubernetes 1.34 a counter set belongs to its slice; from 1.35, to the pool."""
        banks = self.banks.get(name, [])
        return [bank for bank in banks if bank.slice_name == slice_name] or banks

    def _add(self, part: SliceSeen, device: Device) -> None:
        shared = device.capacities if device.shareable else ()
        found = (bank for use in device.consumes for bank in self._banks(use.name, part.name))
        banks, counters = tuple(dict.fromkeys(found)), self.costs(device, part.name)
        shares = sum(gauge.share(amount) for gauge, amount in counters)
        offer = self.offers[device.name] = Offer(
            key=(part.driver, part.pool, device.name),
            device=device,
            reach=device.reach or part.reach or Reach(),
            attributes={attribute.name: attribute for attribute in device.attributes},
            capacities={c.name: Gauge(c.name, to_nanos(c.value)) for c in shared},
            counters=counters,
            banks=banks,
            size=shares * len(banks) // sum(len(bank.gauges) for bank in banks) if counters else 0,
            place=Place(bool(device.binding_conditions), part.driver, part.pool, len(self.offers)),
        )
        for bank in offer.banks:
            bank.partitions.append(offer)
        self.reaches.setdefault(offer.reach, []).append(offer)
        if offer.reach.node:
            self.local.setdefault(offer.reach.node, []).append(offer)

    def _problems(self) -> Iterator[str]:
        for part in self.slices:
            if part.slice_count != len(self.slices):
                yield f"{len(self.slices)} of its {part.slice_count} slices are published"
        names = Counter(device.name for part in self.slices for device in part.devices)
        yield from (f"device {name} is listed twice" for name, n in names.items() if n > 1)
        with_devices = {part.name for part in self.slices if part.devices}
        for name, banks in self.banks.items():
            if 1 < len(banks) > len(with_devices & {bank.slice_name for bank in banks}):
                yield f"counter set {name} is listed twice"
        for part in self.slices:
            for device in part.devices:
                yield from self._missing_counters(device, part.name)

    def _missing_counters(self, device: Device, slice_name: str) -> Iterator[str]:
        for use in device.consumes:
            banks = self._banks(use.name, slice_name)
            if len(banks) != 1:
                yield f"device {device.name} consumes unknown counter set {use.name}"
                continue
            for counter in use.counters:
                if counter.name not in banks[0].gauges:
                    yield f"device {device.name} consumes unknown counter {use.name}/{counter.name}"
