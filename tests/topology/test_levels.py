"""Kueue's annotations: required and preferred levels, slices, and pod sets that go together."""

import json

import pytest

from tests.scenario import GPU, gang, group, meta, node, play, pod, sim, workload
from tests.topology.objects import (
    HOST,
    asking,
    by_rack,
    in_rank_order,
    preferred,
    rack_of,
    racks,
    required,
    topology,
)

TREE = topology()


def test_a_gang_takes_the_tightest_rack_that_fits():
    run = play(TREE, racks(b1_r1=[4, 4], b1_r2=[2, 3], b1_r3=[2, 1]), required("rack", 4))
    assert by_rack(run) == {"b1-r2": 4}


def test_it_uses_as_few_racks_and_nodes_as_it_can_in_rank_order():
    nodes = racks(b1_r1=[1, 1, 1], b1_r2=[4, 4], b1_r3=[2, 4], b1_r4=[1, 4])
    run = play(TREE, nodes, required("block", 12))
    assert in_rank_order(run, 12) == ["b1-r2-0"] * 4 + ["b1-r2-1"] * 4 + ["b1-r4-1"] * 4


def test_the_index_in_the_middle_of_a_name_is_the_rank():
    members = [pod(f"g-{i}-x{9 - i % 7}z", 1, group="g") for i in range(12)]
    asked = asking(members, required_topology="rack")
    run = play(TREE, racks(b1_r1=[4, 4, 4]), group("g", 12), asked)
    hosts = [run.nodes[each["metadata"]["name"]] for each in members]
    assert hosts == sorted(hosts)


def test_a_gang_that_fits_in_no_rack_is_told_the_best_and_starts_when_one_frees():
    busy = sim(pod("busy", 2, nodeName="b1-r2-0"), delete_at="5m")
    run = play(TREE, racks(b1_r1=[4, 1], b1_r2=[4, 4]), busy, required("rack", 8), until="1m")
    assert run.condition("g-0")["reason"] == "Unschedulable"
    assert run.why("g-0") == "No rack domain has room for 8 pods; the best, b1/r2, has room for 6."
    assert by_rack(run.until("10m")) == {"b1-r2": 8}


def test_racks_of_one_name_in_two_blocks_are_two_racks():
    assert play(TREE, racks(b1_r1=[2], b2_r1=[2]), required("rack", 4)).nodes == {}


def test_a_label_that_no_topology_has_is_a_level_by_itself():
    run = play(racks(b1_r1=[2], b1_r2=[3], b2_r1=[2]), node("bare", 8), required("rack", 4))
    assert by_rack(run) == {"b1-r1": 2, "b2-r1": 2}


def test_a_topology_that_goes_wakes_the_gang_that_it_held():
    tree = sim(TREE, delete_at="5m")
    assert len(play(tree, racks(b1_r1=[2], b2_r1=[2]), required("rack", 4)).nodes) == 4


def test_a_lone_pod_needs_a_node_with_the_label():
    run = play(node("bare"), asking([pod("p")], required_topology="rack"))
    assert run.why("p") == "No rack domain has room for 1 pod; no node is in such a domain."


def test_a_pod_that_fits_on_no_node_hears_about_the_nodes():
    run = play(TREE, racks(b1_r1=[4]), required("rack", 2, gpus=8))
    assert run.why("g-0").endswith(f"0/1 nodes are available: 1 Insufficient {GPU}.")


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (4, {"b2-r1": 4}),
        (6, {"b1-r1": 3, "b1-r2": 3}),
        (9, {"b1-r1": 3, "b1-r2": 3, "b2-r1": 3}),
        (11, {"b1-r1": 3, "b1-r2": 3, "b2-r1": 4, "": 1}),
        (12, {}),
    ],
)
def test_a_preferred_level_climbs_and_finally_spreads(size, expected):
    nodes = [*racks(b1_r1=[3], b1_r2=[3], b2_r1=[4]), node("bare", 1)]
    run = play(TREE, nodes, preferred("rack", size))
    assert by_rack(run) == expected
    assert expected or "needs room for 12 pods at once, and there is room for 11" in run.why("g-0")


