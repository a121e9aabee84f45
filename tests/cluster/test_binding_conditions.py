"""A pod is bound only once the driver has its devices ready, and nobody else waits for that."""

import pytest

from tests.cluster.seen import bound, devices_of, devices_taken, steady, untouched
from tests.lab import eventually
from tests.lab.objects import (
    DRIVER,
    device_class,
    gang,
    node,
    pod,
    resource_claim,
    resource_claim_template,
    resource_slice,
)

SLOW = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Lost"]}


@pytest.fixture(autouse=True)
def two_slow_devices(api):
    api.create_all([device_class(), resource_claim_template("one"), node("a"), node("b")])
    api.create_all(resource_slice(name, 1, **SLOW) for name in "ab")


def allocated(api, count):
    """The claims that have a device, once there are so many."""
    eventually(lambda: len(devices_taken(api)) == count)
    return [claim for claim in api.list("ResourceClaim") if devices_of(claim)]


def report(api, claim, condition):
    """As the device's driver would."""
    pool, device = devices_of(claim)[0].split("/")
    true = {"type": condition, "status": "True", "reason": "Test", "message": ""}
    conditions = [true | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
    status = {"driver": DRIVER, "pool": pool, "device": device, "conditions": conditions}
    change = {"status": {"devices": [status]}}
    api.patch("ResourceClaim", claim["metadata"]["name"], change, subresource="status")


def test_a_gang_waits_for_all_its_devices_through_a_crash_and_holds_up_nobody(api, reckon):
    api.create_all(gang("train", 2, template="one"))
    run = reckon.start()
    first, second = allocated(api, 2)

    report(api, first, "Attached")
    api.create(pod("plain"))
    eventually(lambda: bound(api, "plain"))
    run.kill()
    reckon.start()
    assert steady(lambda: [claim["status"] for claim in api.list("ResourceClaim")])
    assert bound(api, "train") == {}

    report(api, second, "Attached")
    eventually(lambda: len(bound(api, "train")) == 2)


def test_after_a_failure_the_pod_tries_elsewhere(api, reckon):
    api.create_all([resource_claim("gpu"), pod("train", claim="gpu")])
    reckon.start()
    [claim] = allocated(api, 1)
    assert devices_of(claim) == ["a/gpu-0"]

    report(api, claim, "Lost")

    eventually(lambda: devices_taken(api) == ["b/gpu-0"])
    report(api, api.get("ResourceClaim", "gpu"), "Attached")
    eventually(lambda: bound(api) == {"train": "b"})


def test_after_a_timeout_the_pod_tries_elsewhere(api, reckon):
    api.create_all([resource_claim("gpu"), pod("train", claim="gpu")])
    run = reckon.start(bindingTimeout="1s")
    run.wait_until(lambda: "timed out awaiting Attached" in run.tail())
    assert bound(api) == {}

    api.create_all([node("c"), resource_slice("c", 1)])

    eventually(lambda: bound(api) == {"train": "c"})


def test_a_gang_abandoned_while_it_waits_leaves_nothing_behind(api, reckon):
    api.create_all(gang("train", 2, template="one"))
    reckon.start()
    allocated(api, 2)

    api.delete("Pod", "train-1")

    eventually(lambda: [untouched(claim) for claim in api.list("ResourceClaim")] == [True])
    eventually(lambda: [pool["availableDevices"] for pool in reckon.get("pools")] == [1, 1])
    assert bound(api) == {}
