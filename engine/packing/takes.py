"""What a pod would take of each node's DRA devices, foreseen without a search.

This only ranks nodes: whether the pod fits, and on which devices, is for the allocator to say.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from reckon.engine.devices.capacity import asked_of, charges
from reckon.events.devices import Alternative, DeviceRequest
from reckon.events.observations import NodeSeen
from reckon.projections.cluster import Cluster
from reckon.projections.devices import Devices, Need
from reckon.projections.devices.portions import portion
from reckon.projections.nodes import Column

if TYPE_CHECKING:
    from reckon.engine.memo import ClusterMemo

_PORTIONS = 1_024  # One column holds the number of devices, times this, plus the portion.


class Take(NamedTuple):
    """For each node, so many devices and such a portion of each; none where it has no match."""

    devices: Column
    portion: Column


def open_requests(devices: Devices, need: Need | None) -> tuple[DeviceRequest, ...]:
    """Those that have yet to be met. One for an extended resource is named after it."""
    if need is None:
        return ()
    claims = (c for c in need.claims if c.allocation is None and not devices.holders(c.uid))
    extended = (
        DeviceRequest(each.resource, (Alternative("", each.device_class, each.count),))
        for each in need.extended_requests
    )
    return (*(request for claim in claims for request in claim.spec.requests), *extended)


def take(cluster: Cluster, memo: ClusterMemo, driver: str, request: DeviceRequest) -> Take:
    nodes, devices = cluster.nodes, cluster.devices

    def foresee(node: NodeSeen) -> int:
        if "/" in request.name and node.allocatable.get(request.name):
            return 0  # A device plugin serves it there.
        ways = (_foresee(devices, memo, driver, node, each) for each in request.alternatives)
        return next(filter(None, ways), 0)

    journals = [nodes.journal, devices.inventory.listings]
    both = memo.column(("take", driver, request), nodes, journals, foresee)
    return Take(both // _PORTIONS, both & (_PORTIONS - 1))


def _foresee(
    devices: Devices, memo: ClusterMemo, driver: str, node: NodeSeen, way: Alternative
) -> int:
    if way.admin_access or way.device_class not in devices.classes:
        return 0
    # Requests that differ only in their amounts share this screening.
    selection = Alternative("", way.device_class, 1, way.selectors, (), way.tolerations)
    site = memo.devices.site(devices, node.name, node.labels)
    offers = [each.offer for each in memo.devices.screening(devices, site, selection).candidates]
    own = [offer for offer in offers if offer.key[0] == driver and offer.reach.node]
    for offer in sorted(own, key=lambda offer: offer.size):
        charged = charges(driver, offer.device, asked_of(offer.device, way))
        if isinstance(charged, dict):
            return min(way.count or len(own), len(own)) * _PORTIONS + portion(offer, charged)
    return 0
