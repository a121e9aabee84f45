"""Each scheduler in turn clears the same backlog on a new control plane."""

import time
from collections.abc import Callable, Iterable

from benchmarks.arrivals import Arrivals
from benchmarks.outcome import check_outcome
from benchmarks.schedulers import SCHEDULERS, KubeScheduler, Reckon
from benchmarks.trial import Result, Trial
from tests.lab import Json, Lab
from tests.lab.binaries import KUBERNETES_VERSION
from tests.lab.flags import CLIENT_QPS

BIND_PATIENCE_S = 120
# kube-scheduler drops Events under load, so the last one may never come.
EVENT_PATIENCE_S = 15
METHOD = f"""\
Each run has a new etcd and API server ({KUBERNETES_VERSION}, every DRA gate on) on this machine,
and all objects exist before the scheduler starts. kube-scheduler has its default profile, which
spreads pods, with QPS and burst {CLIENT_QPS:,}. Reckon has its defaults, which pack them, and its
log on disk. The order alternates between runs. One outside watch times both:

  binds/s         from the first bind to the last; leaves out whatever is done before the first
  overall/s       from the start of the process to the last bind; leaves out nothing
  first s, last s from the start of the process to the first and the last bind
  Events s        from the start of the process to the last Scheduled Event
  Events          how many of those were written

A run counts only if every pod is bound, no node is overcommitted, every claim has its own device
on its pod's node, and, for Reckon, `reckon verify` passes."""

Cluster = Callable[[str], Iterable[Json]]


def race(title: str, cluster: Cluster, trial: Trial) -> Result:
    """`cluster` gives the objects, for pods that name the given scheduler."""
    order = trial.schedulers[:: -1 if trial.number % 2 else 1]
    return Result(title, {name: clear_backlog(SCHEDULERS[name], cluster) for name in order}, METHOD)


def clear_backlog(
    make: Callable[[Lab], Reckon | KubeScheduler], cluster: Cluster
) -> dict[str, float]:
    with Lab() as lab:
        scheduler = make(lab)
        name = scheduler.scheduler_name
        created = lab.api.create_all(cluster(scheduler.scheduler_name))
        pods = sum(body["kind"] == "Pod" for body in created)
        del created  # Or collecting garbage here would hold up the clock.
        with (
            Arrivals(lab.api, "Pod", "spec.nodeName!=") as binds,
            Arrivals(lab.api, "Event", "reason=Scheduled") as events,
        ):
            started = time.monotonic()
            with scheduler.start() as process:
                finished = binds.wait(pods, BIND_PATIENCE_S, process.check)
                assert finished, f"{name} bound {len(binds.times)} of {pods}:\n{process.tail()}"
                events.wait(pods, EVENT_PATIENCE_S, process.check)
                process.terminate()
        check_outcome(lab.api)
        scheduler.audit()
    return _figures(started, binds.times, events.times)


def _figures(started: float, binds: list[float], events: list[float]) -> dict[str, float]:
    return {
        "binds/s": (len(binds) - 1) / (binds[-1] - binds[0]),
        "overall/s": len(binds) / (binds[-1] - started),
        "first s": binds[0] - started,
        "last s": binds[-1] - started,
        "Events s": events[-1] - started if events else float("nan"),
        "Events": len(events),
    }
