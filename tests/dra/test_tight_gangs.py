"""A small gang gets its devices exactly when brute force finds a way."""

import random
from collections import Counter
from itertools import combinations, combinations_with_replacement, product

import pytest

from reckon.engine import device_swap
from reckon.engine.decide import decide
from reckon.engine.invariants import violations
from reckon.engine.memo import Memo
from reckon.events.decisions import Placed, Waiting
from reckon.events.devices import ClaimSource, PodClaim
from reckon.events.observations import (
    Grouping,
    GroupSeen,
    Listed,
    Membership,
    Minimum,
    NodeSeen,
    PodSeen,
)
from reckon.events.reasons import Cause
from reckon.events.values import Labels, Resources
from reckon.projections.state import State
from tests.devices import scene
from tests.devices.scene import MIG, device, gpus, mig, mig_node, way
from tests.dra.objects import claim, device_class, held, machine, pool, template, user
from tests.scenario import node, play, sim

PLACED = "placed"


def outcome(nodes, objects, claims):
    """For a gang with a pod for each of these claims' names. Nodes are `(name, rack, pods)`."""
    events = [Listed(""), GroupSeen("g", "team", "g", 0, Minimum(len(claims)))]
    events += [NodeSeen(n, n, Labels(rack=rack), Resources(cpu=room)) for n, rack, room in nodes]
    events += [scene.NORMALIZERS[each["kind"]](each) for each in (scene.device_class(), *objects)]
    member = Membership(Grouping.NAMED, "g")
    for index, name in enumerate(claims):
        asks = {"membership": member, "claims": (PodClaim("c", ClaimSource.NAMED, name),)}
        events.append(
            PodSeen(f"p{index}", "team", f"p{index}", 0, "reckon", Resources(cpu=1), **asks)
        )
    state, memo = State(), Memo()
    state.begin(0, None, [("c", event) for event in events])
    decisions = decide(state, memo).decisions
    assert list(violations(state, decisions)) == []
    if any(isinstance(each, Placed) for each in decisions):
        assert decide(state, memo).decisions == decisions
        return PLACED
    return next(each.reason.cause for each in decisions if isinstance(each, Waiting))


def mig_outcome(sizes):
    card = mig_node(1)["spec"]
    counters = {each["name"]: each["counters"] for each in card["sharedCounters"]}
    cards = [scene.pool(card["devices"], counters, node=name) for name in "ab"]
    claims = [scene.claim(f"c{i}", mig(1, size)) for i, size in enumerate(sizes)]
    nodes = [("a", "", 9), ("b", "", 9)]
    return outcome(nodes, cards + claims, [f"c{i}" for i in range(len(sizes))])


def fits_one_card(sizes):
    layouts = product(*([range(at, at + MIG[size][0]) for at in MIG[size][1]] for size in sizes))
    slices = ([at for part in layout for at in part] for layout in layouts)
    return sum(sizes) <= 7 and any(len(set(each)) == len(each) for each in slices)


def fits_two_cards(sizes):
    splits = product((0, 1), repeat=len(sizes))
    return any(
        all(
            fits_one_card([s for s, on in zip(sizes, split, strict=True) if on == c])
            for c in (0, 1)
        )
        for split in splits
    )


def test_partitions_that_fill_two_cards_are_found_in_any_order():
    rng, outcomes = random.Random(0), Counter()
    gangs = (g for count in range(3, 7) for g in combinations_with_replacement(MIG, count))
    for sizes in (rng.sample(gang, len(gang)) for gang in gangs if 12 <= sum(gang) <= 14):
        expected = PLACED if fits_two_cards(sizes) else Cause.NO_ROOM
        assert mig_outcome(sizes) == expected, sizes
        outcomes[expected] += 1
    assert outcomes[PLACED] > 25
    assert outcomes[Cause.NO_ROOM] > 0


def in_rack(rack):
    term = {"matchExpressions": [{"key": "rack", "operator": "In", "values": [rack]}]}
    return {"nodeSelector": {"nodeSelectorTerms": [term]}}


