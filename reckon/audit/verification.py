"""Checking a log: its chain, the invariants, and that each round follows from its inputs."""

from itertools import zip_longest

import msgspec

from reckon.engine.decide import ENGINE_VERSION, decide
from reckon.engine.invariants import violations
from reckon.engine.memo import Memo
from reckon.events.errors import Damaged
from reckon.events.log import Store
from reckon.projections.state import State
from reckon.replay import Recorded, Replay
from reckon.snapshots.checking import SnapshotCheck

LONGEST_QUOTE = 600


class Verification(msgspec.Struct, rename="camel"):
    """The counts cover the rounds that passed. `head` is the digest that covers them all."""

    ok: bool = False
    rounds: int = 0
    decided_again: int = 0
    not_decided_again: int = 0
    decisions: int = 0
    open_decisions: int = 0
    pruned_through: int = 0  # The round whose snapshot it started from.
    snapshots: int = 0  # Those that equal the folded state.
    stray_parts: int = 0  # Of snapshots that were never finished.
    head: str = ""
    problem: str = ""


def verify(store: Store) -> Verification:
    found = Verification()
    try:
        found.problem = _first_problem(store, found)
    except Damaged as error:
        found.problem = str(error)
    found.ok = not found.problem
    return found


def _first_problem(store: Store, found: Verification) -> str:
    replay, memo, snapshots = Replay(store), Memo(), SnapshotCheck(store)
    if replay.state.round:
        found.pruned_through, found.head = replay.state.round, replay.decided.digest.hex()
    for recorded in replay.rounds():
        round, state = recorded.round, replay.state
        if round.time_ms < state.now.time_ms:
            return f"round {round.number} goes back in time"
        replay.begin(round)
        problem = next(violations(state, recorded.decisions), "")
        if problem:
            return f"round {round.number} breaks an invariant: {problem}"
        if round.engine != ENGINE_VERSION:
            found.not_decided_again += 1
        elif problem := _difference(state, memo, recorded):
            return f"round {round.number} is decided differently: {problem}"
        else:
            found.decided_again += 1
        replay.conclude(recorded)
        snapshots.after_round(replay)
        found.rounds += 1
        found.decisions += len(recorded.decisions)
        found.head = replay.decided.digest.hex()
    found.open_decisions = sum(len(cluster.open) for cluster in replay.state.clusters.values())
    for _ in replay.unread():  # No round depends on these yet, but the next one will.
        pass
    store.check()
    snapshots.at_end(replay)
    found.snapshots, found.stray_parts = snapshots.compared, snapshots.stray_parts()
    return next(iter(snapshots.problems), "")


def _difference(state: State, memo: Memo, recorded: Recorded) -> str:
    verdict = decide(state, memo)
    for index, (then, now) in enumerate(zip_longest(recorded.decisions, verdict.decisions)):
        if then != now:
            return f"decision {index} was {_quote(then)}, and is now {_quote(now)}"
    if verdict.complete != recorded.round.complete:
        return "the two differ on whether it reached its size limit"
    return ""


def _quote(decision: object) -> str:
    if decision is None:
        return "absent"
    return f"{type(decision).__name__} {msgspec.json.encode(decision).decode()[:LONGEST_QUOTE]}"


def summary(found: Verification) -> str:
    older = found.not_decided_again
    again = "all were decided again, alike"
    if older:
        again = f"{found.decided_again} were decided again, alike; {older} are another engine's"
    if found.pruned_through:
        again += f". Those up to {found.pruned_through} were pruned"
    if found.snapshots:
        again += f". Snapshots that equal the folded state: {found.snapshots}"
    if found.stray_parts:
        again += f". Parts of unfinished snapshots, which do no harm: {found.stray_parts}"
    return (
        f"ok: {found.rounds} rounds with {found.decisions} decisions ({found.open_decisions} still"
        f" open); {again}. Head digest: {found.head or 'none'}"
    )
