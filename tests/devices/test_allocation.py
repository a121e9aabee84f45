"""The allocation rules that the outside corpus leaves out, and what makes one choice better."""

import pytest

from reckon.engine.devices import Granted, Refusal
from reckon.events.devices import only_node
from tests.devices.scene import (
    DRIVER,
    Scene,
    claim,
    device,
    device_class,
    distinct,
    gpus,
    manifest,
    mig,
    mig_node,
    names,
    pool,
    same,
    selectors,
    way,
)

SLOW = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}
RACK = {"key": "rack", "operator": "In", "values": ["r1"]}
ON_RACK = {"nodeSelectorTerms": [{"matchExpressions": [RACK]}]}


def rule(selector, effect="NoSchedule"):
    spec = {"deviceSelector": selector, "taint": {"key": "sick", "effect": effect}}
    return manifest("DeviceTaintRule", "fence", spec)


def test_whole_devices_go_in_the_order_that_the_driver_lists_them():
    scene = Scene(pool(reversed(gpus(3))))
    assert names(scene.ask(claim("c", way(2)))) == ["gpu-2", "gpu-1"]


def test_small_partitions_fill_one_card_and_leave_its_other_half_whole():
    scene = Scene(mig_node(2))
    for i in range(3):
        scene.place(claim(f"small-{i}", mig(1, 1)), pod=f"pod-{i}")
    assert names(scene.ask(claim("large", mig(1, 4), mig(1, 7)))) == ["gpu-0-4g-0", "gpu-1-7g-0"]


def test_a_request_for_anything_takes_the_smallest_partition():
    assert names(Scene(mig_node(1)).ask(claim("c"))) == ["gpu-0-1g-6"]


def test_a_share_goes_to_the_fullest_device_that_has_room():
    scene = Scene(pool(gpus(3, shares={"bw": 10})))
    scene.place(claim("a", way(where="a.index == 1", takes={"bw": 5})), pod="a")
    scene.place(claim("b", way(where="a.index == 2", takes={"bw": 7})), pod="b")
    assert names(scene.ask(claim("c", way(takes={"bw": 3})))) == ["gpu-2"]
    assert names(scene.ask(claim("d", way(takes={"bw": 4})))) == ["gpu-1"]


