"""The part of a log between two moments.

A moment is the state after a round, so a span holds the rounds after its start, up to and
including its end. Spans that meet at a moment share nothing and miss nothing.
"""

from typing import NamedTuple

from reckon.audit.moment import Moment, parse_moment
from reckon.connectors.input_error import InputError
from reckon.events.decisions import Round


class Span(NamedTuple):
    start: Moment = Moment()
    end: Moment = Moment()

    def starts_after(self, round: Round) -> bool:
        return self.start != Moment() and not _is_later(round, self.start)

    def ends_before(self, round: Round) -> bool:
        return _is_later(round, self.end)

    def check_against(self, last_round: int) -> None:
        for moment in self:
            if moment.round is not None and moment.round > last_round:
                raise InputError(f"there is no round {moment.round}: the last is {last_round}")


def parse_span(start: str | None, end: str | None) -> Span:
    span = Span(_parse("--from", start), _parse("--to", end))
    for first, last in zip(*span, strict=True):
        if first is not None and last is not None and first > last:
            raise InputError(f"--from {start} is after --to {end}")
    return span


def _parse(option: str, text: str | None) -> Moment:
    try:
        return parse_moment(text)
    except InputError as error:
        raise InputError(str(error).replace("--at", option, 1)) from error


def _is_later(round: Round, moment: Moment) -> bool:
    if moment.round is not None:
        return round.number > moment.round
    return moment.time_ms is not None and round.time_ms > moment.time_ms
