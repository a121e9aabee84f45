"""What requests and devices cost, in the resources that quotas name.

A claim is priced by what it was really given. Each device counts once under
`deviceclass/<class>`, and each of its amounts under `<name>.deviceclass/<class>`: the share that
was allotted, the counters that a partition takes, or else all of a device's capacity.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from reckon.events.devices import (
    Allocation,
    Alternative,
    Amount,
    Capacity,
    ClaimGrant,
    ClaimSeen,
    ClaimSpec,
    CounterSet,
    Device,
    to_nanos,
)
from reckon.events.settings import Quotas
from reckon.events.vgpu import MEMORY, MEMORY_RESOURCE, is_relative
from reckon.projections.devices import Devices
from reckon.projections.sums import Sums

NANO = 10**9
CLASS_PREFIX = "deviceclass/"
_UNKNOWN = Device("")


class _Item(NamedTuple):
    """All that the price of one allocated device depends on."""

    device_class: str
    capacities: tuple[Capacity, ...]
    consumes: tuple[CounterSet, ...]
    shared: bool
    relative: bool
    consumed: tuple[Amount, ...]


def device_resource(device_class: str, amount: str = "") -> str:
    dimension = f"{amount.rpartition('/')[2]}." if amount else ""
    return f"{dimension}{CLASS_PREFIX}{device_class}"


def class_of(resource: str) -> str:
    """The device class that a resource counts or measures, if it does."""
    dimension, prefix, device_class = resource.partition(CLASS_PREFIX)
    return device_class if prefix and dimension[-1:] in ("", ".") else ""


def grant_price(devices: Devices, grant: ClaimGrant) -> Mapping[str, int]:
    claim = devices.claims.get((grant.namespace, grant.name))
    classes = _classes(claim.spec) if claim else {}
    classes |= {request: use.name for use in grant.classes for request in use.requests}
    classes |= {asked.resource: asked.device_class for asked in grant.extended}
    return _price(devices, classes, grant.allocation)


def claim_price(devices: Devices, claim: ClaimSeen) -> Mapping[str, int]:
    return _price(devices, _classes(claim.spec), claim.allocation or Allocation())


def spec_price(spec: ClaimSpec, *, certain: bool) -> Counter[str]:
    """Before there are devices to price: what it is `certain` to cost whichever way its requests
    are met, or else what its first choices do."""
    total: Counter[str] = Counter()
    for request in spec.requests:
        prices = list(map(way_price, request.alternatives[: None if certain else 1]))
        for name in prices[0] if prices else ():
            total[name] += min(price[name] for price in prices)
    return +total


def way_price(way: Alternative) -> Counter[str]:
    """By what it states alone. `All` is at least one."""
    count = 0 if way.admin_access else way.count or 1
    amounts = {"": 1, **_units(way.capacities)}
    return Counter({device_resource(way.device_class, k): count * n for k, n in amounts.items()})


def device_amounts(device: Device) -> Counter[str]:
    """Of one that is taken whole."""
    return _whole(device.capacities, device.consumes)


def in_units(nanos: Iterable[tuple[str, int]]) -> Counter[str]:
    """Rounded up, and named without their domains."""
    total: Counter[str] = Counter()
    for name, amount in nanos:
        total[name.rpartition("/")[2]] += -(-amount // NANO)
    return total


def as_stated_quota(settings: Quotas, requests: Mapping[str, int]) -> dict[str, int]:
    """What a quota queue charges for requests, once some are excluded and some transformed."""
    counted = {n: v for n, v in requests.items() if not n.startswith(settings.excluded_prefixes)}
    total: Sums[str] = Sums(counted)
    for rule in settings.transformations:
        if rule.input in counted:
            nanos = _nanos(rule.input, counted[rule.input])
            if rule.multiply_by in counted:
                nanos = nanos * _nanos(rule.multiply_by, counted[rule.multiply_by]) // NANO
            total[rule.input] -= counted[rule.input] if rule.replace else 0
            for name, each in rule.all_outputs_nano().items():
                total[name] += -(-each * nanos // (NANO * _nanos(name, 1)))
    return {name: n for name, n in sorted(total.items()) if n > 0}


def mapped_devices(settings: Quotas, devices: Mapping[str, int]) -> Counter[str]:
    total: Counter[str] = Counter()
    for mapping in settings.device_mappings:
        for device_class in mapping.classes:
            total[mapping.resource] += devices.get(device_resource(device_class, mapping.amount), 0)
    return +total


def _nanos(resource: str, units: int) -> int:
    return units * (NANO // 1_000 if resource == "cpu" else NANO)


def _classes(spec: ClaimSpec) -> dict[str, str]:
    return {way.name: way.device_class for each in spec.requests for way in each.alternatives}


def _price(
    devices: Devices, classes: Mapping[str, str], allocation: Allocation
) -> Mapping[str, int]:
    items = []
    for given in allocation.devices:
        if not given.admin_access and (device_class := classes.get(given.request)):
            pool = devices.inventory.pools.get((given.driver, given.pool))
            offer = pool.catalog.offers.get(given.device) if pool and not given.share_id else None
            device = offer.device if offer else _UNKNOWN
            share = bool(given.share_id), is_relative(given.request), given.consumed
            items.append(_Item(device_class, device.capacities, device.consumes, *share))
    return _total(tuple(items))


@lru_cache(maxsize=4_096)
def _total(items: tuple[_Item, ...]) -> Mapping[str, int]:
    """Like claims share it."""
    total: Counter[str] = Counter()
    for item in items:
        total[device_resource(item.device_class)] += 1
        amounts = _units(item.consumed) if item.shared else _whole(item.capacities, item.consumes)
        for name, amount in amounts.items():
            total[device_resource(item.device_class, name)] += amount
        if item.relative:
            total[MEMORY_RESOURCE] += _units(item.consumed)[MEMORY]
    return +total


def _whole(capacities: Iterable[Capacity], consumes: Iterable[CounterSet]) -> Counter[str]:
    whole = (Amount(each.name, each.value) for each in capacities)
    return _units(whole) | _units(counter for each in consumes for counter in each.counters)


def _units(amounts: Iterable[Amount]) -> Counter[str]:
    return in_units((amount.name, to_nanos(amount.value)) for amount in amounts)