def test_a_matching_pair_breaks_the_smallest_group():
    scene = Scene(pool([device(f"gpu-{i}", numa=i // 4) for i in range(6)]))
    assert names(scene.ask(claim("c", way(2), constraints=[same("numa")]))) == ["gpu-4", "gpu-5"]


def test_attributes_of_different_types_do_not_match():
    scene = Scene(pool([device("a", numa=1), device("b", numa="1")]))
    refusal = scene.ask(claim("c", way(2), constraints=[same("numa")]))
    assert refusal.text == f"too few free devices for request r0 with the same {DRIVER}/numa"
    assert names(scene.ask(claim("d", way(2), constraints=[distinct("numa")]))) == ["a", "b"]


@pytest.mark.parametrize(
    ("policy", "asked", "charged"),
    [
        (None, None, "16Gi"),
        (None, "1500m", "1.5"),
        ({"default": "1Gi"}, None, "1Gi"),
        ({"default": "1Gi", "validValues": ["4Gi", "1Gi"]}, "2Gi", "4Gi"),
        ({"default": "1Gi", "validValues": ["1Gi", "4Gi"]}, "5Gi", None),
        ({"default": "3", "validRange": {"min": "3", "step": "4"}}, "1", "3"),
        ({"default": "3", "validRange": {"min": "3", "step": "4"}}, "8", "11"),
        ({"default": "3", "validRange": {"min": "3", "step": "4", "max": "10"}}, "8", None),
        (None, "17Gi", None),
    ],
)
def test_a_share_is_rounded_up_by_the_request_policy(policy, asked, charged):
    scene = Scene(
        pool([device("a", shares={"memory": {"value": "16Gi", "requestPolicy": policy}})])
    )
    answer = scene.ask(claim("c", way(takes=asked and {f"{DRIVER}/memory": asked})))
    if charged is None:
        why = "whose request policy does not allow" if policy else "unable to provide"
        lack = "no matching devices of class gpu for request r0"
        assert answer == Refusal(f"{lack} (there are devices {why} that much memory)")
    else:
        (result,) = scene.written(answer.claims[0])["status"]["allocation"]["devices"]["results"]
        assert result["consumedCapacity"] == {"memory": charged}


def test_counter_sets_of_one_name_are_separate_in_the_1_34_layout():
    def card(name):
        halves = [device(f"{name}-{i}", {"card": {"sm": 4}}) for i in range(2)]
        return pool(halves, {"card": {"sm": 7}}, name=name, slices=2)

    scene = Scene(card("a"), card("b"))
    assert names(scene.ask(claim("c", way(2)))) == ["a-0", "b-0"]
    assert "no overlap between partitions" in scene.ask(claim("d", way(3))).text


def test_admin_access_ignores_use_and_causes_none():
    scene = Scene(mig_node(1))
    scene.place(claim("watcher", way(where="a.size == 7", adminAccess=True)), pod="first")
    scene.place(claim("user", mig(1, 7)), pod="second")
    assert len(names(scene.ask(claim("c", way("all", adminAccess=True))))) == 14


def test_all_waits_for_another_drivers_incomplete_pool():
    scene = Scene(pool(gpus(2)), pool(gpus(1), driver="nic.example.com", slices=2))
    assert "incomplete" in scene.ask(claim("c", way("all"))).text
    assert len(names(scene.ask(claim("d", way(2))))) == 2


@pytest.mark.parametrize(
    ("selector", "left"),
    [
        (None, 3),
        ({}, 0),
        ({"driver": DRIVER, "pool": "n1", "device": "gpu-1"}, 2),
        ({"driver": "other.example.com"}, 3),
        ({"deviceClassName": "low"}, 1),
        ({"deviceClassName": "missing"}, 3),
        ({"selectors": selectors(f"device.attributes['{DRIVER}'].index == 2")}, 2),
        ({"selectors": selectors(f"device.attributes['{DRIVER}'].nope")}, 3),
        ({"selectors": selectors("isURL(device.driver)")}, 0),
    ],
)
def test_a_taint_rule_fences_off_the_devices_it_selects(selector, left):
    low = device_class("low", f"device.attributes['{DRIVER}'].index < 2")
    scene = Scene(pool(gpus(3)), low, rule(selector))
    assert sum(isinstance(scene.ask(claim("c", way(n))), Granted) for n in (1, 2, 3)) == left
    assert len(names(scene.ask(claim("d", way(3, tolerations=[{"operator": "Exists"}]))))) == 3
    scene.delete(rule(selector))
    assert len(names(scene.ask(claim("c", way(3))))) == 3


def test_only_an_untolerated_no_execute_taint_keeps_a_pod_from_an_allocated_claim():
    scene = Scene(pool(gpus(2)), rule({}))
    assert names(scene.ask(claim("c", holding=["gpu-0"]))) == ["gpu-0"]
    scene.see(rule({}, "NoExecute"))
    assert "sick:NoExecute" in scene.ask(claim("c", holding=["gpu-0"])).text
    tolerant = {"device": "gpu-1", "tolerations": [{"key": "sick", "operator": "Exists"}]}
    assert names(scene.ask(claim("d", holding=[tolerant]))) == ["gpu-1"]


def test_a_selector_error_ends_the_attempt_only_if_the_search_gets_that_far():
    scene = Scene(pool([device("good", ecc=True), device("faulty"), device("late", ecc=True)]))
    assert names(scene.ask(claim("one", way(1, "a.ecc")))) == ["good"]
    assert names(scene.ask(claim("unused", [way(), way(2, "a.ecc")]))) == ["good"]
    assert not scene.ask(claim("unreached", way(9), way(2, "a.ecc"))).fatal
    assert scene.ask(claim("two", [way(2, "a.ecc"), way()])).fatal
    scene.see(claim("holder", holding=["faulty"]))
    assert names(scene.ask(claim("two", way(2, "a.ecc")))) == ["good", "late"]


def test_a_device_with_an_unimplemented_field_is_refused_by_name():
    native = {"nodeAllocatableResourceMappings": {"cpu": {"capacityKey": "cpu"}}}
    answer = Scene(pool([device("cpus", fields=native)])).ask(claim("c"))
    assert "nodeAllocatableResourceMappings, which Reckon does not implement" in answer.text


def test_a_network_device_follows_node_labels_and_pins_only_if_it_binds_to_the_node():
    devices = [device("free"), device("bound", fields={"bindsToNode": True})]
    scene = Scene(pool(devices, node=None, nodeSelector=ON_RACK))
    assert isinstance(scene.ask(claim("a"), labels={"rack": "r2"}), Refusal)
    first = scene.place(claim("a"), pod="a", labels={"rack": "r1"}).claims[0]
    second = scene.place(claim("b"), pod="b", labels={"rack": "r1"}).claims[0]
    assert scene.written(first)["status"]["allocation"]["nodeSelector"] == ON_RACK
    assert second.allocation.node_terms == (only_node("n1"),)


def test_a_device_for_all_nodes_needs_no_node_selector():
    scene = Scene(pool(gpus(1), node=None, allNodes=True))
    assert (
        "nodeSelector" not in scene.written(scene.ask(claim("c")).claims[0])["status"]["allocation"]
    )


def test_compromise_counts_fallbacks_and_preparation():
    scene = Scene(pool([device("slow", fields=SLOW), device("ready")]))
    assert (names(answer := scene.ask(claim("c"))), answer.compromise) == (["ready"], 0)
    assert scene.ask(claim("c", way(2))).compromise == 1
    assert scene.ask(claim("c", [way(3), way(1)])).compromise == 2


def test_a_claim_whose_binding_failed_tries_the_other_devices_in_turn():
    scene = Scene(pool(gpus(2, fields=SLOW)), pool(gpus(1, fields=SLOW), node="n2"))
    tried = []
    for _ in range(4):
        answer = scene.ask(claim("c"))
        tried += names(answer)
        scene.devices.shun(answer.claims)
    assert tried == ["gpu-0", "gpu-1", "gpu-0", "gpu-1"]
    assert scene.ask(claim("c"), node="n2").compromise < scene.ask(claim("c")).compromise
    assert scene.ask(claim("other")).compromise == 1
    scene.delete(claim("c"))
    assert scene.ask(claim("c")).compromise == 1


def test_a_fallback_is_better_than_a_device_that_failed():
    scene = Scene(pool([device("best", fields=SLOW, new=True), device("old", new=False)]))
    asked = claim("c", [way(1, "a.new"), way()])
    scene.devices.shun(scene.ask(asked).claims)
    assert names(scene.ask(asked)) == ["old"]


def test_a_claim_takes_no_more_than_256_pods():
    full = claim("c", holding=["gpu-0"])
    full["status"]["reservedFor"] = [{"name": f"p{i}", "uid": f"p{i}"} for i in range(255)]
    scene = Scene(pool(gpus(1)))
    assert scene.place(full, pod="last").claims[0].preallocated
    assert "256 pods" in scene.ask(full, pod="one-too-many").text
    assert isinstance(scene.ask(full, pod="p7"), Granted)


def test_a_claim_gets_no_more_config_than_the_api_server_accepts():
    config = [{"opaque": {"driver": DRIVER, "parameters": {}}}] * 32
    scene = Scene(pool(gpus(2)), device_class("a", config=config), device_class("b", config=config))
    assert "64 config" in scene.ask(claim("c", way(of="a"), way(of="b"), config=config[:1])).text
    answer = scene.ask(claim("d", way(of="a"), [way(of="b"), way()], config=config[:1]))
    assert answer.claims[0].allocation.devices[1].request == "r1/s1"
