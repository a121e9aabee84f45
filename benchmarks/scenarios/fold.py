"""Folding a log of a million events, and asking `why` of it and of one a tenth as long."""

import gc
import random
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.steady import Steady
from benchmarks.targets import at_least, at_most
from benchmarks.trial import Result, Trial
from reckon.audit.moment import Moment
from reckon.audit.why import why
from reckon.collector import collect_rarely
from reckon.events.log import Store
from reckon.events.observations import PodSeen
from reckon.events.sqlite import SqliteStore
from reckon.projections.snapshots import keep
from reckon.projections.state import State
from reckon.replay import Replay

QUESTIONS = 8  # Of each sort, on each log.
FEWEST_NODES = 20  # The largest gang must fit, or the stream dries up.
SORTS = "running", "waiting", "gone"
METHOD = (
    "Fold and why are CPU time, on logs on disk that the real scheduler wrote from made-up\n"
    "observations. Each why starts afresh, at a random round, about a random pod of its sort."
)


class Question(NamedTuple):
    sort: str
    round: int
    pod: PodSeen


def measure(trial: Trial) -> Result:
    count, events = max(FEWEST_NODES, trial.scaled(1_000)), trial.scaled(1_000_000)
    thresholds, rows = gc.get_threshold(), {}
    collect_rarely()
    try:
        for name, length in ("short", events // 10), ("long", events):
            with (
                TemporaryDirectory() as folder,
                SqliteStore(Path(folder, "log"), writable=True) as store,
            ):
                rows[name] = _figures(store, count, length, random.Random(trial.number))
    finally:
        gc.set_threshold(*thresholds)
    rows["long / short"] = {key: rows["long"][key] / n for key, n in rows["short"].items()}
    dearest = max(rows["long / short"][f"why {sort}, s"] for sort in SORTS)
    targets = [
        at_least("events folded", rows["long"]["events/s"], "/s", required=50_000),
        at_most("why on a log ten times as long", dearest, "x", required=2),
    ]
    return Result(f"logs of a busy cluster of {count:,} nodes", rows, METHOD, targets)


def _figures(store: Store, nodes: int, events: int, rng: random.Random) -> dict[str, float]:
    steady, possible = Steady(store, nodes), list[Question]()
    went = list[PodSeen]()  # One for each round.
    while steady.scheduler.log.folded < events or len({q.sort for q in possible}) < len(SORTS):
        before = dict(steady.cluster.pods)
        steady.round()
        went += [pod.seen for uid, pod in before.items() if uid not in steady.cluster.pods][:1]
        possible += _questions(steady, went, rng)
    kept, events = keep(steady.scheduler.state), steady.scheduler.log.folded
    del steady, before

    began, replay = time.process_time(), Replay(store)
    for recorded in replay.rounds():
        replay.fold(recorded)
    figures = {"events": events, "events/s": events / (time.process_time() - began)}
    if keep(replay.state) != kept:
        raise RuntimeError("the log does not fold to the state that the scheduler had")
    del replay, kept
    figures["fold alone, events/s"] = events / _folding_alone_s(store)
    for sort in SORTS:
        asked = rng.choices([each for each in possible if each.sort == sort], k=QUESTIONS)
        figures[f"why {sort}, s"] = mean(_asking_s(store, each) for each in asked)
    return figures


def _questions(steady: Steady, went: list[PodSeen], rng: random.Random) -> Iterator[Question]:
    pods = steady.cluster.pods.values()
    running = [pod.seen for pod in pods if pod.room and pod.seen.node]
    waiting = [pod.seen for pod in pods if pod.reason]
    for sort, among in zip(SORTS, (running, waiting, went), strict=True):
        if among:
            yield Question(sort, steady.scheduler.state.round, rng.choice(among))


def _folding_alone_s(store: Store) -> float:
    replay, state, seconds = Replay(store), State(), 0.0
    for round, decisions in replay.rounds():
        observations = replay.pass_over(round)
        began = time.process_time()
        state.begin(round.time_ms, round.settings, observations)
        state.conclude(round, decisions)
        seconds += time.process_time() - began
    return seconds


def _asking_s(store: Store, question: Question) -> float:
    sort, round, pod = question
    gc.collect()
    began = time.process_time()
    answer = why(store, f"pod/{pod.name}", pod.namespace, Moment(round=round))
    seconds = time.process_time() - began
    if (answer.gone is not None) != (sort == "gone") or not answer.pods:
        raise RuntimeError(f"{pod.name} was {sort} at round {round}, but why says:\n{answer}")
    return seconds
