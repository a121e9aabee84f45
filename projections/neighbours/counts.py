"""Counts by node that take room only for the nodes that have any, and are ready for NumPy."""

from array import array
from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np

from reckon.projections.nodes import Column

K = TypeVar("K", bound=Hashable)


class Counts:
    """A column for each of thousands of selectors would be nearly all zeros."""

    __slots__ = ("_counts", "_places", "_rows")

    def __init__(self) -> None:
        self._places: dict[int, int] = {}
        self._rows = array("q")
        self._counts = array("q")

    def __bool__(self) -> bool:
        return bool(self._places)

    @property
    def rows(self) -> Column:
        """In no order that matters."""
        return np.array(self._rows, np.int64)

    @property
    def counts(self) -> Column:
        return np.array(self._counts, np.int64)

    def add(self, row: int, amount: int) -> None:
        place = self._places.setdefault(row, len(self._rows))
        if place == len(self._rows):
            self._rows.append(row)
            self._counts.append(0)
        self._counts[place] += amount
        if not self._counts[place]:
            self._places[self._rows[-1]] = place
            self._rows[place], self._counts[place] = self._rows[-1], self._counts[-1]
            del self._places[row], self._rows[-1], self._counts[-1]


class Filed(Generic[K]):
    """Counts under a heading and a key. Whatever falls to nothing is dropped."""

    def __init__(self) -> None:
        self._by_heading: dict[Hashable, dict[K, Counts]] = {}

    def under(self, heading: Hashable) -> dict[K, Counts]:
        return self._by_heading.get(heading) or {}

    def add(self, heading: Hashable, key: K, row: int, amount: int) -> None:
        filed = self._by_heading.setdefault(heading, {})
        counts = filed[key] = filed.get(key) or Counts()
        counts.add(row, amount)
        if not counts:
            del filed[key]
        if not filed:
            del self._by_heading[heading]
