"""Over random trees, a gang is placed exactly when brute force finds a way, and as tightly."""

import random
from collections import Counter
from itertools import combinations_with_replacement, product

import pytest

from reckon.engine.decide import decide
from reckon.engine.invariants import violations
from reckon.engine.memo import Memo
from reckon.events.decisions import Placed
from reckon.events.observations import GroupSeen, Minimum
from reckon.events.topology import Slicing, TopologyRequest, TopologySeen
from tests.topology.folded import LEVELS, fold, host, member


def domain(node_name, level):
    return tuple(node_name.split("-")[: LEVELS.index(level) + 1])


def random_nodes(rng, count, sizes):
    names = (f"b{rng.randrange(2)}-r{rng.randrange(2)}-{index}" for index in range(count))
    return {name: rng.choice(sizes) for name in names}


def decided(nodes, cpus, request):
    """Each pod's node, in rank order; or nothing."""
    pods = [member(f"g-{i}", cpu, topology=request) for i, cpu in enumerate(cpus)]
    group = GroupSeen("g", "", "g", 0, Minimum(len(pods)))
    state = fold(TopologySeen("t", "t", LEVELS), group, *pods, *(host(*n) for n in nodes.items()))
    decisions = decide(state, Memo()).decisions
    assert list(violations(state, decisions)) == []
    found = {p.pod.name: p.node for d in decisions if isinstance(d, Placed) for p in d.placements}
    return [found[pod.name] for pod in pods] if found else None


def honours(nodes, cpus, request, hosts):
    used = Counter()
    for name, cpu in zip(hosts, cpus, strict=True):
        used[name] += cpu
    runs = [(request.level, len(cpus))] if request.required else []
    runs += [(each.level, each.size) for each in request.slices]
    return all(used[name] <= nodes[name] for name in used) and all(
        len({domain(name, level) for name in hosts[first : first + size]}) == 1
        for level, size in runs
        for first in range(0, len(cpus), size)
    )


def test_alike_pods_in_slices_are_placed_exactly_when_there_is_a_way():
    outcomes = Counter()
    layers = [(), (Slicing("rack", 2),), (Slicing(LEVELS[2], 2),), (Slicing("rack", 3),)]
    layers += [(Slicing("rack", 4), Slicing(LEVELS[2], 2))]
    for seed in range(150):
        rng = random.Random(seed)
        nodes, slices = random_nodes(rng, 5, (1, 1, 2, 3)), rng.choice(layers)
        size = slices[0].size if slices else 3
        cpus = [1] * size * rng.randint(1, 8 // size)
        request = TopologyRequest(rng.choice(LEVELS[:2]), rng.random() < 0.7, slices=slices)
        ways = combinations_with_replacement(sorted(nodes), len(cpus))
        possible = any(honours(nodes, cpus, request, way) for way in ways)
        hosts = decided(nodes, cpus, request)
        assert bool(hosts) == possible, f"seed {seed}"
        assert not hosts or honours(nodes, cpus, request, hosts), f"seed {seed}"
        outcomes[possible] += 1
    assert min(outcomes.values()) > 25


def test_unlike_pods_are_placed_exactly_when_there_is_a_way():
    outcomes = Counter()
    for seed in range(100):
        rng = random.Random(seed)
        nodes, cpus = random_nodes(rng, 5, (4, 5, 6)), rng.choices((1, 2, 3, 4), k=4)
        request = TopologyRequest("rack", required=True)
        possible = any(honours(nodes, cpus, request, way) for way in product(nodes, repeat=4))
        hosts = decided(nodes, cpus, request)
        assert bool(hosts) == possible, f"seed {seed}"
        assert not hosts or honours(nodes, cpus, request, hosts), f"seed {seed}"
        outcomes[possible] += 1
    assert min(outcomes.values()) > 15


@pytest.mark.parametrize("required", [True, False])
def test_a_gang_takes_the_tightest_block_and_the_fewest_of_its_racks(required):
    for seed in range(50):
        rng = random.Random(seed)
        nodes, size = random_nodes(rng, 10, (1, 2, 3)), rng.randint(2, 7)
        blocks, racks = Counter(), Counter()
        for name, cpu in nodes.items():
            blocks[domain(name, "block")] += cpu
            racks[domain(name, "rack")] += cpu
        hosts = decided(nodes, [1] * size, TopologyRequest("block", required))
        (block,) = {domain(name, "block") for name in hosts}
        assert blocks[block] == min(room for room in blocks.values() if room >= size)
        one_will_do = any(room >= size for rack, room in racks.items() if rack[:1] == block)
        order = [domain(name, "rack") for name in hosts]
        assert len(set(order)) == (1 if one_will_do else 2), f"seed {seed}"
        assert order == sorted(order, key=order.index), f"seed {seed}"
