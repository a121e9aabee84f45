"""Taking snapshots between rounds, a little at a time."""

import logging
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from reckon.audit.past_kept import keep_past
from reckon.engine.decide import ENGINE_VERSION
from reckon.events.decisions import Placed
from reckon.events.errors import LogError
from reckon.events.log import DECIDED, Store
from reckon.events.snapshots import (
    CHAINS,
    VALUES_PER_BLOCK,
    Position,
    SectionWriter,
    Snapshot,
    blocks,
    chains_of,
    enter,
    places_of,
    write_section,
)
from reckon.events.values import Value
from reckon.projections.cluster import Cluster
from reckon.projections.snapshots import keep
from reckon.replay import Replay
from reckon.snapshots.mentions import Mentions
from reckon.snapshots.sections import MENTIONS, PAST, PAST_CODEC, STATE, STATE_CODEC, VERSIONS
from reckon.snapshots.versions import Source, keep_versions

logger = logging.getLogger(__name__)

# A snapshot costs in proportion to the live objects, and so must the work between two of them.
FEWEST_EVENTS = 4_000
EVENTS_PER_OBJECT = 1
LONGEST_WAIT = 3  # For a lull, in times that work.


class Snapshotter:
    def __init__(self, store: Store, log: Replay) -> None:
        self.written = self.failed = 0
        self.failing = False  # Whether the last was given up.
        self.versions: Source | None = None  # If the connector is in this process.
        self._store = store
        self._log = log
        self._taken_at = 0  # How many events had been folded.
        self._writing: Iterator[bool] | None = None
        self._mentions = log.mentions = Mentions(log.state.round)

    @property
    def under_way(self) -> bool:
        return self._writing is not None

    @property
    def staleness(self) -> float:
        """How much of the way from the last snapshot to the next the log has come."""
        return (self._log.folded - self._taken_at) / self._interval(EVENTS_PER_OBJECT)

    def is_due(self, busy: bool) -> bool:
        """A snapshot would slow a burst or a start down, so it waits a while for their end."""
        if self.under_way or self.staleness < 1:
            return False
        if self._log.folded - self._taken_at >= self._interval(LONGEST_WAIT * EVENTS_PER_OBJECT):
            return True
        return not (busy or any(map(_is_busy, self._log.state.clusters.values())))

    def begin(self, decided: Position) -> None:
        """Right after a round, whose record is at `decided`. Only gathers: `proceed` writes."""
        log, state = self._log, self._log.state
        positions = log.positions() | {DECIDED: decided}
        since, small = self._mentions.after_round, {MENTIONS: self._mentions.stored()}
        small[CHAINS] = chains_of(positions)
        if self.versions:
            small[VERSIONS] = keep_versions(state, self.versions)
        entry = Snapshot(
            state.round, state.now.time_ms, ENGINE_VERSION, since, places_of(positions)
        )
        log.past.forget_gone(state)
        self._writing = self._write(entry, small, keep(state), keep_past(log.past))
        self._taken_at = log.folded
        self._mentions = log.mentions = Mentions(state.round)

    def proceed(self) -> None:
        """A snapshot is only a short cut, so scheduling goes on without one that fails."""
        try:
            if self._writing and not next(self._writing, False):
                self._writing, self.written, self.failing = None, self.written + 1, False
        except (LogError, OverflowError) as error:
            logger.warning("a snapshot was given up: %s", error)
            self._writing, self.failed, self.failing = None, self.failed + 1, True

    def _interval(self, per_object: int) -> int:
        objects = sum(len(cluster.objects) for cluster in self._log.state.clusters.values())
        return max(FEWEST_EVENTS, per_object * objects)

    def _write(
        self, entry: Snapshot, small: Mapping[str, bytes], state: list[Value], past: list[Value]
    ) -> Iterator[bool]:
        """Pauses after each block, unless all of it is less work than that."""
        store, pauses = self._store, len(state) + len(past) > VALUES_PER_BLOCK
        sections = [write_section(store, name, small[name]) for name in sorted(small)]
        for name, codec, values in (STATE, STATE_CODEC, state), (PAST, PAST_CODEC, past):
            writer = SectionWriter(store, name)
            for block in blocks(codec, values):
                writer.write(block)
                if pauses:
                    yield True
            sections.append(writer.close())
        enter(store, replace(entry, sections=tuple(sections)))


def _is_busy(cluster: Cluster) -> bool:
    return not cluster.listed or any(isinstance(each.decision, Placed) for each in cluster.open)
