"""Reading Avro straight into values, by functions that are compiled for one writer's schema.

It is only a short cut. It raises `Unusual` at anything that is not plainly one of today's values,
and fastavro then reads the batch and says what is wrong with it, if anything is.

A schema comes from the log, so none of its text goes into the source: only our own field names.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from functools import cache
from textwrap import indent
from types import NoneType
from typing import Any, get_args, get_origin

import msgspec

from reckon.events.values import Labels, Ref, Resources

Read = Callable[[bytes, int], tuple[Any, int]]  # From a position to a value and the next position.

# Each reads `{to}` from `data`, and moves `at` on. Nearly all numbers and lengths take one byte.
_BOOLEAN = """\
{to} = data[at] != 0
at += 1
"""
_LONG = """\
if (byte := data[at]) & 0x81:
    {to}, at = long(data, at)
else:
    {to} = byte >> 1
    at += 1
"""
_STRING = """\
if not (byte := data[at]):
    {to} = ""
    at += 1
elif byte & 0x81:
    {to}, at = string(data, at)
else:
    {to} = share(text := data[at + 1 : (at := at + 1 + (byte >> 1))].decode(), text)
"""
_UNLESS_EMPTY = """\
if data[at]:
    {to}, at = {read}(data, at)
else:
    {to} = {empty}
    at += 1
"""
_OPTIONAL = """\
at += 1
if not (byte := data[at - 1]):
    {to} = None
elif byte != 2:
    raise Unusual
else:
{present}"""
_BLOCKS = """\
items = []
while data[at]:
    count, at = long(data, at)
    if not 0 < count < len(data):
        raise Unusual
    for _ in range(count):
{item}        items.append({entry})
at += 1
value = {make}(items)
"""
_ONCE = """\
def read(data, at):
{body}    return value, at
"""
# No encoding is the start of another, so known bytes at this position are that value, whatever
# follows them. Pods of one shape then share one `Resources`, and most pods one `Constraints`.
_REMEMBERING = """\
def read(data, at):
    for size in sizes:
        if found := known.get(data[at : at + size]):
            return found[0], at + found[1]
    start = at
{body}    remember(data[start:at], value)
    return value, at
