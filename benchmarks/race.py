"""Each contestant in turn clears the same backlog, on its own copy of one control plane."""

import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.arrivals import Arrivals
from benchmarks.bare_client import CONNECTIONS
from benchmarks.bare_writes import Answer
from benchmarks.contestants import (
    BARE,
    KUBE_SCHEDULER,
    RECKON,
    Bare,
    Contestant,
    KubeScheduler,
    Reckon,
)
from benchmarks.outcome import check_outcome
from benchmarks.stage import stage
from benchmarks.targets import Target, at_least
from benchmarks.trial import Result, Row, Trial
from tests.lab import Api, Json, Lab
from tests.lab.binaries import KUBERNETES_VERSION
from tests.lab.flags import CLIENT_QPS

BIND_PATIENCE_S = 120
# kube-scheduler drops Events under load, so its last one may never come.
EVENT_PATIENCE_S = 5
SHARE_OF_BARE = 90
METHOD = f"""\
Each contestant has a new etcd and API server ({KUBERNETES_VERSION}, every DRA gate on) on this
machine, started on a copy of the same data, so all objects exist beforehand. kube-scheduler has
its default profile, which spreads pods, with QPS and burst {CLIENT_QPS:,}. Reckon has its defaults,
which pack them, and its log on disk. `bare` is no scheduler: it watches nothing, is given the
answers, and sends on {CONNECTIONS} connections what any scheduler must. That is a Binding for each
pod, after a finalizer and a status patch for its claim, and at the end the Events. The order
alternates between runs. One outside watch times all:

  binds/s         from the first bind to the last; leaves out whatever is done before the first
  overall/s       from the start of the process to the last bind
  first s, last s from the start of the process to the first and the last bind
  Events s        from the start of the process to the last Scheduled Event; leaves out nothing
  Events          how many of those were written
  requests        for each pod, all that the API server answered meanwhile
  own ms          for each pod, the contestant's CPU time, its start included
  servers ms      for each pod, that of the API server and etcd
  others ms       for each pod, that of all else on the machine, which shows a disturbed run

A run counts only if every pod is bound, no node is overcommitted, every claim has its own device
on its pod's node, and every spread and anti-affinity rule holds. Reckon must also have written
every Event, and pass `reckon verify`."""

_ANSWERED = re.compile(rb"^apiserver_request_total\{.*\} (\S+)$", re.MULTILINE)


class Backlog(NamedTuple):
    title: str
    pods: int
    objects: Callable[[], Iterable[Json]]
    answers: Mapping[str, Answer] | None = None  # By pod. With them, `bare` races too.


def race(backlog: Backlog, trial: Trial, required: float, aim: float | None = None) -> Result:
    """The limits are for Reckon's rate, as a multiple of kube-scheduler's."""
    field: dict[str, Callable[[Lab], Contestant]] = {RECKON: Reckon, KUBE_SCHEDULER: KubeScheduler}
    if backlog.answers:
        field[BARE] = partial(Bare, answers=backlog.answers)
    rows = trial.in_turn(field, partial(clear, backlog))
    return Result(backlog.title, rows, METHOD, _targets(rows, required, aim))


def clear(backlog: Backlog, enter: Callable[[Lab], Contestant]) -> dict[str, float]:
    pods = backlog.pods
    with stage(backlog.title, backlog.objects) as lab:
        contestant, answered = enter(lab), _answered(lab.api)
        with (
            Arrivals(lab.api, "Pod", "spec.nodeName!=") as binds,
            Arrivals(lab.api, "Event", "reason=Scheduled") as events,
        ):
            started, servers_s, all_s = time.monotonic(), lab.cpu_s(), _machine_cpu_s()
            with contestant.start() as process:
                finished = binds.wait(pods, BIND_PATIENCE_S, process.check)
                assert finished, f"only {len(binds.times)} of {pods} were bound:\n{process.tail()}"
                told = events.wait(pods, EVENT_PATIENCE_S, process.check)
                assert told or isinstance(contestant, KubeScheduler), "Events are missing"
                own_s, servers_s = process.cpu_s(), lab.cpu_s() - servers_s
                others_s = max(0, _machine_cpu_s() - all_s - own_s - servers_s)
                answered = _answered(lab.api) - answered
                process.terminate()
        check_outcome(lab.api)
        contestant.audit()
    spent_s = {"own ms": own_s, "servers ms": servers_s, "others ms": others_s}
    each = {column: 1000 * seconds / pods for column, seconds in spent_s.items()}
    return _figures(started, binds.times, events.times) | {"requests": answered / pods} | each


def _machine_cpu_s() -> float:
    """With what the host of a virtual machine has withheld."""
    user, nice, system, _, _, *interrupts_and_steal = Path("/proc/stat").read_text().split()[1:9]
    return sum(map(int, (user, nice, system, *interrupts_and_steal))) / os.sysconf("SC_CLK_TCK")


def _answered(api: Api) -> float:
    return sum(map(float, _ANSWERED.findall(api.raw("GET", "/metrics"))))


def _figures(started: float, binds: list[float], events: list[float]) -> dict[str, float]:
    return {
        "binds/s": (len(binds) - 1) / (binds[-1] - binds[0]),
        "overall/s": len(binds) / (binds[-1] - started),
        "first s": binds[0] - started,
        "last s": binds[-1] - started,
        "Events s": events[-1] - started if events else float("nan"),
        "Events": len(events),
    }


def _targets(rows: dict[str, Row], required: float, aim: float | None) -> list[Target]:
    """Reckon does much of its deciding before its first bind, and writes its Events after its
    last. `binds/s` leaves both out, so it never stands alone."""
    targets, rates = [], {name: row["binds/s"] for name, row in rows.items()}
    if {RECKON, KUBE_SCHEDULER} <= rates.keys():
        times = rates[RECKON] / rates[KUBE_SCHEDULER]
        targets.append(at_least("binds/s beside kube-scheduler", times, "x", required, aim))
        for end, column in ("bind", "last s"), ("Event", "Events s"):
            times = rows[KUBE_SCHEDULER][column] / rows[RECKON][column]
            targets.append(at_least(f"the same, from the start to the last {end}", times, "x"))
    if {RECKON, BARE} <= rates.keys():
        share = 100 * rates[RECKON] / rates[BARE]
        targets.append(at_least("binds/s beside bare writes", share, "%", aim=SHARE_OF_BARE))
    return targets
