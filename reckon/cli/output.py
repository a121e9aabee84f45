"""Printing. Names and messages are users' text, and must not be able to drive a terminal."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def say(line: str = "") -> None:
    print(_harmless(line))


def note(line: str) -> None:
    """An aside, kept out of standard output."""
    print(_harmless(line), file=sys.stderr)


def complain(error: Exception) -> None:
    note(f"error: {' '.join(str(error).splitlines())}")


class OnlyOnce(logging.Filter):
    """What is retried fails in round after round, and in a simulated month that is thousands."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[tuple[str, ...]] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        words = (str(each) for each in record.args or () if not isinstance(each, int))
        gist, count = (str(record.msg), *words), len(self._said)
        self._said.add(gist)
        return len(self._said) > count


def say_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
    sys.stdout.buffer.flush()


def table(
    items: Iterable[dict[str, Any]], columns: Mapping[str, str | Callable[[dict[str, Any]], object]]
) -> list[str]:
    """As kubectl lays one out: no borders and no wrapping, so that grep and awk work."""
    rows: list[Sequence[str]] = [list(columns)]
    for item in items:
        values = (item[each] if isinstance(each, str) else each(item) for each in columns.values())
        rows.append([_harmless(_cell(value)) for value in values])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cell(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, list | tuple):
        value = ",".join(value)
    return "-" if value in (None, "") else str(value)


def _harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
