"""500 nodes of 8 DRA devices and 2,000 pods with one claim each, beside kube-scheduler."""

from collections.abc import Iterator

from benchmarks.race import race
from benchmarks.trial import Result, Trial
from tests.lab import Json, objects

DEVICES_PER_NODE = 8


def measure(trial: Trial) -> Result:
    nodes, pods = trial.scaled(500), trial.scaled(2000)

    def cluster(scheduler: str) -> Iterator[Json]:
        yield objects.device_class()
        for index in range(nodes):
            yield objects.node(f"node-{index}")
            yield objects.resource_slice(f"node-{index}", DEVICES_PER_NODE)
        for index in range(pods):
            yield objects.resource_claim(f"claim-{index}")
            yield objects.pod(f"pod-{index}", claim=f"claim-{index}", scheduler=scheduler)

    title = f"{nodes:,} nodes of {DEVICES_PER_NODE} devices, {pods:,} pods with one claim each"
    return race(title, cluster, trial)
