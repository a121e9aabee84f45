"""One object of the input, which can say on what line each of its fields stood."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests.syntax import parse
from reckon.connectors.manifests.tree import Lines

FieldPath = Sequence[str | int]

_AT = re.compile(r"(.*?)(?: - at (?:`key` in )?`\$(.*)`)?", re.DOTALL)
_STEP = re.compile(r"\.([^.\[]+)|\[([0-9]+)\]|\[\.\.\.\]")
_NAMED_FIELD = re.compile(r"Object (missing required|contains unknown) field `(.*)`")
_TYPE_NAMES: dict[type, str] = {dict: "object", list: "array"}


@dataclass(frozen=True, slots=True)
class Document:
    """Aliases make bodies share their parts, so a body must not be changed in place."""

    body: Json
    source: str
    lines: Lines = (1, None)

    @classmethod
    def of(cls, body: Json, source: str = "<input>") -> Self:
        """The document that this object would be if saved as one line of JSON."""
        return cls(parse(json.dumps(body))[0].value, source)

    def line(self, path: FieldPath = ()) -> int:
        """The line of a field, or of as much of its path as is there."""
        line, members = self.lines
        for step in path:
            if not members or step not in members:
                break
            line, members = members[step]
        return line

    def written(self, path: FieldPath) -> list[str]:
        """The keys of a mapping, with those that the body lacks because they are null."""
        _, members = self.lines
        for step in path:
            _, members = (members or {}).get(step, (0, None))
        return [key for key in members or () if isinstance(key, str)]

    def error(self, cause: str, path: FieldPath = ()) -> InputError:
        return InputError(f"{self.source}:{self.line(path)}: {cause}")

    def invalid(self, error: msgspec.ValidationError, within: FieldPath = ()) -> InputError:
        """The error from converting the body, or its part at `within`, to a typed value."""
        part: Any = self.body
        for step in within:
            part = part[step]
        cause, path = locate(error, part)
        path = (*within, *path)
        return self.error(f"{dotted(path)}: {cause}" if path else cause, path)


def dotted(path: FieldPath) -> str:
    """A path as Kubernetes writes it: `spec.containers[0].name`."""
    steps = (f".{s}" if isinstance(s, str) and s.isidentifier() else f"[{s}]" for s in path)
    return "".join(steps).removeprefix(".")


def locate(error: msgspec.ValidationError, value: Any) -> tuple[str, FieldPath]:
    """The cause of a failed conversion of `value`, and the path of the field at fault.

    msgspec writes `[...]` for any key of a map, so the entry is found by what the cause says of it.
    """
    message = _AT.fullmatch(str(error))
    assert message
    cause = message[1]
    steps = [
        int(index) if index else name or None for name, index in _STEP.findall(message[2] or "")
    ]
    blamed = (path for path, found in _candidates(value, steps) if _describes(cause, found))
    known = steps[: steps.index(None)] if None in steps else steps
    path = next(blamed, tuple(step for step in known if step is not None))
    if (named := _NAMED_FIELD.fullmatch(cause)) and named[1] == "contains unknown":
        return "unknown field", (*path, named[2])
    if named:
        return "required, but missing", (*path, named[2])
    if re.fullmatch(r"Expected `str( \| null)?`, got `(int|float|bool)`", cause):
        cause += "; put it in quotes"
    return cause[0].lower() + cause[1:].replace(" | null", ""), path


def _candidates(value: Any, steps: Sequence[str | int | None]) -> Iterator[tuple[FieldPath, Any]]:
    if not steps:
        yield (), value
    elif isinstance(value, dict | list):
        members = value if isinstance(value, dict) else dict(enumerate(value))
        for key in members if steps[0] is None else members.keys() & {steps[0]}:
            for path, found in _candidates(members[key], steps[1:]):
                yield (key, *path), found


def _describes(cause: str, value: Any) -> bool:
    if named := _NAMED_FIELD.fullmatch(cause):
        return isinstance(value, dict) and (named[2] in value) == (named[1] == "contains unknown")
    shown = repr(value.strip() if isinstance(value, str) else value)
    type_name = _TYPE_NAMES.get(type(value), type(value).__name__)
    return cause.startswith(f"{shown} ") or cause.endswith((f" {shown}", f"got `{type_name}`"))
