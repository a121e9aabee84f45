"""How two values differ, field by field."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import msgspec

from reckon.events.reasons import amount
from reckon.events.values import Resources

LONGEST_QUOTE = 120
# A list whose items all have one of these fields, and differ in it, is matched up by that.
_KEYS = ("name", "flavor", "resource", "pod_set", "role", "key")


class FieldChange(msgspec.Struct, frozen=True):
    """None stands for absent. Amounts are written as in a manifest."""

    path: str
    before: Any
    after: Any

    def __str__(self) -> str:
        return f"{self.path}: {_quote(self.before)} -> {_quote(self.after)}"


def differences(before: object, after: object, path: str = "") -> Iterator[FieldChange]:
    if before == after:
        return
    pairs = _pairs(before, after) if type(before) is type(after) else None
    if pairs is None:
        yield FieldChange(path, before, after)
        return
    for step, old, new in pairs:
        yield from differences(old, new, f"{path}{step}".removeprefix("."))


def _pairs(before: Any, after: Any) -> list[tuple[str, object, object]] | None:
    """The parts of two values of one type, side by side. None if they have no parts."""
    match before:
        case msgspec.Struct():
            names = before.__struct_fields__
            return [(f".{name}", _field(before, name), _field(after, name)) for name in names]
        case dict():
            return [(f"[{key}]", _item(before, key), _item(after, key)) for key in before | after]
        case tuple() | list() if any(isinstance(e, msgspec.Struct) for e in (*before, *after)):
            if key := next((key for key in _KEYS if _is_key(key, before, after)), None):
                old, new = ({getattr(e, key): e for e in side} for side in (before, after))
                if old != new:  # Or else it is their order that has changed.
                    return _pairs(old, new)
            return [(f"[{i}]", *both) for i, both in enumerate(zip_longest(before, after))]
    return None


def _is_key(key: str, *sides: Any) -> bool:
    found = [{getattr(each, key, None) for each in side} - {None} for side in sides]
    return all(len(keys) == len(side) for keys, side in zip(found, sides, strict=True))


def _field(value: msgspec.Struct, name: str) -> object:
    field, resource = getattr(value, name), getattr(value, "resource", None)
    return amount(resource, field) if resource and type(field) is int else field


def _item(mapping: dict[str, Any], key: str) -> object:
    counted = isinstance(mapping, Resources) and key in mapping
    return amount(key, mapping[key]) if counted else mapping.get(key)


def _quote(value: object) -> str:
    if value is None or value == "":
        return "none"
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}..."
