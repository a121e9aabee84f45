"""Going back from the moment that was asked about: to a decision, or to an object that is gone."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from reckon.audit.entries import Entry, Selection, entries
from reckon.audit.group_names import spellings
from reckon.audit.moment import Moment, Stretch, replay_at, stretches
from reckon.audit.names import Name
from reckon.audit.privacy import MaySee
from reckon.audit.references import is_named, parse_any
from reckon.events.decisions import Decision
from reckon.events.log import Store
from reckon.events.snapshots import base
from reckon.projections.state import State

MOST_REVISITED = 3  # Rounds for one answer. Each costs a fold from its snapshot.


class Then(NamedTuple):
    """The state that a round was decided on, and what it decided."""

    state: State
    decisions: list[Decision]


class Hindsight:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rounds: dict[int, Then | None] = {}

    def then(self, round: int) -> Then | None:
        """None if it has been pruned, or if enough others have been asked for."""
        if round not in self._rounds and len(self._rounds) < MOST_REVISITED:
            self._rounds[round] = self._revisit(round)
        return self._rounds.get(round)

    def _revisit(self, round: int) -> Then | None:
        if (first := base(self._store)) and round <= first.round:
            return None
        replay = replay_at(self._store, Moment(round=round - 1))
        recorded = next(replay.rounds())
        replay.begin(recorded.round)
        return Then(replay.state, recorded.decisions)


class Departure(NamedTuple):
    entry: Entry
    object: Name


def departures(
    store: Store,
    reference: str,
    namespace: str | None,
    until: Moment,
    may_see: MaySee,
    most_stretches: int | None = None,
) -> Iterator[list[Departure]]:
    """The goings of what had this name, stretch by stretch, and the latest first in both."""
    kinds, name = parse_any(reference)
    selection = Selection(["Gone"], reference, namespace, end=until)
    for stretch in islice(reversed(mentioning(store, reference, until)), most_stretches):
        found = [
            Departure(entry, each)
            for entry in entries(store, selection, may_see=may_see, within=[stretch])
            for each in entry.objects
            if is_named(kinds, name, namespace, each)
            # A claim may still name a pod that went long before it.
            if entry.objects[0].kind != "resourceclaim" or each is entry.objects[0]
        ]
        if found:
            yield found[::-1]


def mentioning(store: Store, reference: str, until: Moment) -> list[Stretch]:
    """Those in which an event may be about it. Some kinds are never named by their events."""
    kinds, name = parse_any(reference)
    if kinds[0] == "deployment":
        first = base(store)
        return [Stretch(first.round if first else 0, None)]
    return stretches(store, spellings(kinds[0], name.rpartition("/")[2]), until)
