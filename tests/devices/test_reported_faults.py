"""Faults that were reported against other schedulers. Kubernetes issue 131730, the search that
explodes, is in test_hard_requests.py."""

import itertools

import pytest

from reckon.engine.devices import Granted, Refusal, device_rows
from tests.devices.scene import Scene, claim, device, gpus, names, pool, way

CARD = {"card": {"slices": 4}}


def partition(name, slices, shares=None):
    return device(name, {"card": {"slices": slices}}, shares, id=name)


def test_kubernetes_136269_a_device_is_never_free_between_decision_and_confirmation():
    scene = Scene(pool(gpus(1)))
    (grant,) = scene.place(claim("first"), pod="first").claims
    finalized = claim("first")
    finalized["metadata"]["finalizers"] = ["resource.kubernetes.io/delete-protection"]
    for step in (
        lambda: scene.see(finalized),
        lambda: scene.see(scene.written(grant)),
        lambda: scene.devices.release("first", confirmed=True),
    ):
        assert step().nodes == ()
        assert isinstance(scene.ask(claim("second")), Refusal)
    assert scene.see(claim("first")).nodes == ("n1",)
    assert names(scene.ask(claim("second"))) == ["gpu-0"]


def test_kubernetes_139034_a_shared_partition_keeps_its_counters():
    scene = Scene(pool([partition("a", 3, {"bw": 4}), partition("b", 3)], CARD))
    (grant,) = scene.place(claim("first", way(1, "a.id == 'a'", {"bw": 1}))).claims
    scene.see(scene.written(grant))
    scene.devices.release("pod", confirmed=True)
    assert "overlapping partitions" in scene.ask(claim("second", way(1, "a.id == 'b'"))).text


def test_kubernetes_134100_counters_are_charged_once_for_a_shared_device():
    scene, share = Scene(pool([partition("a", 3, {"bw": 4})], CARD)), way(takes={"bw": 1})
    assert names(scene.place(claim("first", share, share))) == ["a", "a"]
    assert names(scene.ask(claim("second", share), pod="second")) == ["a"]


@pytest.mark.parametrize("in_place", [True, False])
def test_kubernetes_140802_a_partition_that_is_no_longer_published_is_still_charged(in_place):
    before = pool([partition("a", 4), partition("b", 4)], CARD)
    scene = Scene(before, claim("first", holding=["a"]))
    if not in_place:
        scene.delete(before)
    scene.see(pool([partition("b", 4)], CARD, generation=2, name=None if in_place else "new"))
    assert isinstance(scene.ask(claim("second")), Refusal)
    assert scene.delete(claim("first")).nodes == ("n1",)
    assert names(scene.ask(claim("second"))) == ["b"]


def test_kubernetes_137647_gang_members_share_one_allocation_of_a_claim():
    scene = Scene(pool(gpus(2)), pool(gpus(2), node="n2"))
    first, second = (scene.place(claim("shared"), pod=pod) for pod in ("a", "b"))
    assert first.claims == second.claims
    assert not second.claims[0].preallocated
    assert "elsewhere" in scene.ask(claim("shared"), pod="c", node="n2").text
    assert scene.devices.release("a", confirmed=False).nodes == ()
    assert scene.devices.fullness("n1") == 500
    assert scene.devices.release("b", confirmed=False).nodes == ("n1",)
    assert isinstance(scene.ask(claim("shared"), pod="c", node="n2"), Granted)


def test_kai_1217_an_abandoned_gang_leaves_nothing_behind():
    nodes = [f"n{i}" for i in range(18)]
    scene = Scene(*(pool(gpus(8), node=node) for node in nodes))
    idle = device_rows(scene.devices, scene.memo)
    for _, size in itertools.product(range(2), (18, 16)):
        for node in nodes[:size]:
            scene.place(claim(f"for-{node}", way(8)), pod=node, node=node)
        for node in nodes[:size]:
            scene.devices.release(node, confirmed=False)
        assert device_rows(scene.devices, scene.memo) == idle


def test_volcano_5119_a_claim_that_needs_no_devices_chosen_is_still_granted_for_reserving():
    empty = claim("empty")
    empty["spec"] = {}
    answer = Scene(pool(gpus(1))).ask(claim("allocated", holding=["gpu-0"]), empty)
    assert [(g.name, g.preallocated) for g in answer.claims] == [
        ("allocated", True),
        ("empty", False),
    ]
