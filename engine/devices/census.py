"""Questions about a need over many nodes that take no search."""

from collections.abc import Iterator, Sequence

from reckon.engine.devices.memo import DeviceMemo
from reckon.engine.devices.screening import DeviceCandidate, obstacle
from reckon.engine.devices.tally import UNLIMITED
from reckon.events.devices import Alternative
from reckon.events.observations import NodeSeen
from reckon.projections.devices import Devices, Need


def most_served(devices: Devices, memo: DeviceMemo, need: Need, nodes: Sequence[NodeSeen]) -> int:
    """No more pods than this can each have what the need asks, from these nodes' free devices."""
    most = UNLIMITED
    for alternative in _certain(need, nodes) if need.generic else ():
        sites = (memo.site(devices, node.name, node.labels) for node in nodes)
        screenings = dict.fromkeys(memo.screening(devices, site, alternative) for site in sites)
        found = {c.offer: c for screening in screenings for c in screening.candidates}
        most = min(most, sum(map(_seats, found.values())) // (alternative.count or 1))
    return most


def _certain(need: Need, nodes: Sequence[NodeSeen]) -> Iterator[Alternative]:
    """What each pod takes, whichever of the nodes it goes to."""
    for claim in need.claims:
        for first, *others in (request.alternatives for request in claim.spec.requests):
            if not others and not first.admin_access:
                yield first
    for asked in need.extended_requests:
        if not any(node.allocatable.get(asked.resource) for node in nodes):
            yield Alternative(asked.resource, asked.device_class, asked.count)


def _seats(candidate: DeviceCandidate) -> int:
    if obstacle(candidate):
        return 0
    if not candidate.offer.device.shareable:
        return 1
    return min(((g.limit - g.used) // n for g, n in candidate.shares if n), default=UNLIMITED)


def selections(devices: Devices, need: Need) -> frozenset[Alternative]:
    """The need's classes and selectors alone, which many needs have in common."""
    asked = [(each.device_class, tuple[str, ...]()) for each in need.extended_requests]
    for claim in need.claims:
        for request in claim.spec.requests if claim.allocation is None else ():
            asked += [(each.device_class, each.selectors) for each in request.alternatives]
    return frozenset(
        Alternative("", name, selectors=selectors)
        for name, selectors in asked
        if name in devices.classes and (selectors or devices.classes[name].selectors)
    )


def any_fails(
    devices: Devices, memo: DeviceMemo, chosen: frozenset[Alternative], node: NodeSeen
) -> bool:
    """Whether one of these `selections` gives an error for a device that the node can reach."""
    site = memo.site(devices, node.name, node.labels)
    return any(memo.screening(devices, site, each).faults for each in chosen)
