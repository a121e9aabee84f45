"""The store on Kafka. Its offsets are Kafka's plus one, so that 0 is before every record.

An append returns once all in-sync replicas have it, and a read sees only such records. A round
names only observations that its scheduler has read, so it is never durable before they are.
"""

import os
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import NamedTuple, Self

from kafka import errors

from reckon.events.errors import Damaged, LogError, NoLog
from reckon.events.kafka import partition, topics
from reckon.events.kafka.access import parse_location, security
from reckon.events.kafka.brokers import Brokers, check
from reckon.events.kafka.partition import EARLIEST, LATEST
from reckon.events.log import DECIDED

PATIENCE_S = 10.0
RELIST_S = 2.0
PULSE_S = 0.5  # For so long a pulse is not asked for again.
ALIVE = "alive."  # The topics of pulses, which are not streams.
RECENT_RECORDS = 8
PAGE_BYTES = 2**20
FIRST_PAGE_BYTES = 2**16  # Often only the first record is wanted.
OPEN_TRIES = 3  # For each broker. A wrong address should not take long to find out.


class Page(NamedTuple):
    """Every record after an offset, up to some later one."""

    after: int
    records: list[tuple[int, bytes]]

    @property
    def last(self) -> int:
        return self.records[-1][0] if self.records else self.after


