"""How this version of the engine would have decided each round of a log, on the recorded state."""

from collections import Counter

import msgspec

from reckon.audit.moment import LATEST, Moment, replay_at, rounds_until
from reckon.audit.times import format_time
from reckon.engine.decide import ENGINE_VERSION, decide
from reckon.engine.faults import Fault
from reckon.engine.memo import Memo
from reckon.events.decisions import Decision
from reckon.events.log import Store
from reckon.replay import Recorded, Replay

MOST_ROUNDS_SHOWN = 20


class Divergence(msgspec.Struct, rename="camel"):
    """With neither list filled, the same was decided in another order. Each has its `type`."""

    round: int
    time: str
    engine: int
    only_then: list[dict[str, object]]
    only_now: list[dict[str, object]]


class DecidedAgain(msgspec.Struct, rename="camel"):
    engine: int = ENGINE_VERSION
    recorded_engines: list[int] = []
    rounds: int = 0
    differing: int = 0
    only_then: dict[str, int] = {}  # How many decisions, by type.
    only_now: dict[str, int] = {}
    first: list[Divergence] = []


def decide_again(
    store: Store, moment: Moment | None, duration_ms: int | None = None
) -> DecidedAgain:
    """Each round starts from what was really decided before it, so differences do not compound."""
    replay = Replay(store) if moment is None else replay_at(store, moment)
    found, memo, engines = DecidedAgain(), Memo(), set[int]()
    start_ms = (moment and moment.time_ms) or replay.state.now.time_ms
    for recorded in rounds_until(replay, LATEST):
        start_ms = start_ms or recorded.round.time_ms
        if duration_ms is not None and recorded.round.time_ms > start_ms + duration_ms:
            break
        replay.begin(recorded.round)
        try:
            now = decide(replay.state, memo).decisions
        except Fault as fault:
            now, memo = [fault.quarantine], Memo()
        found.rounds += 1
        engines.add(recorded.round.engine)
        if now != recorded.decisions:
            _note(found, recorded, now)
        replay.conclude(recorded)
    found.recorded_engines = sorted(engines)
    return found


def _note(found: DecidedAgain, recorded: Recorded, decided: list[Decision]) -> None:
    round, then, now = recorded.round, Counter(recorded.decisions), Counter(decided)
    only_then, only_now = list((then - now).elements()), list((now - then).elements())
    found.differing += 1
    for counts, decisions in ((found.only_then, only_then), (found.only_now, only_now)):
        for name in (type(each).__name__ for each in decisions):
            counts[name] = counts.get(name, 0) + 1
    if len(found.first) < MOST_ROUNDS_SHOWN:
        sides = (list(map(_plain, each)) for each in (only_then, only_now))
        found.first.append(
            Divergence(round.number, format_time(round.time_ms), round.engine, *sides)
        )


def _plain(decision: Decision) -> dict[str, object]:
    fields: dict[str, object] = msgspec.json.decode(msgspec.json.encode(decision))
    return {"type": type(decision).__name__} | fields
