"""Devices in thousandths of a physical one: what a request takes of it, and what is left.

A shared device is as full as its fullest capacity. The partitions of one counter set are one
device, which is as full as its counters are on average. All is rounded down, so whatever really
fits in what is left also does by these figures.
"""

from collections import defaultdict
from collections.abc import Mapping

from reckon.projections.devices.catalog import WHOLE, Bank, Gauge, Offer
from reckon.projections.devices.inventory import Inventory


def portion(offer: Offer, charged: Mapping[str, int]) -> int:
    """From 1 to `WHOLE`. `charged` has billionths of its capacities, if it is shareable."""
    if offer.banks:
        gauges = sum(len(bank.gauges) for bank in offer.banks)
        parts = sum(_part(gauge, amount) for gauge, amount in offer.counters)
        found = parts * len(offer.banks) // gauges if parts else WHOLE
    else:
        shares = (_part(gauge, charged.get(name, 0)) for name, gauge in offer.capacities.items())
        found = max(shares, default=WHOLE)
    return max(1, min(found, WHOLE))


def rests(inventory: Inventory, node: str) -> dict[str, list[int]]:
    """What is left of each of the node's own physical devices, by driver."""
    found: dict[str, list[int]] = defaultdict(list)
    for pool in inventory.local_pools(node):
        banks: dict[Bank, None] = {}
        for offer in () if pool.catalog.problem else pool.catalog.local.get(node, ()):
            if offer.banks:
                banks |= dict.fromkeys(offer.banks)
            else:
                found[pool.key[0]].append(rest(offer))
        for bank in banks:
            left = [_left(gauge) for gauge in bank.gauges.values()] or [WHOLE]
            found[pool.key[0]].append(sum(left) // len(left))
    return found


def rest(offer: Offer) -> int:
    """Of a device that is no partition."""
    if not offer.in_use:
        return WHOLE
    return 0 if offer.taken else min([WHOLE - 1, *map(_left, offer.capacities.values())])


def _left(gauge: Gauge) -> int:
    return _part(gauge, gauge.limit - gauge.used) if gauge.used else WHOLE


def _part(gauge: Gauge, amount: int) -> int:
    return max(0, min(amount * WHOLE // gauge.limit, WHOLE)) if gauge.limit else 0
