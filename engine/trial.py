"""Placing pods and charging queues on the real state, in a way that can be undone.

State is never copied.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from reckon.engine.budgets import Budgets
from reckon.engine.fit import Fit
from reckon.engine.memo import ClusterMemo
from reckon.engine.restraint import Restraint
from reckon.events.decisions import Evicted, Placement, Seat
from reckon.events.observations import PodSeen
from reckon.events.settings import Strategy
from reckon.events.volumes import Mounts
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate, Shape
from reckon.projections.quota.accounts import AccountId, Charge, Use
from reckon.projections.quota.consumption import weighed
from reckon.projections.seating import in_runs
from reckon.projections.workloads import Workload

if TYPE_CHECKING:
    from reckon.engine.trials import Trials


class Trial:
    """Undoes everything on exit: only folding a recorded decision changes state for good."""

    def __init__(self, cluster: Cluster, memo: ClusterMemo) -> None:
        self.cluster = cluster
        self.peers: Trials | None = None  # Those of the other clusters, in a real round.
        self.restraint = Restraint(cluster)
        self.fit = Fit(cluster, memo)
        self.stock = memo.stock
        self.placements: list[Placement] = []
        self.reserved: Counter[str] = Counter(cluster.reserved)
        self.budgets = Budgets(cluster)
        self.moved: set[str] = set()  # The workloads that this round has decided something for.
        self.doomed: list[Evicted] = []  # By advice earlier in the round. A real round ends there.
        self.starting = bool(cluster.ticket_lives.starting)  # No more quota is granted for now.
        self.penalties: Counter[AccountId] = Counter()  # What it has added to past use.
        self.reservations = [
            w for w in cluster.holding.values() if w.hold and w.hold.decision.reservation
        ]
        self._changes: list[tuple[Sequence[Charge], Sequence[Seat], int]] = []
        self._neighbours: dict[int, PodSeen] = {}  # The placed pods that rules concern, by index.
        self._mounts: dict[int, Mounts] = {}  # Likewise, of those that have volumes.
        self._lifted: set[str] = set()  # The workloads whose holds are off the books.
        self._streak: Shape | None = None  # Of the last pod, if it went to its best node.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.roll_back(0)
        while self._changes:
            charges, seats, sign = self._changes.pop()
            self._change(charges, seats, -sign)

    def book(
        self, charges: Iterable[Charge] = (), seats: Iterable[Seat] = (), sign: int = 1
    ) -> None:
        """Add these (1) or lift them (-1), for the rest of the round."""
        change = tuple(charges), tuple(seats), sign
        if change[0] or change[1]:
            self._changes.append(change)
            self._change(*change)

    def book_hold(self, workload: Workload, sign: int) -> None:
        """Lift a hold (-1) or put it back (1), unless that is how it is already."""
        if workload.hold and (workload.key in self._lifted) == (sign > 0):
            self._lifted ^= {workload.key}
            held = (charge for charge in workload.charges if charge.use is Use.HELD)
            self.book(held, workload.seats.values(), sign)

    @contextmanager
    def without_holds(self, workloads: Sequence[Workload]) -> Iterator[None]:
        """One that was taken up earlier in the round has nothing more to give."""
        standing = [each for each in workloads if each.key not in self._lifted]
        for workload in standing:
            self.book_hold(workload, -1)
        yield
        for workload in standing:
            self.book_hold(workload, 1)

    def past_use(self, local: AccountId) -> int:
        now, consumption = self.cluster.now, self.cluster.books.consumption.get(local)
        usage = now.settings.quotas.usage
        if usage is None or consumption is None:
            return 0
        return weighed(usage, consumption.levels(usage, now.time_ms)) + self.penalties[local]

    def room_changed(self) -> None:
        """The node of the last pod may no longer be the best for its like."""
        self._streak = None

    def place_best(self, candidate: Candidate) -> bool:
        """Put a pod on its best node, if it fits on any."""
        if self.place_beside_their_like([candidate]):
            return True
        spot = self.fit.best(candidate)
        if spot is None:
            return False
        self.place(spot.placement, candidate)
        settings = self.cluster.now.settings
        if candidate.plain and settings.placement is not Strategy.SPREAD and not settings.scoring:
            self._streak = candidate.shape
        return True

    def place_beside_their_like(self, alike: Sequence[Candidate], start: int = 0) -> int:
        """How many of these pods of one shape, from `start` on, it put where the last one went.

        A pod makes its node fuller, and so still the best for the next of its shape, unless that
        one would waste more there.
        """
        if start == len(alike) or alike[start].shape != self._streak:
            return 0
        last, nodes = self.placements[-1], self.cluster.nodes
        node = nodes.get(last.node)
        count = node.room_for(last.requests, len(alike) - start) if node else 0
        if node and count and self.cluster.now.settings.placement is Strategy.LEAST_WASTE:
            room = count
            count = self.fit.memo.packer.followers(self.cluster, node.row, last.requests, room)
            self._streak = self._streak if count == room else None
        if count:
            nodes.charge(last.node, last.requests, count)
            following = alike[start : start + count]
            self.placements += [replace(last, pod=each.pod.ref) for each in following]
        return count

    def place(self, placement: Placement, candidate: Candidate) -> None:
        self._streak = None
        self.cluster.nodes.charge(placement.node, placement.requests, 1)
        self.cluster.devices.hold(placement.pod.uid, placement.claims)
        if candidate.shape.company:
            self._neighbours[len(self.placements)] = candidate.pod.seen
            self.cluster.census.count(candidate.pod.seen, placement.node, 1)
        if candidate.volumes:
            mounts = candidate.volumes.mounts(placement.volumes)
            self._mounts[len(self.placements)] = mounts
            self.cluster.storage.usage.count(mounts, placement.node, 1)
        self.placements.append(placement)

    def fill(self, seats: Sequence[Seat], placements: Sequence[Placement]) -> None:
        """Put pods that ask for nothing but room `instead_of` these seats."""
        self.book(seats=seats, sign=-1)
        for node, requests, count in in_runs(placements):
            self.cluster.nodes.charge(node, requests, count)
        self.placements += placements

    def roll_back(self, kept: int) -> None:
        """Undo all but the first so many placements."""
        self._streak = None
        undone = self.placements[kept:]
        del self.placements[kept:]
        for index, placement in reversed(list(enumerate(undone, kept))):
            if pod := self._neighbours.pop(index, None):
                self.cluster.census.count(pod, placement.node, -1)
            if mounts := self._mounts.pop(index, None):
                self.cluster.storage.usage.count(mounts, placement.node, -1)
            if placement.claims:
                self.cluster.devices.release(placement.pod.uid, confirmed=False)
        for node, requests, count in in_runs(undone):
            self.cluster.nodes.charge(node, requests, -count)

    def _change(self, charges: Sequence[Charge], seats: Sequence[Seat], sign: int) -> None:
        self.cluster.books.ledger.book(charges, sign)
        if seats:
            self.room_changed()
            (self.cluster.seating.take if sign > 0 else self.cluster.seating.give_back)(seats)
