"""Streams of events with one writer at a time, on any store that can append and read in order.

Fencing needs nothing from the store. A writer appends a claim; readers chain every claim in,
and the latest wins. Any other record counts only if it is from that writer and extends the last
valid digest. So a deposed writer can still append, but nobody will ever act on what it wrote.
"""

import copy
import secrets
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple, Protocol, Self

import zstandard

from reckon.events import avro, snapshots
from reckon.events.avro import Event
from reckon.events.errors import Damaged, Fenced, Pruned
from reckon.events.record import Record, checksum, seal, unseal
from reckon.events.snapshots import Position

DECIDED = "decided"
OBSERVED = "observed."


class Store(Protocol):
    def append(self, stream: str, stored: bytes) -> int:
        """Its offset, once it is durable. After a `LogError` it may or may not be there."""

    def read(self, stream: str, after: int) -> Iterator[tuple[int, bytes]]:
        """Records with their offsets, which are positive and rise but may skip."""

    def trim(self, stream: str, before: int) -> None:
        """Drop the records that come before the one at this offset. It may be repeated."""

    def streams(self) -> list[str]: ...

    def check(self) -> None:
        """Raise `Damaged` if the store's own structure is unsound."""


class Pulses(Protocol):
    """Connectors' signs of life. They travel beside the log, and are no part of it."""

    def beat(self, cluster: str) -> None: ...

    def pulse(self, cluster: str) -> int:
        """A number that changes with each beat, and means nothing else."""


class OpenStore(Store, Pulses, Protocol):
    """A store as `--log` opens it. Its `str` says where it is."""

    @property
    def identity(self) -> str:
        """The same by whatever address it was opened."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...


def clusters(store: Store) -> list[str]:
    names = store.streams()
    return sorted(name.removeprefix(OBSERVED) for name in names if name.startswith(OBSERVED))


def first_position(store: Store, stream: str) -> Position:
    base = snapshots.base(store)
    if base and (position := snapshots.positions_in(store, base).get(stream)):
        return position
    return Position(0, 0, sha256(stream.encode()).digest(), b"", frozenset(), b"")


class Batch(NamedTuple):
    sequence: int
    payload: bytes
    schema: bytes

    def events(self) -> list[Event]:
        return avro.decode(self.payload, self.schema)


class Reader:
    """Follows one stream's chain. `sequence` and `digest` are those of the last valid record."""

    def __init__(self, store: Store, stream: str, after: Position | None = None) -> None:
        """Without a position: from the first record, or from where the log was pruned."""
        start = after or first_position(store, stream)
        self.stream = stream
        self.sequence = start.sequence
        self.digest = start.digest
        self.writer = start.writer
        self._store = store
        self._offset = self._valid_offset = start.offset
        self._schema = start.schema
        self._writers = set(start.writers)

    @property
    def position(self) -> Position:
        chain = self.digest, self.writer, frozenset(self._writers), self._schema
        return Position(self._valid_offset, self.sequence, *chain)

    def read(self, until: int | None = None) -> Iterator[Batch]:
        """The valid batches not read yet, up to and including sequence `until`."""
        return (batch for _, batch in self.records(until) if batch is not None)

    def records(self, until: int | None = None) -> Iterator[tuple[bytes, Batch | None]]:
        """The same with the claims, and each record as it is stored."""
        if until is not None and self.sequence >= until:
            return
        for offset, stored in self._unread():
            before = self.sequence
            try:
                batch = self._chain(unseal(stored), checksum(stored))
            except Damaged as error:
                self._refuse_if_pruned()
                place = f"stream {self.stream}, record {self.sequence + 1} (offset {offset})"
                raise Damaged(f"{place} is damaged: {error}") from error
            self._offset = offset
            if self.sequence != before:
                self._valid_offset = offset
                yield stored, batch
            if self.sequence == until:
                return

    def skip_to_end(self) -> None:
        for _ in self.records():
            pass

    def fork(self) -> "Reader":
        """Another reader, which goes on from here."""
        forked = copy.copy(self)
        forked._writers = set(self._writers)
        return forked

    def _unread(self) -> Iterator[tuple[int, bytes]]:
        try:
            yield from self._store.read(self.stream, self._offset)
        except Damaged:  # A store with no gaps in its offsets can tell that records have gone.
            self._refuse_if_pruned()
            raise

    def _refuse_if_pruned(self) -> None:
        if first_position(self._store, self.stream).sequence > self.sequence:
            raise Pruned(f"the stream {self.stream} was pruned while it was being read; try again")

    def _chain(self, record: Record, own_digest: bytes) -> Batch | None:
        if record.claim:
            if record.writer not in self._writers:  # A repeated claim must not win again.
                self._writers.add(record.writer)
                self.writer = record.writer
                self._schema = zstandard.decompress(record.payload)
                self.sequence += 1
                self.digest = sha256(self.digest + own_digest).digest()
            return None
        if record.writer not in self._writers:
            raise Damaged("its writer's claim is missing")
        if record.writer != self.writer or record.sequence <= self.sequence:
            return None  # From a deposed writer, or a repeat.
        # A writer reads each record back before it appends the next, so it never leaves a gap.
        if (record.sequence, record.previous) != (self.sequence + 1, self.digest):
            raise Damaged("it does not follow the record before it, which is missing or altered")
        self.sequence, self.digest = record.sequence, own_digest
        return Batch(record.sequence, record.payload, self._schema)


class Writer:
    """Claims a stream when made. After any `LogError`, make a new one."""

    def __init__(self, store: Store, stream: str, known: Reader | None = None) -> None:
        """What `known` has read of the stream is not read again."""
        self._store = store
        self._head = known.fork() if known else Reader(store, stream)
        self._id = secrets.token_bytes(16)
        self._in_doubt = False
        self._head.skip_to_end()  # Never add to a damaged stream.
        self._write(Record(True, self._id, 0, b"", zstandard.compress(avro.current_schema())))

    @property
    def sequence(self) -> int:
        """Of its last record."""
        return self._head.sequence

    @property
    def position(self) -> Position:
        return self._head.position

    def append(self, events: Sequence[Event]) -> None:
        """Returns only once the record has been read back as valid."""
        head = self._head
        self._write(Record(False, self._id, head.sequence + 1, head.digest, avro.encode(events)))

    def _write(self, record: Record) -> None:
        stream = self._head.stream
        if self._in_doubt:
            raise Fenced(f"an append to {stream} failed; it must be claimed again")
        self._in_doubt = True
        before = self._head.sequence
        self._store.append(stream, seal(record))
        self._head.skip_to_end()
        if self._head.sequence == before:
            raise Damaged(f"the stream {stream} has lost records: one just written is not there")
        if self._head.writer != self._id:
            raise Fenced(f"another writer has claimed the stream {stream}")
        self._in_doubt = False
