"""A small gang is placed exactly when brute force finds a way."""

import random
from collections import Counter
from itertools import product

from reckon.engine.decide import decide
from reckon.engine.invariants import violations
from reckon.engine.memo import Memo
from reckon.events.decisions import Placed
from reckon.events.observations import (
    Grouping,
    GroupSeen,
    Listed,
    Membership,
    Minimum,
    NodeSeen,
    PodSeen,
    RoleMinimum,
)
from reckon.events.values import Constraints, Labels, Resources
from reckon.projections.state import State


def puzzle(rng):
    nodes = [
        NodeSeen(
            name,
            name,
            Labels(zone=rng.choice("ab")),
            Resources(cpu=rng.choice([6, 8]), memory=rng.choice([4, 8])),
        )
        for name in "xyz"[: rng.randint(2, 3)]
    ]
    pods = []
    for name in map(str, range(rng.randint(3, 6))):
        requests = Resources(cpu=rng.choice([2, 3, 3, 4, 5]), memory=rng.choice([1, 1, 3]))
        zone = Constraints(Labels(zone=rng.choice("ab")) if rng.random() < 0.15 else Labels())
        member = Membership(Grouping.NAMED, "g", rng.choice(["ps", "worker"]))
        pods.append(
            PodSeen(name, "", name, 0, "reckon", requests, constraints=zone, membership=member)
        )
    count = len(pods) - rng.choice([0, 0, 1, 2])
    roles = (RoleMinimum("ps", rng.randint(1, min(2, count))),) if rng.random() < 0.4 else ()
    return nodes, pods, Minimum(count, roles)


def solves(nodes, pods, minimum, choice):
    placed = [(pod, node) for pod, node in zip(pods, choice, strict=True) if node]
    roles = Counter(pod.membership.role for pod, _ in placed)
    return (
        len(placed) == minimum.count
        and all(roles[each.role] >= each.count for each in minimum.roles)
        and all(pod.constraints.selector.items() <= node.labels.items() for pod, node in placed)
        and all(
            sum(pod.requests[resource] for pod, on in placed if on is node) <= limit
            for node in nodes
            for resource, limit in node.allocatable.items()
        )
    )


def test_a_gang_is_placed_exactly_when_there_is_a_way():
    outcomes = Counter()
    for seed in range(600):
        nodes, pods, minimum = puzzle(random.Random(seed))
        state, events = State(), [Listed(""), GroupSeen("g", "", "g", 0, minimum), *nodes, *pods]
        state.begin(0, None, [("c", event) for event in events])
        decisions = decide(state, Memo()).decisions
        assert list(violations(state, decisions)) == []

        choices = product([*nodes, None], repeat=len(pods))
        possible = any(solves(nodes, pods, minimum, choice) for choice in choices)
        assert any(isinstance(each, Placed) for each in decisions) == possible, f"seed {seed}"
        outcomes[possible] += 1
    assert min(outcomes[True], outcomes[False]) > 100
