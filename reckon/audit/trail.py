"""The rounds of a range with their observations, read and not folded."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from reckon.audit.moment import Moment, parse_moment
from reckon.connectors.input_error import InputError
from reckon.events.decisions import Decision, Round
from reckon.events.log import Store
from reckon.events.observations import Observation
from reckon.replay import Recorded, Replay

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


def exceeds(round: Round, end: Moment) -> bool:
    if end.round is not None:
        return round.number > end.round
    return end.time_ms is not None and round.time_ms > end.time_ms


def check_order(start: Moment | None, end: Moment) -> None:
    for first, last in zip(start or Moment(), end, strict=True):
        if first is not None and last is not None and first > last:
            raise InputError("the range ends before it starts")


class Trail:
    """Both ends of the range are in it. `state` is the one before its first round."""

    def __init__(self, store: Store, start: Moment | None, end: Moment) -> None:
        check_order(start, end)
        self._replay, self._end = Replay(store), end
        self._next: Recorded | None = None
        self.state = self._replay.state
        for recorded in self._replay.rounds():
            if not precedes(recorded.round, start):
                self._next = recorded
                break
            self._replay.fold(recorded)

    def passages(self, *, follow: bool = False) -> Iterator[Passage]:
        """With `follow` it waits for more rounds, until one is beyond the range."""
        while True:
            for round, decisions in self._recorded():
                if exceeds(round, self._end):
                    return
                yield Passage(round, list(self._replay._observations_in(round)), decisions)
                self._replay.state.round = round.number
                if round.number == self._end.round:
                    return
            if not follow:
                return
            time.sleep(POLL_S)

    def _recorded(self) -> Iterator[Recorded]:
        if first := self._next:
            self._next = None
            yield first
        yield from self._replay.rounds()
