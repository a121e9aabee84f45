"""The whole log in outline: each round's time, placements and evictions, and who was in it.

It folds nothing and reads only the decisions, once, a little with each question.
"""

import time
from array import array
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import numpy as np

from reckon.audit.names import Name
from reckon.audit.privacy import Veil
from reckon.events.decisions import Evicted, Placed, QuotaGranted, Released, Round, Waiting
from reckon.events.log import DECIDED, Reader, Store
from reckon.events.notices import NoticeEnd, NoticeEnded
from reckon.events.observations import DecisionId
from reckon.events.snapshots import Snapshot, base

MARKS = 240
MOST_NAMES = 250_000


class Outline:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._start(base(store))

    def _start(self, pruned: Snapshot | None) -> None:
        self._pruned = pruned
        self.first = pruned.round if pruned else 0
        self.names: OrderedDict[Name, int] = OrderedDict()  # With the last round about each.
        self._decided = Reader(self._store, DECIDED)
        self._times_ms = array("q", [pruned.time_ms] if pruned else [])
        self._starts = array("q", [0] if pruned else [])
        self._evictions: dict[DecisionId, str] = {}  # With the victim's namespace.

    @property
    def last(self) -> int:
        return self.first + len(self._times_ms) - 1 if self._times_ms else 0

    def read_on(self, seconds: float) -> None:
        if (pruned := base(self._store)) != self._pruned:
            self._start(pruned)
        deadline = time.monotonic() + seconds
        for batch in self._decided.read():
            round, *decisions = batch.events()
            assert isinstance(round, Round)
            self._note(round, decisions)
            if time.monotonic() > deadline:
                return

    def time_of(self, round: int) -> int:
        return self._times_ms[round - self.first]

    def round_at(self, time_ms: int) -> int | None:
        """The last one by then, if one before and one after have been read."""
        count = bisect_right(self._times_ms, time_ms)
        return self.first + count - 1 if 0 < count < len(self._times_ms) else None

    def marks(self, last_ms: int, veil: Veil) -> Iterator[dict[str, int]]:
        """Of `MARKS` equal parts of the time until `last_ms`, those that have any round."""
        if not self._times_ms:
            return
        elapsed = np.array(self._times_ms) - self._times_ms[0]
        parts = np.minimum(elapsed * MARKS // max(1, last_ms - self._times_ms[0]), MARKS - 1)
        starts = np.bincount(parts, weights=np.array(self._starts))
        evicted: dict[int, list[int]] = {}
        for id, namespace in self._evictions.items():
            if not veil.hides(namespace):
                evicted.setdefault(int(parts[id.round - self.first]), []).append(id.round)
        for part, index, rounds in zip(
            *np.unique(parts, return_index=True, return_counts=True), strict=True
        ):
            evictions = evicted.get(int(part), [])
            yield {
                "part": int(part),
                "round": evictions[0] if evictions else self.first + int(index + rounds) - 1,
                "starts": int(starts[part]),
                "evictions": len(evictions),
            }

    def _note(self, round: Round, decisions: list[Any]) -> None:
        self.first = self.first or round.number
        self._times_ms.append(round.time_ms)
        done = not round.advisory  # What a shadow would have done never happened.
        self._starts.append(done * sum(isinstance(d, Placed | QuotaGranted) for d in decisions))
        for index, decision in enumerate(decisions):
            names = _named_in(decision)
            if done and names and isinstance(decision, Evicted | Released):
                self._evictions[DecisionId(round.number, index)] = names[0].namespace
            elif isinstance(decision, NoticeEnded) and decision.ending is NoticeEnd.WITHDRAWN:
                self._evictions.pop(decision.eviction, None)
            for name in names:
                self.names[name] = round.number
                self.names.move_to_end(name)
        while len(self.names) > MOST_NAMES:
            self.names.popitem(last=False)


def _named_in(decision: object) -> list[Name]:
    match decision:
        case Placed():
            pods, ticket, group = [each.pod for each in decision.placements], None, decision.group
        case Evicted() | Waiting():
            pods, ticket, group = list(decision.pods), decision.ticket, None
        case Released():
            pods, ticket, group = list(decision.deleted), None, None
        case QuotaGranted():
            pods, ticket, group = [], decision.ticket, None
        case _:
            return []
    refs = [("workload", ticket), ("podgroup", group), *(("pod", pod) for pod in pods)]
    return [Name(kind, ref.namespace, ref.name) for kind, ref in refs if ref]
