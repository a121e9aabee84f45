"""What the cluster has that matches a request for devices, whoever is using it.

It prices claims that are not tried on nodes, and tells how many devices there are to divide.
"""

from collections import Counter
from typing import NamedTuple

from reckon.engine.devices import DeviceMemo
from reckon.engine.devices.screening import Ground, Rejection, judge
from reckon.events.devices import Alternative, ClaimSpec
from reckon.projections.cluster import Cluster
from reckon.projections.devices import Devices
from reckon.projections.devices.catalog import Catalog
from reckon.projections.quota.prices import device_amounts, device_resource, in_units, way_price

KEPT_REQUESTS = 256


class _Matches(NamedTuple):
    by_node: Counter[str]  # Under "" are those that several nodes can reach.
    dearest: Counter[str]  # The most of each amount that one of them would be charged.
    divisible: bool  # Some are partitions or can be shared.


class _Tally(NamedTuple):
    publications: int
    pools: dict[Catalog, _Matches]
    in_all: _Matches
    most_at_a_node: int


class Stock:
    """A cache: it counts a pool again only when that has been published anew."""

    def __init__(self, memo: DeviceMemo) -> None:
        self._selectors = memo.selectors
        self._edition: object = None
        self._tallies: dict[Alternative, _Tally] = {}

    def whole_devices(self, cluster: Cluster, device_class: str) -> int:
        """0 if it has partitions or shares, as the number that can be handed out then varies."""
        found = self._tally(cluster.devices, Alternative("", device_class)).in_all
        if found.divisible:
            return 0
        if not cluster.now.settings.scope.nodes:
            return found.by_node.total()
        ours = cluster.scope.has_node
        return sum(n for node, n in found.by_node.items() if not node or ours(node))

    def estimate(self, devices: Devices, spec: ClaimSpec) -> Counter[str]:
        """For its first choices: the dearest device that matches, and for `All` the fullest node.
        Where nothing matches, what it states."""
        total: Counter[str] = Counter()
        for way in (request.alternatives[0] for request in spec.requests):
            tally = self._tally(devices, way)
            if way.admin_access or not tally.most_at_a_node:
                total += way_price(way)
                continue
            count = way.count or tally.most_at_a_node
            for name, amount in {"": 1, **tally.in_all.dearest}.items():
                total[device_resource(way.device_class, name)] += count * amount
        return total

    def _tally(self, devices: Devices, way: Alternative) -> _Tally:
        inventory = devices.inventory
        if self._edition is not inventory.edition or len(self._tallies) > KEPT_REQUESTS:
            self._edition, self._tallies = inventory.edition, {}
        last = self._tallies.get(way)
        if last and last.publications == inventory.publications:
            return last
        known = last.pools if last else {}
        catalogs = (pool.catalog for pool in inventory.pools.values())
        pools = {each: known.get(each) or self._match(devices, each, way) for each in catalogs}
        self._tallies[way] = _add_up(inventory.publications, pools)
        return self._tallies[way]

    def _match(self, devices: Devices, catalog: Catalog, way: Alternative) -> _Matches:
        """A tainted device counts, as a tainted node does."""
        by_node, dearest, divisible = Counter[str](), Counter[str](), False
        usable = way.device_class in devices.classes and not catalog.problem
        for offer in catalog.offers.values() if usable else ():
            verdict, device = judge(devices, self._selectors, offer, way), offer.device
            if isinstance(verdict, Rejection) and verdict.ground is not Ground.TAINT:
                continue
            shares = {} if isinstance(verdict, Rejection) else verdict
            by_node[offer.reach.node] += 1
            dearest |= in_units(shares.items()) if device.shareable else device_amounts(device)
            divisible |= device.shareable or bool(device.consumes)
        return _Matches(by_node, dearest, divisible)


def _add_up(publications: int, pools: dict[Catalog, _Matches]) -> _Tally:
    by_node, dearest = Counter[str](), Counter[str]()
    for each in pools.values():
        by_node.update(each.by_node)
        dearest |= each.dearest
    in_all = _Matches(by_node, dearest, any(each.divisible for each in pools.values()))
    local = max((count for node, count in by_node.items() if node), default=0)
    return _Tally(publications, pools, in_all, local + by_node[""])
