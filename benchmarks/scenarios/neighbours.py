"""The engine alone places 30,000 pods on 5,000 nodes, a third with spread or anti-affinity."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from benchmarks.bare_engine import GIB, METHOD, BareEngine, nodes
from benchmarks.trial import Result, Trial
from reckon.events.decisions import Placed
from reckon.events.neighbours import NeighbourRules, PodTerm, Selection, Spread
from reckon.events.observations import PodSeen
from reckon.events.values import Labels, Operator, Requirement, Resources

HOST, ZONES, REPLICAS = "kubernetes.io/hostname", 5, 10
APART, SPREAD, KINDS = 0, 1, 6


def measure(trial: Trial) -> Result:
    count, apps = max(REPLICAS, trial.scaled(5_000)), trial.scaled(3_000)
    zones = {each.name: f"z{n % ZONES}" for n, each in enumerate(nodes(count))}
    hosts = [replace(n, labels=Labels({HOST: n.name, "zone": zones[n.name]})) for n in nodes(count)]
    pods = [pod for app in range(apps) for pod in _replicas(app)]
    decisions, seconds = BareEngine().run([*hosts, *pods])
    placed = {p.pod.name: p.node for d in decisions if isinstance(d, Placed) for p in d.placements}
    for app in range(apps):
        own = [placed[f"app-{app}-{index}"] for index in range(REPLICAS)]
        shared = app % KINDS == APART and len(set(own)) < REPLICAS
        by_zone = Counter(map(zones.get, own))
        if shared or (app % KINDS == SPREAD and max(by_zone.values()) > REPLICAS // ZONES):
            raise RuntimeError(f"app-{app} breaks its rule")
    row = f"{count:,} nodes, {len(pods):,} pods"
    return Result(
        "placing pods by their neighbours", {row: {"pods/s": len(pods) / seconds}}, METHOD
    )


def _replicas(app: int) -> Iterator[PodSeen]:
    """Each application has a selector of its own."""
    name = f"app-{app}"
    own = Selection((Requirement("app", Operator.IN, (name,)),), ("bench",))
    rules = {
        APART: NeighbourRules(anti_affinity=(PodTerm(HOST, own),)),
        SPREAD: NeighbourRules(spreads=(Spread("zone", own),)),
    }.get(app % KINDS)
    requests, labels = Resources(cpu=1_000, memory=GIB, pods=1), Labels(app=name)
    for pod in (f"{name}-{index}" for index in range(REPLICAS)):
        yield PodSeen(pod, "bench", pod, app, "reckon", requests, labels, neighbours=rules)
