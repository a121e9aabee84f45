"""One pool: its slices, and the ledger of who holds its devices."""

from typing import NamedTuple

from reckon.events.devices import Amount, Device, SliceSeen, to_nanos
from reckon.projections.devices.catalog import Catalog, Costs
from reckon.projections.devices.stir import ClaimKey

PoolKey = tuple[str, str]
"""Driver and pool. Drivers often name their pools after the node, so the name is not enough."""


class Holding(NamedTuple):
    """A claim's title to a device.

    A decision and the allocation that it leads to give equal holdings. The ledger counts how many
    sources vouch for each and charges it once, so there is neither a gap nor a double charge.
    """

    claim: ClaimKey
    share_id: str
    consumed: tuple[Amount, ...]


class LastListing(NamedTuple):
    generation: int
    slice_name: str
    device: Device


class Pool:
    def __init__(self, key: PoolKey) -> None:
        self.key = key
        self.slices: dict[str, SliceSeen] = {}
        self.holdings: dict[str, dict[Holding, int]] = {}
        self.withdrawn: dict[str, LastListing] = {}
        self._catalog: Catalog | None = None

    @property
    def catalog(self) -> Catalog:
        """Built when first needed, so that a pool of many slices is not rebuilt for each."""
        if self._catalog is None:
            self._catalog = catalog = Catalog(self.slices.values())
            for device, holdings in self.holdings.items():
                self._charge_counters(catalog, device, 1)
                for holding in holdings:
                    _charge_capacity(catalog, device, holding, 1)
        return self._catalog

    def publish(self, part: SliceSeen) -> None:
        self.slices[part.name] = part
        self._catalog = None

    def withdraw(self, name: str) -> None:
        """A partition in use keeps its counters whether or not the driver still lists it."""
        part = self.slices.pop(name)
        for device in part.devices:
            if device.name in self.holdings:
                known = self.withdrawn.get(device.name)
                if known is None or known.generation <= part.generation:
                    self.withdrawn[device.name] = LastListing(part.generation, name, device)
        self._catalog = None

    def recall(self, withdrawn: LastListing) -> None:
        self.withdrawn[withdrawn.device.name] = withdrawn
        self._catalog = None

    def take(self, device: str, holding: Holding) -> bool:
        """Returns whether the holding is new."""
        holdings = self.holdings.setdefault(device, {})
        sources = holdings[holding] = holdings.get(holding, 0) + 1
        if sources == 1 and self._catalog:
            _charge_capacity(self._catalog, device, holding, 1)
            if len(holdings) == 1:
                self._charge_counters(self._catalog, device, 1)
        return sources == 1

    def give_back(self, device: str, holding: Holding) -> bool:
        """Returns whether the holding has ended."""
        holdings = self.holdings[device]
        holdings[holding] -= 1
        if holdings[holding]:
            return False
        del holdings[holding]
        if self._catalog:
            _charge_capacity(self._catalog, device, holding, -1)
            if not holdings:
                self._charge_counters(self._catalog, device, -1)
        if not holdings:
            del self.holdings[device]
        return True

    def forget_unheld(self) -> None:
        self.withdrawn = {
            name: last for name, last in self.withdrawn.items() if name in self.holdings
        }

    def counters_of(self, device: str) -> Costs:
        """What a device takes of the counters, going by its newest known listing."""
        if offer := self.catalog.offers.get(device):
            return offer.counters
        listings = [
            LastListing(part.generation, part.name, listed)
            for part in self.slices.values()
            for listed in part.devices
            if listed.name == device
        ]
        if device in self.withdrawn:
            listings.append(self.withdrawn[device])
        if not listings:
            return ()
        newest = max(listings, key=lambda listing: (listing.generation, listing.slice_name))
        return self.catalog.costs(newest.device, newest.slice_name)

    def _charge_counters(self, catalog: Catalog, device: str, sign: int) -> None:
        if catalog.banks:
            for gauge, amount in self.counters_of(device):
                gauge.used += sign * amount


def _charge_capacity(catalog: Catalog, device: str, holding: Holding, sign: int) -> None:
    offer = catalog.offers.get(device)
    if offer is None:
        return
    if not holding.share_id:
        offer.owners += sign
        return
    offer.sharers += sign
    for amount in holding.consumed:
        if gauge := offer.capacities.get(amount.name):
            gauge.used += sign * to_nanos(amount.value)
