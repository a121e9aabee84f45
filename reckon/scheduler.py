"""The round: read, fold, decide, append."""

import time
from collections.abc import Callable

from reckon.connectors.input_error import InputError
from reckon.engine.decide import ENGINE_VERSION, Verdict, decide
from reckon.engine.faults import Fault
from reckon.engine.memo import Memo
from reckon.events.decisions import Round
from reckon.events.log import DECIDED, Store, Writer
from reckon.events.settings import Settings
from reckon.projections.state import State
from reckon.replay import Recorded, Replay
from reckon.snapshots.taking import Snapshotter
from reckon.triage import Triage


class Scheduler:
    def __init__(
        self, store: Store, settings: Settings, log: Replay | None = None, *, advisory: bool = False
    ) -> None:
        """Claims the log, which fences any earlier scheduler, and folds what `log` has not."""
        self.log = log or Replay.latest(store)
        self.snapshots = Snapshotter(store, self.log)
        self._writer = Writer(store, DECIDED, self.log.decided)
        for recorded in self.log.rounds():
            self.log.fold(recorded)
        self.state = self.log.state
        refuse_mixing(self.state, store, advisory=advisory)
        self._advisory = advisory
        self.settings = settings  # The next round records a change of these two.
        self.silent = frozenset(self.state.silent)
        self.on_round: Callable[[Recorded, float], None] | None = None  # With its seconds.
        self._memo = Memo()
        self._triage = Triage(store)

    def round(self, now_ms: int) -> Verdict:
        """After a `LogError` this scheduler is spent: its state is ahead of the log."""
        state, log, began = self.state, self.log, time.perf_counter()
        time_ms = max(now_ms, state.now.time_ms)
        settings = None if state.round and self.settings == state.now.settings else self.settings
        earlier = log.cuts(), state.silent

        state.begin(time_ms, settings, log.unread(), sorted(self.silent))
        try:
            verdict = decide(state, self._memo)
        except Fault as fault:
            self._triage.report(fault, state)
            verdict, self._memo = Verdict([fault.quarantine], complete=False), Memo()

        cuts = log.cuts()
        if verdict.decisions or settings or (cuts, state.silent) != earlier or state.held_back:
            inputs = state.round + 1, time_ms, cuts, ENGINE_VERSION, settings
            round = Round(*inputs, verdict.complete, self._advisory, state.silent)
            self._writer.append([round, *verdict.decisions])
            log.conclude(recorded := Recorded(round, verdict.decisions))
            if self.on_round:
                self.on_round(recorded, time.perf_counter() - began)
            if self.snapshots.is_due(busy=bool(verdict.decisions)):
                self.snapshots.begin(self._writer.position)
        self.snapshots.proceed()
        return verdict


def refuse_mixing(state: State, store: Store, *, advisory: bool) -> None:
    """A log is all advice, or all real."""
    if state.round and state.advisory != advisory:
        whose = "run --shadow wrote" if state.advisory else "a real scheduler wrote"
        raise InputError(f"{whose} the log {store}, and the two cannot share one; use a new log")
