"""Placing pods on the real state, in a way that can be undone. State is never copied."""

from collections import Counter
from typing import Self

from reckon.engine.fit import Fit
from reckon.engine.memo import ClusterMemo
from reckon.events.decisions import Placement
from reckon.projections.cluster import Cluster


class Trial:
    """Undoes everything on exit: only folding a recorded decision changes state for good."""

    def __init__(self, cluster: Cluster, memo: ClusterMemo) -> None:
        self.cluster = cluster
        self.fit = Fit(cluster, memo)
        self.placements: list[Placement] = []
        self.reserved: Counter[str] = Counter(cluster.reserved)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.roll_back(0)

    def place(self, placement: Placement) -> None:
        self.cluster.nodes.charge(placement.node, placement.requests, 1)
        self.cluster.devices.hold(placement.pod.uid, placement.claims)
        self.placements.append(placement)

    def roll_back(self, kept: int) -> None:
        """Undo all but the first so many placements."""
        while len(self.placements) > kept:
            placement = self.placements.pop()
            self.cluster.devices.release(placement.pod.uid, confirmed=False)
            self.cluster.nodes.charge(placement.node, placement.requests, -1)