def test_a_gang_without_topology_is_not_refused_for_one_with_it():
    run = play(TREE, racks(b1_r1=[2], b1_r2=[2]), required("rack", 4, "a"), gang("b", 4, gpus=1))
    assert sorted(run.nodes) == [f"b-{index}" for index in range(4)]


def test_a_gang_does_not_follow_a_pod_of_its_shape_out_of_its_domain():
    run = play(TREE, racks(b1_r1=[3], b1_r2=[4]), pod("a", 1), required("rack", 4))
    assert (run.nodes["a"], by_rack(run)) == ("b1-r1-0", {"b1-r2": 4})


def test_the_minimum_goes_where_the_whole_gang_can_follow():
    run = play(TREE, racks(b1_r1=[2], b1_r2=[3, 3], b1_r3=[8]), required("rack", 6, minimum=2))
    assert by_rack(run) == {"b1-r2": 6}


def test_surplus_pods_stay_in_a_required_rack_and_leave_a_preferred_one_for_the_nearest():
    nodes = racks(b1_r1=[4], b1_r2=[3], b2_r1=[2])
    run = play(TREE, nodes, required("rack", 6, minimum=2))
    assert by_rack(run) == {"b1-r1": 4}
    assert run.why("g-5") == (
        "It must join its gang's other pods in the rack domain b1/r1,"
        " which has room for 0 of the 1 to be placed."
    )
    assert by_rack(play(TREE, nodes, preferred("rack", 6, minimum=2))) == {"b1-r1": 4, "b1-r2": 2}


@pytest.mark.parametrize("ask", [required, preferred])
def test_a_replacement_returns_to_its_gang_s_rack(ask):
    *members, last = ask("rack", 4)
    again = sim(meta(last, name="g-4"), at="2m")
    nodes = racks(b1_r1=[1], b1_r2=[3, 3])
    run = play(TREE, nodes, members, sim(last, delete_at="1m"), again)
    assert by_rack(run) == {"b1-r2": 4}


def test_the_pods_of_a_job_share_a_rack_without_a_group():
    (template,) = asking([pod("p", 1)], required_topology="rack")
    run = play(TREE, racks(b1_r1=[1], b1_r2=[2, 2]), workload("Job", template, parallelism=3))
    assert by_rack(run, "w") == {"b1-r2": 3}


def test_other_pods_make_up_the_minimum_if_the_first_cannot():
    members = [pod("g-0", 4, group="g"), pod("g-1", 1, group="g"), pod("g-2", 1, group="g")]
    run = play(racks(b1_r1=[2]), group("g", 2), asking(members, required_topology="rack"))
    assert sorted(run.nodes) == ["g-1", "g-2"]


def test_unlike_pods_are_rearranged_within_a_rack():
    members = [pod(f"g-{i}", gpus, group="g") for i, gpus in enumerate((2, 2, 3, 3))]
    asked = asking(members, required_topology="rack")
    assert by_rack(play(TREE, racks(b1_r1=[5, 5], b1_r2=[9]), group("g", 4), asked)) == {"b1-r1": 4}


def leader_and_workers(**asks):
    members = [pod("g-0", 2, group="g", role="leader")]
    members += [pod(f"g-{i}", 1, group="g", role="worker") for i in (1, 2, 3)]
    return [group("g", 4), *asking(members, required_topology="rack", **asks)]


def test_each_role_has_its_own_domain_unless_they_name_one_group():
    nodes = racks(b1_r1=[2], b1_r2=[3], b1_r3=[4, 2])
    assert by_rack(play(TREE, nodes, leader_and_workers())) == {"b1-r1": 1, "b1-r2": 3}
    assert by_rack(play(TREE, nodes, leader_and_workers(group_name="all"))) == {"b1-r3": 4}


