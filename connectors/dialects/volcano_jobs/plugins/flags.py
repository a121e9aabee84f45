"""A plugin's arguments, spelt as Go's flag package reads them.

A flag that the plugin does not know is passed over, since Volcano admits such a job too. An error
never quotes a value, which may be a private key.
"""

import re
from collections.abc import Sequence

_TRUTHS = {
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False),
}


class Flags:
    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments

    def text(self, name: str, default: str) -> str:
        return self._last(name, default, takes_next=True)

    def switch(self, name: str, default: bool) -> bool:
        text = self._last(name, str(default), takes_next=False)
        if text not in _TRUTHS:
            raise ValueError(f"--{name} must be true or false")
        return _TRUTHS[text]

    def number(self, name: str, default: int, least: int = 0, most: int = 2**31 - 1) -> int:
        text = self.text(name, str(default))
        if not re.fullmatch(r"[0-9]{1,10}", text) or not least <= int(text) <= most:
            raise ValueError(f"--{name} must be a whole number from {least} to {most}")
        return int(text)

    def port(self, name: str, default: int) -> int:
        return self.number(name, default, 1, 65_535)

    def _last(self, name: str, value: str, takes_next: bool) -> str:
        rest = iter(self._arguments)
        for argument in rest:
            flag, equals, attached = argument.partition("=")
            if flag in (f"-{name}", f"--{name}"):
                value = attached if equals else next(rest, "") if takes_next else "true"
        return value
