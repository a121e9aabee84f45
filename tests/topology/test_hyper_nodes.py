"""Volcano's tree: tiers, members, what a wrong HyperNode costs, and subgroups."""

import pytest

from tests.scenario import gang, group, meta, node, play, pod, sim, workload
from tests.topology.objects import (
    annotate,
    by_rack,
    hyper_node,
    network,
    pattern,
    rack_of,
    racks,
)

NETWORK = network(b1_r1=[2, 2], b1_r2=[3], b2_r1=[2], b2_r2=[2, 1])


def near(size, name="g", **asks):
    return gang(name, size, gpus=1, spec={"networkTopology": asks})


@pytest.mark.parametrize(
    ("size", "asks", "expected"),
    [
        (4, {"highestTierAllowed": 1}, {"b1-r1": 4}),
        (4, {"highestTierAllowed": 2}, {"b1-r1": 4}),
        (5, {"highestTierAllowed": 1}, {}),
        (5, {"highestTierName": "leaf"}, {}),
        (5, {"highestTierName": "spine"}, {"b2-r2": 3, "b2-r1": 2}),
        (5, {"mode": "soft", "highestTierAllowed": 1}, {"b2-r2": 3, "b2-r1": 2}),
        (9, {"highestTierAllowed": 2}, {}),
        (9, {"highestTierAllowed": 3}, {"b1-r1": 4, "b1-r2": 3, "b2-r1": 2}),
        (9, {"mode": "soft"}, {"b1-r1": 4, "b1-r2": 3, "b2-r1": 2}),
    ],
)
def test_a_gang_takes_the_lowest_tier_that_fits_and_is_allowed(size, asks, expected):
    assert by_rack(play(NETWORK, near(size, **asks))) == expected


def test_a_refusal_names_the_tier_and_the_best_hyper_node():
    run = play(NETWORK, near(8, highestTierAllowed=2), near(1, "h", highestTierName="core"))
    assert run.why("g-0") == "No tier 2 domain has room for 8 pods; the best, b1, has room for 7."
    assert run.why("h-0").endswith("No HyperNode has the tier name core.")
    assert run.status("g")["conditions"][0]["reason"] == "NotEnoughResources"


@pytest.mark.parametrize(
    "members",
    [
        [{"exactMatch": {"name": f"b1-r2-{index}"}} for index in (0, 1, 7)],
        [pattern(r"r[2-9]-\d$")],
        [pattern(r"\Ab1-r2-[[:digit:]]\z")],
        [{"labelMatch": {"matchLabels": {"rack": "r2"}}}],
        [
            {
                "labelMatch": {
                    "matchExpressions": [{"key": "rack", "operator": "NotIn", "values": ["r1"]}]
                }
            }
        ],
    ],
)
def test_members_are_found_among_nodes_that_come_later(members):
    late = [sim(each, at="1m") for each in racks(b1_r2=[1, 1])]
    objects = racks(b1_r1=[2] * 6), late, hyper_node("h", 1, *members)
    assert by_rack(play(*objects, near(2, highestTierAllowed=1))) == {"b1-r2": 2}


def test_a_node_may_be_in_two_hyper_nodes():
    both = [hyper_node("a", 1, pattern("-[01]$")), hyper_node("b", 1, pattern("-[12]$"))]
    run = play(racks(b1_r1=[1, 2, 2]), both, near(4, highestTierAllowed=1))
    assert set(run.nodes.values()) == {"b1-r1-1", "b1-r1-2"}


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ([hyper_node("x", 1, pattern("b(1"))], "x is left out: its pattern `b(1` is not a valid"),
        (
            [hyper_node("x", 1, "y", pattern(".")), hyper_node("y", 2, "x")],
            "x is left out: its member y is not of a lower tier",
        ),
        ([hyper_node("x", 1, "x", pattern("."))], "its member x is not of a lower tier"),
    ],
)
def test_a_wrong_hyper_node_affects_only_itself(wrong, words):
    run = play(
        NETWORK,
        wrong,
        near(4, highestTierAllowed=1),
        near(5, "h", highestTierAllowed=1),
        webhooks=False,
    )
    assert (by_rack(run), by_rack(run, "h")) == ({"b1-r1": 4}, {})
    assert words in run.why("h-0")


@pytest.mark.timeout(20)
def test_a_pattern_that_would_backtrack_for_years_takes_no_time():
    nodes = [node("a" * 60 + "b", 1), node("aaa", 1)]
    run = play(nodes, hyper_node("h", 1, pattern("^(a+)+$")), near(1, highestTierAllowed=1))
    assert run.nodes == {"g-0": "aaa"}


