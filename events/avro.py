"""The stored form of events: Avro, compressed with zstd.

The schema is derived from the event classes, and each writer stores its own in the log. A reader
decodes with the writer's schema and fits the result to today's classes by name, so a field that
an old writer did not know takes its default. Class and field names are therefore the format.
"""

import io
import json
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin

import fastavro
import msgspec
import zstandard

from reckon.events.avro_reader import BatchReader, Unusual
from reckon.events.batch import BATCH_STEPS
from reckon.events.decisions import Decision, Round
from reckon.events.errors import NotALog
from reckon.events.federation import FEDERATION_STEPS
from reckon.events.flows import FLOW_STEPS
from reckon.events.incidents import INCIDENT_STEPS
from reckon.events.jobs import JOB_STEPS
from reckon.events.notices import NoticeEnded
from reckon.events.observations import Observation
from reckon.events.pins import PIN_STEPS
from reckon.events.pod_jobs import POD_JOB_STEPS
from reckon.events.provisioning import PROVISION_STEPS
from reckon.events.steps import Step
from reckon.events.ticket_steps import TICKET_STEPS
from reckon.events.values import Labels, Resources, Value

Event = Observation | Round | Decision
V = TypeVar("V", bound=Value)

_STEPS: tuple[type[Step], ...] = (
    *JOB_STEPS,
    *POD_JOB_STEPS,
    *TICKET_STEPS,
    *PROVISION_STEPS,
    *BATCH_STEPS,
    *FLOW_STEPS,
    *PIN_STEPS,
    *INCIDENT_STEPS,
    *FEDERATION_STEPS,
    NoticeEnded,
)
EVENT_CLASSES: tuple[type[Event], ...] = tuple(
    cls for cls in (*get_args(Event), *_STEPS) if cls is not Step
)
_PLAIN: dict[object, object] = {
    NoneType: "null",
    bool: "boolean",
    int: "long",
    str: "string",
    Labels: {"type": "map", "values": "string"},
    Resources: {"type": "map", "values": "long"},
}


class Codec(Generic[V]):
    """For batches of values of these classes."""

    def __init__(self, classes: Iterable[type[V]]) -> None:
        self._classes = {cls.__name__: cls for cls in classes}
        self._readers: dict[bytes, BatchReader] = {}  # By the writer's schema.
        self._branch = cache(self._find_branch)

    @cached_property
    def schema(self) -> bytes:
        """As JSON."""
        defined: dict[str, type] = {}
        branches = [_schema_of(cls, defined) for cls in self._classes.values()]
        # In a record, because fastavro parses any other schema again on each use.
        events = {"name": "events", "type": {"type": "array", "items": branches}}
        batch = {"type": "record", "name": "Batch", "fields": [events]}
        return json.dumps(batch, separators=(",", ":")).encode()

    def encode(self, values: Sequence[V]) -> bytes:
        """The array and its union are spelt out here, since fastavro would search through all the
        branches for each value. That takes longer than writing most of them."""
        # By way of JSON, because fastavro reads a tuple in a union as the name of a branch.
        bodies = msgspec.json.decode(msgspec.json.encode(values))
        buffer = io.BytesIO()
        buffer.write(_long(len(values)) if values else b"")
        for value, body in zip(values, bodies, strict=True):
            index, schema = self._branch(type(value))
            buffer.write(index)
            fastavro.schemaless_writer(buffer, schema, body)
        return zstandard.compress(buffer.getvalue() + _long(0))

    def _find_branch(self, cls: type[V]) -> tuple[bytes, Any]:
        schema: Any = _schema_of(cls, {})
        return _long(list(self._classes.values()).index(cls)), fastavro.parse_schema(schema)

    def decode(self, payload: bytes, schema: bytes) -> list[V]:
        data = zstandard.decompress(payload)
        if schema not in self._readers:
            self._readers[schema] = BatchReader(json.loads(schema), self._classes)
        try:
            return self._readers[schema].read(data)
        except Unusual:
            return self.decode_slowly(data, schema)

    def decode_slowly(self, data: bytes, schema: bytes) -> list[V]:
        """What any Avro means, and the judge of the short cut. `data` is not compressed."""
        batch: Any = fastavro.schemaless_reader(
            io.BytesIO(data),
            _parsed(schema),
            None,
            return_record_name=True,
            return_record_name_override=True,
        )
        named, classes = batch["events"], self._classes
        if named and isinstance(named[0], dict):  # fastavro names no branch that stands alone.
            named = [(next(iter(classes)), body) for body in named]
        try:
            return [msgspec.convert(body, classes[name], dec_hook=_freeze) for name, body in named]
        except (KeyError, msgspec.ValidationError) as error:
            raise NotALog(f"a newer Reckon wrote this log; upgrade to read it ({error})") from error


_EVENTS = Codec(EVENT_CLASSES)
encode, decode = _EVENTS.encode, _EVENTS.decode


def current_schema() -> bytes:
    """The Avro schema of a batch of events."""
    return _EVENTS.schema


@cache
def _parsed(schema: bytes) -> Any:
    return fastavro.parse_schema(json.loads(schema))


def _long(number: int) -> bytes:
    fastavro.schemaless_writer(buffer := io.BytesIO(), "long", number)
    return buffer.getvalue()


def _freeze(cls: type, mapping: Any) -> Any:
    return cls(mapping)


def _schema_of(annotation: Any, defined: dict[str, type]) -> object:
    if annotation in _PLAIN:
        return _PLAIN[annotation]
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is tuple and arguments[-1] is ...:
        return {"type": "array", "items": _schema_of(arguments[0], defined)}
    if origin in (UnionType, Union) and len(arguments) == 2 and NoneType in arguments:
        (present,) = set(arguments) - {NoneType}
        return ["null", _schema_of(present, defined)]
    if origin is None and issubclass(annotation, StrEnum):
        return "string"
    if origin is None and issubclass(annotation, msgspec.Struct):
        return _record(annotation, defined)
    raise TypeError(f"an event cannot hold a {annotation}")


def _record(cls: type[msgspec.Struct], defined: dict[str, type]) -> object:
    name = cls.__name__
    if name in defined:
        if defined[name] is not cls:
            raise TypeError(f"two values are named {name}")
        return name
    defined[name] = cls
    fields = [
        {"name": field.name, "type": _schema_of(field.type, defined)}
        for field in msgspec.structs.fields(cls)
    ]
    return {"type": "record", "name": name, "fields": fields}
