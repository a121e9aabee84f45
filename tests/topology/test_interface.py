"""What admission, eviction and the invariants ask of topology."""

import pytest
from msgspec.structs import replace

from reckon.engine import topology
from reckon.engine.fit import Fit
from reckon.engine.memo import ClusterMemo
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.events.observations import GroupSeen, Minimum
from reckon.events.reasons import describe
from reckon.events.topology import (
    DomainCount,
    HyperNodeSeen,
    Members,
    Slicing,
    Subgroup,
    TopologyAssignment,
    TopologyRequest,
    TopologySeen,
)
from reckon.events.values import Labels
from reckon.projections.demand import Candidate, Shape
from reckon.projections.workloads import Pod, Shortfall, Workload
from tests.topology.folded import LEVELS, fold, host, member

TREE = TopologySeen("t", "t", LEVELS)
NODES = host("b1-r1-0", 2), host("b1-r1-1", 2), host("b1-r2-0", 3)
RACK = TopologyRequest("rack", required=True)


def admit(trial, count, request):
    """As for a ticket, whose pods do not exist yet."""
    pods = [member(f"main-{index}", role="main", topology=request) for index in range(count)]
    shape = Shape(pods[0].requests, pods[0].constraints, None, None)
    candidates = [Candidate(Pod(seen), shape, None) for seen in pods]
    return topology.place_minimum(trial, Workload("w", "", "w"), candidates, Shortfall(count, ()))


def test_stand_ins_see_the_trial_and_leave_nothing_behind_when_they_fail():
    with Trial(fold(TREE, *NODES).clusters["c"], ClusterMemo()) as trial:
        assert admit(trial, 3, replace(RACK, tree="t")) is None
        assert admit(trial, 3, replace(RACK, tree="t")) is None
        nodes = [each.node for each in trial.placements]
        assert nodes == ["b1-r2-0"] * 3 + ["b1-r1-0"] * 2 + ["b1-r1-1"]
        assert describe(admit(trial, 2, RACK)).endswith("the best, b1/r1, has room for 1.")
        assert [each.node for each in trial.placements] == nodes


def test_a_flavor_s_tree_has_only_the_nodes_with_all_of_its_labels():
    partly = replace(host("b1-r1-2", 8), labels=Labels(block="b1", rack="r1"))
    with Trial(fold(TREE, *NODES, partly).clusters["c"], ClusterMemo()) as trial:
        assert describe(admit(trial, 8, TopologyRequest(tree="t"))).endswith(
            "there is room for 7. For the next one, 0/4 nodes are available:"
            " 3 Insufficient cpu, 1 outside its topology."
        )
        assert admit(trial, 8, replace(RACK, tree="t")).found == 4
        assert admit(trial, 8, RACK) is None


@pytest.mark.parametrize(
    ("asked", "sentence"),
    [
        (replace(RACK, tree="other"), "Topology other does not exist."),
        (TopologyRequest("zone", tree="t"), "Topology t has no level zone."),
    ],
)
def test_a_request_that_its_tree_cannot_answer_says_so(asked, sentence):
    with Trial(fold(TREE, *NODES).clusters["c"], ClusterMemo()) as trial:
        assert describe(admit(trial, 1, asked)) == sentence


def test_an_assignment_counts_pods_by_lowest_domain():
    cluster = fold(TREE, TopologySeen("u", "u", LEVELS[:2]), *NODES).clusters["c"]
    names = ["b1-r2-0", "b1-r1-1", "b1-r1-0", "b1-r2-0"]
    racks = DomainCount(("b1", "r1"), 2), DomainCount(("b1", "r2"), 2)
    assert topology.assignment(cluster, "u", names) == TopologyAssignment(LEVELS[:2], racks)
    hosts = DomainCount(("b1-r1-1",), 1), DomainCount(("b1-r2-0",), 1)
    assert topology.assignment(cluster, "t", names[:2]) == TopologyAssignment(LEVELS[2:], hosts)
    assert topology.assignment(cluster, "t", ["gone"]) is None
    assert topology.assignment(cluster, "gone", names) is None


def in_pairs(count, minimum, least, **more):
    policy = Subgroup("pair", 2, least, label_keys=("pair",))
    pods = [member(f"g-{i}", labels=Labels(pair=str(i // 2)), **more) for i in range(count)]
    return [GroupSeen("g", "", "g", 0, Minimum(minimum), subgroups=(policy,)), *pods]


@pytest.mark.parametrize(
    ("count", "minimum", "least", "expected"),
    [(6, 2, 1, ["45", "23"]), (6, 3, 1, ["45"]), (5, 4, 2, ["4"]), (4, 1, 2, [])],
)
def test_surplus_subgroups_are_evicted_whole_and_last_first(count, minimum, least, expected):
    workload = fold(*in_pairs(count, minimum, least, node="n")).clusters["c"].workloads["/g"]
    units = topology.eviction_units(workload)
    assert ["".join(pod.seen.name[-1] for pod in unit) for unit in units] == expected
    assert topology.eviction_units(Workload("w", "", "w")) is None


def faults(events, *hosts):
    cluster = fold(*NODES, *events).clusters["c"]
    workload = cluster.workloads["/g"]
    pods = zip(workload.pending.values(), hosts, strict=False)
    placements = [Placement(pod.ref, name, name, pod.seen.requests, (), 1) for pod, name in pods]
    return list(topology.violations(cluster, workload, placements))


def test_the_invariant_catches_each_way_of_straying():
    here, there = "b1-r1-0", "b1-r2-0"
    outside = ["/g is placed outside its one domain of rack"]
    group = GroupSeen("g", "", "g", 0, Minimum(2))
    pods = [member(f"g-{index}", topology=RACK) for index in range(2)]
    assert faults([group, *pods], here, "b1-r1-1") == []
    assert faults([group, *pods], here, there) == outside
    assert faults([group, replace(pods[0], node=here), pods[1]], there) == outside

    pairs = TopologyRequest(slices=(Slicing("rack", 2),))
    sliced = [group, *(member(f"g-{index}", topology=pairs) for index in range(4))]
    assert faults(sliced, here, here, there, there) == []
    assert faults(sliced, here, there, here, there) == outside * 2

    leaf = HyperNodeSeen("h", "h", 1, members=(Members(pattern="r1"),))
    near = replace(group, topology=TopologyRequest(required=True, tiered=True, tier=1))
    assert faults([leaf, near, member("a"), member("b")], here, there) == [
        "/g is placed outside its one domain of tier 1"
    ]
    assert faults(in_pairs(4, 3, 2), here, here, there) == [
        "a subgroup of /g gets 1 of its 2 pods",
        "gang /g gets too few subgroups of pair",
    ]


def test_among_hundreds_of_racks_only_the_pods_that_fit_are_tried_for_real(monkeypatch):
    tries, best = [], Fit.best
    monkeypatch.setattr(Fit, "best", lambda *args: tries.append(1) or best(*args))
    nodes = [host(f"b{r // 50}-r{r}-{n}", 1) for r in range(500) for n in range(9 + (r == 321))]
    with Trial(fold(TREE, *nodes).clusters["c"], ClusterMemo()) as trial:
        assert (admit(trial, 11, RACK).domain, len(tries)) == ("b6/r321", 1)
        assert (admit(trial, 10, RACK), len(tries)) == (None, 11)
