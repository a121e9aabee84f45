"""What the allocator remembers between calls. Losing any of it changes no answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reckon.engine.devices.cel import Selectors
from reckon.engine.devices.screening import Screening, screen
from reckon.events.devices import Alternative, Reach
from reckon.events.values import Labels
from reckon.projections.devices import Devices
from reckon.projections.devices.catalog import Catalog, Offer
from reckon.projections.devices.pools import Pool
from reckon.projections.matching import node_matches

KEPT_ENTRIES = 1_000_000
"""Of sites, screenings and the devices in them together: about 100 MB."""
_OVERHEAD = 4


@dataclass(slots=True)
class Site:
    """The devices that one node can reach, in order of pool, slice and listing."""

    edition: object
    local: list[Catalog]
    labels: Mapping[str, str]
    offers: list[Offer] = field(default_factory=list)
    spoiled: list[Pool] = field(default_factory=list)
    screenings: dict[Alternative, Screening] = field(default_factory=dict)


class DeviceMemo:
    """Serves any number of `Devices`, but is fastest with one."""

    def __init__(self) -> None:
        self.selectors = Selectors()
        self._sites: dict[str, Site] = {}
        self._entries = 0

    def site(self, devices: Devices, node: str, labels: Mapping[str, str]) -> Site:
        inventory = devices.inventory
        if self._entries > KEPT_ENTRIES:
            self._sites.clear()
            self._entries = 0
        local = [pool.catalog for pool in inventory.local_pools(node)]
        site = self._sites.get(node)
        if (
            site is None
            or site.edition is not inventory.edition
            or site.local != local
            or (site.labels is not labels and site.labels != labels)
        ):
            frozen = labels if isinstance(labels, Labels) else dict(labels)
            site = self._sites[node] = Site(inventory.edition, local, frozen)
            _survey(devices, node, site)
            self._entries += _OVERHEAD + len(site.offers)
        return site

    def screening(self, devices: Devices, site: Site, alternative: Alternative) -> Screening:
        found = site.screenings.get(alternative)
        if found is None:
            found = screen(devices, self.selectors, site.offers, alternative)
            site.screenings[alternative] = found
            self._entries += _OVERHEAD + len(found.candidates) + len(found.faults)
        return found


def reachable(catalog: Catalog, node: str, labels: Mapping[str, str]) -> list[Offer] | None:
    """The pool's devices that the node can use, or None if the pool does not serve it at all."""
    reaches = {r for r in catalog.roaming if r.term is None or node_matches(node, labels, r.term)}
    if not reaches:
        return catalog.local.get(node, []) if Reach(node) in catalog.reaches else None
    return [o for o in catalog.offers.values() if o.reach.node == node or o.reach in reaches]


def _survey(devices: Devices, node: str, site: Site) -> None:
    inventory = devices.inventory
    pools = {pool.key: pool for pool in (*inventory.local_pools(node), *inventory.roaming_pools())}
    for key in sorted(pools):
        catalog = pools[key].catalog
        offers = reachable(catalog, node, site.labels)
        if offers is not None and catalog.problem:
            site.spoiled.append(pools[key])
        elif offers:
            site.offers += offers
    site.offers.sort(key=lambda offer: bool(offer.device.binding_conditions))
