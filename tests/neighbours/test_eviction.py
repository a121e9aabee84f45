"""Evicting can free a port or lift a rule, and must not take away what the preemptor needs."""

import pytest
from msgspec.structs import replace

from reckon.events.decisions import Held, Placed
from tests.neighbours.objects import HOST, apart, near, of, port, spread, term, zones
from tests.properties.test_doctored import Moment
from tests.quota.objects import PREEMPT, PRIORITIES, evicted
from tests.scenario import play, sim

LOW, HIGH = {"priorityClassName": "low"}, {"priorityClassName": "high"}
IN_A0 = {"nodeSelector": {HOST: "a0"}}


def contest(*objects, **more):
    return play(PRIORITIES, *objects, shares=PREEMPT, **more)


def urgent(**spec):
    return sim(of("urgent", **HIGH, **spec), at="1m")


@pytest.mark.parametrize(
    ("app", "node", "theirs", "own"),
    [
        ("x", "a0", port(), port()),
        ("x", "a1", {}, apart(term("x"))),
        ("x", "a1", apart(term("urgent")), {}),
        ("urgent", "a1", {}, spread("urgent", minDomains=2, nodeAffinityPolicy="Ignore")),
    ],
)
def test_only_the_pod_in_the_way_goes_even_from_another_node(app, node, theirs, own):
    others = [of("other", f"other-{at}", nodeName=at, **LOW) for at in ("a0", "a1")]
    obstacle = of(app, "obstacle", nodeName=node, **LOW, **theirs)
    run = contest(zones(a=[8, 8]), others, obstacle, urgent(**own, **IN_A0))
    assert (evicted(run), run.nodes["urgent"]) == (["obstacle"], "a0")


@pytest.mark.parametrize("anchor", ["a", "z"])
def test_the_pod_that_it_is_drawn_to_stays_though_it_is_the_cheapest(anchor):
    dearer = [of("other", f"m-{n}", nodeName="a0", priorityClassName="mid") for n in range(2)]
    there = of("db", anchor, nodeName="a0", **LOW)
    run = contest(zones(a=[3]), there, dearer, urgent(cpu=2, **near(term("db"))))
    assert set(run.nodes) == {anchor, "urgent"}


def test_one_of_several_such_pods_is_enough():
    there = [of("db", f"db-{n}", nodeName="a0", **LOW) for n in range(4)]
    run = contest(zones(a=[4]), there, urgent(cpu=3, **near(term("db"))))
    assert (len(evicted(run)), run.nodes["urgent"]) == (3, "a0")


def test_nobody_goes_if_the_only_room_is_that_pods():
    run = contest(zones(a=[1]), of("db", nodeName="a0", **LOW), urgent(**near(term("db"))))
    assert (evicted(run), set(run.nodes)) == ([], {"db"})


@pytest.mark.parametrize(
    ("own", "theirs"), [(port(), port()), (apart(term("late")), {}), ({}, apart(term("urgent")))]
)
def test_a_latecomer_cannot_spoil_a_seat_while_the_victim_stops(own, theirs):
    victim = sim(of("victim", cpu=2, nodeName="a0", **LOW), grace="5m")
    late = sim(of("late", **theirs), at="2m")
    late["spec"]["containers"] = [late["spec"]["containers"][0] | {"resources": {}}]
    run = contest(zones(a=[2]), victim, urgent(**own), late)
    assert set(run.nodes) == {"urgent"}


@pytest.mark.parametrize(
    ("theirs", "own", "broken"),
    [
        (port(), port(), "a host port"),
        ({}, apart(term("p")), "its anti-affinity"),
        (apart(term("p")), {}, "another pod's anti-affinity"),
        ({}, spread("p"), "its spread over zone"),
        ({}, near(term("db")), "its affinity"),
    ],
)
def test_the_invariants_catch_a_placement_on_the_wrong_node(theirs, own, broken):
    there = of("p", "there", nodeName="a0", **theirs), of("db", nodeName="b0")
    moment = Moment(Placed, zones(a=[8], b=[8]), *there, of("p", **own))
    [placement] = moment.one(Placed).placements
    moment.doctor(Placed, placements=(replace(placement, node="a0"),))
    assert moment.problems() == f"pod default/p on a0 breaks {broken}"


def test_the_invariants_catch_a_hold_that_leaves_the_obstacle():
    there = of("x", nodeName="a0", **port()), of("y", nodeName="a0")
    moment = Moment(Held, zones(a=[8]), *there, urgent(**port()))
    moment.doctor(Held, awaited=(moment.pod("y").seen.uid,))
    assert "seat urgent on a0 breaks a host port" in moment.problems()
