"""The one model of nearness: levels of domains, each domain a set of node rows.

Domains are in order of name, so that the first of equals never depends on history.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from reckon.projections.nodes import Column, Mask, Nodes

UNLABELLED = "(none)"  # No label can have this value.


class Level:
    """A node may be in no domain of a level, and HyperNodes can put it in several."""

    def __init__(self, domains: Mapping[tuple[str, ...], Collection[int]], size: int) -> None:
        paths = sorted(path for path, rows in domains.items() if rows)
        self.names = ["/".join(each or '""' for each in path) for path in paths]
        self._size = size
        self._rows = np.fromiter(chain.from_iterable(domains[path] for path in paths), np.intp)
        self._bounds = np.cumsum([0, *(len(domains[path]) for path in paths)])
        self.overlaps = len(np.unique(self._rows)) < len(self._rows)

    def totals(self, by_node: Column) -> Column:
        """Each domain's sum."""
        if not self.names:
            return np.zeros(0, np.int64)
        return np.add.reduceat(by_node[self._rows], self._bounds[:-1])

    def nodes(self, domain: int) -> Mask:
        mask = np.zeros(self._size, np.bool_)
        mask[self._rows[self._bounds[domain] : self._bounds[domain + 1]]] = True
        return mask

    def in_multiples(self, by_node: Column, size: int) -> Column:
        """Each domain's sum, rounded down, on one of its nodes: fit only for summing further up."""
        rounded = np.zeros(self._size, np.int64)
        rounded[self._rows[self._bounds[:-1]]] = self.totals(by_node) // size * size
        return rounded


@dataclass(eq=False)
class Tree:
    levels: list[Level]  # Widest first.
    complete: Mask  # The nodes that have a place on every level.

    @property
    def nested(self) -> bool:
        """Whether each domain lies wholly inside or outside each wider one."""
        return not any(level.overlaps for level in self.levels)


def label_tree(nodes: Nodes, labels: Sequence[str]) -> Tree:
    """A domain goes by its whole path: two blocks may each have a rack `r1`."""
    domains: list[dict[tuple[str, ...], list[int]]] = [defaultdict(list) for _ in labels]
    complete = nodes.present.copy()
    for row in np.flatnonzero(nodes.present).tolist():
        own = nodes.at(row).labels
        path = tuple(own.get(label, UNLABELLED) for label in labels)
        for depth, label in enumerate(labels):
            if label in own:
                domains[depth][path[: depth + 1]].append(row)
            else:
                complete[row] = False
    return Tree([Level(each, len(nodes.rows)) for each in domains], complete)
