"""What is in Redis, and how it is tied to a log.

    reckon:<log>:head    the round that the rest describes, and how many rows each kind has
    reckon:<log>:<kind>  a hash of rows

They change only together, in one transaction. Redis drops keys only whole, so a hash that has as
many rows as the head says has lost none.
"""

from hashlib import sha256
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from reckon.engine.decide import ENGINE_VERSION
from reckon.events.errors import Damaged
from reckon.events.log import DECIDED, Store
from reckon.events.record import checksum

FORMAT = 4  # Raise it with any change to a row, so that two versions never share keys.
KINDS = (
    "nodes",
    "map",
    "pods",
    "workloads",
    "pending",
    "jobs",
    "queues",
    "devices",
    "pools",
    "clusters",
)


class Row(NamedTuple):
    order: list[Any]  # Rows are listed by it.
    item: dict[str, Any]


class Head(msgspec.Struct, frozen=True):
    round: int
    time_ms: int
    offset: int  # Of the round's record, which has
    digest: str  # this digest.
    read_ms: int  # When the log had no later round, by the writer's clock.
    clusters: int
    advisory: bool
    sizes: dict[str, int]


class Keys(NamedTuple):
    prefix: str

    @property
    def head(self) -> str:
        return f"{self.prefix}head"

    def of(self, kind: str) -> str:
        return self.prefix + kind


def keys_of(store: Store) -> Keys:
    """A log is known by its first record, under any address. So pruning gives it new keys."""
    _, first = next(store.read(DECIDED, 0), (0, b""))
    name = sha256(checksum(first) + f"{FORMAT} {ENGINE_VERSION}".encode()).hexdigest()[:16]
    return Keys(f"reckon:{name}:")


def head_in(stored: object) -> Head | None:
    try:
        return msgspec.json.decode(stored, type=Head) if isinstance(stored, bytes) else None
    except msgspec.DecodeError:
        return None


class Standing(NamedTuple):
    ours: bool  # The log has that very round, and so all that led to it.
    last: bool = False


def standing_of(head: Head, store: Store) -> Standing:
    try:
        records = list(islice(store.read(DECIDED, max(0, head.offset - 1)), 2))
    except Damaged:  # Kafka has no such offset.
        return Standing(False)
    ours = bool(records) and checksum(records[0][1]).hex() == head.digest
    return Standing(ours, len(records) == 1)
