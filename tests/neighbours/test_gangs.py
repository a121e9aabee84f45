"""Members see each other while a gang is tried, and leave no trace if it does not fit."""

import pytest

from reckon.events.decisions import Waiting
from reckon.events.reasons import Cause
from tests.neighbours.objects import (
    HOST,
    apart,
    by_zone,
    labelled_gang,
    near,
    of,
    port,
    spread,
    term,
    zones,
)
from tests.scenario import group, play
from tests.topology.objects import asking, by_rack, racks, topology


@pytest.mark.parametrize("rule", [apart(term("g", HOST)), port()], ids=["apart", "port"])
def test_members_keep_off_each_others_nodes_or_none_starts(rule):
    assert len(set(play(zones(a=[8] * 3), labelled_gang("g", 3, **rule)).nodes.values())) == 3
    run = play(zones(a=[8] * 3), labelled_gang("g", 4, **rule), of("g", "lone", **rule))
    assert run.nodes == {"lone": "a0"}
    assert "3 node(s) didn't" in run.why("g-0")


def test_a_gang_drawn_to_itself_finds_the_zone_that_holds_it():
    run = play(zones(a=[1, 1], b=[3], c=[2, 2]), labelled_gang("g", 4, **near(term("g"))))
    assert by_zone(run, "g") == {"c": 4}


def test_it_waits_if_no_zone_does():
    run = play(zones(a=[1, 1], b=[3]), labelled_gang("g", 4, **near(term("g"))))
    assert run.nodes == {}
    assert "didn't match pod affinity rules" in run.why("g-0")


def test_workers_follow_a_leader_that_goes_where_they_fit():
    workers = [of("w", f"a-{n}", group="g", **near(term("z"))) for n in range(3)]
    run = play(zones(a=[1, 1], b=[2, 2]), group("g", 4), workers, of("z", group="g"))
    assert by_zone(run, "") == {"b": 4}


def test_a_chain_of_affinities_is_placed_in_the_order_that_works():
    links = [of(a, group="g", **near(term(b))) for a, b in ("ab", "bc", "cd")]
    assert len(play(zones(a=[8]), group("g", 4), links, of("d", group="g")).nodes) == 4


def test_a_member_without_rules_makes_way_for_one_that_shuns_it():
    picky = of("z", group="g", nodeSelector={"zone": "a"}, **apart(term("plain")))
    run = play(zones(a=[2], b=[8]), group("g", 2), of("plain", group="g"), picky)
    assert run.nodes == {"plain": "b0", "z": "a0"}


@pytest.mark.parametrize(("size", "expected"), [(5, {"a": 3, "b": 2}), (6, {})])
def test_the_smallest_zone_limits_a_spread(size, expected):
    run = play(zones(a=[8], b=[2]), labelled_gang("g", size, **spread("g")))
    assert by_zone(run, "g") == expected


def test_a_spread_over_zones_and_hosts_at_once():
    run = play(zones(a=[8, 8], b=[8, 8]), labelled_gang("g", 8, **spread("g", "zone", HOST)))
    assert sorted(run.nodes.values()) == ["a0", "a0", "a1", "a1", "b0", "b0", "b1", "b1"]


def test_a_rack_is_chosen_by_the_nodes_that_the_gang_can_really_use():
    crowded = {f"b1_r{n}": [4] for n in range(1, 12)}
    members = labelled_gang("g", 3, gpus=1, **apart(term("g", HOST)))
    run = play(
        topology(), racks(**crowded, b2_r1=[8] * 3), asking(members, required_topology="rack")
    )
    assert len(set(run.nodes.values())) == 3
    assert len(by_rack(run)) == 1


@pytest.mark.parametrize("rule", [apart(term("g", HOST)), port()], ids=["apart", "port"])
def test_unlike_members_with_one_node_too_few_need_no_search(rule):
    launcher = of("g", "launcher", group="g", tolerations=[{"operator": "Exists"}], **rule)
    run = play(zones(a=[8] * 20), labelled_gang("g", 20, minimum=21, **rule), launcher)
    assert {each.reason.cause for _, each in run.decisions(Waiting)} == {Cause.NO_ROOM}
