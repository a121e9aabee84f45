"""500 nodes of 8 DRA devices and 2,000 pods with a claim, beside kube-scheduler and bare writes."""

from collections.abc import Iterator

from benchmarks.bare_writes import Answer
from benchmarks.contestants import SCHEDULER_NAME
from benchmarks.race import Backlog, race
from benchmarks.trial import Result, Trial
from tests.lab import Json, objects

DEVICES_PER_NODE = 8


def measure(trial: Trial) -> Result:
    return race(backlog(trial), trial, required=3)


def backlog(trial: Trial) -> Backlog:
    nodes, pods = trial.scaled(500), trial.scaled(2000)

    def cluster() -> Iterator[Json]:
        yield objects.device_class()
        for index in range(nodes):
            yield objects.node(f"node-{index}")
            yield objects.resource_slice(f"node-{index}", DEVICES_PER_NODE)
        for index in range(pods):
            yield objects.resource_claim(f"claim-{index}")
            yield objects.pod(f"pod-{index}", claim=f"claim-{index}", scheduler=SCHEDULER_NAME)

    answers = {f"pod-{n}": Answer(f"node-{n % nodes}", f"gpu-{n // nodes}") for n in range(pods)}
    title = f"{nodes:,} nodes of {DEVICES_PER_NODE} devices, {pods:,} pods with one claim each"
    return Backlog(title, pods, cluster, answers)
