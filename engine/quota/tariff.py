"""What a quota queue charges for a ticket's pods, in the resources that it covers."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from reckon.engine.quota.stock import Stock
from reckon.events.decisions import Placement, Seat
from reckon.events.devices import ClaimSource
from reckon.projections.cluster import Cluster
from reckon.projections.devices import ClaimKey, Need
from reckon.projections.quota.prices import (
    as_stated_quota,
    claim_price,
    class_of,
    device_resource,
    grant_price,
    mapped_devices,
    spec_price,
)
from reckon.projections.sums import Sums
from reckon.projections.tickets import Ask


class Tariff:
    def __init__(self, cluster: Cluster, namespace: str, covered: Collection[str]) -> None:
        self._cluster = cluster
        self._settings = cluster.now.settings.quotas
        self._namespace = namespace
        self._covered = covered

    def for_requests(self, ask: Ask) -> dict[str, int]:
        """Of one pod. An extended resource that DRA serves goes by its class's quota, if any."""
        requests = dict(ask.requests)
        devices: Sums[str] = Sums()
        need = self._cluster.devices.need("", self._namespace, (), ask.requests)
        for asked in need.extended_requests if isinstance(need, Need) else ():
            price = self._named({device_resource(asked.device_class): asked.count})
            if price and price.keys() <= set(self._covered):
                del requests[asked.resource]
                devices.update(price)
        if "pods" not in self._covered:
            del requests["pods"]
        stated = as_stated_quota(self._settings, requests)
        return self._declared(Counter(stated) + devices if devices else stated)

    def least_for_claims(self, ask: Ask, count: int) -> Counter[str]:
        """Of so many pods, whichever devices they get."""
        prices = (spec_price(spec, certain=True) for _, spec in ask.templates)
        return Counter(self.for_devices(_times(count, prices)))

    def estimate_claims(self, stock: Stock, ask: Ask, count: int, paid: set[str]) -> Counter[str]:
        """Of so many pods. A claim that they name is added to those `paid` for, if it is not."""
        devices = self._cluster.devices
        total = _times(count, (stock.estimate(devices, spec) for _, spec in ask.templates))
        for named in ask.pod_set.claims if count else ():
            claim = devices.claims.get((self._namespace, named.claim))
            if claim and named.source is ClaimSource.NAMED and claim.name not in paid:
                paid.add(claim.name)
                total += claim_price(devices, claim) or stock.estimate(devices, claim.spec)
        return Counter(self.for_devices(total))

    def for_grants(self, room: Placement | Seat) -> Iterator[tuple[ClaimKey, dict[str, int]]]:
        for grant in room.claims:
            if not grant.extended:  # Which is charged as a request.
                price = grant_price(self._cluster.devices, grant)
                yield (grant.namespace, grant.name), self.for_devices(price)

    def for_devices(self, price: Mapping[str, int]) -> dict[str, int]:
        return self._declared(self._named(price))

    def classes(self, resource: str) -> list[str]:
        mappings = (each for each in self._settings.device_mappings if each.resource == resource)
        return [name for each in mappings for name in each.classes] or [class_of(resource)]

    def _named(self, price: Mapping[str, int]) -> Counter[str]:
        """A class is charged if it is mapped, or if the queue covers it under its own name."""
        direct = Counter({name: n for name, n in price.items() if name in self._covered})
        return mapped_devices(self._settings, price) + direct

    def _declared(self, price: Mapping[str, int]) -> dict[str, int]:
        lenient = self._settings.ignore_undeclared
        return {name: n for name, n in price.items() if name in self._covered or not lenient}


def _times(count: int, prices: Iterable[Counter[str]]) -> Counter[str]:
    return Counter({name: count * n for name, n in sum(prices, Counter[str]()).items()})
