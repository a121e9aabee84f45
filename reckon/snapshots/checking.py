"""Whether the snapshots say what folding the log does."""

from itertools import zip_longest

import msgspec

from reckon.engine.decide import ENGINE_VERSION
from reckon.events.errors import Damaged
from reckon.events.log import Store
from reckon.events.snapshots import (
    INDEX,
    PARTS,
    Snapshot,
    entry_in,
    positions_in,
    read_section,
    schema_in,
    snapshots,
    values_in,
)
from reckon.projections.snapshots import keep
from reckon.replay import Replay
from reckon.snapshots.sections import MENTIONS, PAST, STATE, STATE_CODEC

LONGEST_QUOTE = 300


def compare(store: Store, snapshot: Snapshot, replay: Replay) -> bool:
    """Raises `Damaged` unless it is whole and agrees with a replay that has just folded its round.

    Returns whether its state could be compared: another release may have remembered other things.
    """
    wrong = f"the snapshot of round {snapshot.round} differs from the log"
    if positions_in(store, snapshot) != replay.positions():
        raise Damaged(f"{wrong} in where the streams had got to")
    if snapshot.time_ms != replay.state.now.time_ms:
        raise Damaged(f"{wrong} in its time")
    *_, content = (read_section(store, snapshot, name) for name in (MENTIONS, PAST, STATE))
    if snapshot.engine != ENGINE_VERSION or schema_in(content) != STATE_CODEC.schema:
        return False
    for stored, folded in zip_longest(values_in(STATE_CODEC, content), keep(replay.state)):
        if stored != folded:
            raise Damaged(f"{wrong}: it has {_quote(stored)} for {_quote(folded)}")
    return True


class SnapshotCheck:
    """Goes along with a replay. What it finds stops nothing, since readers can do without."""

    def __init__(self, store: Store) -> None:
        self.compared = 0
        self.problems: list[str] = []
        self._store = store
        self._ahead = {each.round: each for each in snapshots(store)}

    def after_round(self, replay: Replay) -> None:
        if snapshot := self._ahead.pop(replay.state.round, None):
            try:
                self.compared += compare(self._store, snapshot, replay)
            except Damaged as error:
                self.problems.append(str(error))

    def at_end(self, replay: Replay) -> None:
        last = replay.state.round
        lost = (round for round in self._ahead if round > last)
        self.problems += (f"there is a snapshot of round {n}, and no such round" for n in lost)
        for offset, stored in self._store.read(INDEX, 0):
            try:
                entry_in(stored)
            except Damaged as error:
                self.problems.append(f"stream {INDEX}, offset {offset} is damaged: {error}")

    def stray_parts(self) -> int:
        """Those of snapshots that a crash has torn, or that are being written."""
        entries = snapshots(self._store)
        known = {part for each in entries for section in each.sections for part in section.parts}
        return sum(offset not in known for offset, _ in self._store.read(PARTS, 0))


def _quote(value: object) -> str:
    if value is None:
        return "nothing"
    return f"{type(value).__name__} {msgspec.json.encode(value).decode()[:LONGEST_QUOTE]}"
