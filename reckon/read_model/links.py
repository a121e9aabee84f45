"""A many-to-many index."""

from collections.abc import Iterable


class Links:
    def __init__(self) -> None:
        self._forth: dict[str, set[str]] = {}
        self._back: dict[str, set[str]] = {}

    def link(self, source: str, targets: set[str]) -> set[str]:
        """Replaces its targets, and returns the old and the new."""
        old = self._forth.pop(source, set())
        for target in old - targets:
            self._back[target].remove(source)
            if not self._back[target]:
                del self._back[target]
        for target in targets - old:
            self._back.setdefault(target, set()).add(source)
        if targets:
            self._forth[source] = targets
        return old | targets

    def sources(self, targets: Iterable[str]) -> set[str]:
        return {source for target in targets for source in self._back.get(target, ())}
