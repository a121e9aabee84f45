"""The state at a moment: after a round, or at a time."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from reckon.audit.times import EPOCH, MILLISECOND, format_time
from reckon.connectors.input_error import InputError
from reckon.events.errors import Damaged
from reckon.events.log import Store
from reckon.events.snapshots import Snapshot, base, read_section, snapshots
from reckon.projections.state import State
from reckon.replay import Recorded, Replay
from reckon.snapshots.mentions import mentions_any
from reckon.snapshots.sections import MENTIONS


class Moment(NamedTuple):
    """With neither field, the latest."""

    round: int | None = None
    time_ms: int | None = None

    def has_seen(self, round: int, time_ms: int) -> bool:
        """Whether a round with this number and time had been decided by then."""
        in_time = self.time_ms is None or time_ms <= self.time_ms
        return in_time and (self.round is None or round <= self.round)


LATEST = Moment()


class Stretch(NamedTuple):
    """The rounds from one snapshot to the next, or to the end of the log."""

    after: int
    through: int | None


def parse_moment(text: str | None) -> Moment:
    if text is None:
        return Moment()
    if re.fullmatch(r"[0-9]{1,18}", text):
        return Moment(round=int(text))
    try:
        time = datetime.fromisoformat(text.upper())
    except ValueError:
        time = None
    if time is None or time.tzinfo is None:
        raise InputError(
            f"--at {text!r} is neither a round's number nor a time with its zone,"
            " such as 2026-01-01T12:00:00Z"
        )
    return Moment(time_ms=(time - EPOCH) // MILLISECOND)


def state_at(store: Store, moment: Moment) -> State:
    return replay_at(store, moment).state


def replay_at(store: Store, moment: Moment) -> Replay:
    """Folds from the nearest snapshot."""
    replay = replay_before(store, moment)
    for recorded in rounds_until(replay, moment):
        replay.fold(recorded)
    if moment.round not in (None, replay.state.round):
        raise InputError(f"there is no round {moment.round}: the last is {replay.state.round}")
    return replay


def replay_before(store: Store, moment: Moment) -> Replay:
    """From the nearest snapshot, with nothing folded yet. Its `past` forgets nothing more."""
    refuse_pruned(store, moment)
    replay = Replay.latest(store, fits=lambda each: moment.has_seen(each.round, each.time_ms))
    replay.past.forgetful = False
    return replay


def rounds_until(replay: Replay, moment: Moment) -> Iterator[Recorded]:
    """Fold each before asking for the next. The first that is too late is left unread."""
    rounds = replay.rounds()
    while replay.state.round != moment.round:
        before = replay.decided.fork()
        recorded = next(rounds, None)
        if recorded is None:
            return
        if not moment.has_seen(recorded.round.number, recorded.round.time_ms):
            replay.decided = before
            return
        yield recorded


def refuse_pruned(store: Store, moment: Moment, needed: Moment | None = None) -> None:
    """`needed` is the state that an answer about the moment starts from, if that is another."""
    first = base(store)
    if first and not (needed or moment).has_seen(first.round, first.time_ms):
        asked = f"round {moment.round}" if moment.time_ms is None else format_time(moment.time_ms)
        raise InputError(
            f"{asked} has been pruned: this log starts after round {first.round}"
            f" ({format_time(first.time_ms)}). If it was archived, give the archive to --log"
        )


def stretches(store: Store, texts: Collection[str], until: Moment = LATEST) -> list[Stretch]:
    """Oldest first: those that may mention any of these names or UIDs, and always the last."""
    first = base(store)
    found, after = list[Stretch](), first.round if first else 0
    for snapshot in snapshots(store):
        if snapshot.round > after and until.has_seen(snapshot.round, snapshot.time_ms):
            if may_mention(store, snapshot, after, texts):
                found.append(Stretch(after, snapshot.round))
            after = snapshot.round
    return [*found, Stretch(after, None)]


def may_mention(store: Store, snapshot: Snapshot, after: int, texts: Collection[str]) -> bool:
    if snapshot.mentions_after > after:  # Its writer took over halfway through.
        return True
    try:
        return mentions_any(read_section(store, snapshot, MENTIONS), texts)
    except Damaged:
        return True
