"""An inventory as the contents of ResourceSlices, within the API's limits.

Kubernetes 1.34 wants counters in the slice of the devices that consume them. Later releases
want them in slices of their own. Without counters the two layouts are the same.
"""

from collections.abc import Iterator
from typing import Any

from reckon.connectors.client import Json
from reckon.connectors.driver.inventory import Inventory

MOST_DEVICES = 128
MOST_DEVICES_WITH_TAINTS_OR_COUNTERS = 64
MOST_COUNTERS_BESIDE_DEVICES = 32
MOST_CONSUMED_BESIDE_DEVICES = 1024
MOST_COUNTER_SETS_APART = 8

GATES = {
    "taints": "DRADeviceTaints",
    "sharedCounters": "DRAPartitionableDevices",
    "consumesCounters": "DRAPartitionableDevices",
    "allowMultipleAllocations": "DRAConsumableCapacity",
    "requestPolicy": "DRAConsumableCapacity",
    "bindingConditions": "DRADeviceBindingConditions",
    "bindingFailureConditions": "DRADeviceBindingConditions",
}


def layouts(inventory: Inventory) -> list[list[Json]]:
    """The ways to lay out the slices, of which a server accepts one."""
    if not inventory.counter_sets:
        return [_counters_apart(inventory)]
    return [_counters_beside(inventory), _counters_apart(inventory)]


def dropped_fields(sent: Any, stored: Any) -> Iterator[str]:
    """The fields that an API server left out of what it stored, without a word."""
    if isinstance(sent, list):
        for pair in zip(sent, stored, strict=False):
            yield from dropped_fields(*pair)
    elif isinstance(sent, dict):
        for key, value in sent.items():
            if key in stored:
                yield from dropped_fields(value, stored[key])
            elif key in GATES:
                yield key


def _counters_apart(inventory: Inventory) -> list[Json]:
    devices = [device.published for device in inventory.devices.values()]
    counter_sets = _chunks(list(inventory.counter_sets.values()), MOST_COUNTER_SETS_APART)
    slices: list[Json] = [{"sharedCounters": chunk} for chunk in counter_sets]
    slices += [{"devices": chunk} for chunk in _chunks(devices, _most_devices(devices))]
    return slices or [{}]  # An empty pool says that the driver runs and has nothing.


def _counters_beside(inventory: Inventory) -> list[Json]:
    filled: list[list[Json]] = [[]]
    for group in _inseparable([device.published for device in inventory.devices.values()]):
        if filled[-1] and not _fits(filled[-1] + group, inventory):
            filled.append([])
        filled[-1] += group
    return [
        {"devices": devices, "sharedCounters": sets}
        if (sets := _counter_sets(devices, inventory))
        else {"devices": devices}
        for devices in filled
    ]


def _inseparable(devices: list[Json]) -> list[list[Json]]:
    """Group the devices that counter sets link, directly or through other devices."""
    groups: list[tuple[set[str], list[int]]] = []
    for position, device in enumerate(devices):
        names, members = _consumed_sets([device]), [position]
        for linked in [group for group in groups if group[0] & names]:
            groups.remove(linked)
            names |= linked[0]
            members += linked[1]
        groups.append((names, sorted(members)))
    return [[devices[n] for n in members] for members in sorted(group[1] for group in groups)]


def _fits(devices: list[Json], inventory: Inventory) -> bool:
    offered = sum(len(found["counters"]) for found in _counter_sets(devices, inventory))
    consumed = sum(len(consumption["counters"]) for consumption in _consumptions(devices))
    return (
        len(devices) <= _most_devices(devices)
        and offered <= MOST_COUNTERS_BESIDE_DEVICES
        and consumed <= MOST_CONSUMED_BESIDE_DEVICES
    )


def _most_devices(devices: list[Json]) -> int:
    if any("taints" in device or "consumesCounters" in device for device in devices):
        return MOST_DEVICES_WITH_TAINTS_OR_COUNTERS
    return MOST_DEVICES


def _counter_sets(devices: list[Json], inventory: Inventory) -> list[Json]:
    return [inventory.counter_sets[name] for name in sorted(_consumed_sets(devices))]


def _consumed_sets(devices: list[Json]) -> set[str]:
    return {consumption["counterSet"] for consumption in _consumptions(devices)}


def _consumptions(devices: list[Json]) -> list[Json]:
    return [found for device in devices for found in device.get("consumesCounters", ())]


def _chunks(items: list[Json], size: int) -> list[list[Json]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