"""
KEPT_PARTS = 2_048  # Of each kind,
_LONGEST_PART = 1_024  # in bytes,
_KEPT_SIZES = 4  # and of so many lengths.
KEPT_STRINGS = 65_536


class _Strings:
    """The short ones that were read lately. A namespace, a node's name or a UID comes many times.

    `sys.intern` would never free them, in Python 3.12.
    """

    def __init__(self) -> None:
        self.known: dict[str, str] = {}
        self._holders = 0

    def trim(self) -> None:
        if len(self.known) > KEPT_STRINGS and not self._holders:
            self.known.clear()

    @contextmanager
    def all_shared(self) -> Iterator[None]:
        """For reading what will all be kept anyway."""
        self._holders += 1
        try:
            yield
        finally:
            self._holders -= 1
            self.trim()


STRINGS = _Strings()


class Unusual(Exception):
    pass


class _Memory:
    """The parts of one kind that were read lately, by their bytes."""

    def __init__(self) -> None:
        self.known: dict[bytes, tuple[object, int]] = {}
        self.sizes: list[int] = []

    def remember(self, stored: bytes, value: object) -> None:
        if (size := len(stored)) > _LONGEST_PART:
            return
        if len(self.known) >= KEPT_PARTS:
            self.known.clear()
        self.known[stored] = value, size
        if size not in self.sizes:
            self.sizes[:] = size, *self.sizes[: _KEPT_SIZES - 1]


class BatchReader:
    def __init__(self, schema: Any, classes: Mapping[str, type]) -> None:
        self._schema = schema
        self._classes = classes
        self._records: dict[str, Any] = {}
        self._note_records(schema)
        self._branch = cache(self._compile_branch)
        self._part = cache(self._compile_part)

    def read(self, data: bytes) -> list[Any]:
        values, branch = [], self._branch
        STRINGS.trim()
        try:
            count, at = _long(data, 0)
            for _ in range(count):
                index, at = _long(data, at)
                value, at = branch(index)(data, at)
                values.append(value)
        except (LookupError, TypeError, ValueError) as error:
            raise Unusual from error
        if data[at:] != (b"\0" if count else b""):
            raise Unusual
        return values

    def _note_records(self, schema: Any) -> None:
        if isinstance(schema, dict):
            if schema.get("type") == "record":
                self._records[schema["name"]] = schema
            schema = list(schema.values())
        for each in schema if isinstance(schema, list) else ():
            self._note_records(each)

    def _compile_branch(self, index: int) -> Read:
        if index < 0:
            raise Unusual
        (events,) = self._schema["fields"]
        name = _name_of(events["type"]["items"][index])
        return self._record(name, self._classes[name], _ONCE)

    def _compile_part(self, name: str, cls: type) -> Read:
        return self._record(name, cls, _template_for(cls))

    def _record(self, name: str, cls: Any, template: str) -> Read:
        ours = {field.name: field for field in msgspec.structs.fields(cls)}
        scope: dict[str, Any] = {"make": cls}
        body, written = "", []
        for theirs in self._records[name]["fields"]:
            field = ours[theirs["name"]]
            body += self._code(theirs["type"], field.type, f"{field.name}_", scope)
            written.append(field.name)
        in_order = written == list(ours)  # Keywords are several times slower.
        arguments = ", ".join(f"{each}_" if in_order else f"{each}={each}_" for each in written)
        return _compiled(template, f"{body}value = make({arguments})\n", scope)

    def _collection(self, schema: Any, cls: Any) -> Read:
        scope: dict[str, Any] = {"make": get_origin(cls) or cls}
        if cls in (Labels, Resources):
            item = _STRING.format(to="key")
            item += self._code(schema["values"], str if cls is Labels else int, "item", scope)
            entry, scope["intern"] = "(intern(key), item)", sys.intern
        else:
            item, entry = self._code(schema["items"], get_args(cls)[0], "item", scope), "item"
        body = _BLOCKS.format(item=indent(item, " " * 8), entry=entry, make="make")
        return _compiled(_template_for(cls), body, scope)

    def _code(self, schema: Any, cls: Any, to: str, scope: dict[str, Any]) -> str:
        """Statements that read what was written as `schema`, as a `cls`."""

        def named(value: object) -> str:
            scope[name := f"_{len(scope)}"] = value
            return name

        match schema:
            case "boolean" if cls is bool:
                return _BOOLEAN.format(to=to)
            case "long" if cls is int and to.endswith("_ms_"):  # Long, and often the same.
                read = named(_compiled(_REMEMBERING, "value, at = long(data, at)\n", {}))
                return _UNLESS_EMPTY.format(to=to, read=read, empty=0)
            case "long" if cls is int:
                return _LONG.format(to=to)
            case "string" if cls is str:
                return _STRING.format(to=to)
            case "string" if issubclass(cls, StrEnum):
                members = {each.value: each for each in cls}
                return _STRING.format(to=to) + f"{to} = {named(members)}[{to}]\n"
            case ["null", present] if NoneType in get_args(cls):
                (inner,) = set(get_args(cls)) - {NoneType}
                code = self._code(present, inner, to, scope)
                return _OPTIONAL.format(to=to, present=indent(code, " " * 4))
            case {"type": "map"} if cls in (Labels, Resources):
                read, empty = named(self._collection(schema, cls)), named(cls())
                return _UNLESS_EMPTY.format(to=to, read=read, empty=empty)
            case {"type": "array"} if get_origin(cls) is tuple:
                read = named(self._collection(schema, cls))
                return _UNLESS_EMPTY.format(to=to, read=read, empty="()")
        return f"{to}, at = {named(self._part(_name_of(schema), cls))}(data, at)\n"


def _name_of(record: Any) -> Any:
    return record if isinstance(record, str) else record["name"]


def _template_for(cls: Any) -> str:
    """What names one object seldom comes again, and is not worth looking up."""
    return _ONCE if _has_ref(cls) else _REMEMBERING


def _has_ref(cls: Any) -> bool:
    if get_origin(cls):
        return any(map(_has_ref, get_args(cls)))
    if isinstance(cls, type) and issubclass(cls, msgspec.Struct):
        return cls is Ref or any(field.type is Ref for field in msgspec.structs.fields(cls))
    return False


def _compiled(template: str, body: str, scope: dict[str, Any]) -> Read:
    memory = _Memory()
    scope |= {"long": _long, "string": _string, "Unusual": Unusual}
    scope["share"] = STRINGS.known.setdefault
    scope |= {"known": memory.known, "sizes": memory.sizes, "remember": memory.remember}
    exec(template.format(body=indent(body, " " * 4)), scope)
    read: Read = scope["read"]
    return read


def _long(data: bytes, at: int) -> tuple[int, int]:
    if (zigzag := data[at]) > 0x7F:
        zigzag, shift = zigzag - 0x80, 7
        while (byte := data[at := at + 1]) > 0x7F:
            zigzag += byte - 0x80 << shift
            shift += 7
            if shift > 63:
                raise Unusual
        zigzag += byte << shift
    return (zigzag >> 1) ^ -(zigzag & 1), at + 1


def _string(data: bytes, at: int) -> tuple[str, int]:
    size, at = _long(data, at)
    if size < 0:
        raise Unusual
    return data[at : at + size].decode(), at + size
