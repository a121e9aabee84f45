"""What the allocator remembers between calls. Losing any of it changes no answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reckon.engine.devices.cel import Selectors
from reckon.engine.devices.screening import Screening, merge, screen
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
class _Stock:
    """One pool's devices of one reach. All nodes within that reach share it."""

    offers: list[Offer]
    screenings: dict[Alternative, Screening] = field(default_factory=dict)


@dataclass(slots=True)
class Site:
    """The devices that one node can reach."""

    local: list[Catalog]
    labels: Mapping[str, str]
    stocks: list[_Stock] = field(default_factory=list)
    spoiled: list[Pool] = field(default_factory=list)
    screenings: dict[Alternative, Screening] = field(default_factory=dict)

    @property
    def offers(self) -> list[Offer]:
        return [offer for stock in self.stocks for offer in stock.offers]


class DeviceMemo:
    """Serves any number of `Devices`, but is fastest with one.

    `give_ups` counts the searches that ran out of steps. Their outcome is never remembered, so
    how much it rises during a call does not depend on the memo.
    """

    def __init__(self) -> None:
        self.selectors = Selectors()
        self.give_ups = 0
        self._edition: object = None
        self._sites: dict[str, Site] = {}
        self._roaming: dict[tuple[Catalog, Reach], _Stock] = {}
        self._entries = 0

    def site(self, devices: Devices, node: str, labels: Mapping[str, str]) -> Site:
        inventory = devices.inventory
        if self._entries > KEPT_ENTRIES or self._edition is not inventory.edition:
            self._sites.clear()
            self._roaming.clear()
            self._edition, self._entries = inventory.edition, 0
        local = [pool.catalog for pool in inventory.local_pools(node)]
        site = self._sites.get(node)
        if (
            site is None
            or site.local != local
            or (site.labels is not labels and site.labels != labels)
        ):
            frozen = labels if isinstance(labels, Labels) else dict(labels)
            site = self._sites[node] = Site(local, frozen)
            self._survey(devices, node, site)
            self._entries += _OVERHEAD + len(site.stocks)
        return site

    def screening(self, devices: Devices, site: Site, alternative: Alternative) -> Screening:
        found = site.screenings.get(alternative)
        if found is None:
            parts = [self._screen(devices, stock, alternative) for stock in site.stocks]
            spoiled = spell_spoiled(site.spoiled[0]) if site.spoiled else ""
            found = site.screenings[alternative] = merge(parts, spoiled)
            # A merged list holds only pointers, which are a tenth of what they point to.
            self._entries += _OVERHEAD + (0 if found in parts else len(found.candidates) // 10)
        return found

    def _screen(self, devices: Devices, stock: _Stock, alternative: Alternative) -> Screening:
        found = stock.screenings.get(alternative)
        if found is None:
            found = screen(devices, self.selectors, stock.offers, alternative)
            stock.screenings[alternative] = found
            self._entries += _OVERHEAD + len(found.candidates) + len(found.faults)
        return found

    def _survey(self, devices: Devices, node: str, site: Site) -> None:
        inventory = devices.inventory
        pools = {p.key: p for p in (*inventory.local_pools(node), *inventory.roaming_pools())}
        for key in sorted(pools):
            catalog = pools[key].catalog
            reaches = _reaches(catalog, node, site.labels)
            if reaches and catalog.problem:
                site.spoiled.append(pools[key])
                continue
            for reach in reaches:
                stock = _Stock(catalog.reaches[reach])
                if not reach.node:
                    stock = self._roaming.setdefault((catalog, reach), stock)
                site.stocks.append(stock)


def spell_spoiled(pool: Pool) -> str:
    return f"{'/'.join(pool.key)} is incomplete or invalid: {pool.catalog.problem}"


def reachable(catalog: Catalog, node: str, labels: Mapping[str, str]) -> list[Offer]:
    """The pool's devices that the node can use."""
    return [offer for reach in _reaches(catalog, node, labels) for offer in catalog.reaches[reach]]


def _reaches(catalog: Catalog, node: str, labels: Mapping[str, str]) -> list[Reach]:
    own = [Reach(node)] if Reach(node) in catalog.reaches else []
    return own + [
        r for r in catalog.roaming if r.term is None or node_matches(node, labels, r.term)
    ]
