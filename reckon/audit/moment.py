"""The state at a moment: after a round, or at a time."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from reckon.connectors.input_error import InputError
from reckon.events.log import Store
from reckon.projections.state import State
from reckon.replay import Recorded, Replay

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Moment(NamedTuple):
    """With neither field, the latest."""

    round: int | None = None
    time_ms: int | None = None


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
    return Moment(time_ms=(time - _EPOCH) // _MILLISECOND)


def format_time(time_ms: int) -> str:
    """RFC 3339, exact, so that it can be given to `--at`."""
    precision = "milliseconds" if time_ms % 1000 else "seconds"
    return (_EPOCH + time_ms * _MILLISECOND).isoformat(timespec=precision).replace("+00:00", "Z")


def state_at(
    store: Store, moment: Moment, witness: Callable[[State, Recorded], None] | None = None
) -> State:
    """`witness` is shown each round on the way, with the state after it."""
    replay = Replay(store)
    rounds = replay.rounds()
    while replay.state.round != moment.round and (recorded := next(rounds, None)):
        if moment.time_ms is not None and recorded.round.time_ms > moment.time_ms:
            break
        replay.fold(recorded)
        if witness:
            witness(replay.state, recorded)
    if moment.round not in (None, replay.state.round):
        raise InputError(f"there is no round {moment.round}: the last is {replay.state.round}")
    return replay.state
