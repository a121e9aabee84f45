"""One pod at a time on 5,000 idle nodes, from creation to bind, beside kube-scheduler."""

import math
import random
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.arrivals import Arrivals
from benchmarks.contestants import (
    KUBE_SCHEDULER,
    RECKON,
    SCHEDULER_NAME,
    Contestant,
    KubeScheduler,
    Reckon,
)
from benchmarks.outcome import check_outcome
from benchmarks.race import BIND_PATIENCE_S, EVENT_PATIENCE_S
from benchmarks.stage import stage
from benchmarks.targets import at_most
from benchmarks.trial import Result, Trial
from tests.lab import Json, Lab, objects

WARM_UP = 20
SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS = 20, 60
METHOD = f"""\
Latency lasts from sending a pod to the API server until an outside watch sees it bound. The next
pod follows {SHORTEST_PAUSE_MS} to {LONGEST_PAUSE_MS} ms later, at random, so as to keep time with
nobody's timers. The first {WARM_UP} pods are not counted, since the scheduler is starting. The
servers, the schedulers and the checks are those of `plain`."""


def measure(trial: Trial) -> Result:
    nodes, pods = trial.scaled(5000), trial.scaled(400)
    field = {RECKON: Reckon, KUBE_SCHEDULER: KubeScheduler}
    rows = trial.in_turn(field, partial(_trickle, nodes, pods, trial.number))
    targets = []
    if len(rows) == len(field):
        times = rows[RECKON]["p99 ms"] / rows[KUBE_SCHEDULER]["p99 ms"]
        targets.append(at_most("99th percentile beside kube-scheduler", times, "x", 2, 1))
    return Result(f"{nodes:,} idle nodes, {pods:,} pods one at a time", rows, METHOD, targets)


def _trickle(
    nodes: int, pods: int, seed: int, enter: Callable[[Lab], Contestant]
) -> dict[str, float]:
    def cluster() -> Iterator[Json]:
        return (objects.node(f"node-{index}") for index in range(nodes))

    pauses, waits_s = random.Random(seed), []
    with stage(f"{nodes} idle nodes", cluster) as lab:
        contestant = enter(lab)
        with Arrivals(lab.api, "Pod", "spec.nodeName!=") as binds, contestant.start() as process:
            for index in range(WARM_UP + pods):
                sent = time.monotonic()
                lab.api.create(objects.pod(f"pod-{index}", scheduler=SCHEDULER_NAME))
                assert binds.wait(index + 1, BIND_PATIENCE_S, process.check), process.tail()
                waits_s.append(binds.times[index] - sent)
                time.sleep(pauses.uniform(SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS) / 1000)
            with Arrivals(lab.api, "Event", "reason=Scheduled") as events:
                told = events.wait(WARM_UP + pods, EVENT_PATIENCE_S, process.check)
                assert told, "Events are missing"
            process.terminate()
        check_outcome(lab.api)
        contestant.audit()
    ordered = sorted(waits_s[WARM_UP:])
    ranks = {"p99 ms": 0.99, "p90 ms": 0.9, "median ms": 0.5, "longest ms": 1}
    return {name: 1000 * ordered[math.ceil(rank * pods) - 1] for name, rank in ranks.items()}
