"""How many of some pods each domain has room for, by counting alone."""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from reckon.engine.fit import Fit
from reckon.engine.topology.atlas import Ladder
from reckon.engine.topology.slots import PLENTY, slots
from reckon.engine.topology.trees import Tree
from reckon.projections.demand import Candidate, Shape
from reckon.projections.nodes import Column, Mask

MOST_KINDS = 8  # The rarer ones are left to the real attempt.


class Link(NamedTuple):
    """A tie, in this cluster."""

    key: Hashable
    ladder: Ladder


class Member(NamedTuple):
    candidate: Candidate
    kind: int  # Equal for pods of one shape, bonds apart, that have the same ladders.
    links: tuple[Link, ...]  # Those still to be honoured, outermost first.


class Room:
    """Never too low for what is required. With `wishes`, it takes what is preferred as required."""

    def __init__(
        self, fit: Fit, members: Sequence[Member], within: Mask, tree: Tree, wishes: bool = False
    ) -> None:
        self._tree = tree
        self._wishes = wishes
        self._pods = len(members)
        by_kind: dict[int, list[Member]] = {}
        for member in members:
            by_kind.setdefault(member.kind, []).append(member)
        self._kinds = sorted(by_kind.values(), key=len, reverse=True)[:MOST_KINDS]
        self._uncounted = len(members) - sum(map(len, self._kinds))
        self._slots = [slots(fit, kind[0].candidate, within) for kind in self._kinds]
        # Whatever is at least as large as a pod takes one of its slots.
        shapes = [(kind[0].candidate.shape, len(kind)) for kind in self._kinds]
        self._rivals = [sum(n for other, n in shapes if _covers(other, own)) for own, _ in shapes]

    @property
    def hopeless(self) -> bool:
        """Whether all nodes together have too little."""
        return any(s.sum() < rivals for s, rivals in zip(self._slots, self._rivals, strict=True))

    def at(self, depth: int) -> Column:
        """For each domain of a level: as many as there are pods or more, if they may all fit."""
        level = self._tree.levels[depth]
        spare = np.full(len(level.names), PLENTY * PLENTY)
        apart = np.full(len(level.names), self._uncounted)
        for kind, by_node, rivals in zip(self._kinds, self._slots, self._rivals, strict=True):
            whole = level.totals(self._in_units(kind, by_node, depth))
            spare = np.minimum(spare, np.minimum(level.totals(by_node) - rivals, whole - len(kind)))
            apart += whole
        room: Column = np.clip(self._pods + spare, 0, apart)
        return room

    def _in_units(self, kind: list[Member], by_node: Column, depth: int) -> Column:
        """Leaves out the slots that no whole slice or subgroup could use."""
        narrowest = len(self._tree.levels)
        for index, (_, ladder) in reversed(list(enumerate(kind[0].links))):
            binding = ladder.tree is self._tree and (ladder.required or self._wishes)
            if binding and depth <= ladder.target <= narrowest and self._tree.nested:
                size = gcd(*Counter(member.links[index].key for member in kind).values())
                by_node = self._tree.levels[ladder.target].in_multiples(by_node, size)
                narrowest = ladder.target
        return by_node


def _covers(large: Shape, small: Shape) -> bool:
    return (
        large.constraints == small.constraints
        and large.company == small.company
        and small.volumes in (None, large.volumes)
        and small.devices in (None, large.devices)
        and all(large.requests.get(name, 0) >= n for name, n in small.requests.items())
    )
