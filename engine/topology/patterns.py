"""Which names a HyperNode's regular expression matches.

Python's `re` can backtrack for years. CEL's `matches` is RE2, which is linear, and is the dialect
that the patterns are written in. A call to it is dear, so names are ruled out many at a time.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache

from reckon.engine.devices.cel.runtime import Program, compile_program

LONGEST_PATTERN = 4_096
# These tie a pattern to the ends of the text, so it cannot be tried on many lines at once.
_WHOLE_TEXT = re.compile(r"\\[Az]|\(\?[a-zA-Z]*-")


class Patterns:
    """Remembers its answers, and asks only about new names and new patterns."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self.matches: dict[str, set[str] | None] = {}  # None for a pattern that is not valid.

    def update(self, patterns: Collection[str], names: set[str]) -> None:
        every, new, known = sorted(names), sorted(names - self._names), self.matches
        self._names, self.matches = names, {}
        for pattern in patterns:
            if pattern not in known:
                valid = len(pattern) <= LONGEST_PATTERN and isinstance(_search(pattern, ""), bool)
                self.matches[pattern] = set(_matching(pattern, every)) if valid else None
            elif (before := known[pattern]) is None:
                self.matches[pattern] = None
            else:
                self.matches[pattern] = (before & names).union(_matching(pattern, new))


def _matching(pattern: str, names: list[str]) -> Iterator[str]:
    if len(names) <= 4 or _WHOLE_TEXT.search(pattern):
        yield from (name for name in names if _search(pattern, name) is True)
    elif _search(f"(?m){pattern}", "\n".join(names)) is not False:
        half = len(names) // 2
        yield from _matching(pattern, names[:half])
        yield from _matching(pattern, names[half:])


def _search(pattern: str, text: str) -> bool | str:
    return _program()({"pattern": pattern, "text": text})


@cache
def _program() -> Program:
    return compile_program("string(device.text).matches(string(device.pattern))")
