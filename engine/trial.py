"""Placing pods on the real state, in a way that can be undone. State is never copied."""

from collections import Counter
from typing import Self

from msgspec.structs import replace

from reckon.engine.fit import Fit
from reckon.engine.memo import ClusterMemo
from reckon.events.decisions import Placement
from reckon.events.settings import Policy
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate, Shape


class Trial:
    """Undoes everything on exit: only folding a recorded decision changes state for good."""

    def __init__(self, cluster: Cluster, memo: ClusterMemo) -> None:
        self.cluster = cluster
        self.fit = Fit(cluster, memo)
        self.placements: list[Placement] = []
        self.reserved: Counter[str] = Counter(cluster.reserved)
        self._streak: Shape | None = None  # Of the last pod, if it went to its best node.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.roll_back(0)

    def place_best(self, candidate: Candidate) -> bool:
        """Put a pod on its best node, if it fits on any."""
        placement = self._beside_its_like(candidate)
        if placement is None:
            spot = self.fit.best(candidate)
            if spot is None:
                return False
            placement = spot.placement
        self.place(placement)
        settings = self.cluster.now.settings
        if candidate.need is None and settings.placement is Policy.PACK and not settings.scoring:
            self._streak = candidate.shape
        return True

    def place(self, placement: Placement) -> None:
        self._streak = None
        self.cluster.nodes.charge(placement.node, placement.requests, 1)
        self.cluster.devices.hold(placement.pod.uid, placement.claims)
        self.placements.append(placement)

    def roll_back(self, kept: int) -> None:
        """Undo all but the first so many placements."""
        self._streak = None
        while len(self.placements) > kept:
            placement = self.placements.pop()
            self.cluster.devices.release(placement.pod.uid, confirmed=False)
            self.cluster.nodes.charge(placement.node, placement.requests, -1)

    def _beside_its_like(self, candidate: Candidate) -> Placement | None:
        """In packing, a pod makes its node still better for the next of its shape."""
        if candidate.shape != self._streak:
            return None
        last = self.placements[-1]
        node = self.cluster.nodes.get(last.node)
        if node and all(node.free(name) >= amount for name, amount in last.requests.items()):
            return replace(last, pod=candidate.pod.ref)
        return None
