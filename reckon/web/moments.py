"""A few folded states, kept so that the next question about a moment folds little or nothing."""

import time
from collections import OrderedDict

from reckon.audit.moment import LATEST, Moment, replay_at, rounds_until
from reckon.events.log import Store
from reckon.projections.state import State
from reckon.replay import Replay

MOST_KEPT = 3  # Beside the latest.
NEAR_ROUNDS = 200
# A replay remembers all that it folds, and if nobody has looked for long a snapshot is nearer.
HEAD_SECONDS = 300


class Moments:
    """A state that it returns is good until the next call."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: OrderedDict[int, Replay] = OrderedDict()
        self._head: Replay | None = None
        self._head_until = 0.0

    def latest(self) -> State:
        if self._head is None or time.monotonic() > self._head_until:
            self._head = None  # Let it go before its successor is built.
            self._head = replay_at(self._store, LATEST)
            self._head_until = time.monotonic() + HEAD_SECONDS
        return _moved_on(self._head, LATEST).state

    def at(self, moment: Moment) -> State:
        if moment == LATEST:
            return self.latest()
        if self._head and moment.round == self._head.state.round:
            return self._head.state
        replay = self._nearby(moment.round) or replay_at(self._store, moment)
        self._kept[replay.state.round] = replay
        if len(self._kept) > MOST_KEPT:
            self._kept.popitem(last=False)
        return replay.state

    def _nearby(self, round: int | None) -> Replay | None:
        near = [n for n in self._kept if round is not None and 0 <= round - n <= NEAR_ROUNDS]
        if not near:
            return None
        replay = _moved_on(self._kept.pop(max(near)), Moment(round=round))
        return replay if replay.state.round == round else None


def _moved_on(replay: Replay, moment: Moment) -> Replay:
    for recorded in rounds_until(replay, moment):
        replay.fold(recorded)
    return replay
