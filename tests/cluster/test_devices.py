"""Claims are allocated within their gang's decision, and the real controller releases them."""

import random

import pytest

from tests.cluster.mishaps import run_and_kill
from tests.cluster.seen import (
    answered,
    bound,
    devices_of,
    devices_taken,
    partial_gangs,
    untouched,
    why_pending,
)
from tests.lab import eventually
from tests.lab.objects import (
    device_class,
    gang,
    node,
    pod,
    resource_claim,
    resource_claim_template,
    resource_slice,
)


def furnish(api, **devices):
    """Nodes with so many devices each, and the template `one`."""
    api.create_all([device_class(), resource_claim_template("one"), *map(node, devices)])
    api.create_all(resource_slice(name, count) for name, count in devices.items())


def test_a_gang_one_device_short_holds_nothing_until_one_is_released(api, kubelet, reckon):
    furnish(api, a=2, b=2)
    reckon.start()
    api.create(pod("first", template="one"))
    eventually(lambda: bound(api, "first"))

    api.create_all(gang("train", 4, template="one"))
    eventually(lambda: "there is room for 3" in why_pending(api, "train-0"))
    assert sum(map(untouched, api.list("ResourceClaim"))) == 4
    assert bound(api, "train") == {}

    kubelet.finish("first")

    eventually(lambda: len(bound(api, "train")) == 4)
    assert devices_taken(api) == ["a/gpu-0", "a/gpu-1", "b/gpu-0", "b/gpu-1"]
    for claim in api.list("ResourceClaim"):
        for user in claim["status"].get("reservedFor", ()):
            assert devices_of(claim)[0].startswith(bound(api)[user["name"]])

    for name in bound(api):
        api.delete("Pod", name)
    eventually(lambda: api.list("ResourceClaim") == [])
    eventually(lambda: [pool["availableDevices"] for pool in reckon.get("pools")] == [2, 2])


def test_pods_that_share_a_claim_share_its_node_and_the_last_frees_it(api, kubelet, reckon):
    furnish(api, a=2, b=2)
    api.create_all([resource_claim("shared", 2), *gang("train", 3, claim="shared")])
    reckon.start()
    eventually(lambda: len(bound(api)) == 3)

    api.create(pod("late", claim="shared"))

    eventually(lambda: len(bound(api)) == 4)
    [where] = set(bound(api).values())
    assert devices_taken(api) == [f"{where}/gpu-0", f"{where}/gpu-1"]
    users = api.get("ResourceClaim", "shared")["status"]["reservedFor"]
    assert {user["name"] for user in users} == bound(api).keys()

    for name in bound(api):
        kubelet.finish(name)
    eventually(lambda: untouched(api.get("ResourceClaim", "shared")))


@pytest.mark.long
def test_filling_every_device_through_kill_9_gives_none_to_two_claims(api, reckon):
    chance = random.Random(3)
    furnish(api, **{f"n{n}": 8 for n in range(30)})
    api.create_all(each for n in range(22) for each in gang(f"g{n}", 12, template="one"))
    eventually(lambda: len(api.list("ResourceClaim")) == 264)

    in_mid_gang = []
    while len(devices_taken(api)) < 170:
        run_and_kill(reckon, api, "ResourceClaim", devices_of, after=chance.randint(1, 40))
        taken = devices_taken(api)
        assert len(taken) == len(set(taken))
        in_mid_gang.append(len(taken) - len(bound(api)))
    reckon.start()

    eventually(lambda: answered(api) and len(bound(api)) == 240 and reckon.finished())
    print(f"allocated and not bound after each kill: {in_mid_gang}")
    assert any(in_mid_gang)
    assert len(devices_taken(api)) == len(set(devices_taken(api))) == 240
    assert partial_gangs(api) == set()
    assert sum(map(untouched, api.list("ResourceClaim"))) == 24
