"""Room that is kept for pods that are not there yet.

A seat is charged to its node and its devices like a pod, even while the pods that it waits for
still have them. So what they give up is never free for anybody else.
"""

from collections.abc import Collection, Iterable
from itertools import groupby
from operator import attrgetter

from reckon.events.decisions import Placement, Seat
from reckon.events.values import Resources
from reckon.projections.devices import ClaimKey, Devices, Stir
from reckon.projections.neighbours.census import Census
from reckon.projections.nodes import Nodes
from reckon.projections.sums import Sums
from reckon.projections.volumes.usage import Usage

_HELD_FOR = "(held for) "
_ROOM = attrgetter("node", "requests")


class Seating:
    def __init__(self, nodes: Nodes, devices: Devices, census: Census, storage: Usage) -> None:
        self._storage = storage
        self._census = census
        self._nodes = nodes
        self._devices = devices
        self._held: dict[str, Sums[str]] = {}

    def in_use(self, node_name: str, resource: str) -> int:
        """What real pods take on a node."""
        node, held = self._nodes.get(node_name), self._held.get(node_name)
        return (node.used.get(resource, 0) if node else 0) - (held[resource] if held else 0)

    def holds_on(self, node_name: str) -> bool:
        return node_name in self._held

    def take(self, seats: Collection[Seat]) -> None:
        for node, requests, count in in_runs(seats):
            self._nodes.charge(node, requests, count)
            self._held.setdefault(node, Sums()).add(requests, count)
        for seat in seats:
            if seat.likeness:
                self._census.seat(seat.likeness, seat.node, 1)
            if seat.mounts:
                self._storage.count(seat.mounts, seat.node, 1, seat=True)
            for grant in seat.claims:
                self._devices.inventory.take(_holder(grant.namespace, grant.name), grant.allocation)

    def give_back(self, seats: Collection[Seat]) -> list[Stir]:
        stirs = []
        for seat in seats:
            if seat.likeness:
                self._census.seat(seat.likeness, seat.node, -1)
            if seat.mounts:
                self._storage.count(seat.mounts, seat.node, -1, seat=True)
            for grant in seat.claims:
                holder = _holder(grant.namespace, grant.name)
                stirs.append(self._devices.inventory.give_back(holder, grant.allocation))
        for node, requests, count in in_runs(seats):
            self._nodes.charge(node, requests, -count)
            self._held[node].add(requests, -count)
            if not any(self._held[node].values()):
                del self._held[node]
            stirs.append(Stir(nodes=(node,)))
        return stirs


def in_runs(rooms: Iterable[Seat | Placement]) -> list[tuple[str, Resources, int]]:
    """Each node and request, with how many in a row have them. Most of a gang is one run."""
    return [(*room, len(list(run))) for room, run in groupby(rooms, _ROOM)]


def is_seat(holder: ClaimKey) -> bool:
    return holder[1].startswith(_HELD_FOR)


def _holder(namespace: str, claim: str) -> ClaimKey:
    """Not the claim itself, which is not allocated, and which no pod may join."""
    return namespace, _HELD_FOR + claim
