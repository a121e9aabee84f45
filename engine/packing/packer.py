"""A pod's loss on every node, worked out again only for the nodes that have changed."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from functools import reduce
from operator import or_, sub
from typing import TYPE_CHECKING

from reckon.engine.packing.outlook import Outlook, outlooks
from reckon.engine.packing.shelves import Shelf, Shelves
from reckon.engine.packing.takes import Take, open_requests, take
from reckon.engine.packing.worth import Worth
from reckon.events.devices import DeviceRequest
from reckon.events.values import Resources
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate
from reckon.projections.nodes import Column, Nodes

if TYPE_CHECKING:
    from reckon.engine.memo import ClusterMemo

KEPT_REQUESTS = 256  # For each kind of device.
LOOK_AHEAD = 32  # Pods on one node. The next is scored afresh.
FEW_NODES = 6  # Up to so many are quicker one by one.


class _Losses:
    """For one kind of device."""

    def __init__(self, nodes: Nodes, outlook: Outlook, shelf: Shelf | None) -> None:
        self.worth = Worth(nodes, outlook, shelf)
        self._sources: list[Nodes | Shelf] = [nodes, shelf] if shelf else [nodes]
        self._known: OrderedDict[Hashable, tuple[list[int], Column]] = OrderedDict()

    def of(self, key: Hashable, requests: Resources, takes: Sequence[Take]) -> Column:
        if key in self._known:
            then, losses = self._known.pop(key)
            changed = (e.last_change > n for e, n in zip(self._sources, then, strict=True))
            (stale,) = reduce(or_, changed).nonzero()
            if len(stale) > FEW_NODES or (takes and len(stale)):
                losses[stale] = self.worth.losses(stale, requests, takes)
            else:
                for row in stale.tolist():
                    losses[row] = sub(*self.worth.series(row, requests, range(2)))
        else:
            losses = self.worth.losses(slice(None), requests, takes)
        self._known[key] = [each.changes for each in self._sources], losses
        if len(self._known) > KEPT_REQUESTS:
            self._known.popitem(last=False)
        return losses


class Packer:
    """Part of a memo: losing it changes no answer."""

    def __init__(self) -> None:
        self.shelves = Shelves()
        self._basis: Hashable = None
        self._kinds: list[_Losses] = []

    def losses(self, cluster: Cluster, memo: ClusterMemo, candidate: Candidate) -> Column | None:
        """The worth that each node would lose. None until a pod has used an accelerator."""
        requests, total = candidate.shape.requests, None
        wanted = open_requests(cluster.devices, candidate.need)
        for each in self._current(cluster):
            kind = each.worth.kind
            own: tuple[DeviceRequest, ...] = () if "/" in kind else wanted
            takes = [take(cluster, memo, kind, request) for request in own]
            losses = each.of((requests, own), requests, takes)
            total = losses if total is None else total + losses
        return total

    def followers(self, cluster: Cluster, row: int, requests: Resources, most: int) -> int:
        """A pod that uses no DRA has just gone to this node, its best. How many of the next, which
        are like it and fit there, would lose no more than it did? It is the best for those too."""
        if not (kinds := self._current(cluster)):
            return most
        most = min(most, LOOK_AHEAD)
        series = (each.worth.series(row, requests, range(-1, most + 1)) for each in kinds)
        worths = list(map(sum, zip(*series, strict=True)))
        own, *losses = map(sub, worths, worths[1:])
        return next((count for count, loss in enumerate(losses) if loss > own), most)

    def _current(self, cluster: Cluster) -> list[_Losses]:
        nodes, learned = cluster.nodes, cluster.mix.learned
        if not learned.habits:
            return []
        shelves, listings = self.shelves.of(cluster), cluster.devices.inventory.listings
        basis = learned, nodes.journal.position, listings.position, len(nodes.rows)
        if basis != self._basis:
            self._basis = basis
            known = (o for o in outlooks(learned) if o.kind in shelves or o.kind in nodes.free)
            self._kinds = [_Losses(nodes, each, shelves.get(each.kind)) for each in known]
        return self._kinds
