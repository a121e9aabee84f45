"""Rows for `reckon get devices` and `reckon get pools`. Taint rules may need CEL, hence here."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

import msgspec

from reckon.engine.devices.memo import DeviceMemo
from reckon.engine.devices.taints import spell_taint, taints_of
from reckon.events.devices import to_decimal
from reckon.events.values import Taint
from reckon.projections.devices import Devices
from reckon.projections.devices.catalog import Offer
from reckon.projections.devices.pools import Pool
from reckon.projections.matching import blocking_taint


class DeviceState(StrEnum):
    """A device is allocated once any claim has any of it; a withdrawn one is no longer listed."""

    AVAILABLE = "available"
    ALLOCATED = "allocated"
    UNAVAILABLE = "unavailable"
    WITHDRAWN = "withdrawn"


class DeviceRow(msgspec.Struct, frozen=True, rename="camel"):
    """`node` is empty if the device is not tied to one. `reason` says why it is unavailable."""

    driver: str
    pool: str
    name: str
    node: str
    state: DeviceState
    reason: str = ""
    claims: tuple[str, ...] = ()
    taints: tuple[str, ...] = ()
    shareable: bool = False
    attributes: dict[str, str] = {}
    capacity: dict[str, str] = {}
    consumed: dict[str, str] = {}


class PoolRow(msgspec.Struct, frozen=True, rename="camel"):
    """Named as in the status of a ResourcePoolStatusRequest."""

    driver: str
    pool_name: str
    generation: int
    node_name: str
    resource_slice_count: int
    total_devices: int
    allocated_devices: int
    available_devices: int
    unavailable_devices: int
    validation_error: str


def device_rows(devices: Devices, memo: DeviceMemo) -> list[DeviceRow]:
    pools = devices.inventory.pools
    return [row for key in sorted(pools) for row in rows_of_pool(devices, memo, pools[key])]


def pool_rows(devices: Devices, memo: DeviceMemo) -> list[PoolRow]:
    pools = devices.inventory.pools
    return [pool_row(devices, memo, pools[key]) for key in sorted(pools) if pools[key].slices]


def pool_row(devices: Devices, memo: DeviceMemo, pool: Pool) -> PoolRow:
    catalog = pool.catalog
    states = Counter(row.state for row in rows_of_pool(devices, memo, pool))
    nodes = {reach.node for reach in catalog.reaches}
    return PoolRow(
        driver=pool.key[0],
        pool_name=pool.key[1],
        generation=catalog.generation,
        node_name=nodes.pop() if len(nodes) == 1 else "",
        resource_slice_count=len(catalog.slices),
        total_devices=len(catalog.offers),
        allocated_devices=states[DeviceState.ALLOCATED],
        available_devices=states[DeviceState.AVAILABLE],
        unavailable_devices=states[DeviceState.UNAVAILABLE],
        validation_error=catalog.problem,
    )


def rows_of_pool(devices: Devices, memo: DeviceMemo, pool: Pool) -> Iterator[DeviceRow]:
    for name, offer in pool.catalog.offers.items():
        taints = taints_of(devices, memo.selectors, offer)
        reason = "" if offer.in_use else _hindrance(pool, offer, taints)
        idle = DeviceState.UNAVAILABLE if reason else DeviceState.AVAILABLE
        yield DeviceRow(
            *offer.key,
            node=offer.reach.node,
            state=DeviceState.ALLOCATED if offer.in_use else idle,
            reason=reason,
            claims=_claims(pool, name),
            taints=tuple(map(spell_taint, taints)),
            shareable=offer.device.shareable,
            attributes={each.name: ",".join(each.values) for each in offer.device.attributes},
            capacity={each.name: each.value for each in offer.device.capacities},
            consumed={g.name: to_decimal(g.used) for g in offer.capacities.values() if g.used},
        )
    for name in sorted(pool.holdings.keys() - pool.catalog.offers.keys()):
        yield DeviceRow(*pool.key, name, "", DeviceState.WITHDRAWN, claims=_claims(pool, name))


def _claims(pool: Pool, device: str) -> tuple[str, ...]:
    return tuple(sorted({"/".join(holding.claim) for holding in pool.holdings.get(device, ())}))


def _hindrance(pool: Pool, offer: Offer, taints: tuple[Taint, ...]) -> str:
    if pool.catalog.problem:
        return f"its pool is unusable: {pool.catalog.problem}"
    if offer.device.unsupported:
        return f"it uses {', '.join(offer.device.unsupported)}, which Reckon does not implement"
    if taint := blocking_taint(taints, ()):
        return f"it is tainted {spell_taint(taint)}"
    if counter := offer.short_counter():
        return f"other partitions use its share of counter {counter.name}"
    return ""
