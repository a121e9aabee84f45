"""The client's view. What a real server answers alike is in tests/cluster."""

import copy

import pytest

from reckon.connectors import kinds
from reckon.connectors.client import CONFLICT, EXPIRED, NOT_FOUND, ApiError
from reckon.connectors.simulated.api.client import REMEMBERED_CHANGES
from tests.simulated.scenes import Scene, manifest, meta, node, pod, sim


def refusal(scene, request):
    with pytest.raises(ApiError) as raised:
        scene.do(request)
    return raised.value.status


def test_a_watch_gives_each_change_after_its_version_and_objects_never_change():
    scene, changes = Scene(node(), sim(pod(nodeName="n"), at="1s", run="1s", delete_at="5s")), []
    version = scene.do(scene.client.list(kinds.POD)).version
    scene.run("1s")

    async def main():
        async for change in scene.client.watch(kinds.POD, version):
            changes.append((change, copy.deepcopy(change)))

    scene.world.run(main)
    assert [(c.type, c.object["status"]["phase"]) for c, _ in changes] == [
        ("ADDED", "Pending"),
        ("MODIFIED", "Running"),
        ("MODIFIED", "Succeeded"),
        ("DELETED", "Succeeded"),
    ]
    versions = [int(change.object["metadata"]["resourceVersion"]) for change, _ in changes]
    assert versions == sorted(set(versions))
    assert all(change == as_received for change, as_received in changes)


def test_a_watch_from_too_long_ago_has_expired():
    scene = Scene(sim(pod(), copies=REMEMBERED_CHANGES + 1))
    assert refusal(scene, anext(scene.client.watch(kinds.POD, "1"))) == EXPIRED


def test_a_pod_group_has_no_status_subresource():
    scene = Scene(manifest(kinds.POD_GROUP.api_version, "PodGroup", "g"))
    request = kinds.POD_GROUP, "default", "g", {"status": {"phase": "Inqueue"}}
    assert refusal(scene, scene.client.patch(*request, subresource="status")) == NOT_FOUND
    patched = scene.do(scene.client.patch(*request))
    assert (patched["spec"], patched["status"]) == ({"queue": "default"}, {"phase": "Inqueue"})


def test_a_dying_pod_is_not_bound():
    scene = Scene(node(), sim(meta(pod(), finalizers=["a/b"]), delete_at="0s"))
    assert refusal(scene, scene.client.bind("default", "p", {"target": {"name": "n"}})) == CONFLICT


def test_events_are_kept_in_namespaces_that_exist():
    scene, event = Scene(), {"metadata": {"name": "p.1"}, "reason": "Scheduled"}
    scene.do(scene.client.create(kinds.EVENT, "default", event))
    assert scene.one("Event")["reason"] == "Scheduled"
    assert refusal(scene, scene.client.create(kinds.EVENT, "absent", event)) == NOT_FOUND


def test_discovery():
    scene = Scene()
    assert scene.do(scene.client.discover(kinds.DEVICE_TAINT_RULE)) == kinds.DEVICE_TAINT_RULE
    assert scene.do(scene.client.discover(kinds.DAEMON_SET)) is None