def puzzle(rng):
    """Devices are `(where, kind)`, and claims `(count, kinds)`."""
    nodes = [(name, rng.choice("xy"), rng.randint(1, 3)) for name in "abc"[: rng.randint(2, 3)]]
    places = [name for name, _, _ in nodes] + ["x", "y", "all"]
    devices = [(rng.choice(places), rng.randint(0, 1)) for _ in range(rng.randint(3, 7))]
    asks = [(rng.choice([1, 1, 2]), rng.choice([[0], [1], [0, 1], [0, 1]])) for _ in range(4)]
    claims = dict(zip("klmn", asks[:1] * 4 if rng.random() < 0.4 else asks, strict=True))
    size = rng.randint(2, 4)
    pods = rng.choices("klm", k=size) if rng.random() < 0.4 else list("klmn"[:size])
    return nodes, devices, claims, pods


def can_be_served(nodes, devices, claims, pods):
    for hosts in product(nodes, repeat=len(pods)):
        if any(count > host[2] for host, count in Counter(hosts).items()):
            continue
        ways = []
        for name in dict.fromkeys(pods):
            count, kinds = claims[name]
            sharers = [host for host, pod in zip(hosts, pods, strict=True) if pod == name]
            usable = [
                index
                for index, (where, kind) in enumerate(devices)
                if kind in kinds and all(where in (*host[:2], "all") for host in sharers)
            ]
            ways.append(list(combinations(usable, count)))
        if any(len(set(sum(each, ()))) == sum(map(len, each)) for each in product(*ways)):
            return True
    return False


def published(devices):
    for where in dict.fromkeys(where for where, _ in devices):
        own = [device(f"d{i}", kind=kind) for i, (at, kind) in enumerate(devices) if at == where]
        reach = {"allNodes": True} if where == "all" else in_rack(where)
        body = scene.pool(own, node=where) if where in "abc" else None
        body = body or scene.pool(own, node=None, name=where, **reach)
        body["spec"]["pool"]["name"] = where
        yield body


def test_pools_of_nodes_racks_and_the_whole_cluster_are_shared_out_when_there_is_a_way():
    outcomes = Counter()
    for seed in range(400):
        nodes, devices, claims, pods = found = puzzle(random.Random(seed))
        asked = [scene.claim(n, way(count, f"a.kind in {of}")) for n, (count, of) in claims.items()]
        expected = PLACED if can_be_served(*found) else Cause.NO_ROOM
        assert outcome(nodes, [*published(devices), *asked], pods) == expected, f"seed {seed}"
        outcomes[expected] += 1
    assert min(outcomes[PLACED], outcomes[Cause.NO_ROOM]) > 100


def test_a_gang_whose_devices_could_not_all_be_chosen_again_is_not_told_there_is_no_room(
    monkeypatch,
):
    assert mig_outcome([4, 4, 3, 2, 1, 1]) == Cause.NO_ROOM
    monkeypatch.setattr(device_swap, "MOST_FELLOWS", 0)
    assert mig_outcome([4, 3, 3, 3, 1]) == Cause.GAVE_UP


FABRIC = pool(gpus(1), node=None, name="fabric", allNodes=True)


def test_a_pod_takes_its_nodes_own_device_and_leaves_the_fabric_to_one_that_has_none():
    later = sim(user("later", template="one"), at="1m")
    nodes = machine("n1", 1, cpu=1), node("n2", cpu=2)
    run = play(device_class(), *nodes, FABRIC, template("one"), user("p", template="one"), later)
    assert held(run) == {"p": ["n1/gpu-0"], "later": ["fabric/gpu-0"]}


def test_pods_that_share_a_claim_outside_a_gang_get_the_device_that_all_can_reach():
    nodes = machine("a1", 1, cpu=1), machine("a2", 1, cpu=1)
    run = play(device_class(), *nodes, FABRIC, claim("c"), user("p", "c"), user("q", "c"))
    assert held(run) == {"p": ["fabric/gpu-0"], "q": ["fabric/gpu-0"]}


@pytest.mark.parametrize(("local", "fabric"), [(1, 100), (2, 69)])
def test_a_large_gang_that_is_one_device_short_is_told_so(local, fabric):
    nodes = [(f"n{i}", "", 9) for i in range(69)]
    pools = [scene.pool(gpus(local, near=True), node=name) for name, _, _ in nodes]
    pools.append(scene.pool(gpus(fabric, near=False), node=None, allNodes=True))
    claims = [scene.claim(f"c{i}", way(1, "a.near"), way(1, "!a.near")) for i in range(70)]
    assert outcome(nodes, pools + claims, [f"c{i}" for i in range(70)]) == Cause.NO_ROOM
