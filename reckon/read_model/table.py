"""The rows of one kind as Redis should have them, and which of them it has not been sent."""

from collections.abc import Iterable

import msgspec

from reckon.audit.views import Item

Entry = tuple[str, tuple[object, ...], Item]  # What tells it from its siblings, and its order.


class Table:
    def __init__(self) -> None:
        self.rows: dict[str, bytes] = {}
        self.unsent: set[str] = set()  # Changed, or gone.
        self._fields: dict[tuple[str, str], set[str]] = {}

    def replace(self, cluster: str, source: str, entries: Iterable[Entry]) -> None:
        """All the rows that one source, such as a workload, now gives."""
        gone, fields = self._fields.pop((cluster, source), set()), set()
        for name, order, item in entries:
            field = f"{cluster} {source} {name}"
            row = msgspec.json.encode(((cluster, *order), {"cluster": cluster} | item))
            fields.add(field)
            if self.rows.get(field) != row:
                self.rows[field] = row
                self.unsent.add(field)
        for field in gone - fields:
            del self.rows[field]
            self.unsent.add(field)
        if fields:
            self._fields[cluster, source] = fields
