"""Checking a log: its chain, the invariants, and that each round follows from its inputs."""

import re
from collections.abc import Callable
from itertools import islice, zip_longest

import msgspec

from reckon.audit.differences import FieldChange, differences
from reckon.audit.moment import LATEST, Moment, refuse_pruned, rounds_until
from reckon.audit.times import format_time
from reckon.audit.trail import check_order, precedes, replay_for
from reckon.connectors.input_error import InputError
from reckon.engine.decide import ENGINE_VERSION, decide
from reckon.engine.faults import Fault
from reckon.engine.invariants import violations
from reckon.engine.memo import Memo
from reckon.events.errors import Damaged
from reckon.events.incidents import GapCause, is_quarantine
from reckon.events.log import Store
from reckon.events.snapshots import base
from reckon.projections.state import State
from reckon.replay import Recorded, Replay
from reckon.snapshots.checking import SnapshotCheck

LONGEST_QUOTE = 600
MOST_DIFFERENCES = 20


class GapFound(msgspec.Struct):
    round: int
    time: str
    cluster: str
    cause: GapCause
    evidence: str


class Verification(msgspec.Struct, rename="camel"):
    """The counts cover the rounds that passed. `head` is the digest that covers them all."""

    ok: bool = False
    rounds: int = 0
    decided_again: int = 0
    not_decided_again: int = 0
    quarantines: int = 0  # Rounds in which `decide` raised. Those are not decided again either.
    gaps: list[GapFound] = []
    decisions: int = 0
    open_decisions: int = 0
    first_round: int = 0
    last_round: int = 0
    pruned_through: int = 0
    trusted_through: int = 0  # The round whose snapshot it started from.
    snapshots: int = 0  # Those that equal the folded state.
    stray_parts: int = 0  # Of snapshots that were never finished.
    head: str = ""
    noted_round: int = 0  # The one that has the digest that was asked for.
    problem: str = ""
    failed_round: int | None = None
    differences: list[FieldChange] = []  # From the recorded decision to the one made now.


