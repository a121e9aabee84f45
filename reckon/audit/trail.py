"""The rounds of a range with their observations, read and not folded."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from reckon.audit.moment import Moment, parse_moment, refuse_pruned, replay_before
from reckon.connectors.input_error import InputError
from reckon.events.decisions import Decision, Round
from reckon.events.errors import Damaged
from reckon.events.log import DECIDED, Reader, Store
from reckon.events.observations import Observation
from reckon.events.snapshots import positions_in, snapshots
from reckon.replay import Replay

POLL_S = 0.2


class Passage(NamedTuple):
    round: Round
    observations: list[tuple[str, Observation]]  # With their clusters.
    decisions: list[Decision]


def parse_range(start: str | None, end: str | None) -> tuple[Moment | None, Moment]:
    first = None if start is None else parse_end("--from", start)
    return first, parse_end("--to", end)


def parse_end(option: str, text: str | None) -> Moment:
    try:
        return parse_moment(text)
    except InputError as error:
        raise InputError(str(error).replace("--at", option, 1)) from None


def precedes(round: Round, start: Moment | None) -> bool:
    if start is None:
        return False
    return round.number < (start.round or 0) or round.time_ms < (start.time_ms or round.time_ms)


def check_order(start: Moment | None, end: Moment) -> None:
    for first, last in zip(start or Moment(), end, strict=True):
        if first is not None and last is not None and first > last:
            raise InputError("the range ends before it starts")


def replay_for(store: Store, start: Moment | None) -> Replay:
    """From the last snapshot before the range. With no start, from whatever the log starts with."""
    if start is None:
        return Replay(store)
    earlier = Moment(*(None if each is None else max(0, each - 1) for each in start))
    refuse_pruned(store, start, earlier)
    return replay_before(store, earlier)


def last_round(store: Store) -> int:
    """Without folding. Damage ends the count, and is left to whoever reads on to report."""
    count = 0
    with suppress(Damaged):
        latest = next(reversed(snapshots(store)), None)
        position = positions_in(store, latest)[DECIDED] if latest else None
        count = latest.round if latest else 0
        for _ in Reader(store, DECIDED, position).read():
            count += 1
    return count


class Trail:
    """Both ends of the range are in it. Its passages begin at the snapshot before it, whose
    `state` this is, so a reader has to pass over those that `precede` the range."""

    def __init__(self, store: Store, start: Moment | None, end: Moment) -> None:
        check_order(start, end)
        refuse_pruned(store, end)
        self._replay, self._end = replay_for(store, start), end
        self.state = self._replay.state

    def passages(self, *, follow: bool = False) -> Iterator[Passage]:
        """With `follow` it waits for more rounds, until one is beyond the range."""
        while True:
            for round, decisions in self._replay.rounds():
                if not self._end.has_seen(round.number, round.time_ms):
                    return
                yield Passage(round, self._replay.pass_over(round), decisions)
                if round.number == self._end.round:
                    return
            if not follow:
                return
            time.sleep(POLL_S)
