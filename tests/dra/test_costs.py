"""What a hard node or a large network-attached pool costs the pods that have a choice."""

import itertools

import pytest

from reckon.engine import device_fit
from reckon.engine.devices import allocator, screening, tally
from tests.devices.scene import Scene, device, distinct, gpus, names, way
from tests.devices.scene import claim as bare_claim
from tests.devices.scene import pool as bare_pool
from tests.dra.objects import (
    claim,
    device_class,
    held,
    machine,
    pool,
    results,
    template,
    user,
)
from tests.scenario import node, play, sim

# Pairs drawn from two odd cliques: counting allows 11, and only 10 exist.
LINKS = [
    device(f"link-{clique}-{a}-{b}", ends=[11 * clique + a, 11 * clique + b], link=True)
    for clique in range(2)
    for a, b in itertools.combinations(range(11), 2)
]
ELEVEN_APART = way(11, "has(a.link)")
SPARE = way(1, "!has(a.link)")
APART = {"constraints": [distinct("ends", "r0/s0")]}


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(allocator, "Budget", lambda: tally.Budget(20_000))


def test_a_hard_first_alternative_leaves_steps_for_an_easy_second(few_steps):
    scene = Scene(bare_pool([*LINKS, *gpus(1)]))
    assert names(scene.ask(bare_claim("c", [ELEVEN_APART, SPARE], **APART))) == ["gpu-0"]


def test_a_fallback_that_was_found_is_kept_when_the_search_gives_up_on_other_nodes(few_steps):
    hard = [each for name in "bc" for each in (node(name), pool(LINKS, node=name))]
    wish = claim("c", [ELEVEN_APART, SPARE], **APART)
    run = play(device_class(), machine("a", 1), hard, wish, user("p", "c"))
    assert (run.nodes, results(run)["p"][0]["request"]) == ({"p": "a"}, "r0/s1")


def test_a_pod_is_told_that_the_search_gave_up(few_steps):
    wish = claim("c", [ELEVEN_APART, SPARE], **APART)
    run = play(device_class(), node("n1"), pool(LINKS), wish, user("p", "c"))
    assert "gave up at its step limit, though there may be a way" in run.why("p")


def count_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or function(*given))
    return calls


def cluster(nodes, fabric):
    machines = [each for i in range(nodes) for each in machine(f"n{i:02}", 1, near=True)]
    far = pool(gpus(fabric, near=False), node=None, name="fabric", allNodes=True)
    return [device_class(), *machines, far, template("both", way(1, "a.near"), way(1, "!a.near"))]


def test_a_fabric_is_screened_once_and_its_use_does_not_have_full_nodes_asked_again(monkeypatch):
    asked = count_calls(monkeypatch, device_fit, "allocate")
    judged = count_calls(monkeypatch, screening, "judge")
    run = play(cluster(30, 100), [user(f"p{i}", template="both") for i in range(30)])
    assert len(run.nodes) == 30
    runs = 2  # The log is verified too.
    assert len(asked) <= runs * 30 * 2
    assert len(judged) <= runs * (100 + 30) * 4


def test_every_node_learns_that_the_fabric_has_room_again():
    first = sim(user("first", template="both"), run="1m")
    run = play(cluster(3, 1), first, sim(user("second", template="both"), at="1s"))
    assert "fabric/gpu-0" in held(run)["second"]


def test_a_selector_is_not_evaluated_on_nodes_that_the_pod_cannot_use(monkeypatch):
    judged = count_calls(monkeypatch, screening, "judge")
    confined = user("p", template="both", nodeSelector={"kubernetes.io/hostname": "n07"})
    assert play(cluster(30, 1), confined).nodes == {"p": "n07"}
    assert len(judged) < 30
