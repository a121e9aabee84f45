"""Where snapshots are kept: in the log's own store, beside the streams that they sum up.

A snapshot has *sections*, each cut into parts that any broker accepts. Its entry in the index is
written last, so one that was torn by a crash does not exist. Only the entry holds offsets, which
differ from store to store. Nothing here is chained or fenced: a snapshot states what the log was at
one round, and that stays true whoever writes it, and whenever.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

import zstandard

from reckon.events.avro import Codec, V
from reckon.events.errors import Damaged
from reckon.events.record import Record, seal, unseal
from reckon.events.values import Value

if TYPE_CHECKING:
    from reckon.events.log import Store

INDEX = "snapshots"
PARTS = "snapshots.parts"
PRUNED = "pruned"  # The entries that the log has been cut back to.

PART_BYTES = 800_000
VALUES_PER_BLOCK = 1_000
CHAINS = "chains"
_LENGTH = struct.Struct(">I")


class Position(NamedTuple):
    """All that a reader needs to go on after a valid record."""

    offset: int
    sequence: int
    digest: bytes
    writer: bytes
    writers: frozenset[bytes]
    schema: bytes


class Place(Value, frozen=True):
    stream: str
    offset: int
    sequence: int
    digest: str


class Chain(Value, frozen=True):
    """The bulky half of a position, which stays out of the index."""

    stream: str
    writer: str
    writers: tuple[str, ...]
    schema: str


class Section(Value, frozen=True):
    name: str
    parts: tuple[int, ...]
    digest: str


class Snapshot(Value, frozen=True):
    """An entry of the index."""

    round: int
    time_ms: int
    engine: int
    mentions_after: int  # Its index of names covers the rounds after this one.
    places: tuple[Place, ...]
    sections: tuple[Section, ...] = ()


_ENTRIES, _CHAINS = Codec([Snapshot]), Codec([Chain])


def blocks(codec: Codec[V], values: Sequence[V]) -> Iterator[bytes]:
    """Joined, they describe themselves: the schema comes first."""
    yield _framed(zstandard.compress(codec.schema))
    for start in range(0, len(values), VALUES_PER_BLOCK):
        yield _framed(codec.encode(values[start : start + VALUES_PER_BLOCK]))


def values_in(codec: Codec[V], content: bytes) -> list[V]:
    _, *rest = _frames(content)
    schema = schema_in(content)
    return [value for block in rest for value in codec.decode(block, schema)]


def schema_in(content: bytes) -> bytes:
    return zstandard.decompress(next(_frames(content)))


class SectionWriter:
    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._name = name
        self._parts: list[int] = []
        self._unwritten = b""
        self._digest = sha256()

    def write(self, content: bytes) -> None:
        self._digest.update(content)
        self._unwritten += content
        while len(self._unwritten) > PART_BYTES:
            self._append_part()

    def close(self) -> Section:
        self._append_part()
        return Section(self._name, tuple(self._parts), self._digest.hexdigest())

    def _append_part(self) -> None:
        part, self._unwritten = self._unwritten[:PART_BYTES], self._unwritten[PART_BYTES:]
        self._parts.append(self._store.append(PARTS, _sealed(part)))


def write_section(store: Store, name: str, content: bytes) -> Section:
    writer = SectionWriter(store, name)
    writer.write(content)
    return writer.close()


def read_section(store: Store, snapshot: Snapshot, name: str) -> bytes:
    damaged = f"the snapshot of round {snapshot.round} is damaged"
    section = next((each for each in snapshot.sections if each.name == name), None)
    if section is None:
        raise Damaged(f"{damaged}: it has no section {name}")
    parts = []
    for offset in section.parts:
        found, stored = next(store.read(PARTS, offset - 1), (0, b""))
        if found != offset:
            raise Damaged(f"{damaged}: its part at offset {offset} is missing")
        try:
            parts.append(unseal(stored).payload)
        except Damaged as error:
            raise Damaged(f"{damaged}: in its part at offset {offset}, {error}") from error
    content = b"".join(parts)
    if sha256(content).hexdigest() != section.digest:
        raise Damaged(f"{damaged}: its section {name} has been altered")
    return content


def places_of(positions: Mapping[str, Position]) -> tuple[Place, ...]:
    each = sorted(positions.items())
    return tuple(Place(stream, at.offset, at.sequence, at.digest.hex()) for stream, at in each)


def chains_of(positions: Mapping[str, Position]) -> bytes:
    chains = [
        Chain(
            stream, at.writer.hex(), tuple(sorted(map(bytes.hex, at.writers))), at.schema.decode()
        )
        for stream, at in sorted(positions.items())
    ]
    return b"".join(blocks(_CHAINS, chains))


def positions_in(store: Store, snapshot: Snapshot) -> dict[str, Position]:
    chains = values_in(_CHAINS, read_section(store, snapshot, CHAINS))
    return {
        place.stream: Position(
            offset=place.offset,
            sequence=place.sequence,
            digest=bytes.fromhex(place.digest),
            writer=bytes.fromhex(chain.writer),
            writers=frozenset(map(bytes.fromhex, chain.writers)),
            schema=chain.schema.encode(),
        )
        for place, chain in zip(snapshot.places, chains, strict=True)
    }


def enter(store: Store, snapshot: Snapshot, stream: str = INDEX) -> None:
    store.append(stream, _sealed(b"".join(blocks(_ENTRIES, [snapshot]))))


def entry_in(stored: bytes) -> Snapshot:
    try:
        return values_in(_ENTRIES, unseal(stored).payload)[0]
    except (struct.error, zstandard.ZstdError, ValueError) as error:
        raise Damaged("it is no entry of the index") from error


def base(store: Store) -> Snapshot | None:
    """The snapshot that a pruned log starts from."""
    try:
        entries = [entry_in(stored) for _, stored in store.read(PRUNED, 0)]
    except Damaged as error:
        raise Damaged(f"the record of what was pruned is damaged: {error}") from error
    return max(entries, key=lambda each: each.round, default=None)


def snapshots(store: Store) -> list[Snapshot]:
    """One for each round that has any, oldest first. A damaged entry is passed over."""
    found: dict[int, Snapshot] = {}
    for _, stored in store.read(INDEX, 0):
        with suppress(Damaged):
            snapshot = entry_in(stored)
            found[snapshot.round] = snapshot
    if first := base(store):
        found = {n: each for n, each in found.items() if n > first.round} | {first.round: first}
    return [found[round] for round in sorted(found)]


def _sealed(payload: bytes) -> bytes:
    return seal(Record(False, b"", 0, b"", payload))


def _framed(block: bytes) -> bytes:
    return _LENGTH.pack(len(block)) + block


def _frames(content: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(content):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(content, end)[0]
        yield content[start:end]
