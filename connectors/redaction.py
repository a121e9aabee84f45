"""Keeping what is private in an object out of a refusal of it, which goes into the log.

The API server quotes invalid values, and an admission webhook or policy may quote anything.
"""

import json
import re
from collections.abc import Iterable, Iterator

from reckon.connectors.client import Json

SHORTEST = 6  # Anything shorter is no secret, and is likely to be a word of the message.
_PRIVATE = frozenset({"annotations", "args", "command", "data", "parameters", "stringData"})
_QUOTED_OBJECT = re.compile(r"(?<=value: )[\w.*&\[\]]*\{.*\}", re.DOTALL)


def redact(message: str, objects: Iterable[Json] = ()) -> str:
    message = _QUOTED_OBJECT.sub("{...}", message)
    private, public = set[str](), set[str]()
    for obj in objects:
        metadata = obj.get("metadata") or {}
        public.update(_strings([metadata.get(key) for key in ("name", "namespace", "labels")]))
        private.update(form for text in _private(obj) for form in _forms(text))
    for text in sorted(private - public, key=lambda text: (-len(text), text)):
        if len(text) >= SHORTEST:
            message = message.replace(text, "...")
    return message


def _private(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _private(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key == "env" and isinstance(each, list):
                yield from _strings([v.get("value") for v in each if isinstance(v, dict)])
            else:
                yield from _strings(each) if key in _PRIVATE else _private(each)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _forms(text: str) -> Iterator[str]:
    """As it is and as Go would quote it; and of `--token=x`, also `x`."""
    for part in (text, text.partition("=")[2]):
        yield from (part, json.dumps(part, ensure_ascii=False)[1:-1])