def verify(
    store: Store,
    start: Moment | None = None,
    end: Moment = LATEST,
    noted: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> Verification:
    """Both ends of the range are in it. `noted` is a head digest that the log must still hold."""
    check_order(start, end)
    if noted is not None and not re.fullmatch("[0-9a-f]{64}", noted := noted.strip().lower()):
        raise InputError(f"a head digest is 64 hexadecimal digits, as verify prints; got {noted!r}")
    audit = _Audit(store, noted, progress)
    found = audit.found
    try:
        found.problem = audit.first_problem(start, end)
    except Damaged as error:
        found.problem = str(error)
    found.ok = not found.problem
    return found


class _Audit:
    def __init__(
        self, store: Store, noted: str | None, progress: Callable[[int], None] | None
    ) -> None:
        self.found = Verification()
        self._store, self._noted, self._progress = store, noted, progress
        self._memo = Memo()

    def first_problem(self, start: Moment | None, end: Moment) -> str:
        store, found, snapshots = self._store, self.found, SnapshotCheck(self._store)
        refuse_pruned(store, end)
        # No digest covers a snapshot, so whoever brings a digest is given nothing on trust.
        replay = replay_for(store, None if self._noted else start)
        self._begin(replay)
        for recorded in rounds_until(replay, end):
            if precedes(recorded.round, start):
                replay.fold(recorded)
            elif problem := self._check(replay, recorded):
                found.failed_round = recorded.round.number
                return f"round {recorded.round.number} {problem}"
            snapshots.after_round(replay)
            self._passed(replay)
        found.open_decisions = sum(len(each.open) for each in replay.state.clusters.values())
        if end == LATEST:
            self._rest(replay, snapshots)
        else:
            self._seek_noted(replay)
        found.snapshots = snapshots.compared
        if problem := self._lack_of_noted(replay) or next(iter(snapshots.problems), ""):
            return problem
        if (end.round or 0) > replay.state.round or (start and not found.rounds):
            raise InputError(f"the log lacks that range: it was read to round {replay.state.round}")
        return ""

    def _begin(self, replay: Replay) -> None:
        found, first = self.found, base(self._store)
        if replay.state.round:
            found.pruned_through = first.round if first else 0
            found.trusted_through, found.head = replay.state.round, replay.decided.digest.hex()
            self._passed(replay)

    def _check(self, replay: Replay, recorded: Recorded) -> str:
        round, state, found = recorded.round, replay.state, self.found
        if round.time_ms < state.now.time_ms:
            return "goes back in time"
        gaps = {name: each.brakes.last_gap for name, each in state.clusters.items()}
        replay.begin(round)
        for name, cluster in state.clusters.items():
            if (last := cluster.brakes.last_gap) and last is not gaps.get(name):
                where = round.number, format_time(round.time_ms), name
                found.gaps.append(GapFound(*where, last.gap.cause, last.gap.evidence))
        if problem := next(violations(state, recorded.decisions), ""):
            return f"breaks an invariant: {problem}"
        if is_quarantine(recorded.decisions):
            found.quarantines += 1
        elif round.engine != ENGINE_VERSION:
            found.not_decided_again += 1
        elif problem := self._difference(state, recorded):
            return f"is decided differently: {problem}"
        else:
            found.decided_again += 1
        replay.conclude(recorded)
        found.rounds += 1
        found.decisions += len(recorded.decisions)
        found.first_round, found.last_round = found.first_round or round.number, round.number
        found.head = replay.decided.digest.hex()
        return ""

    def _difference(self, state: State, recorded: Recorded) -> str:
        try:
            verdict = decide(state, self._memo)
        except Fault as fault:
            return f"it now raises {fault.__cause__!r} {fault}"
        for index, (then, now) in enumerate(zip_longest(recorded.decisions, verdict.decisions)):
            if then == now:
                continue
            if type(then) is not type(now):
                return f"decision {index} was {_quote(then)}, and is now {_quote(now)}"
            self.found.differences = list(islice(differences(then, now), MOST_DIFFERENCES))
            return f"decision {index} was {type(then).__name__}, and still is, with other fields"
        if verdict.complete != recorded.round.complete:
            return "the two differ on whether it reached its size limit"
        return ""

    def _passed(self, replay: Replay) -> None:
        if replay.decided.digest.hex() == self._noted:
            self.found.noted_round = replay.state.round
        if self._progress:
            self._progress(replay.state.round)

    def _rest(self, replay: Replay, snapshots: SnapshotCheck) -> None:
        for _ in replay.unread():  # No round depends on these yet, but the next one will.
            pass
        self._store.check()
        snapshots.at_end(replay)
        self.found.stray_parts = snapshots.stray_parts()

    def _seek_noted(self, replay: Replay) -> None:
        """It may be beyond the range, and then the chain is followed that far."""
        rounds = replay.rounds()
        while self._noted and not self.found.noted_round and (recorded := next(rounds, None)):
            replay.pass_over(recorded.round)
            self._passed(replay)

    def _lack_of_noted(self, replay: Replay) -> str:
        if not self._noted or self.found.noted_round:
            return ""
        pruned = self.found.pruned_through
        return (
            f"no round has the digest {self._noted}: the log, which ends at round"
            f" {replay.state.round}, has been cut short or rewritten since, or is another log"
            + (f", unless that round was among the first {pruned}, which are pruned" * bool(pruned))
        )


def _quote(decision: object) -> str:
    if decision is None:
        return "absent"
    return f"{type(decision).__name__} {msgspec.json.encode(decision).decode()[:LONGEST_QUOTE]}"


def summary(found: Verification) -> str:
    older = found.not_decided_again
    again = "all were decided again, alike"
    if older:
        again = f"{found.decided_again} were decided again, alike; {older} are another engine's"
    if found.quarantines:
        again += f", but for {found.quarantines} in which a fault led to a quarantine"
    for gap in found.gaps:
        again += f". GAP in round {gap.round} ({gap.time}), cluster {gap.cluster}: {gap.evidence}"
    if found.pruned_through:
        again += f". Those up to {found.pruned_through} were pruned"
    if found.trusted_through > found.pruned_through:
        again += f". The snapshot of round {found.trusted_through} was taken on trust"
    if found.noted_round:
        again += f". The noted digest is that of round {found.noted_round}"
    if found.snapshots:
        again += f". Snapshots that equal the folded state: {found.snapshots}"
    if found.stray_parts:
        again += f". Parts of unfinished snapshots, which do no harm: {found.stray_parts}"
    span = f" ({found.first_round} to {found.last_round})" if found.rounds else ""
    return (
        f"ok: {found.rounds} rounds{span} with {found.decisions} decisions"
        f" ({found.open_decisions} still open); {again}. Head digest: {found.head or 'none'}"
    )
