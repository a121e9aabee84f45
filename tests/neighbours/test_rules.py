"""One pod at a time: where its rules let it go, what it is told, and what wakes it."""

import pytest

from reckon.events.neighbours import Waiver
from reckon.events.settings import Fill, ResourceFill, Scoring
from tests.neighbours.objects import (
    HOST,
    apart,
    by_zone,
    near,
    of,
    port,
    rather,
    replicas,
    spread,
    term,
    zones,
)
from tests.scenario import meta, node, play, pod, sim
from tests.simulated.scenes import manifest

PROD = {"namespaceSelector": {"matchLabels": {"tier": "prod"}}}
ONE_NODE = zones(a=[8])
# Each is a running pod, a newcomer that it keeps out, and what that is told.
CLASHES = {
    "own": (of("db"), of("p", **apart(term("db"))), "didn't match pod anti-affinity rules"),
    "theirs": (of("db", **apart(term("p"))), of("p"), "didn't satisfy existing pods anti-affinity"),
    "port": (of("db", **port()), of("p", **port(hostIP="10.0.0.1")), "didn't have free ports"),
    "spread": (of("p", "db"), of("p", **spread("p", minDomains=2)), "didn't match pod topology"),
}


def clash(name):
    there, newcomer, words = CLASHES[name]
    return there | {"spec": there["spec"] | {"nodeName": "a0"}}, newcomer, words


@pytest.mark.parametrize("name", CLASHES)
def test_a_pod_is_told_the_rule_and_starts_when_the_other_goes(name):
    there, newcomer, words = clash(name)
    run = play(ONE_NODE, sim(there, delete_at="5m"), newcomer, until="1m")
    assert f"1 node(s) {words}" in run.why("p")
    assert run.condition("p")["reason"] == "Unschedulable"
    assert run.until("6m").nodes == {"p": "a0"}


@pytest.mark.parametrize(
    ("name", "waiver"),
    [("own", "affinity"), ("theirs", "affinity"), ("port", "ports"), ("spread", "spread")],
)
def test_a_rule_can_be_switched_off(name, waiver):
    assert "p" in play(ONE_NODE, *clash(name)[:2], waived=(Waiver(waiver),)).nodes


@pytest.mark.parametrize(
    "change",
    [
        of("db", "new", nodeName="b0"),
        of("db", "new", nodeSelector={"zone": "b"}),
        of("db", "other", nodeName="b0"),
        node("lost", cpu=1, labels={"zone": "b"}),
    ],
    ids=["bound by another", "placed by us", "relabelled", "its node is labelled"],
)
def test_affinity_is_met_later(change):
    there = [of("db", nodeName="lost"), of("other", nodeName="b0"), node("lost", cpu=1)]
    waiting = replicas("p", 2, **near(term("db")))
    run = play(zones(a=[8], b=[8]), there, waiting, sim(change, at="5m"), until="1m")
    assert "3 node(s) didn't match pod affinity rules" in run.why("p-1")
    assert by_zone(run.until("6m"), "p") == {"b": 2}


@pytest.mark.parametrize(
    ("rule", "before", "after"), [(near, "test", "prod"), (apart, "prod", "test")]
)
def test_a_namespace_is_relabelled(rule, before, after):
    def tier(name):
        return meta(manifest("v1", "Namespace", "data"), labels={"tier": name})

    there = meta(of("db", nodeName="a0"), namespace="data")
    objects = tier(before), sim(tier(after), at="5m"), there, of("p", **rule(term("db", **PROD)))
    run = play(ONE_NODE, *objects, until="1m")
    assert "p" not in run.nodes
    assert "p" in run.until("6m").nodes


def test_a_pod_arriving_in_the_emptiest_zone_opens_the_others():
    there = [of("web", "old", nodeName="a0"), sim(of("web", "new", nodeName="b0"), at="5m")]
    run = play(zones(a=[8], b=[1]), there, of("web", cpu=2, **spread("web")), until="1m")
    assert "web" not in run.nodes
    assert run.until("6m").nodes["web"] == "a0"


def test_one_that_cannot_go_does_not_answer_for_another_with_other_labels():
    guard = of("guard", nodeName="a0", **apart(term("a")))
    full = sim(pod("full", cpu=7, nodeName="a0"), delete_at="5m")
    assert set(play(ONE_NODE, guard, full, of("a"), of("b")).nodes) == {"guard", "b"}


def test_nor_when_the_rule_came_after_they_lined_up():
    guard = sim(of("guard", cpu=0, nodeName="a0", **apart(term("a"))), at="2m")
    full = sim(pod("full", cpu=8, nodeName="a0"), delete_at="5m")
    assert set(play(ONE_NODE, guard, full, of("a"), of("b")).nodes) == {"guard", "b"}


def test_label_keys_tell_revisions_apart():
    rule = apart(term("web", HOST, matchLabelKeys=["rev"]))
    revisions = {"p-0": "1", "p-1": "1", "p-2": "2"}
    pods = [meta(pod(n, **rule), labels={"app": "web", "rev": r}) for n, r in revisions.items()]
    assert set(play(ONE_NODE, pods).nodes) == {"p-0", "p-2"}


@pytest.mark.parametrize("scoring", [None, Scoring(company=2, spread=2)])
@pytest.mark.parametrize(
    ("wish", "expected"),
    [
        ({}, {"a": 4}),
        (rather("podAffinity", term("db")), {"b": 4}),
        (rather("podAntiAffinity", term("web")), {"a": 2, "b": 2}),
        (spread("web", whenUnsatisfiable="ScheduleAnyway"), {"a": 2, "b": 2}),
    ],
)
def test_preferences_outweigh_packing(wish, expected, scoring):
    there = of("db", nodeName="b0")
    run = play(zones(a=[8], b=[64]), there, replicas("web", 4, **wish), scoring=scoring)
    assert by_zone(run, "web") == expected


def test_a_running_pods_preference_draws_a_newcomer():
    there = of("db", nodeName="b0", **rather("podAffinity", term("web")))
    assert play(zones(a=[8], b=[64]), there, of("web")).nodes["web"] == "b0"


def test_a_weight_of_nothing_leaves_the_choice_to_the_other_marks():
    there, wish = of("db", nodeName="b0"), rather("podAffinity", term("db"))
    from_fill = Scoring(fills=(Fill(1, (ResourceFill("cpu", 1),)),))
    assert play(zones(a=[8], b=[64]), there, of("p", **wish), scoring=from_fill).nodes["p"] == "a0"
