"""Dropping what comes before a snapshot, which is the log's start from then on.

The order makes it safe to stop anywhere: check, archive, record the new start, and only then trim.
Readers go by that record, so what a crash leaves untrimmed is never read. The next run trims it.
"""

from contextlib import suppress

import msgspec

from reckon.audit.moment import LATEST, Moment, rounds_until, state_at
from reckon.audit.times import format_time
from reckon.connectors.input_error import InputError
from reckon.events.errors import Damaged
from reckon.events.log import Store
from reckon.events.snapshots import (
    INDEX,
    PARTS,
    PRUNED,
    Snapshot,
    base,
    enter,
    entry_in,
    read_section,
    snapshots,
)
from reckon.replay import Replay
from reckon.snapshots.checking import compare
from reckon.snapshots.copying import copy_log


class Pruning(msgspec.Struct, rename="camel"):
    rounds: int = 0  # How many were dropped.
    starts_after: int = 0  # The earliest round that can still be asked about,
    starts_at: str | None = None  # and its time.
    held_back_by: int | None = None  # The round of an open decision, but for which more would go.


def prune(store: Store, before: Moment, archive: Store | None = None) -> Pruning:
    """`before` itself can still be asked about afterwards."""
    old, done = base(store), Pruning()
    old_round = old.round if old else 0
    wanted = [each for each in snapshots(store) if before.has_seen(each.round, each.time_ms)]
    open_since = _oldest_open_round(store, before)
    allowed = [each for each in wanted if open_since is None or each.round < open_since]
    if len(allowed) < len(wanted):
        done.held_back_by = open_since
    newer = (each for each in reversed(allowed) if each.round > old_round)
    if new := next((each for each in newer if _is_whole(store, each)), None):
        _check(store, new)
        if archive:
            copy_log(store, archive, through=new)
        enter(store, new, PRUNED)
    if start := new or old:
        _trim(store, start)
        done.rounds = start.round - old_round
        done.starts_after, done.starts_at = start.round, format_time(start.time_ms)
    return done


def summary(done: Pruning) -> str:
    text = f"Pruned {done.rounds} rounds." if done.rounds else "Nothing was pruned."
    if done.held_back_by is not None:
        text += f" A decision of round {done.held_back_by} is still open, and has to stay."
    elif not done.rounds:
        text += " A log can be cut only at a snapshot, and there is no new one by then."
    if done.starts_at:
        text += f" The log starts after round {done.starts_after} ({done.starts_at})."
    return text


def _oldest_open_round(store: Store, before: Moment) -> int | None:
    state = state_at(store, LATEST)
    if before.round is not None and before.round > state.round:
        raise InputError(f"there is no round {before.round}: the last is {state.round}")
    return min((e.id.round for each in state.clusters.values() for e in each.open), default=None)


def _is_whole(store: Store, snapshot: Snapshot) -> bool:
    try:
        for section in snapshot.sections:
            read_section(store, snapshot, section.name)
    except Damaged:
        return False
    return True


def _check(store: Store, snapshot: Snapshot) -> None:
    """This is the last time that it can be held against the rounds that it sums up."""
    replay = Replay(store)
    for recorded in rounds_until(replay, Moment(round=snapshot.round)):
        replay.fold(recorded)
    compare(store, snapshot, replay)


def _trim(store: Store, start: Snapshot) -> None:
    for place in start.places:
        if place.offset:  # A copy of a pruned log never had that record.
            store.trim(place.stream, place.offset)
    kept = (section.parts[0] for each in snapshots(store) for section in each.sections)
    store.trim(PARTS, min(kept))
    for stream in INDEX, PRUNED:
        if offset := _first_entry(store, stream, start.round):
            store.trim(stream, offset)


def _first_entry(store: Store, stream: str, round: int) -> int | None:
    for offset, stored in store.read(stream, 0):
        with suppress(Damaged):
            if entry_in(stored).round >= round:
                return offset
    return None