def test_surplus_pods_may_use_all_of_the_highest_tier_allowed():
    members = gang("g", 8, minimum=1, gpus=1, spec={"networkTopology": {"highestTierAllowed": 2}})
    assert by_rack(play(NETWORK, members)) == {"b1-r1": 4, "b1-r2": 3}


def test_pod_annotations_reach_the_automatic_group():
    tier = {"volcano.sh/network-topology-highest-tier": "1"}
    template = annotate(pod("p", 1, schedulerName="volcano"), tier)
    run = play(NETWORK, workload("Job", template, parallelism=5))
    (made,) = run.all("PodGroup").values()
    assert made["spec"]["networkTopology"] == {"mode": "hard", "highestTierAllowed": 1}
    assert by_rack(run, "w") == {"b1-r1": 4}


def partitions(count, size, least, minimum=0, asks=None, **spec):
    """Pods are `g-<index>`, and a partition's are not neighbours by name."""
    policy = {"name": "part", "subGroupSize": size, "minSubGroups": least}
    policy |= {"matchLabelKeys": ["part"], "networkTopology": asks or {"highestTierAllowed": 1}}
    members = [
        meta(pod(f"g-{index}", 1, group="g"), labels={"part": str(index % count)})
        for index in range(count * size)
    ]
    return [group("g", minimum, subGroupPolicy=[policy], **spec), *members]


def racks_of_parts(run, count):
    found = {}
    for name, host in run.nodes.items():
        found.setdefault(int(name.split("-")[1]) % count, []).append(rack_of(host))
    return found


def test_subgroups_get_a_leaf_each_within_their_gang_s_spine():
    nodes = network(b1_r1=[5], b1_r2=[2], b2_r1=[2, 1], b2_r2=[4], b2_r3=[1])
    run = play(nodes, partitions(2, 3, 2, networkTopology={"highestTierAllowed": 2}))
    assert sorted(racks_of_parts(run, 2).values()) == [["b2-r1"] * 3, ["b2-r2"] * 3]


def test_too_little_room_for_the_least_subgroups_places_nobody():
    run = play(network(b1_r1=[3], b1_r2=[2], b1_r3=[2]), partitions(2, 3, 2, minimum=1))
    assert run.nodes == {}
    assert "no tier 1 domain has room for 3 pods" in run.why("g-0")


def test_surplus_subgroups_are_placed_whole():
    run = play(network(b1_r1=[3], b1_r2=[5], b1_r3=[2]), partitions(4, 3, 1))
    assert racks_of_parts(run, 4) == {0: ["b1-r1"] * 3, 1: ["b1-r2"] * 3}


def test_a_subgroup_waits_for_all_of_its_pods_and_holds_up_no_other():
    *members, last = partitions(2, 2, 1)
    run = play(NETWORK, members, sim(last, at="5m"), until="1m")
    assert sorted(run.nodes) == ["g-0", "g-2"]
    assert run.why("g-1") == "Subgroup part/1 needs 2 pods to start, and has 1."
    assert run.condition("g-1")["reason"] == "WaitingForGang"
    assert len(run.until("6m").nodes) == 4


def test_pods_outside_subgroups_do_not_make_up_for_one():
    head, *members = partitions(2, 2, 2)
    run = play(NETWORK, head, members[0::2], [pod(f"x-{i}", group="g") for i in range(2)])
    assert run.nodes == {}
    assert run.why("g-0") == "The gang needs 2 of its subgroups part to start, and has 1."


def test_a_selector_leaves_the_head_out_of_the_subgroups():
    head, *members = partitions(2, 2, 2, minimum=5)
    head["spec"]["subGroupPolicy"][0]["labelSelector"] = {"matchLabels": {"kind": "worker"}}
    workers = [meta(m, labels=m["metadata"]["labels"] | {"kind": "worker"}) for m in members]
    leader = meta(pod("a", 1, group="g"), labels={"part": "0"})
    run = play(network(b1_r1=[2], b1_r2=[2]), node("bare", 1), head, leader, workers)
    assert (run.nodes["a"], len(run.nodes)) == ("bare", 5)


def test_a_replacement_returns_to_its_subgroup():
    *members, last = partitions(2, 2, 2)
    again = sim(meta(last, name="g-5"), at="2m")
    spare = [sim(each, at="1m") for each in network(b2_r1=[1])]
    run = play(network(b1_r1=[2], b1_r2=[3]), spare, members, sim(last, delete_at="1m"), again)
    assert run.nodes["g-5"] == run.nodes["g-1"] != run.nodes["g-0"]
