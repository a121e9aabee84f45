"""What earlier rounds worked out about nodes. It may make `decide` faster, never different.

Most entries are one integer for each node, recomputed only for the nodes that have changed.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar, cast

import numpy as np

from reckon.engine.devices import DeviceMemo
from reckon.engine.packing.packer import Packer
from reckon.engine.quota.stock import Stock
from reckon.events.observations import NodeSeen
from reckon.projections.journal import Journal
from reckon.projections.nodes import Column, Nodes, Rows

T = TypeVar("T")

KEPT_COLUMNS = 2_048
KEPT_WHOLES = 256
KEPT_TEXTS = 131_072  # Each node that ever was may have left one: its host name.


class _Entry:
    def __init__(self, journals: int) -> None:
        self.values: Column = np.zeros(0, np.int64)
        self.positions = [0] * journals


class ClusterMemo:
    def __init__(self) -> None:
        self.devices = DeviceMemo()
        self.stock = Stock(self.devices)
        self.packer = Packer()
        self._columns: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._wholes: dict[Hashable, object] = {}
        self._basis = 0, 0
        self._texts: list[str] = [""]
        self._codes: dict[str, int] = {"": 0}

    def column(
        self,
        key: Hashable,
        nodes: Nodes,
        journals: Sequence[Journal[str]],
        compute: Callable[[NodeSeen], int],
    ) -> Column:
        """`compute` for every node. It may depend only on `key` and on what the journals cover.

        The rows of absent nodes hold anything.
        """
        entry = self._entry(key, nodes, len(journals))
        for index, journal in enumerate(journals):
            if entry.positions[index] == journal.position:
                continue
            names = journal.since(entry.positions[index])
            for node in nodes.rows if names is None else map(nodes.get, set(names)):
                if node and node.seen:
                    entry.values[node.row] = compute(node.seen)
            entry.positions[index] = journal.position
        return entry.values

    def by_room(self, key: Hashable, nodes: Nodes, compute: Callable[[Rows], Column]) -> Column:
        """The same for what depends on `key` and on a node's own columns of room, and can be
        computed for many rows at once."""
        entry = self._entry(key, nodes, 1)
        if entry.positions[0] != nodes.changes:
            (changed,) = (nodes.last_change > entry.positions[0]).nonzero()
            entry.values[changed] = compute(changed)
            entry.positions[0] = nodes.changes
        return entry.values

    def of_all_nodes(self, key: Hashable, nodes: Nodes, compute: Callable[[], T]) -> T:
        """What depends on `key` and on all the nodes, but not on what runs there. Read only."""
        basis = nodes.journal.position, len(nodes.rows)
        if basis != self._basis or len(self._wholes) >= KEPT_WHOLES:
            self._basis, self._wholes = basis, {}
        if (found := self._wholes.get(key)) is None:
            found = self._wholes[key] = compute()
        return cast("T", found)

    def code(self, text: str) -> int:
        """A number that stands for a text in a column. The empty text is 0."""
        if text not in self._codes:
            self._codes[text] = len(self._texts)
            self._texts.append(text)
        return self._codes[text]

    def text(self, code: int) -> str:
        return self._texts[code]

    @property
    def overgrown(self) -> bool:
        """Columns hold the texts' codes, so neither can be dropped without the other."""
        return len(self._texts) > KEPT_TEXTS

    def _entry(self, key: Hashable, nodes: Nodes, journals: int) -> _Entry:
        entry = self._columns.get(key)
        if entry is None:
            entry = self._columns[key] = _Entry(journals)
            if len(self._columns) > KEPT_COLUMNS:
                self._columns.popitem(last=False)
        self._columns.move_to_end(key)
        if len(entry.values) < len(nodes.rows):
            entry.values = np.pad(entry.values, (0, len(nodes.rows) - len(entry.values)))
        return entry


class Memo:
    """Belongs to one `State`."""

    def __init__(self) -> None:
        self._clusters: dict[str, ClusterMemo] = {}

    def of(self, cluster: str) -> ClusterMemo:
        if cluster not in self._clusters or self._clusters[cluster].overgrown:
            self._clusters[cluster] = ClusterMemo()
        return self._clusters[cluster]
