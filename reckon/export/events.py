"""A log's events in their one total order, as JSON Lines or as an Avro container file.

Events are fitted to today's classes as they are read, so an export has one schema, however many
versions of Reckon wrote the log.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import fastavro
import msgspec

from reckon.audit.moment import LATEST, Moment
from reckon.audit.times import format_time
from reckon.audit.trail import Passage, Trail, precedes
from reckon.events.avro import Event, current_schema
from reckon.events.decisions import Round
from reckon.events.log import Store

FORMAT = "reckon.events/1"


class Entry(NamedTuple):
    round: Round
    cluster: str | None
    decision: int | None  # Its index in the round, by which an outcome names it.
    event: Event


def passages(store: Store, start: Moment | None, end: Moment) -> Iterator[Passage]:
    return (each for each in Trail(store, start, end).passages() if not precedes(each.round, start))


def entries(store: Store, start: Moment | None = None, end: Moment = LATEST) -> Iterator[Entry]:
    """For each round: the observations under it, the round itself, and its decisions."""
    for round, observations, decisions in passages(store, start, end):
        yield from (Entry(round, cluster, None, event) for cluster, event in observations)
        yield Entry(round, None, None, round)
        for index, decision in enumerate(decisions):
            yield Entry(round, decision.cluster, index, decision)


def write_json_lines(found: Iterable[Entry], output: BinaryIO) -> None:
    for entry in found:
        row = _row(entry, format_time(entry.round.time_ms), entry.event)
        output.write(msgspec.json.encode({"format": FORMAT} | row) + b"\n")


def write_avro(found: Iterable[Entry], output: BinaryIO) -> None:
    def row(entry: Entry) -> dict[str, Any]:
        body = msgspec.json.decode(msgspec.json.encode(entry.event))
        return _row(entry, entry.round.time_ms, (type(entry.event).__name__, body))

    # Deflate is the one compression that every Avro reader must have.
    metadata = {"reckon.format": FORMAT}
    fastavro.writer(output, _avro_schema(), map(row, found), codec="deflate", metadata=metadata)


def _row(entry: Entry, time: object, event: object) -> dict[str, Any]:
    return {
        "round": entry.round.number,
        "time": time,
        "cluster": entry.cluster,
        "decision": entry.decision,
        "type": type(entry.event).__name__,
        "event": event,
    }


def _avro_schema() -> dict[str, Any]:
    (events,) = json.loads(current_schema())["fields"]
    fields = {
        "round": "long",
        "time": {"type": "long", "logicalType": "timestamp-millis"},
        "cluster": ["null", "string"],
        "decision": ["null", "long"],
        "type": "string",
        "event": events["type"]["items"],
    }
    return {
        "type": "record",
        "name": "ExportedEvent",
        "fields": [{"name": name, "type": kind} for name, kind in fields.items()],
    }
