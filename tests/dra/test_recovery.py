"""Claims and devices that are left in a bad way must not keep a pod waiting for ever."""

import pytest

from reckon.events.decisions import Placed
from tests.devices.scene import DRIVER, device, way
from tests.dra.objects import claim, device_class, held, machine, pool, slow_machine, traces, user
from tests.scenario import GPU as EXTENDED
from tests.scenario import node, play, pod, sim

GPU = device_class(extendedResourceName=EXTENDED)


def test_pods_that_joined_a_claim_at_different_times_all_leave_its_silent_device():
    nodes = [*slow_machine("bad", 1, outcome="silent"), *slow_machine("good", 1)]
    sharers = [sim(user(f"p{i}", "c"), at=f"{3 * i}m") for i in range(3)]
    run = play(GPU, nodes, claim("c"), sharers, until="11m")
    assert run.nodes == {"p0": "good", "p1": "good", "p2": "good"}


def allocated(name, devices, consumer=None, **result):
    results = [
        {"request": "r0", "driver": DRIVER, "pool": "n1", "device": each, **result}
        for each in devices
    ]
    body = claim(name, way(len(devices)))
    body["metadata"]["finalizers"] = ["resource.kubernetes.io/delete-protection"]
    body["status"] = {"allocation": {"devices": {"results": results}}}
    if consumer:
        body["status"]["reservedFor"] = [{"resource": "pods", "name": consumer, "uid": consumer}]
    return body


def with_uid(body):
    body["metadata"]["uid"] = body["metadata"]["name"]
    return body


def unready(state, consumer=None):
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Lost"]}
    body = allocated("c", ["gpu-0"], consumer, **conditions)
    if state == "failed":
        lost = {"type": "Lost", "status": "True", "reason": "Test", "message": ""}
        lost["lastTransitionTime"] = "2026-01-01T00:00:00Z"
        status = {"driver": DRIVER, "pool": "n1", "device": "gpu-0", "conditions": [lost]}
        body["status"]["devices"] = [status]
    else:
        body["status"]["allocation"]["allocationTimestamp"] = "2025-12-31T23:00:00Z"
    return body


@pytest.mark.parametrize("state", ["failed", "timed out"])
def test_a_pod_does_not_join_a_lost_allocation_and_gets_a_new_one_when_the_others_leave(state):
    other = sim(with_uid(user("other", "c", schedulerName="another")), delete_at="1m")
    objects = GPU, machine("n1", 1), unready(state, "other"), other, user("p", "c")
    assert f"binding conditions of claim c have {state}" in play(*objects, until="59s").why("p")
    run = play(*objects)
    assert ([second for second, _ in run.decisions(Placed)], run.nodes) == ([60], {"p": "n1"})


@pytest.mark.parametrize("state", ["failed", "timed out"])
def test_a_lost_allocation_that_nobody_holds_is_replaced(state):
    run = play(GPU, machine("n1", 1), unready(state), user("p", "c"), until="5s")
    assert run.nodes == {"p": "n1"}


def leftover(name, consumer):
    body = allocated(name, ["gpu-0"], consumer)
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "p", "controller": True}
    body["metadata"]["ownerReferences"] = [owner]
    body["metadata"]["annotations"] = {"resource.kubernetes.io/extended-resource-claim": "true"}
    return body


@pytest.mark.parametrize("consumer", ["p", None])
@pytest.mark.parametrize("name", ["p-extended-resources-x7k2p", "extended-resources-p"])
def test_a_claim_left_from_an_earlier_attempt_makes_way_for_its_pod(name, consumer):
    run = play(GPU, machine("n1", 1), with_uid(pod("p", gpus=1)), leftover(name, consumer))
    assert (run.nodes, held(run)) == ({"p": "n1"}, {"p": ["n1/gpu-0"]})
    assert list(run.all("ResourceClaim")) == ["extended-resources-p"]


def test_a_pod_that_goes_to_a_device_plugin_keeps_nothing_of_its_earlier_claim():
    asking = with_uid(pod("p", gpus=1, cpu=2))
    mapping = {"containerName": "main", "resourceName": EXTENDED, "requestName": "r0"}
    named = {"resourceClaimName": "old", "requestMappings": [mapping]}
    asking["status"] = {"extendedResourceClaimStatus": named}
    run = play(GPU, machine("n1", 1, cpu=1), node("plugin", gpus=1), asking, leftover("old", "p"))
    assert (run.nodes, traces(run)) == ({"p": "plugin"}, [])
    assert "extendedResourceClaimStatus" not in run.all("Pod")["p"]["status"]


def test_a_running_pod_keeps_its_extended_resource_claim():
    running = with_uid(pod("p", gpus=1, nodeName="n1"))
    run = play(GPU, machine("n1", 1), running, leftover("mine", "p"), pod("q", gpus=1))
    assert (run.nodes, traces(run)) == ({"p": "n1"}, ["mine"])


def odd_one_out(good, odd):
    """The device on `odd` lacks the attribute that the pod's selector reads."""
    nodes = [*machine(good, 1, model="new"), node(odd), pool([device("odd", odd=True)], node=odd)]
    return [GPU, *nodes, claim("c", way(1, "a.model == 'new'")), user("p", "c")]


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_selector_that_fails_on_one_node_stops_the_pod_whichever_comes_first(names):
    run = play(odd_one_out(*names))
    assert run.nodes == {}
    assert 'Key not found in map : "model"' in run.why("p")


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_pod_is_tried_again_when_the_device_that_its_selector_fails_on_is_taken(names):
    taker = sim(user("taker", "d"), at="1m")
    run = play(odd_one_out(*names), claim("d", way(1, "has(a.odd)")), taker)
    assert run.nodes == {"p": names[0], "taker": names[1]}


def test_a_pod_is_tried_again_when_the_node_that_its_selector_fails_on_fills_up():
    filler = sim(pod("filler", cpu=64, nodeSelector={"odd": "yes"}), at="1m")
    run = play(odd_one_out("b", "a"), sim(node("a", labels={"odd": "yes"}), at="1s"), filler)
    assert run.nodes == {"p": "b", "filler": "a"}
