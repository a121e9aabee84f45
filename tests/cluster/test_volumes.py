"""Volumes with the real controller-manager. The test itself is the CSI provisioner."""

import yaml

from reckon.connectors.dialects.volumes.claims import SELECTED_NODE
from tests.cluster.program import ROLE
from tests.cluster.seen import bound, why_pending
from tests.lab import eventually
from tests.lab.objects import gang, node, pod
from tests.volumes.objects import (
    BY_HAND,
    HOST,
    MANY,
    claim,
    csi_node,
    mounts,
    scratch,
    storage_class,
    volume,
)

CLAIM = "PersistentVolumeClaim"


def selected(api):
    """The claims that wait for a provisioner, each with its node."""
    waiting = (each for each in api.list(CLAIM) if "volumeName" not in each["spec"])
    notes = {each["metadata"]["name"]: each["metadata"].get("annotations", {}) for each in waiting}
    return {name: own[SELECTED_NODE] for name, own in notes.items() if SELECTED_NODE in own}


def provision(api, name, node_name):
    asked = api.get(CLAIM, name)
    ref = {"namespace": "default", "name": name, "uid": asked["metadata"]["uid"]}
    of, [mode] = asked["spec"]["storageClassName"], asked["spec"]["accessModes"]
    api.create(volume(f"made-{name}", {"zone": node_name[0]}, of=of, mode=mode, claimRef=ref))


def test_a_gang_starts_in_the_zone_of_its_volumes_once_all_are_bound(api, reckon):
    names = "a0", "a1", "b0", "b1", "c0", "c1"
    api.create_all(node(name, cpu="1", labels={"zone": name[0]}) for name in names)
    api.create_all(map(csi_node, names))
    # Zone a may not have the shared volume, and zone b has a local disk for only one member.
    disks = [volume(f"disk-{name}", {HOST: name}, of="local") for name in names if name != "b1"]
    classes = storage_class(zones="bc"), storage_class("local", BY_HAND)
    api.create_all([*classes, *disks, claim("data", mode=MANY)])
    api.create_all(gang("train", 2, volumes=mounts("data") + scratch(of="local")))
    run = reckon.start()

    assert eventually(lambda: selected(api)) == {"data": "c0"}
    eventually(lambda: api.get(CLAIM, "train-1-scratch")["status"]["phase"] == "Bound")
    run.kill()
    assert bound(api) == {}
    provision(api, "data", "c0")
    reckon.launch()

    eventually(lambda: len(bound(api)) == 2)
    assert bound(api) == {"train-0": "c0", "train-1": "c1"}
    assert {each["metadata"]["name"]: each["spec"]["volumeName"] for each in api.list(CLAIM)} == {
        "data": "made-data",
        "train-0-scratch": "disk-c0",
        "train-1-scratch": "disk-c1",
    }


def test_a_volume_that_is_never_provisioned_releases_the_whole_gang_with_a_reason(api, reckon):
    api.create_all([node("a0", cpu="2", labels={"zone": "a"}), csi_node("a0"), storage_class()])
    api.create_all(gang("train", 2, volumes=scratch()))
    reckon.start(volumeTimeout="2s")
    eventually(lambda: "train-0-scratch" in selected(api))
    provision(api, "train-0-scratch", "a0")
    api.create(pod("other", cpu="2"))

    assert eventually(lambda: bound(api)) == {"other": "a0"}
    assert selected(api) == {}
    words = "PersistentVolumeClaim train-1-scratch was not provisioned within 2s"
    eventually(lambda: any(words in each["message"] for each in api.list("Event")))
    assert words in reckon.ask("history", "pod/train-1")


def test_without_the_right_to_list_some_storage_only_pods_with_volumes_wait(api, reckon):
    api.create_all([node("a0"), storage_class(provisioner=BY_HAND), volume("disk"), claim("data")])
    api.create_all([pod("plain"), pod("user", volumes=mounts("data"))])
    role = yaml.safe_load(ROLE.read_text())
    name, rules = role["metadata"]["name"], role["rules"]
    fewer = [each for each in rules if each["apiGroups"] != ["storage.k8s.io"]]
    api.patch("ClusterRole", name, {"rules": fewer})
    reckon.start()

    eventually(lambda: "may not list csidrivers, csinodes" in why_pending(api, "user"))
    assert eventually(lambda: bound(api)) == {"plain": "a0"}
    api.patch("ClusterRole", name, {"rules": rules})
    eventually(lambda: bound(api, "user"))
