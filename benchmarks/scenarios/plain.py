"""1,000 nodes and 5,000 plain pods, beside kube-scheduler."""

from collections.abc import Iterator

from benchmarks.race import Cluster, race
from benchmarks.trial import Result, Trial
from tests.lab import Json, objects


def measure(trial: Trial) -> Result:
    return race(*backlog(trial), trial)


def backlog(trial: Trial) -> tuple[str, Cluster]:
    nodes, pods = trial.scaled(1000), trial.scaled(5000)

    def cluster(scheduler: str) -> Iterator[Json]:
        for index in range(nodes):
            yield objects.node(f"node-{index}")
        for index in range(pods):
            yield objects.pod(f"pod-{index}", scheduler=scheduler)

    return f"{nodes:,} nodes, {pods:,} plain pods", cluster
