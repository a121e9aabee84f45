"""Pods that ask for `example.com/gpu: 2` on nodes where DRA provides it."""

import pytest

from reckon.connectors.dialects import dra
from reckon.engine.devices import Granted
from tests.devices.scene import DRIVER, Scene, claim, device_class, gpus, names, pool

GPU = "example.com/gpu"
CONFIG = {"opaque": {"driver": DRIVER, "parameters": {"mode": "fast"}}}


@pytest.fixture
def scene():
    return Scene(pool(gpus(8)), device_class(extendedResourceName=GPU, config=[CONFIG]))


def container(name, count, **more):
    return {"name": name, "resources": {"limits": {GPU: count}}, **more}


def apply(scene, total, containers, init=()):
    (grant,) = scene.place(requests={GPU: total}).claims
    pod = {
        "metadata": {"name": "trainer", "namespace": "team", "uid": "pod"},
        "spec": {"containers": containers, "initContainers": list(init)},
    }
    return dra.extended_claim(grant, pod, scene.objects["DeviceClass"], 0)


def devices_by_container(made):
    found = {}
    for mapping in made.pod_status["requestMappings"]:
        results = made.allocation["devices"]["results"]
        mine = {r["device"] for r in results if r["request"] == mapping["requestName"]}
        found.setdefault(mapping["containerName"], set()).update(mine)
    return found


def test_a_node_with_a_device_plugin_needs_no_claim(scene):
    assert scene.need(requests={GPU: 2, "cpu": 1}).extended == (GPU,)
    assert scene.ask(requests={GPU: 2}, allocatable={GPU: 8}) == Granted(())
    assert len(names(scene.ask(requests={GPU: 2}, allocatable={GPU: 0}))) == 2


def test_every_class_serves_its_implicit_name(scene):
    assert names(scene.ask(requests={"deviceclass.resource.kubernetes.io/gpu": 1})) == ["gpu-0"]
    missing = scene.need(requests={"deviceclass.resource.kubernetes.io/tpu": 1})
    assert "DeviceClass tpu does not exist" in missing.text


def test_the_newest_class_serves_a_name_and_then_the_first_by_name(scene):
    for name in "b", "a":
        rival = device_class(name, extendedResourceName=GPU)
        rival["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
        scene.see(rival)
    assert scene.ask(requests={GPU: 1}).claims[0].extended[0].device_class == "a"
    assert (scene.devices.serves(GPU), scene.devices.serves("example.com/tpu")) == (True, False)


def test_claims_and_extended_resources_of_one_pod_get_different_devices(scene):
    assert len(set(names(scene.ask(claim("c"), requests={GPU: 7})))) == 8
    assert "too few" in scene.ask(claim("c"), requests={GPU: 8}).text


def test_the_created_claim_takes_over_from_the_hold(scene):
    made = apply(scene, 3, [container("a", 1), container("b", 2)])
    assert devices_by_container(made) == {"a": {"gpu-0"}, "b": {"gpu-1", "gpu-2"}}
    requests = ["container-0-request-0", "container-1-request-0"]
    assert made.allocation["devices"]["config"] == [
        {**CONFIG, "source": "FromClass", "requests": requests}
    ]
    made.claim["metadata"]["uid"] = "new"
    created = {**made.claim, "status": {"allocation": made.allocation}}
    seen = dra.normalize_claim(created)
    assert (seen.extended, seen.protected, seen.owner_uid) == (True, True, "pod")
    assert seen.name == made.pod_status["resourceClaimName"]
    scene.see(created)
    assert scene.devices.fullness("n1") == 375
    assert scene.devices.release("pod", confirmed=True).nodes == ()
    assert scene.devices.fullness("n1") == 375


def test_an_init_container_borrows_from_containers_that_have_not_started(scene):
    init = [container("sidecar", 1, restartPolicy="Always"), container("warm", 3)]
    found = devices_by_container(apply(scene, 4, [container("main", 2)], init))
    assert {name: len(mine) for name, mine in found.items()} == {"sidecar": 1, "warm": 3, "main": 2}
    assert found["main"] < found["warm"]
    assert found["sidecar"].isdisjoint(found["warm"])


def test_a_pod_that_asks_for_more_than_was_granted_is_an_error(scene):
    with pytest.raises(ValueError, match="no longer asks for 1"):
        apply(scene, 1, [container("main", 2)])
