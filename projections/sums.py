"""A `Counter` for sums that change with nearly every event."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

K = TypeVar("K")


class Sums(Counter[K]):
    # Counter has these two in Python, which makes every assignment to a key slow as well.
    __init__ = dict.__init__
    __delitem__ = dict.__delitem__  # type: ignore[assignment]

    def add(self, amounts: Mapping[K, int], sign: int) -> None:
        for key, amount in amounts.items():
            self[key] = self.get(key, 0) + sign * amount
