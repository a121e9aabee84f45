"""A bounded record of what changed, from which a cache catches up without starting over.

A journal is not state: nothing that is decided may depend on its contents.
"""

from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

KEPT = 65_536


class Journal(Generic[K]):
    def __init__(self) -> None:
        self._start = 1  # A reader at position 0 has seen nothing.
        self._keys: list[K] = []

    @property
    def position(self) -> int:
        return self._start + len(self._keys)

    def note(self, key: K) -> None:
        if len(self._keys) == 2 * KEPT:
            del self._keys[:KEPT]
            self._start += KEPT
        self._keys.append(key)

    def note_everything(self) -> None:
        self._start = self.position + 1
        self._keys.clear()

    def since(self, position: int) -> list[K] | None:
        """The keys noted after `position`, or None if anything may have changed."""
        return self._keys[position - self._start :] if position >= self._start else None
