"""The one fit check: where a pod can go, and what stands in its way elsewhere."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from reckon.engine.device_fit import DeviceFit, Equipped
from reckon.engine.filters import objection
from reckon.engine.memo import ClusterMemo
from reckon.engine.neighbours.rules import Rules
from reckon.engine.scoring import best_row, scores
from reckon.engine.volumes.mounting import Mounting
from reckon.events.decisions import Placement, Seat
from reckon.events.devices import ClaimGrant
from reckon.events.reasons import Obstacle
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate
from reckon.projections.nodes import COLUMN_LIMIT, Column, Mask

MOST_OBSTACLES = 8
OUT_OF_SCOPE = "outside Reckon's scope"


class Spot(NamedTuple):
    row: int
    placement: Placement


class Fit:
    """Reads the cluster as it stands, with whatever a trial has placed on it."""

    def __init__(self, cluster: Cluster, memo: ClusterMemo) -> None:
        self.cluster = cluster
        self.nodes = cluster.nodes
        self.memo = memo
        self._avoided: list[int] = []
        self._confines: Mask | None = None
        self._heeds_seats = True

    @contextmanager
    def avoiding(self, names: Iterable[str]) -> Iterator[None]:
        """Meanwhile, no pod is eligible for these nodes."""
        self._avoided = self._rows(names)
        try:
            yield
        finally:
            self._avoided = []

    @contextmanager
    def confined(self, nodes: Mask) -> Iterator[None]:
        """Meanwhile, pods are eligible for these nodes at most."""
        outer = self._confines
        self._confines = nodes if outer is None else outer & nodes
        try:
            yield
        finally:
            self._confines = outer

    @contextmanager
    def on_its_own_seat(self) -> Iterator[None]:
        """Meanwhile, only real pods are neighbours: the other seats were planned around this."""
        self._heeds_seats = False
        try:
            yield
        finally:
            self._heeds_seats = True

    def rules(self, candidate: Candidate) -> Rules | None:
        company = candidate.shape.company
        return company and Rules(self.cluster, self.memo, company, self._heeds_seats)

    def mounting(self, candidate: Candidate) -> Mounting | None:
        return candidate.volumes and Mounting(self.cluster, self.memo, candidate.volumes)

    def best(self, candidate: Candidate, allowed: Mask | None = None) -> Spot | None:
        roomy = self.roomy(candidate)
        (rows,) = (roomy if allowed is None else roomy & allowed).nonzero()
        if not len(rows):
            return None
        claims: tuple[ClaimGrant, ...] = ()
        if candidate.need is None:
            row = best_row(self.cluster, self.memo, candidate, rows)
        else:
            score = rows if len(rows) == 1 else scores(self.cluster, self.memo, candidate, rows)
            found = DeviceFit(self.cluster, self.memo, candidate).best(rows, score)
            if not isinstance(found, Equipped):
                return None
            row, claims = found
        node, pod = self.nodes.at(row), candidate.pod
        placement = Placement(pod.ref, node.name, node.uid, pod.seen.requests, claims, len(rows))
        if mounting := self.mounting(candidate):
            placement = replace(placement, volumes=mounting.choices(node))
        return Spot(row, placement)

    def instead_of(self, seat: Seat, candidate: Candidate) -> Placement | None:
        """What `best` would say of the seat's node without the seat, if the pod asks for just its
        room and may have it. That takes no look at other nodes, and the seat may stay meanwhile."""
        shape, node = candidate.shape, self.nodes.get(seat.node)
        if not candidate.plain or shape.avoided or seat.claims or seat.requests != shape.requests:
            return None
        if node is None or node.seen is None or self._objections(candidate)[node.row]:
            return None
        if node.is_overdrawn(shape.requests):
            return None
        return Placement(
            candidate.pod.ref, node.name, node.seen.uid, shape.requests, (), 1, seat.id
        )

    def eligible(self, candidate: Candidate) -> Mask:
        """The nodes that it could use if they had room, and the rest of its gang were placed."""
        mask = self._willing(candidate)
        if candidate.shape.avoided:
            mask[self._rows(candidate.shape.avoided)] = False
        if self._avoided:
            mask[self._avoided] = False
        if self._confines is not None:
            mask &= self._confines
        if mounting := self.mounting(candidate):
            for _, closed in mounting.closures():
                mask &= ~closed
        if rules := self.rules(candidate):
            for _, closed in rules.closed_for_good():
                mask &= ~closed
        return mask

    def possible(self, candidate: Candidate) -> Mask:
        """The eligible nodes that have room, devices apart."""
        mask = self.eligible(candidate)
        for _, amount, free in self._supplies(candidate):
            mask &= free >= amount
        return mask

    def roomy(self, candidate: Candidate) -> Mask:
        """Those of them that it could go to now."""
        mask = self.possible(candidate)
        if rules := self.rules(candidate):
            for _, closed in rules.closed_for_now():
                mask &= ~closed
        return mask

    def slots(self, candidate: Candidate, enough: int, alone: bool = False) -> int:
        """At most how many such pods fit, devices apart, counting `enough` on a node.

        `alone` says that no pods of other shapes come with them.
        """
        slots, rules = self.slots_by_node(candidate, enough), self.rules(candidate)
        most = rules.most(slots, alone) if rules else int(slots.sum())
        mounting = self.mounting(candidate)
        return min(most, mounting.most()) if mounting else most

    def slots_by_node(self, candidate: Candidate, enough: int) -> Column:
        slots: Column = np.where(self.eligible(candidate), enough, 0)
        for _, amount, free in self._supplies(candidate):
            slots = np.minimum(slots, free // amount)
        if mounting := self.mounting(candidate):
            slots = mounting.cap(slots)
        rules = self.rules(candidate)
        return rules.one_to_a_node(slots) if rules else slots

    def slots_if_empty(self, candidate: Candidate, enough: int) -> int:
        """The same as `slots`, if nothing ran anywhere."""
        slots: Column = np.where(self._willing(candidate), enough, 0)
        for resource, amount in candidate.shape.requests.items():
            if not (candidate.need and resource in candidate.need.extended):
                offered = self.nodes.allocatable.get(resource, 0)
                slots = np.minimum(slots, offered // min(amount, COLUMN_LIMIT + 1))
        if mounting := self.mounting(candidate):
            for _, closed in mounting.out_of_reach():
                slots[closed] = 0
        rules = self.rules(candidate)
        return int((rules.one_to_a_node(slots) if rules else slots).sum())

    def obstacles(self, candidate: Candidate) -> tuple[Obstacle, ...]:
        """Why no node fits. A node counts once, or once for each resource that it lacks."""
        counts: Counter[str] = Counter()
        objections = self._objections(candidate)[self.nodes.present]
        self._count(counts, objections[objections != 0])
        eligible = self._willing(candidate)
        if self._confines is not None:
            counts["outside its topology"] = int(np.count_nonzero(eligible & ~self._confines))
            eligible &= self._confines
        if avoided := self._rows(candidate.shape.avoided):
            counts["avoided after failures to start"] = int(np.count_nonzero(eligible[avoided]))
            eligible[avoided] = False
        stateful = self.mounting(candidate), self.rules(candidate)
        for text, closed in (pair for each in stateful if each for pair in each.closures()):
            counts[text] += int(np.count_nonzero(eligible & closed))
            eligible &= ~closed
        for resource, amount, free in self._supplies(candidate):
            text = "with too many pods" if resource == "pods" else f"Insufficient {resource}"
            counts[text] = int(np.count_nonzero(eligible & (free < amount)))
        rows = np.flatnonzero(self.roomy(candidate))
        if candidate.need is not None and len(rows):
            score = scores(self.cluster, self.memo, candidate, rows)
            refusals = DeviceFit(self.cluster, self.memo, candidate).best(rows, score)
            if not isinstance(refusals, Equipped):
                self._count(counts, refusals)
        ranked = sorted((-nodes, text) for text, nodes in counts.items() if nodes)
        found = [Obstacle(text, -nodes) for nodes, text in ranked]
        if len(found) > MOST_OBSTACLES:
            rest = sum(obstacle.nodes for obstacle in found[MOST_OBSTACLES - 1 :])
            found[MOST_OBSTACLES - 1 :] = [Obstacle("ruled out in other ways", rest)]
        return tuple(found)

    def _supplies(self, candidate: Candidate) -> Iterator[tuple[str, int, Column]]:
        """Each resource that the pod asks for, with the amount and what each node has free."""
        for resource, amount in candidate.shape.requests.items():
            free = self.nodes.free.get(resource)
            if candidate.need and resource in candidate.need.extended:
                if free is None:
                    continue
                # Where no device plugin offers it, DRA has the say.
                free = np.where(self.nodes.allocatable[resource] > 0, free, COLUMN_LIMIT)
            if free is None:
                free = np.zeros(len(self.nodes.rows), np.int64)
            yield resource, min(amount, COLUMN_LIMIT + 1), free

    def _rows(self, names: Iterable[str]) -> list[int]:
        return [node.row for node in map(self.nodes.get, names) if node]

    def _objections(self, candidate: Candidate) -> Column:
        constraints, memo, ours = candidate.shape.constraints, self.memo, self.nodes.selects
        return memo.column(
            ("objections", constraints),
            self.nodes,
            [self.nodes.journal],
            lambda node: memo.code(objection(constraints, node) if ours(node) else OUT_OF_SCOPE),
        )

    def _willing(self, candidate: Candidate) -> Mask:
        def willing() -> Mask:
            mask: Mask = self.nodes.present & (self._objections(candidate) == 0)
            return mask

        key = "willing", candidate.shape.constraints
        return self.memo.of_all_nodes(key, self.nodes, willing).copy()

    def _count(self, counts: Counter[str], codes: Column) -> None:
        for code, nodes in zip(*np.unique(codes, return_counts=True), strict=True):
            counts[self.memo.text(int(code))] += int(nodes)