class KafkaStore:
    def __init__(
        self, url: str, *, writable: bool, patience_s: Callable[[], float] | None = None
    ) -> None:
        """Each call fails as `Unavailable` after so long without an answer."""
        self.location = parse_location(url)
        self._brokers = Brokers(
            self.location, security(os.environ), patience_s or (lambda: PATIENCE_S)
        )
        self._writable = writable
        # A replay reads a few records at a time from each stream in turn, and a writer reads back
        # what it has just appended. Neither should cost a fetch.
        self._pages: dict[str, Page] = {}
        self._vetted: set[str] = set()
        self._filled: set[str] = set()
        self._relist_at_s = 0.0
        self._pulses: dict[str, tuple[int, float]] = {}  # Each with when it was asked for.
        try:
            self._open()
        except BaseException:
            self._brokers.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._brokers.close()

    def __str__(self) -> str:
        return str(self.location)

    def append(self, stream: str, stored: bytes) -> int:
        """When an answer is lost the record is sent again, so it may be stored twice."""
        self._prepare(stream)
        produce = partial(partition.produce, self._brokers, self.location.topic(stream), stored)
        offset = self._brokers.persist("write to", produce) + 1
        page = self._pages.get(stream)
        recent = page.records[1 - RECENT_RECORDS :] if page and page.last == offset - 1 else []
        records = [*recent, (offset, stored)]
        self._pages[stream] = Page(records[0][0] - 1, records)
        self._filled.add(stream)
        return offset

    def read(self, stream: str, after: int) -> Iterator[tuple[int, bytes]]:
        end = None
        while True:
            # Where a stream starts is always asked afresh: another process may have pruned it.
            page = self._pages.get(stream) if after else None
            if page is None or not page.after <= after < page.last:
                if end is None:
                    end = self._brokers.persist("read", partial(self._end, stream))
                    if after > end:
                        raise self._gone(stream, after, "it has been cut short, or made anew")
                if after >= end:
                    return
                page = self._brokers.persist("read", partial(self._fetch, stream, after))
                self._pages[stream] = page
            for n in range(bisect_right(page.records, after, key=itemgetter(0)), len(page.records)):
                yield page.records[n]
            after = page.last

    def streams(self) -> list[str]:
        """Another process's new stream shows within a few seconds."""
        if (began_s := time.monotonic()) >= self._relist_at_s:
            self._brokers.persist("list", self._list)
            # The answer names every topic of the cluster, and there may be very many.
            self._relist_at_s = began_s + min(max(RELIST_S, 50 * (time.monotonic() - began_s)), 30)
        return sorted(self._filled)

    def trim(self, stream: str, before: int) -> None:
        self._prepare(stream)
        self._pages.pop(stream, None)
        topic = self.location.topic(stream)
        delete = partial(partition.delete_before, self._brokers, topic, before - 1)
        self._brokers.persist("prune", delete)

    def check(self) -> None:
        """The brokers look after their own files."""

    def beat(self, cluster: str) -> None:
        topic = self.location.topic(ALIVE + cluster)
        if not self._brokers.persist("write to", partial(self._exists, topic)):
            create = partial(topics.create, self._brokers, topic, fleeting=True)
            self._brokers.persist("create", create)
        self._brokers.persist("write to", partial(partition.produce, self._brokers, topic, b""))

    def pulse(self, cluster: str) -> int:
        if cluster not in self._pulses or time.monotonic() > self._pulses[cluster][1] + PULSE_S:
            end = self._brokers.persist("read", partial(self._end, ALIVE + cluster))
            self._pulses[cluster] = end, time.monotonic()
        return self._pulses[cluster][0]

    def _open(self) -> None:
        greet, tries = partial(self._brokers.metadata, []), OPEN_TRIES * len(self.location.brokers)
        cluster = self._brokers.persist("open", greet, tries)
        self.identity = f"{cluster.cluster_id}/{self.location.prefix}"  # The same by any address.
        if self._writable:
            for stream in self._brokers.persist("open", self._named):
                self._prepare(stream)
        elif not self.streams():
            # A listing leaves out what we may not see. Asked by name, the broker says so.
            self._brokers.persist("open", partial(self._exists, self.location.topic(DECIDED)))
            raise NoLog(f"there is no log at {self}")

    def _prepare(self, stream: str) -> None:
        if not self._writable:
            raise LogError(f"the log {self} is open only for reading")
        if stream not in self._vetted:
            topic = self.location.topic(stream)
            if not self._brokers.persist("write to", partial(self._exists, topic)):
                self._brokers.persist("create", partial(topics.create, self._brokers, topic))
            self._brokers.persist("check", partial(topics.vet, self._brokers, topic))
            self._vetted.add(stream)

    def _named(self) -> list[str]:
        start = self.location.topic("")
        names = (each.name for each in self._brokers.metadata(None).topics)
        own = (name.removeprefix(start) for name in names if name.startswith(start))
        return sorted(name for name in own if not name.startswith(ALIVE))

    def _list(self) -> None:
        self._filled |= {
            each for each in self._named() if each not in self._filled and self._end(each)
        }

    def _exists(self, topic: str) -> bool:
        if self._brokers.knows(topic):
            return True
        [found] = self._brokers.metadata([topic]).topics
        if found.error_code == errors.UnknownTopicOrPartitionError.errno:
            return False
        check(found.error_code, topic)
        return True

    def _end(self, stream: str) -> int:
        topic = self.location.topic(stream)
        # A broker that is starting may not yet have heard of a topic that we have seen.
        known = stream in self._filled or stream in self._pages
        if not (known or self._exists(topic)):
            return 0
        return partition.boundary(self._brokers, topic, LATEST)

    def _fetch(self, stream: str, after: int) -> Page:
        topic = self.location.topic(stream)
        start = after or partition.boundary(self._brokers, topic, EARLIEST)
        size_bytes = PAGE_BYTES if after else FIRST_PAGE_BYTES
        try:
            records = partition.fetch(self._brokers, topic, start, size_bytes)
        except errors.OffsetOutOfRangeError:
            raise self._gone(stream, after, "they have been pruned or deleted") from None
        if records:
            return Page(after, [(offset + 1, value) for offset, value in records])
        if start >= partition.boundary(self._brokers, topic, LATEST):  # Pruning leaves a record.
            raise self._gone(stream, after, "they have all been deleted")
        raise errors.OffsetNotAvailableError(topic)

    def _gone(self, stream: str, after: int, cause: str) -> Damaged:
        topic = self.location.topic(stream)
        return Damaged(f"the topic {topic} no longer has its records from offset {after}: {cause}")
