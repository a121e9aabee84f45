"""Random gangs with random rules, against trying every order and every node."""

import random
from itertools import permutations

import pytest

from reckon.connectors.dialects.pods import normalize_pod
from reckon.engine.decide import decide
from reckon.engine.invariants import neighbours, violations
from reckon.engine.invariants.changes import Changes
from reckon.engine.memo import Memo
from reckon.events.decisions import Placed, Placement, Purpose
from reckon.events.observations import GroupSeen, Minimum, NodeSeen
from reckon.events.values import Labels, Resources
from tests.lab import objects
from tests.neighbours.objects import HOST
from tests.neighbours.random_rules import random_labels, random_port, random_rules
from tests.properties.playing import seeds
from tests.topology.folded import fold

ROOM = {"cpu": 99_000, "memory": 2**40}


def scene(rng):
    def alike(names, **metadata):
        metadata |= {"namespace": "default", "labels": random_labels(rng)}
        rules = random_rules(rng, ["zone", HOST])
        ports = [random_port(rng)] * (rng.random() < 0.2)
        for name in names:
            body = objects.pod(name, metadata=metadata | {"uid": name}, **rules)
            body["spec"]["containers"][0]["ports"] = ports
            body["spec"]["nodeName"] = "" if "annotations" in metadata else rng.choice("012")
            yield normalize_pod(body)

    nodes = [
        NodeSeen(n, n, Labels({HOST: n, "zone": rng.choice("ab")}), Resources(ROOM, pods=size))
        for n, size in zip("012", rng.choices([1, 2, 3], k=3), strict=True)
    ]
    joined = {"annotations": {objects.GROUP_NAME: "g"}}
    gang = [*alike("a" * rng.randint(0, 1), **joined), *alike("bcd"[rng.randint(0, 1) :], **joined)]
    group = GroupSeen("g", "default", "g", 0, Minimum(len(gang)))
    return fold(*nodes, *alike("x" * rng.randint(0, 1)), group, *gang)


def can_be_placed(cluster, waiting, placed=()):
    """The invariants judge each pod in its turn, and know nothing of the engine's counts."""
    decision = Placed("c", "", Purpose.START, placed)
    if any(neighbours.violations(cluster, Changes.of([decision]))):
        return False
    return not waiting or any(
        can_be_placed(cluster, waiting[1:], (*placed, Placement(waiting[0].ref, n.name, "", {})))
        for n in cluster.nodes
        if n.free("pods") > sum(each.node == n.name for each in placed)
    )


@pytest.mark.slow
def test_a_gang_starts_only_if_it_can_and_nearly_always_then():
    possible, missed = 0, []
    for seed in seeds(120):
        state = scene(random.Random(seed))
        [cluster], decisions = state.clusters.values(), decide(state, Memo()).decisions
        assert not list(violations(state, decisions)), seed
        waiting = [pod for pod in cluster.pods.values() if not pod.room]
        if any(isinstance(each, Placed) for each in decisions):
            possible += 1
        elif any(can_be_placed(cluster, order) for order in permutations(waiting)):
            missed.append(seed)
    assert possible > 0
    assert len(missed) <= possible // 50
