"""Taking snapshots between rounds, a little at a time."""

import logging
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from reckon.audit.past_kept import keep_past
from reckon.engine.decide import ENGINE_VERSION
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
from reckon.projections.snapshots import keep
from reckon.replay import Replay
from reckon.snapshots.mentions import Mentions
from reckon.snapshots.sections import MENTIONS, PAST, PAST_CODEC, STATE, STATE_CODEC

logger = logging.getLogger(__name__)

# A snapshot costs in proportion to the live objects, and so must the work between two of them.
FEWEST_EVENTS = 4_000
EVENTS_PER_OBJECT = 3


class Snapshotter:
    def __init__(self, store: Store, log: Replay) -> None:
        self.written = self.failed = 0
        self.failing = False  # Whether the last was given up.
        self._store = store
        self._log = log
        self._taken_at = 0  # How many events had been folded.
        self._writing: Iterator[bool] | None = None
        self._mentions = log.mentions = Mentions(log.state.round)

    @property
    def under_way(self) -> bool:
        return self._writing is not None

    @property
    def due(self) -> bool:
        return not self.under_way and self.staleness >= 1

    @property
    def staleness(self) -> float:
        """How much of the way from the last snapshot to the next the log has come."""
        objects = sum(len(cluster.objects) for cluster in self._log.state.clusters.values())
        return (self._log.folded - self._taken_at) / max(FEWEST_EVENTS, EVENTS_PER_OBJECT * objects)

    def begin(self, decided: Position) -> None:
        """Right after a round, whose record is at `decided`. Only gathers: `proceed` writes."""
        log, state = self._log, self._log.state
        positions = log.positions() | {DECIDED: decided}
        since, mentions = self._mentions.after_round, self._mentions.stored()
        entry = Snapshot(
            state.round, state.now.time_ms, ENGINE_VERSION, since, places_of(positions)
        )
        log.past.forget_gone(state)
        self._writing = self._write(entry, positions, keep(state), keep_past(log.past), mentions)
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

    def _write(
        self,
        entry: Snapshot,
        positions: Mapping[str, Position],
        state: list[Value],
        past: list[Value],
        mentions: bytes,
    ) -> Iterator[bool]:
        """Pauses after each block, unless all of it is less work than that."""
        store, pauses = self._store, len(state) + len(past) > VALUES_PER_BLOCK
        sections = [
            write_section(store, CHAINS, chains_of(positions)),
            write_section(store, MENTIONS, mentions),
        ]
        for name, codec, values in (STATE, STATE_CODEC, state), (PAST, PAST_CODEC, past):
            writer = SectionWriter(store, name)
            for block in blocks(codec, values):
                writer.write(block)
                if pauses:
                    yield True
            sections.append(writer.close())
        enter(store, replace(entry, sections=tuple(sections)))
