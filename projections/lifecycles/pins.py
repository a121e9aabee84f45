"""Which nodes may have to be pinned against scale-down, or unpinned."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from reckon.events.decisions import Seat
from reckon.events.observations import NodeSeen, Seen
from reckon.events.policies import AutoscalerSeen
from reckon.events.settings import Pinning
from reckon.projections.lifecycles.docket import Tracker

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class Pins(Tracker):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def is_wanted(self, node: NodeSeen) -> bool:
        return self._in_use and self._cluster.seating.holds_on(node.name)

    def follow_seats(self, seats: Iterable[Seat]) -> None:
        """They have been taken or given back for good, and not in a trial."""
        for seat in seats if self._in_use else ():
            if (node := self._cluster.nodes.get(seat.node)) and node.seen:
                self._review(node.seen)

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        if isinstance(new, NodeSeen):
            self._review(new)
        elif isinstance(new or old, AutoscalerSeen):
            self.reconsider()

    def reconsider(self) -> None:
        for node in self._cluster.nodes.rows:
            if node and node.seen:
                self._review(node.seen)

    @property
    def _in_use(self) -> bool:
        chosen = self._cluster.now.settings.pinning
        if chosen is Pinning.AUTO:
            return self._cluster.queues.autoscalers.any
        return chosen is Pinning.ALWAYS

    def _review(self, node: NodeSeen) -> None:
        if node.pinned != self.is_wanted(node):
            self._cluster.docket.touch(node.uid)
