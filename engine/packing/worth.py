"""What nodes are worth for one kind of accelerator, and how much of that a pod would cost.

A node's worth starts from its usable devices: the idle ones, and the fillable part of the others.
It is less for those that its free CPU or memory could not feed. It is more if many pods fit on few
other nodes than such a one, and if its idle devices are enough for a pod that wants several.

Small shortages are cheap, so pods that each cause one would spread over all the nodes. Where the
whole cluster is short, nearly every pod does. There a node is worth more while it is untouched.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reckon.engine.packing.outlook import MOST_DEVICES, Outlook
from reckon.engine.packing.shelves import Shelf
from reckon.engine.packing.takes import Take
from reckon.events.values import Resources
from reckon.projections.devices.catalog import WHOLE
from reckon.projections.nodes import COLUMN_LIMIT, Column, Nodes

Rows = NDArray[np.intp] | slice

PERCENT = 100
DEVICE = PERCENT * WHOLE  # The worth of an ordinary idle one.
GROUPED_PERCENT = 5
UNTOUCHED_PERCENT = 6
SPOILT = 8  # That is all gone once one in so many of its devices could not be fed.
FAIR_LOAD = 1_100  # In thousandths. Up to this, a class of node is not in special demand;
LOAD_PER_PERCENT = 20  # and for so much more, its devices are worth a percent more.
HOPELESS = 2**32  # The loss on a node that seems to lack the devices, so that it is asked last.
_NOWHERE = 2 * WHOLE


class Left(NamedTuple):
    """What some nodes have free."""

    usable: Column  # Thousandths of a device.
    idle: Column
    free: dict[str, Column]


class Worth:
    """Holds until a node, a slice or the outlook changes. Only DRA devices have a `shelf`."""

    def __init__(self, nodes: Nodes, outlook: Outlook, shelf: Shelf | None) -> None:
        self._nodes, self._outlook, self._shelf = nodes, outlook, shelf
        self.kind = outlook.kind
        nothing = np.zeros(len(nodes.rows), np.int64)
        sizes = {name: nodes.allocatable.get(name, nothing) for name in outlook.appetite}
        listed = shelf.devices if shelf else nodes.allocatable[outlook.kind]
        self._devices = _accelerators(outlook, listed, sizes)
        # A node that is poorer than the mix would have it is no worse for that while it is empty.
        self._appetite = {
            name: np.clip(sizes[name] // np.maximum(self._devices, 1), 1, typical)
            for name, typical in outlook.appetite.items()
            if typical and name in nodes.free
        }
        self._percent = PERCENT + _scarcity(outlook, self._devices, sizes)
        self._grouped = GROUPED_PERCENT * outlook.grouped
        self._short = _is_short(outlook, self._devices, sizes)

    def losses(self, rows: Rows, requests: Resources, takes: Sequence[Take]) -> Column:
        before = self._left(rows)
        after, lacks = self._with(before, requests), []
        for take in takes:
            after, lack = self._with_devices(after, rows, take)
            lacks.append(lack)
        lost = self._of(before, rows) - self._of(after, rows)
        return np.where(np.any(lacks, axis=0), HOPELESS, lost) if takes else lost

    def series(self, row: int, requests: Resources, pods: range) -> list[int]:
        """One node's worth with each number of such pods more on it, their claims apart.

        This is `_of` in plain integers, which for one node are several times as fast.
        """
        shelf, columns, devices = self._shelf, self._nodes.free, self._devices.item(row)
        if not devices:
            return [0] * len(pods)
        stock = min((shelf.idle if shelf else columns[self.kind]).item(row), devices)
        partial = int(self._outlook.fillable[shelf.rests[:, row]].sum()) if shelf else 0
        taken, percent = 0 if shelf else requests.get(self.kind, 0), self._percent.item(row)
        feeds = [
            (columns[name].item(row), requests.get(name, 0), appetite.item(row))
            for name, appetite in self._appetite.items()
        ]
        found = []
        for count in pods:
            idle = min(max(stock - count * taken, 0), devices) if taken else stock
            usable = fed = WHOLE * idle + partial
            for free, asked, appetite in feeds:
                if (enough := (free - count * asked) * WHOLE // appetite) < fed:
                    fed = max(enough, 0)
            stranded = PERCENT * (usable - fed) ** 2 // usable if fed < usable else 0
            worth = usable * percent - stranded + self._grouped.item(idle)
            if self._short and idle == devices > 1:
                worth += UNTOUCHED_PERCENT * max(usable - SPOILT * (usable - fed), 0) ** 2 // usable
            found.append(worth)
        return found

    def _of(self, left: Left, rows: Rows) -> Column:
        usable = fed = left.usable
        for name, appetite in self._appetite.items():
            fed = np.minimum(fed, left.free[name] * WHOLE // appetite[rows])
        # Squared, since lighter pods than the typical one make up for a small shortage.
        stranded = PERCENT * (usable - fed) ** 2 // np.maximum(usable, 1)
        worth: Column = usable * self._percent[rows] - stranded + self._grouped[left.idle]
        if self._short:
            untouched = (left.idle == self._devices[rows]) & (left.idle > 1)
            sound = np.maximum(usable - SPOILT * (usable - fed), 0) * untouched
            worth += UNTOUCHED_PERCENT * sound**2 // np.maximum(usable, 1)
        return worth

    def _left(self, rows: Rows) -> Left:
        shelf, devices = self._shelf, self._devices[rows]
        idle = np.minimum((shelf.idle if shelf else self._nodes.free[self.kind])[rows], devices)
        usable = WHOLE * idle
        if shelf:
            usable += self._outlook.fillable[shelf.rests[:, rows]].sum(axis=0) * (devices > 0)
        return Left(usable, idle, {name: self._nodes.free[name][rows] for name in self._appetite})

    def _with(self, left: Left, requests: Resources) -> Left:
        def less(free: Column, name: str) -> Column:
            return np.maximum(free - min(requests.get(name, 0), COLUMN_LIMIT), 0)

        free = {name: less(column, name) for name, column in left.free.items()}
        if self._shelf or self.kind not in requests:
            return Left(left.usable, left.idle, free)
        idle = less(left.idle, self.kind)
        return Left(WHOLE * idle, idle, free)

    def _with_devices(self, left: Left, rows: Rows, take: Take) -> tuple[Left, NDArray[np.bool_]]:
        """A share goes where it costs least, as the allocator will have it."""
        assert self._shelf is not None
        fillable, rests = self._outlook.fillable, self._shelf.rests[:, rows]
        devices, portion = take.devices[rows], take.portion[rows]
        costs = fillable[rests] - fillable[np.maximum(rests - portion, 0)]
        in_rest = np.where(rests >= portion, costs, _NOWHERE).min(axis=0)
        in_idle = np.where(left.idle >= devices, WHOLE - fillable[WHOLE - portion], _NOWHERE)
        cost = np.minimum(in_rest, in_idle)
        usable = np.maximum(left.usable - devices * cost, 0)
        idle = left.idle - devices * (in_idle < in_rest)
        return Left(usable, idle, left.free), (cost == _NOWHERE) & (self._devices[rows] > 0)


def _accelerators(outlook: Outlook, listed: Column, sizes: dict[str, Column]) -> Column:
    """Each node's devices, unless they are too plentiful to be worth keeping CPU for.

    Network interfaces and the like are: a node has more of them than cores, or more than four
    times as many as it could feed.
    """
    scarce = (listed <= MOST_DEVICES) & (listed <= sizes["cpu"] // 1_000)
    for name, typical in outlook.appetite.items():
        scarce &= 4 * sizes[name] // np.maximum(listed, 1) >= typical
    return np.where(scarce, listed, 0)


def _is_short(outlook: Outlook, devices: Column, sizes: dict[str, Column]) -> bool:
    """Whether the mix wants more than seven eighths of the CPU or memory beside the devices."""
    count = int(devices.sum())
    beside = {name: sum(sizes[name][devices > 0].tolist()) for name in outlook.appetite}
    return any(8 * count * typical > 7 * beside[name] for name, typical in outlook.appetite.items())


def _scarcity(outlook: Outlook, devices: Column, sizes: dict[str, Column]) -> Column:
    """In percent. Each habit's demand is spread over the devices of the nodes that it fits on."""
    classes = list(zip(devices.tolist(), *(each.tolist() for each in sizes.values()), strict=True))
    counts = Counter(classes)
    offered = np.array(list(counts), np.int64)
    supply = offered[:, 0] * np.array(list(counts.values()))
    asked = np.array([(each.count, each.cpu, each.memory) for each in outlook.demand], np.int64)
    fits = (asked[:, np.newaxis] <= offered).all(axis=2)
    parts = np.array(list(outlook.demand.values())) * supply.sum() // np.maximum(fits @ supply, 1)
    percents = np.maximum(parts @ fits // 1_000 - FAIR_LOAD, 0) // LOAD_PER_PERCENT
    by_class = dict(zip(counts, percents.tolist(), strict=True))
    return np.array([by_class[each] for each in classes], np.int64)