def sliced(size, level=HOST, by=2, **more):
    return asking(required("block", size, **more), slice_required_topology=level, slice_size=by)


def test_slices_count_only_the_room_that_holds_a_whole_one():
    run = play(TREE, racks(b1_r1=[3, 3, 1], b2_r1=[2, 2], b2_r2=[5]), sliced(6))
    assert in_rank_order(run, 6) == ["b2-r1-0"] * 2 + ["b2-r1-1"] * 2 + ["b2-r2-0"] * 2
    refused = play(TREE, racks(b1_r1=[3, 3, 1]), sliced(6))
    assert refused.why("g-0").endswith("room for 6 pods; the best, b1, has room for 4.")


def test_surplus_slices_start_whole_or_not_at_all():
    run = play(TREE, racks(b1_r1=[3], b1_r2=[4, 1], b1_r3=[2]), sliced(9, "rack", 3, minimum=1))
    assert sorted(by_rack(run).values()) == [3, 3]


def test_replacements_return_to_their_own_slices():
    head, *members = sliced(4, "rack")
    lost = [sim(each, delete_at="1m") for each in members[1:3]]
    again = [sim(meta(members[i], name=f"g-{i}-again"), at="2m") for i in (1, 2)]
    run = play(TREE, racks(b1_r1=[3], b1_r2=[3]), head, members[0], lost, members[3], again)
    assert run.nodes["g-0"] == run.nodes["g-1-again"] != run.nodes["g-2-again"] == run.nodes["g-3"]


def test_layers_of_slices_nest():
    layers = json.dumps([{"topology": "rack", "size": 4}, {"topology": HOST, "size": 2}])
    members = asking(gang("g", 8, gpus=1), slice_required_topology_constraints=layers)
    nodes = racks(b1_r1=[3, 1, 1], b1_r2=[3, 3], b2_r1=[2, 1, 2])
    hosts = in_rank_order(play(TREE, nodes, members), 8)
    assert hosts[0::2] == hosts[1::2]
    assert sorted(map(rack_of, hosts[:4])) in (["b1-r2"] * 4, ["b2-r1"] * 4)
    assert sorted(map(rack_of, hosts)) == ["b1-r2"] * 4 + ["b2-r1"] * 4


def test_a_slice_that_finds_no_domain_says_how_far_the_gang_got():
    members = asking(gang("g", 4, gpus=1), slice_required_topology="rack", slice_size=2)
    assert play(racks(b1_r1=[2], b1_r2=[1], b1_r3=[1]), members).why("g-0") == (
        "With 2 of the gang's pods placed, no rack domain has room for 2 pods;"
        " the best, r2, has room for 1."
    )


def test_an_unconstrained_gang_goes_anywhere():
    members = asking(gang("g", 2, gpus=1), unconstrained_topology="true")
    assert len(play(TREE, racks(b1_r1=[1]), node("bare", 1), members).nodes) == 2


@pytest.mark.parametrize(
    ("asks", "words"),
    [
        ({"required_topology": "rack", "preferred_topology": "block"}, "only one of required"),
        ({"required_topology": ""}, "length >= 1"),
        ({"slice_required_topology": "rack"}, "both a level and a size"),
        ({"slice_required_topology": "rack", "slice_size": 0}, "podSetSliceSize"),
        ({"slice_required_topology_constraints": "[{"}, "truncated"),
        (
            {
                "slice_required_topology_constraints": json.dumps(
                    [{"topology": "block", "size": 4}, {"topology": "rack", "size": 3}]
                )
            },
            "slices of 3 do not divide those of 4",
        ),
    ],
)
def test_annotations_that_make_no_sense_hold_only_their_pod(asks, words):
    run = play(racks(b1_r1=[1]), asking([pod("p")], **asks), pod("q"))
    assert list(run.nodes) == ["q"]
    assert words in run.why("p")
