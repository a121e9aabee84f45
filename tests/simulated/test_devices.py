"""The ResourceClaim controller, device-taint eviction and the driver."""

import pytest

from reckon.connectors import kinds
from tests.lab.objects import DRIVER, resource_claim, resource_claim_template, resource_slice
from tests.simulated.scenes import (
    FINALIZER,
    Scene,
    allocation,
    consumer,
    manifest,
    meta,
    node,
    pod,
    sim,
)

TAINT = {"key": "broken", "effect": "NoExecute"}
FROM_TEMPLATE = [{"name": "gpu", "resourceClaimTemplateName": "t"}]


def user(name="p"):
    return pod(name, nodeName="n", resourceClaims=[{"name": "gpu", "resourceClaimName": "c"}])


def held(*users, finalizers=(FINALIZER,), **result):
    status = {"allocation": allocation(**result), "reservedFor": list(map(consumer, users))}
    return meta(resource_claim("c"), finalizers=finalizers) | {"status": status}


def test_a_claim_is_made_once_its_template_exists_and_goes_when_its_pod_ends():
    template = sim(resource_claim_template("t"), at="1m")
    scene = Scene(node(), sim(pod(resourceClaims=FROM_TEMPLATE), run="5m"), template)
    assert scene.run("59s").all("ResourceClaim") == []
    claim = scene.run("1m").one("ResourceClaim")
    assert scene.one("Pod")["status"]["resourceClaimStatuses"] == [
        {"name": "gpu", "resourceClaimName": claim["metadata"]["name"]}
    ]
    assert claim["metadata"]["ownerReferences"][0]["uid"] == scene.one("Pod")["metadata"]["uid"]
    assert scene.run().all("ResourceClaim") == []


def test_a_shared_claim_is_released_with_its_last_pod():
    users = sim(user("a"), run="1m"), sim(user("b"), delete_at="2m", grace="1m")
    scene = Scene(node(), held("a", "b"), *users)
    status = scene.run("2m59s").one("ResourceClaim")["status"]
    assert [entry["name"] for entry in status["reservedFor"]] == ["b"]
    released = scene.run().one("ResourceClaim")
    assert (released["status"], released["metadata"].get("finalizers")) == ({}, None)


@pytest.mark.parametrize(
    "bodies",
    [[held("p", finalizers=()), sim(user(), run="1m")], [held()], [held("left-out")]],
    ids=["no finalizer", "never reserved", "its pod is not in the input"],
)
def test_an_allocation_that_a_real_controller_leaves_is_left(bodies):
    assert "allocation" in Scene(node(), *bodies).run().one("ResourceClaim")["status"]


def test_a_deleted_claim_waits_for_its_pod():
    scene = Scene(node(), sim(held("p"), delete_at="1m"), sim(user(), run="2m"))
    assert scene.run("1m").names("ResourceClaim") == ["c"]
    assert scene.run().names("ResourceClaim") == []


def rule(version="v1", **selector):
    spec = {"deviceSelector": selector, "taint": TAINT}
    return sim(manifest(f"resource.k8s.io/{version}", "DeviceTaintRule", "r", spec=spec), at="1m")


def tainted_slice():
    body = resource_slice("n")
    body["spec"]["devices"][0]["taints"] = [TAINT]
    return sim(body, at="1m")


@pytest.mark.parametrize(
    ("taint", "toleration", "evicted_at_s"),
    [
        (tainted_slice(), None, 60),
        (rule("v1alpha3", driver=DRIVER, device="gpu-0"), None, 60),
        (rule("v1beta2"), {"operator": "Exists", "tolerationSeconds": 30}, 90),
        (rule(), {"key": "broken", "operator": "Exists"}, None),
        (rule(device="gpu-1"), None, None),
        (sim(rule(), at="0s"), None, None),
        (sim(rule(), delete_at="70s"), {"operator": "Exists", "tolerationSeconds": 30}, None),
    ],
)
def test_a_no_execute_taint_evicts_when_no_longer_tolerated(taint, toleration, evicted_at_s):
    claim = held("p", tolerations=[toleration])
    scene = Scene(node(), resource_slice("n"), claim, user(), taint).run()
    assert (None if scene.all("Pod") else scene.elapsed_s) == evicted_at_s


@pytest.mark.parametrize(
    ("script", "answer", "after_s"),
    [
        ({}, [], 0),
        ({"bind_outcome": "ready"}, ["Attached"], 0),
        ({"bind_after": "2m"}, ["Attached"], 120),
        ({"bind_outcome": "failed"}, ["Lost"], 1),
        ({"bind_outcome": "silent"}, [], 0),
    ],
)
def test_the_driver_answers_binding_conditions_as_scripted(script, answer, after_s):
    scene = Scene(sim(resource_slice("n"), **script), resource_claim("c"))
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Lost"]}
    patch = {"status": {"allocation": allocation(**conditions)}}
    scene.do(scene.client.patch(kinds.RESOURCE_CLAIM, "default", "c", patch, subresource="status"))
    devices = scene.run().one("ResourceClaim")["status"].get("devices", [])
    assert [c["type"] for device in devices for c in device["conditions"]] == answer
    assert scene.elapsed_s == after_s


def test_copies_of_a_slice_follow_the_copies_of_its_node():
    spec = Scene(sim(resource_slice("n"), copies=2)).all("ResourceSlice")[1]["spec"]
    assert (spec["nodeName"], spec["pool"]["name"]) == ("n-1", "n-1")
