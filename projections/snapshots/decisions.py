"""The open decisions. Each is kept as it was logged, after a value that says how far it is."""

from collections.abc import Iterator
from itertools import pairwise
from typing import cast

from reckon.events.decisions import Decision
from reckon.events.observations import DecisionId
from reckon.events.values import Value
from reckon.projections.cluster import Cluster
from reckon.projections.open_decisions import kind_of
from reckon.projections.snapshots.values import Kept


class OpenKept(Value, frozen=True):
    id: DecisionId
    time_ms: int
    parts: tuple[str, ...]


VALUES = (OpenKept,)


def keep(cluster: Cluster) -> Iterator[Value]:
    for entry in cluster.open:
        yield OpenKept(entry.id, entry.time_ms, tuple(sorted(entry.parts)))
        yield entry.decision


def restore(cluster: Cluster, kept: Kept) -> None:
    for value, following in pairwise(kept.values):
        if isinstance(value, OpenKept):
            decision = cast(Decision, following)
            cluster.open.add(value.id, decision, value.time_ms)
            entry = cluster.open.get(value.id)
            assert entry is not None
            for part in entry.parts.difference(value.parts):
                cluster.open.end(kind_of(decision), part)
