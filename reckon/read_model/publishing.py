"""Following a log, and keeping Redis in step with it."""

import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import redis
from redis.client import Pipeline

from reckon.events.log import Store
from reckon.events.snapshots import Position
from reckon.read_model.changes import Changes
from reckon.read_model.layout import KINDS, Head, Keys, head_in, keys_of, standing_of
from reckon.read_model.rows import Rows
from reckon.read_model.table import Table
from reckon.replay import Replay

ROWS_PER_COMMAND = 1_000
KEPT_SECONDS = 24 * 3_600  # Without a writer. That is how the keys of a log that has gone go too.
UNFINISHED_SECONDS = 600


class _Written(NamedTuple):
    keys: Keys
    head: Head


class Publisher:
    def __init__(self, store: Store, log: Replay | None = None) -> None:
        self.rebuilds = 0
        self.log = log or Replay.latest(store)
        self.tables = {kind: Table() for kind in KINDS}
        self._store = store
        self._changes = Changes(self.log)
        self._rows: dict[str, Rows] = {}
        self._position: Position = self.log.decided.position  # Of the last round, not a claim.
        self._drawn = -1  # The round that the tables show.
        self._read_ms = 0
        self._written: _Written | None = None

    def follow(self, most: int | None = None) -> None:
        """Fold what is new. It goes on while Redis is down, or the log would be pruned past it."""
        self._read_ms = int(time.time() * 1000)
        for recorded in islice(self.log.rounds(), most):
            self._changes.fold(recorded)
            self._position = self.log.decided.position
        if self._drawn == self.log.state.round:
            return
        for name, cluster in self.log.state.clusters.items():
            changed = self._changes.take(name)
            if name not in self._rows:
                self._rows[name], changed.everything = Rows(cluster, self.tables), True
            self._rows[name].update(changed)
        for name, cluster in self.log.state.clusters.items():
            pooled = (self._rows[each.name].counts for each in cluster.pool if not cluster.hub)
            self._rows[name].update_queues(sum(pooled, Counter()))
        self._drawn = self.log.state.round
        if self._written is None:
            self._forget_unsent()

    def publish(self, server: redis.Redis) -> Head | None:
        """Returns what Redis now holds, or None if another writer was at work just then."""
        keys, head = keys_of(self._store), self._head()
        written, self._written = self._written, None  # After a failure, anything may be there.
        try:
            with server.pipeline() as transaction:
                transaction.watch(keys.head, *map(keys.of, KINDS))  # type: ignore[no-untyped-call]
                found = head_in(transaction.get(keys.head))
                if found and found.round > head.round and standing_of(found, self._store).ours:
                    return found
                intact = written and written.keys == keys and _holds(server, written, found)
                staged = None if intact else self._stage(server, keys)
                transaction.multi()
                if staged is None:
                    self._amend(transaction, keys)
                else:
                    self._swap(transaction, staged, keys)
                for kind in KINDS:
                    transaction.expire(keys.of(kind), KEPT_SECONDS)
                transaction.set(keys.head, msgspec.json.encode(head), ex=KEPT_SECONDS)
                transaction.execute()
        except redis.WatchError:
            return None
        self._written, self.rebuilds = _Written(keys, head), self.rebuilds + (staged is not None)
        self._forget_unsent()
        return head

    def _head(self) -> Head:
        state, position = self.log.state, self._position
        place = state.round, state.now.time_ms, position.offset, position.digest.hex()
        sizes = {kind: len(table.rows) for kind, table in self.tables.items()}
        return Head(*place, self._read_ms, len(state.clusters), state.advisory, sizes)

    def _forget_unsent(self) -> None:
        for table in self.tables.values():
            table.unsent.clear()

    def _amend(self, transaction: Pipeline, keys: Keys) -> None:
        for kind, table in self.tables.items():
            for fields in _batches(each for each in table.unsent if each in table.rows):
                transaction.hset(keys.of(kind), mapping=_rows(table, fields))
            for fields in _batches(each for each in table.unsent if each not in table.rows):
                transaction.hdel(keys.of(kind), *fields)

    def _stage(self, server: redis.Redis, keys: Keys) -> Keys:
        """Under other names and a little at a time, so that Redis goes on answering."""
        staged = Keys(f"{keys.prefix}{secrets.token_hex(4)}:")
        try:
            for kind, table in self.tables.items():
                for fields in _batches(table.rows):
                    with server.pipeline() as transaction:
                        transaction.hset(staged.of(kind), mapping=_rows(table, fields))
                        transaction.expire(staged.of(kind), UNFINISHED_SECONDS)
                        transaction.execute()
        except redis.ResponseError:  # It is full, and half a copy would keep it so.
            server.unlink(*map(staged.of, KINDS))
            raise
        return staged

    def _swap(self, transaction: Pipeline, staged: Keys, keys: Keys) -> None:
        """If Redis has dropped a staged key meanwhile, the sizes in the head give that away."""
        for kind, table in self.tables.items():
            transaction.unlink(keys.of(kind))
            if table.rows:
                transaction.rename(staged.of(kind), keys.of(kind))


def _holds(server: redis.Redis, written: _Written, found: Head | None) -> bool:
    """Any writer makes the same rows of the same round."""
    if found is None or found.digest != written.head.digest:
        return False
    with server.pipeline(transaction=False) as asking:
        for kind in KINDS:
            asking.hlen(written.keys.of(kind))
        return asking.execute() == [written.head.sizes[kind] for kind in KINDS]


def _rows(table: Table, fields: list[str]) -> dict[Any, bytes]:
    return {field: table.rows[field] for field in fields}


def _batches(fields: Iterable[str]) -> Iterator[list[str]]:
    each = iter(fields)
    while batch := list(islice(each, ROWS_PER_COMMAND)):
        yield batch
