"""Answering from Redis, if what it holds is whole, fresh and of this very log."""

import logging
import time
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec
import redis

from reckon.audit.views import VIEWS, Item
from reckon.events.log import Store
from reckon.read_model.address import Address
from reckon.read_model.layout import KINDS, Head, Row, head_in, keys_of, standing_of

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 2.0
SHUN_SECONDS = 5.0  # After a failure, so that not every question waits for the timeout.
FRESH_MS = 5_000  # While the log moves on, Redis may be so far behind it.

_ROW = msgspec.json.Decoder(Row)


class Reading(NamedTuple):
    head: Head
    items: dict[str, list[Item]]


class ReadModel:
    def __init__(self, address: Address, store: Store) -> None:
        self._address = address
        self._redis = address.client(TIMEOUT_SECONDS)
        self._store = store
        self._shunned_until = 0.0

    def read(self, *kinds: str) -> Reading | None:
        """Of `VIEWS`, or the map, and all as of one round. None means: fold the log."""
        sources = [_source(kind) for kind in kinds]
        if not set(sources) <= set(KINDS) or time.monotonic() < self._shunned_until:
            return None
        try:
            stored, *hashes = self._fetch(sources)
            head = head_in(stored)
            if head is None or not self._is_current(head):
                return None
            if [len(each) for each in hashes] != [head.sizes.get(each) for each in sources]:
                return None
            return Reading(head, {k: _items(k, h) for k, h in zip(kinds, hashes, strict=True)})
        except (redis.RedisError, OSError, msgspec.DecodeError) as error:
            self._shunned_until = time.monotonic() + SHUN_SECONDS
            logger.warning("reading the log, as Redis at %s fails: %s", str(self._address), error)
            return None

    def _fetch(self, kinds: Sequence[str]) -> list[list[bytes]]:
        keys = keys_of(self._store)
        with self._redis.pipeline() as transaction:
            transaction.get(keys.head)
            for kind in kinds:
                transaction.hvals(keys.of(kind))
            return transaction.execute()

    def _is_current(self, head: Head) -> bool:
        standing = standing_of(head, self._store)
        return standing.ours and (
            standing.last or abs(time.time() * 1000 - head.read_ms) < FRESH_MS
        )


def _source(kind: str) -> str:
    return part.of if kind in VIEWS and (part := VIEWS[kind].part) else kind


def _items(kind: str, stored: list[bytes]) -> list[Item]:
    items = [row.item for row in sorted(map(_ROW.decode, stored), key=attrgetter("order"))]
    return list(part.pick(items)) if kind in VIEWS and (part := VIEWS[kind].part) else items
