"""Nodes, what is taken on each, and the same figures as NumPy columns for scanning them all.

A node keeps its row for as long as it exists or has pods. Which row that is depends on history,
so ties are broken by `name_order`, never by row.

A node outside the scope has its row too, since its pods are neighbours, and is in no total.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from reckon.events.observations import NodeSeen
from reckon.events.values import Requirement, Resources
from reckon.projections.journal import Journal
from reckon.projections.matching import meets_all
from reckon.projections.sums import Sums

Column = NDArray[np.int64]
Mask = NDArray[np.bool_]  # True at the rows of some nodes.
Rows = NDArray[np.intp]  # The numbers of those rows.

# Columns saturate here (4 PiB), which leaves room to scale them by a thousand.
COLUMN_LIMIT = 2**52


class Node:
    """Pods can be seen before their node, and outlive it: then `seen` is None."""

    __slots__ = ("in_scope", "name", "row", "seen", "used")

    def __init__(self, name: str, row: int) -> None:
        self.name = name
        self.row = row
        self.seen: NodeSeen | None = None
        self.in_scope = False
        self.used: dict[str, int] = {}

    def allocatable(self, resource: str) -> int:
        return self.seen.allocatable.get(resource, 0) if self.seen else 0

    def free(self, resource: str) -> int:
        return max(0, self.allocatable(resource) - self.used.get(resource, 0))

    def is_overdrawn(self, resources: Iterable[str]) -> bool:
        offered, used = self.seen.allocatable if self.seen else {}, self.used
        return any(used.get(name, 0) > offered.get(name, 0) for name in resources)

    def room_for(self, requests: Resources, most: int) -> int:
        """How many such pods fit, up to so many."""
        offered, used = self.seen.allocatable if self.seen else {}, self.used
        for resource, amount in requests.items():
            free = offered.get(resource, 0) - used.get(resource, 0)
            if amount and free < most * amount:
                most = max(0, free) // amount
        return most


class Nodes:
    def __init__(self) -> None:
        self.rows: list[Node | None] = []
        self.present: NDArray[np.bool_] = np.zeros(0, np.bool_)
        self.free: dict[str, Column] = {}
        self.allocatable: dict[str, Column] = {}
        self.total: Counter[str] = Counter()
        self.total_free: Sums[str] = Sums()
        self.journal: Journal[str] = Journal()  # Changes to nodes, not to what runs on them.
        self.changes = 0  # Of either kind. Like a journal, these two are only for caches.
        self.last_change: Column = np.zeros(0, np.int64)
        self._selector: tuple[Requirement, ...] = ()
        self._by_name: dict[str, Node] = {}
        self._vacant: list[int] = []
        self._name_order: Column | None = None

    def __iter__(self) -> Iterator[Node]:
        """Those that exist, by name."""
        return (node for _, node in sorted(self._by_name.items()) if node.seen)

    def get(self, name: str) -> Node | None:
        return self._by_name.get(name)

    def at(self, row: int) -> NodeSeen:
        """The node in a row that is `present`."""
        node = self.rows[row]
        assert node is not None
        assert node.seen is not None
        return node.seen

    @property
    def name_order(self) -> Column:
        """Each row's place among the names."""
        if self._name_order is None:
            self._name_order = np.zeros(len(self.rows), np.int64)
            rows = [node.row for node in self]
            self._name_order[rows] = np.arange(len(rows))
        return self._name_order

    def selects(self, seen: NodeSeen) -> bool:
        """Whether it is in scope."""
        return not self._selector or meets_all(seen.labels, self._selector)

    def confine(self, selector: tuple[Requirement, ...]) -> None:
        if selector != self._selector:
            self._selector = selector
            for node in self:
                self._describe(node, node.seen)

    def observe(self, seen: NodeSeen) -> None:
        self._describe(self._ensure(seen.name), seen)

    def forget(self, seen: NodeSeen) -> None:
        node = self._by_name.get(seen.name)
        if node and node.seen and node.seen.uid == seen.uid:
            self._describe(node, None)
            self._drop_if_unused(node)

    def charge(self, name: str, requests: Resources, sign: int) -> None:
        """Take room on a node (1), or give it back (-1), or so many times as much."""
        node = self._by_name.get(name) or self._ensure(name)
        self.changes = self.last_change[node.row] = self.changes + 1
        used, offered = node.used, node.seen.allocatable if node.seen else {}
        for resource, amount in requests.items():
            before = used.pop(resource, 0)
            if after := before + sign * amount:
                used[resource] = after
            if limit := offered.get(resource):
                free = limit - after if after < limit else 0  # `max` would double the cost.
                if node.in_scope:
                    self.total_free[resource] += free - (limit - before if before < limit else 0)
                self.free[resource][node.row] = free if free < COLUMN_LIMIT else COLUMN_LIMIT
        if not used:
            self._drop_if_unused(node)

    def _describe(self, node: Node, seen: NodeSeen | None) -> None:
        for resource in node.seen.allocatable if node.seen else ():
            self._add_to_totals(node, resource, -1)
            self.free[resource][node.row] = self.allocatable[resource][node.row] = 0
        if (seen is None) != (node.seen is None):
            self._name_order = None
        node.seen, node.in_scope = seen, seen is not None and self.selects(seen)
        self.present[node.row] = seen is not None
        for resource, limit in seen.allocatable.items() if seen else ():
            if resource not in self.free:
                self.free[resource] = np.zeros(len(self.rows), np.int64)
                self.allocatable[resource] = np.zeros(len(self.rows), np.int64)
            self._add_to_totals(node, resource, 1)
            self.free[resource][node.row] = min(node.free(resource), COLUMN_LIMIT)
            self.allocatable[resource][node.row] = min(limit, COLUMN_LIMIT)
        self.journal.note(node.name)
        self.changes = self.last_change[node.row] = self.changes + 1

    def _add_to_totals(self, node: Node, resource: str, sign: int) -> None:
        """Even a node that adds nothing makes its resources known."""
        times = sign if node.in_scope else 0
        self.total[resource] += times * node.allocatable(resource)
        self.total_free[resource] += times * node.free(resource)

    def _ensure(self, name: str) -> Node:
        node = self._by_name.get(name)
        if node is None:
            if not self._vacant:
                self._grow()
            node = self._by_name[name] = Node(name, self._vacant.pop())
            self.rows[node.row] = node
        return node

    def _drop_if_unused(self, node: Node) -> None:
        if node.seen is None and not node.used:
            del self._by_name[node.name]
            self.rows[node.row] = None
            self._vacant.append(node.row)

    def _grow(self) -> None:
        size = len(self.rows)
        extra = max(16, size // 4)
        self.rows += [None] * extra
        self._vacant += reversed(range(size, size + extra))
        self.present = np.pad(self.present, (0, extra))
        self.last_change = np.pad(self.last_change, (0, extra))
        for columns in (self.free, self.allocatable):
            for resource, column in columns.items():
                columns[resource] = np.pad(column, (0, extra))
        self._name_order = None
