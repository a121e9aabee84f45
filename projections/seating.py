"""Room that is kept for pods that are not there yet.

A seat is charged to its node and its devices like a pod, even while the pods that it waits for
still have them. So what they give up is never free for anybody else.
"""

from collections import Counter
from collections.abc import Iterable

from reckon.events.decisions import Seat
from reckon.projections.devices import ClaimKey, Devices, Stir
from reckon.projections.neighbours.census import Census
from reckon.projections.nodes import Nodes
from reckon.projections.volumes.usage import Usage

_HELD_FOR = "(held for) "


class Seating:
    def __init__(self, nodes: Nodes, devices: Devices, census: Census, storage: Usage) -> None:
        self._storage = storage
        self._census = census
        self._nodes = nodes
        self._devices = devices
        self._held: dict[str, Counter[str]] = {}

    def in_use(self, node_name: str, resource: str) -> int:
        """What real pods take on a node."""
        node, held = self._nodes.get(node_name), self._held.get(node_name)
        return (node.used.get(resource, 0) if node else 0) - (held[resource] if held else 0)

    def holds_on(self, node_name: str) -> bool:
        return node_name in self._held

    def take(self, seats: Iterable[Seat]) -> None:
        for seat in seats:
            self._nodes.charge(seat.node, seat.requests, 1)
            if seat.likeness:
                self._census.seat(seat.likeness, seat.node, 1)
            if seat.mounts:
                self._storage.count(seat.mounts, seat.node, 1, seat=True)
            self._held.setdefault(seat.node, Counter()).update(seat.requests)
            for grant in seat.claims:
                self._devices.inventory.take(_holder(grant.namespace, grant.name), grant.allocation)

    def give_back(self, seats: Iterable[Seat]) -> list[Stir]:
        stirs = []
        for seat in seats:
            if seat.likeness:
                self._census.seat(seat.likeness, seat.node, -1)
            if seat.mounts:
                self._storage.count(seat.mounts, seat.node, -1, seat=True)
            self._nodes.charge(seat.node, seat.requests, -1)
            self._held[seat.node] -= Counter(seat.requests)
            if not self._held[seat.node]:
                del self._held[seat.node]
            stirs.append(Stir(nodes=(seat.node,)))
            for grant in seat.claims:
                holder = _holder(grant.namespace, grant.name)
                stirs.append(self._devices.inventory.give_back(holder, grant.allocation))
        return stirs


def is_seat(holder: ClaimKey) -> bool:
    return holder[1].startswith(_HELD_FOR)


def _holder(namespace: str, claim: str) -> ClaimKey:
    """Not the claim itself, which is not allocated, and which no pod may join."""
    return namespace, _HELD_FOR + claim
