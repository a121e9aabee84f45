"""Reading a log in its one total order: each round's observations, then its decisions."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from reckon.events.decisions import Cut, Decision, Round
from reckon.events.errors import Damaged
from reckon.events.log import DECIDED, OBSERVED, Reader, Store, clusters
from reckon.events.observations import Observation
from reckon.projections.state import State


class Recorded(NamedTuple):
    round: Round
    decisions: list[Decision]


class Replay:
    """Folds what was decided. It never decides again, so a new engine opens any old log."""

    def __init__(self, store: Store, *, only: str | None = None) -> None:
        """With `only`, other clusters' streams are not read and their decisions not folded."""
        self.state = State()
        self._only = only
        self.decided = Reader(store, DECIDED)
        self._store = store
        self._observed: dict[str, Reader] = {}

    def rounds(self) -> Iterator[Recorded]:
        """The rounds not read yet. Fold each with `begin` and `conclude`."""
        for batch in self.decided.read():
            round, *decisions = batch.events()
            if not isinstance(round, Round) or round.number != self.state.round + 1:
                raise Damaged(f"record {batch.sequence} of {DECIDED} is not the next round")
            yield Recorded(round, cast(list[Decision], decisions))

    def begin(self, round: Round) -> None:
        self.state.begin(round.time_ms, round.settings, self._observations_in(round))

    def fold(self, recorded: Recorded) -> None:
        self.begin(recorded.round)
        self.state.conclude(*recorded, self._only)

    def unread(self) -> Iterator[tuple[str, Observation]]:
        """The observations that no round has covered yet."""
        for cluster in clusters(self._store):
            yield from self._read(cluster, None)

    def cuts(self) -> tuple[Cut, ...]:
        readers = sorted(self._observed.items())
        return tuple(Cut(name, reader.sequence, reader.digest.hex()) for name, reader in readers)

    def reader_of(self, cluster: str) -> Reader:
        """Where the cluster's stream has been folded to. Fork it to read on."""
        return self._observed.get(cluster) or Reader(self._store, OBSERVED + cluster)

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
            for event in batch.events():
                yield cluster, cast(Observation, event)
