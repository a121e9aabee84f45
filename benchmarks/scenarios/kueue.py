"""The baseline of Kueue's own performance test: 15,000 Workloads in 30 ClusterQueues."""

import asyncio
from collections import defaultdict
from pathlib import Path
from statistics import mean

import yaml

from benchmarks.contestants import Reckon, reckon
from benchmarks.kueue_runner import Runner, manifests, queues_of
from benchmarks.trial import Result, Skipped, Trial
from tests.lab import Lab, queues

SOURCE = Path(__file__).resolve().parents[3] / "shared" / "data" / "kueue-perf" / "baseline.yaml"
METHOD = """\
Kueue's workload is played on a new etcd and API server, with Reckon's CRDs. Each Workload is
finished once it has been admitted for its running time. --scale shortens each series.

  admissions/s  admissions, including those after an eviction, over the total time
  total s       from the start of creating to the last finish
  <class> s     the mean wait from creation to the last admission

A run counts only if every Workload finishes, no ClusterQueue or cohort is ever over its quota,
and `reckon verify` passes."""


def measure(trial: Trial) -> Result:
    if not SOURCE.exists():
        raise Skipped(f"there is no {SOURCE}")
    played = list(queues_of(yaml.safe_load(SOURCE.read_text())))
    runner = Runner(played, trial.scaled)
    with Lab() as lab:
        reckon("install", "--kubeconfig", lab.kubeconfig)
        scheduler = Reckon(lab)
        lab.api.create(queues.flavor())
        for of_one_kind in zip(*map(manifests, played), strict=True):
            lab.api.create_all(of_one_kind)
        # The first request for a kind sets up its storage, which is not what is measured.
        lab.api.list("Workload")
        with scheduler.start() as process:
            process.wait_until(lambda: "scheduling:" in process.tail())
            asyncio.run(runner.play(lab.kubeconfig, process.check))
            process.terminate()
        scheduler.audit()
    title = f"{len(runner.lives):,} Workloads in {len(played)} ClusterQueues"
    return Result(title, {"reckon": _figures(runner)}, METHOD)


def _figures(runner: Runner) -> dict[str, float]:
    total_s, waits = runner.ended - runner.began, defaultdict(list)
    for life in runner.lives.values():
        waits[life.template["className"]].append(life.admitted - life.created)
    return {
        "admissions/s": runner.admissions / total_s,
        "total s": total_s,
        "evictions": runner.evictions,
        **{f"{name} s": mean(each) for name, each in waits.items()},
    }
