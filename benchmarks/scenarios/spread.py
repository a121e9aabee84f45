"""5,000 nodes and 5,000 pods, a third with spread or anti-affinity, beside kube-scheduler."""

from collections.abc import Iterator

from benchmarks.contestants import SCHEDULER_NAME
from benchmarks.race import Backlog, race
from benchmarks.trial import Result, Trial
from tests.lab import Json, objects

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
ZONES, REPLICAS = 5, 10
APART, SPREAD, KINDS = 0, 1, 6  # Of every six applications, one has each rule.


def measure(trial: Trial) -> Result:
    return race(backlog(trial), trial, required=1.5, aim=3)


def backlog(trial: Trial) -> Backlog:
    nodes, apps = max(REPLICAS, trial.scaled(5000)), trial.scaled(500)

    def cluster() -> Iterator[Json]:
        for index in range(nodes):
            yield objects.node(f"node-{index}", labels={ZONE: f"zone-{index % ZONES}"})
        for app in range(apps):
            yield from _replicas(app)

    pods = apps * REPLICAS
    title = f"{nodes:,} nodes, {pods:,} pods, a third with spread or anti-affinity"
    return Backlog(title, pods, cluster)


def _replicas(app: int) -> Iterator[Json]:
    """Each application has a selector of its own."""
    labels = {"app": f"app-{app}"}
    own = {"labelSelector": {"matchLabels": labels}}
    apart = {"requiredDuringSchedulingIgnoredDuringExecution": [own | {"topologyKey": HOST}]}
    even = own | {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    rule = {
        APART: {"affinity": {"podAntiAffinity": apart}},
        SPREAD: {"topologySpreadConstraints": [even]},
    }.get(app % KINDS, {})
    for index in range(REPLICAS):
        name = f"app-{app}-{index}"
        yield objects.pod(name, scheduler=SCHEDULER_NAME, metadata={"labels": labels}, **rule)
