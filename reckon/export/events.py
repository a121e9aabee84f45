"""A log's events in their one total order, as JSON Lines or as an Avro container file.

Events are fitted to today's classes as they are read, so an export has one schema, however many
versions of Reckon wrote the log.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import fastavro
import msgspec

from reckon.audit.moment import format_time
from reckon.events.avro import Event, current_schema
from reckon.events.decisions import Round
from reckon.events.errors import Damaged
from reckon.events.log import DECIDED, OBSERVED, Reader, Store
from reckon.export.span import Span

FORMAT = "reckon.events/1"


class Entry(NamedTuple):
    round: Round
    cluster: str | None
    decision: int | None  # Its index in the round, by which an outcome names it.
    event: Event


def entries(store: Store, span: Span) -> Iterator[Entry]:
    """For each round: the observations under it, the round itself, and its decisions."""
    observed: dict[str, Reader] = {}
    number = 0
    for number, batch in enumerate(Reader(store, DECIDED).read(), 1):
        round, *decisions = batch.events()
        if not isinstance(round, Round) or round.number != number:
            raise Damaged(f"record {batch.sequence} of {DECIDED} is not the next round")
        if span.ends_before(round):
            return
        wanted = not span.starts_after(round)
        for cut in round.cuts:
            reader = observed.setdefault(cut.cluster, Reader(store, OBSERVED + cut.cluster))
            for seen in reader.read(cut.sequence):
                if wanted:
                    yield from (Entry(round, cut.cluster, None, each) for each in seen.events())
            if (reader.sequence, reader.digest.hex()) != (cut.sequence, cut.digest):
                raise Damaged(f"{reader.stream} is not what round {number} was decided on")
        if wanted:
            yield Entry(round, None, None, round)
            for index, decision in enumerate(decisions):
                yield Entry(round, getattr(decision, "cluster", None), index, decision)
    span.check_against(number)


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
