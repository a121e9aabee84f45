"""Durations as Go writes them, with days added."""

import re
from fractions import Fraction
from math import ceil

DAY_MS = 86_400_000
LONGEST_DAYS = 36_500

_UNITS_MS = {
    "ns": Fraction(1, 10**6),
    **dict.fromkeys(("us", "\u00b5s", "\u03bcs"), Fraction(1, 1000)),
    "ms": Fraction(1),
    "s": Fraction(1000),
    "m": Fraction(60_000),
    "h": Fraction(3_600_000),
    "d": Fraction(DAY_MS),
}
_TERM = re.compile(rf"([0-9]{{1,20}}(?:\.[0-9]{{0,20}})?|\.[0-9]{{1,20}})({'|'.join(_UNITS_MS)})")
_DURATION = re.compile(rf"\+?(?:0|(?:{_TERM.pattern}){{1,8}})")


def parse_duration(text: str) -> int:
    """Milliseconds, rounded up."""
    if not _DURATION.fullmatch(text.strip()):
        raise ValueError(f"{text[:60]!r} is not a duration; write it like 90s, 10m, 1h30m or 2d")
    duration_ms = ceil(sum(Fraction(n) * _UNITS_MS[unit] for n, unit in _TERM.findall(text)))
    if duration_ms > LONGEST_DAYS * DAY_MS:
        raise ValueError(f"{text!r} is longer than the limit of {LONGEST_DAYS}d")
    return duration_ms
