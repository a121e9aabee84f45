"""1,000 nodes and 5,000 plain pods, beside kube-scheduler and bare binds."""

from collections.abc import Iterator

from benchmarks.bare_writes import Answer
from benchmarks.contestants import SCHEDULER_NAME
from benchmarks.race import Backlog, race
from benchmarks.trial import Result, Trial
from tests.lab import Json, objects


def measure(trial: Trial) -> Result:
    return race(backlog(trial), trial, required=1.5, aim=3)


def backlog(trial: Trial) -> Backlog:
    nodes, pods = trial.scaled(1000), trial.scaled(5000)

    def cluster() -> Iterator[Json]:
        for index in range(nodes):
            yield objects.node(f"node-{index}")
        for index in range(pods):
            yield objects.pod(f"pod-{index}", scheduler=SCHEDULER_NAME)

    answers = {f"pod-{index}": Answer(f"node-{index % nodes}") for index in range(pods)}
    return Backlog(f"{nodes:,} nodes, {pods:,} plain pods", pods, cluster, answers)
