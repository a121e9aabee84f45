"""Copying a log to another store, record for record, so that every digest stays what it was.

The copy is a sound log at every step, and a second run goes on where the first one stopped. Records
that readers pass over are left behind, and snapshots are entered with the offsets of the copy.
"""

from collections import deque
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from reckon.connectors.input_error import InputError
from reckon.events.errors import Damaged, LogError
from reckon.events.log import DECIDED, OBSERVED, Reader, Store, clusters
from reckon.events.snapshots import (
    PRUNED,
    Section,
    Snapshot,
    base,
    enter,
    positions_in,
    read_section,
    snapshots,
    write_section,
)


class Copied(msgspec.Struct, rename="camel"):
    records: int = 0
    snapshots: int = 0
    damaged_snapshots: int = 0  # They were left behind.


def copy_log(source: Store, target: Store, through: Snapshot | None = None) -> Copied:
    """All of it, or up to one of its snapshots. `target` is empty, or an earlier copy."""
    is_empty = not (clusters(target) or DECIDED in target.streams() or base(target))
    if is_empty and (first := base(source)):
        unread = tuple(replace(place, offset=0) for place in first.places)
        sections = _copy_sections(source, target, first)
        enter(target, replace(first, places=unread, sections=sections), PRUNED)
    return _Copy(source, target).run(through)


class _Copy:
    def __init__(self, source: Store, target: Store) -> None:
        self._source = source
        self._target = target
        self._copied = Copied()
        self._snapshots = snapshots(source)
        self._had = next(reversed(snapshots(target)), None)
        self._streams: dict[str, _Stream] = {}
        # Whatever the target has is compared before anything is added to it.
        for stream in (DECIDED, *_observed(source), *_observed(target)):
            self._stream(stream)

    def run(self, through: Snapshot | None) -> Copied:
        after = self._had.round if self._had else 0
        for snapshot in self._snapshots:
            if snapshot.round > after and (through is None or snapshot.round <= through.round):
                self._copy_through(snapshot)
        if through is None:
            # A live log grows meanwhile, and no round may be copied without what it read.
            (end := self._stream(DECIDED).source.fork()).skip_to_end()
            for stream in _observed(self._source):
                self._copied.records += self._stream(stream).copy(None)
            self._copied.records += self._stream(DECIDED).copy(end.sequence)
        for each in self._streams.values():
            each.read_back()
        return self._copied

    def _copy_through(self, snapshot: Snapshot) -> None:
        for place in sorted(snapshot.places, key=lambda each: each.stream == DECIDED):
            self._copied.records += self._stream(place.stream).copy(place.sequence)
        places = tuple(
            replace(place, offset=self._stream(place.stream).offset_of(place.sequence))
            for place in snapshot.places
        )
        try:
            sections = _copy_sections(self._source, self._target, snapshot)
        except Damaged:
            self._copied.damaged_snapshots += 1
            return
        enter(self._target, replace(snapshot, places=places, sections=sections))
        self._copied.snapshots += 1

    def _stream(self, name: str) -> "_Stream":
        if name not in self._streams:
            start = positions_in(self._target, self._had).get(name) if self._had else None
            copy = Reader(self._target, name, start)
            self._streams[name] = _Stream(self._reader_beside(copy), copy, self._target)
        return self._streams[name]

    def _reader_beside(self, copy: Reader) -> Reader:
        """Of the source, at the last record that the target has."""
        (head := copy.fork()).skip_to_end()
        reader = self._reader_before(head.stream, head.sequence)
        if reader.sequence > head.sequence:
            raise InputError(
                f"{self._target} ends before {self._source} starts: what lay between was pruned"
            )
        deque(reader.records(head.sequence), maxlen=0)
        if (reader.sequence, reader.digest) != (head.sequence, head.digest):
            raise InputError(
                f"{self._target} is neither empty nor an earlier copy of {self._source}:"
                f" they differ in stream {head.stream}"
            )
        return reader

    def _reader_before(self, stream: str, sequence: int) -> Reader:
        for snapshot in reversed(self._snapshots):
            if any(each.stream == stream and each.sequence <= sequence for each in snapshot.places):
                with suppress(Damaged):
                    return Reader(
                        self._source, stream, positions_in(self._source, snapshot)[stream]
                    )
        return Reader(self._source, stream)


class _Stream:
    def __init__(self, source: Reader, copy: Reader, target: Store) -> None:
        self.source = source
        self._copy = copy  # It follows behind.
        self._target = target

    def copy(self, until: int | None) -> int:
        before = self.source.sequence
        for stored, _ in self.source.records(until):
            self._target.append(self.source.stream, stored)
        return self.source.sequence - before

    def offset_of(self, sequence: int) -> int:
        deque(self._copy.records(sequence), maxlen=0)
        return self._copy.position.offset

    def read_back(self) -> None:
        self._copy.skip_to_end()
        if self._copy.digest != self.source.digest:
            raise LogError(f"somebody else has written to {self._target} during the copy")


def _observed(store: Store) -> list[str]:
    return [OBSERVED + cluster for cluster in clusters(store)]


def _copy_sections(source: Store, target: Store, snapshot: Snapshot) -> tuple[Section, ...]:
    contents = {each.name: read_section(source, snapshot, each.name) for each in snapshot.sections}
    return tuple(write_section(target, name, content) for name, content in contents.items())
