"""Reading a log in its one total order: each round's observations, then its decisions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Self, cast

from reckon.audit.past import Past
from reckon.audit.past_kept import restore_past
from reckon.events.avro import Event
from reckon.events.avro_reader import STRINGS
from reckon.events.decisions import Cut, Decision, Round
from reckon.events.errors import Damaged
from reckon.events.log import DECIDED, OBSERVED, Reader, Store, clusters
from reckon.events.observations import Observation
from reckon.events.snapshots import (
    Position,
    Snapshot,
    base,
    positions_in,
    read_section,
    snapshots,
    values_in,
)
from reckon.projections.cluster import Cluster
from reckon.projections.snapshots import restore
from reckon.projections.state import State
from reckon.snapshots.mentions import Mentions
from reckon.snapshots.sections import PAST, PAST_CODEC, STATE, STATE_CODEC, VERSIONS
from reckon.snapshots.versions import restore_versions


class Recorded(NamedTuple):
    round: Round
    decisions: list[Decision]


class Replay:
    """Folds what was decided. It never decides again, so a new engine opens any old log."""

    def __init__(
        self, store: Store, *, only: str | None = None, start: Snapshot | None = None
    ) -> None:
        """From `start`, or else from the first round that the log still has.

        With `only`, other clusters' streams are not read and their decisions not folded.
        """
        self.state = State()
        self.past = Past()
        self.mentions: Mentions | None = None  # Only for whoever takes snapshots.
        # It is shown each batch of observations before that is folded.
        self.on_observed: Callable[[Cluster, Sequence[Event]], None] | None = None
        self.folded = 0  # Events, since it was made.
        # By cluster and UID: the resourceVersions of the pods that are as the snapshot had them.
        self.versions: dict[str, dict[str, str | None]] = {}
        self._only = only
        self._store = store
        self._observed: dict[str, Reader] = {}
        start = start or base(store)
        self.decided = self._restore(start) if start else Reader(store, DECIDED)

    @classmethod
    def latest(
        cls,
        store: Store,
        *,
        only: str | None = None,
        fits: Callable[[Snapshot], bool] = lambda _: True,
    ) -> Self:
        """From the last snapshot that fits. One that is damaged is passed over."""
        for snapshot in filter(fits, reversed(snapshots(store))):
            with suppress(Damaged):
                return cls(store, only=only, start=snapshot)
        return cls(store, only=only)

    def rounds(self) -> Iterator[Recorded]:
        """The rounds not read yet. Fold each with `begin` and `conclude`."""
        for batch in self.decided.read():
            round, *decisions = batch.events()
            if not isinstance(round, Round) or round.number != self.state.round + 1:
                raise Damaged(f"record {batch.sequence} of {DECIDED} is not the next round")
            yield Recorded(round, cast(list[Decision], decisions))

    def begin(self, round: Round) -> None:
        self.state.begin(round.time_ms, round.settings, self._observations_in(round), round.silent)

    def fold(self, recorded: Recorded) -> None:
        self.begin(recorded.round)
        self.conclude(recorded)

    def conclude(self, recorded: Recorded) -> None:
        self.state.conclude(*recorded, self._only)
        self.folded += 1 + len(recorded.decisions)
        if self._only is None:
            self.past.witness(self.state, recorded)
        if self.mentions:
            self.mentions.note(recorded.decisions)

    def pass_over(self, round: Round) -> list[tuple[str, Observation]]:
        """Its observations, for a reader of events. From then on the state is not to be used."""
        self.state.round = round.number
        return list(self._observations_in(round))

    def unread(self) -> Iterator[tuple[str, Observation]]:
        """The observations that no round has covered yet."""
        for cluster in clusters(self._store):
            yield from self._read(cluster, None)

    def cuts(self) -> tuple[Cut, ...]:
        readers = sorted(self._observed.items())
        return tuple(Cut(name, reader.sequence, reader.digest.hex()) for name, reader in readers)

    def positions(self) -> dict[str, Position]:
        return {each.stream: each.position for each in (self.decided, *self._observed.values())}

    def reader_of(self, cluster: str) -> Reader:
        """Where the cluster's stream has been folded to. Fork it to read on."""
        return self._observed.get(cluster) or Reader(self._store, OBSERVED + cluster)

    def _restore(self, snapshot: Snapshot) -> Reader:
        store, positions = self._store, positions_in(self._store, snapshot)
        with STRINGS.all_shared():
            values = values_in(STATE_CODEC, read_section(store, snapshot, STATE))
            if self._only is None:
                self.past = restore_past(values_in(PAST_CODEC, read_section(store, snapshot, PAST)))
        self.state = restore(values, self._only)
        if any(section.name == VERSIONS for section in snapshot.sections):
            self.versions = restore_versions(self.state, read_section(store, snapshot, VERSIONS))
        for stream, position in positions.items():
            if stream != DECIDED and self._only in (None, name := stream.removeprefix(OBSERVED)):
                self._observed[name] = Reader(store, stream, position)
        return Reader(store, DECIDED, positions[DECIDED])

    def _observations_in(self, round: Round) -> Iterator[tuple[str, Observation]]:
        for cut in round.cuts:
            if self._only not in (None, cut.cluster):
                continue
            yield from self._read(cut.cluster, cut.sequence)
            reader = self._observed[cut.cluster]
            if (reader.sequence, reader.digest.hex()) != (cut.sequence, cut.digest):
                problem = "is missing" if reader.sequence < cut.sequence else "has been altered"
                raise Damaged(
                    f"round {round.number} was decided on record {cut.sequence} of stream"
                    f" {reader.stream}, which {problem}"
                )

    def _read(self, cluster: str, until: int | None) -> Iterator[tuple[str, Observation]]:
        if cluster not in self._observed:
            self._observed[cluster] = Reader(self._store, OBSERVED + cluster)
        for batch in self._observed[cluster].read(until):
            events = batch.events()
            self.folded += len(events)
            if versions := self.versions.get(cluster):
                for event in events:
                    versions.pop(getattr(event, "uid", ""), None)
            if self.mentions:
                self.mentions.note_observed(self.state.clusters.get(cluster), events)
            if self.on_observed and (known := self.state.clusters.get(cluster)):
                self.on_observed(known, events)
            for event in events:
                yield cluster, cast(Observation, event)
