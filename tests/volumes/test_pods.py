"""Given this storage, a pod goes there, or waits and names the claim."""

import pytest

from reckon.connectors.dialects.volumes.claims import SELECTED_NODE
from reckon.connectors.dialects.volumes.supply import MIGRATED
from reckon.events.decisions import Placed
from reckon.events.settings import Shares
from tests.neighbours.objects import zones
from tests.scenario import meta, node, play, pod, priority_class, sim
from tests.volumes.objects import (
    BY_HAND,
    HOST,
    MANY,
    ONE_POD,
    attachment,
    bound,
    capacity,
    claim,
    csi_node,
    mounts,
    scratch,
    storage_class,
    tracking,
    volume,
)

NODES = zones(a=[8], b=[8])
LOCAL = storage_class(provisioner=BY_HAND)
ZONE = "topology.kubernetes.io/zone"


def user(name="p", *claims, **spec):
    return pod(name, volumes=mounts(*claims or ["data"]), **spec)


def volume_of(run, name="data"):
    return run.all("PersistentVolumeClaim")[name]["spec"].get("volumeName")


def test_a_pod_follows_its_bound_volume_or_says_that_it_cannot():
    run = play(NODES, bound("data", {"zone": "b"}), user(), user("big", cpu=8))
    assert list(run.nodes.values()) == ["b0"]
    assert "1 Insufficient cpu, 1 out of reach of PersistentVolumeClaim data" in run.why("p")


def test_a_regional_disk_is_reached_from_each_zone_in_its_label():
    nodes = [node(zone, cpu=1, labels={ZONE: zone}) for zone in "abc"]
    disk = bound("data", labels={"failure-domain.beta.kubernetes.io/zone": "b__c"})
    assert set(play(nodes, disk, [user(name) for name in "pqr"]).nodes.values()) == {"b", "c"}


@pytest.mark.parametrize(
    ("storage", "words"),
    [
        ([], "data does not exist."),
        ([claim("data")], "its StorageClass fast does not exist"),
        ([claim("data"), storage_class(provisioner=BY_HAND, waits=False)], "data is not bound yet"),
        (bound("data")[1:], "PersistentVolume pv-data, which does not exist"),
        ([LOCAL, claim("data")], "2 with no volume to bind or provision for Persistent"),
    ],
)
def test_a_claim_that_is_not_ready_holds_up_only_its_own_pod(storage, words):
    run = play(NODES, storage, user(), pod("plain"))
    assert set(run.nodes) == {"plain"}
    assert words in run.why("p")


def test_a_claim_that_is_being_deleted_gets_no_new_pod():
    disk, held = bound("data")
    held = sim(meta(held, finalizers=["kubernetes.io/pvc-protection"]), delete_at="1m")
    assert "data is being deleted" in play(NODES, disk, held, sim(user(), at="2m")).why("p")


def test_a_pod_starts_once_its_immediate_claim_is_bound():
    slow = storage_class(waits=False, zones="b", bind_after="5m")
    run = play(NODES, slow, claim("data"), user())
    assert [(at, d.placements[0].node) for at, d in run.decisions(Placed)] == [(300, "b0")]


def test_the_smallest_volume_that_suits_is_bound():
    gold = {"labels": {"tier": "gold"}}
    volumes = [
        volume("small", size="5Gi", **gold),
        volume("plain"),
        volume("block", volumeMode="Block", **gold),
        volume("other-mode", mode=MANY, **gold),
        volume("other-class", of="slow", **gold),
        volume("anothers", claimRef={"namespace": "default", "name": "x"}, **gold),
        volume("right", size="20Gi", **gold),
        volume("large", size="30Gi", **gold),
    ]
    wanted = claim("data", selector={"matchLabels": {"tier": "gold"}})
    run = play(NODES, LOCAL, volumes, wanted, user())
    assert (volume_of(run), set(run.nodes)) == ("right", {"p"})


def test_two_pods_never_get_one_volume_and_the_second_starts_when_another_comes():
    later = sim(volume("second", {HOST: "a0"}), at="5m")
    pods = [claim("one"), claim("two"), user("p", "one"), user("q", "two")]
    run = play(NODES, LOCAL, volume("first", {HOST: "b0"}), later, pods, until="1m")
    assert run.nodes == {"p": "b0"}
    assert "PersistentVolumeClaim two" in run.why("q")
    assert run.until("6m").nodes == {"p": "b0", "q": "a0"}
    assert len(run.decisions(Placed)) == 2


def test_a_volume_is_provisioned_where_its_class_allows_before_the_pod_is_bound():
    slow = storage_class(zones="b", bind_after="2m")
    run = play(NODES, slow, claim("data"), user(), until="1m")
    notes = run.all("PersistentVolumeClaim")["data"]["metadata"]["annotations"]
    assert (notes[SELECTED_NODE], run.nodes) == ("b0", {})
    assert run.until("3m").nodes == {"p": "b0"}
    assert len(run.decisions(Placed)) == 1  # Though the scheduler was restarted meanwhile.


def test_a_pod_keeps_to_the_node_that_was_selected_for_its_claim():
    selected = claim("data", annotations={SELECTED_NODE: "b0"})
    assert play(NODES, storage_class(bind_after="1m"), selected, user()).nodes == {"p": "b0"}


def test_a_claim_that_the_provisioner_hands_back_is_tried_on_another_node():
    failing = storage_class(bind_outcome="failed", bind_after="10s")
    run = play(NODES, failing, claim("data"), user(), until="21500ms")
    assert [each.placements[0].node for _, each in run.decisions(Placed)] == ["a0", "b0"]
    assert "the provisioner gave up on PersistentVolumeClaim data for node b0" in run.why("p")


def test_volumes_that_are_on_their_way_count_against_storage_capacity():
    room = [capacity(name, "25Gi", {HOST: name}) for name in ("a0", "b0")]
    pods = [pod(f"p{index}", volumes=scratch()) for index in range(5)]
    run = play(NODES, storage_class(bind_after="5m"), tracking(), room, pods, until="1m")
    assert [d.placements[0].node for _, d in run.decisions(Placed)] == ["a0", "a0", "b0", "b0"]
    assert "without the storage capacity for PersistentVolumeClaim p4-scratch" in run.why("p4")


def test_a_shared_volume_counts_once_against_the_attach_limit_and_a_lingering_one_counts():
    old = [volume("old"), sim(attachment("old", "n"), delete_at="5m")]
    pods = [user("p"), user("q"), user("r", "more")]
    run = play(node("n"), csi_node("n", 2), old, bound("data"), bound("more"), pods, until="1m")
    assert set(run.nodes) == {"p", "q"}
    assert "attached volumes of disks.example.com, for PersistentVolumeClaim more" in run.why("r")
    assert "r" in run.until("6m").nodes


def test_a_lingering_attachment_is_not_counted_on_for_the_next_pod_with_that_volume():
    lingering = sim(attachment("pv-data", "n"), delete_at="5m")
    run = play(node("n"), csi_node("n", 1), bound("data"), lingering, user())
    assert [at for at, _ in run.decisions(Placed)] == [300]


def test_a_portworx_disk_counts_only_where_its_plugin_has_moved_to_csi():
    moved = {MIGRATED: "kubernetes.io/portworx-volume"}
    limits = [csi_node(n, 0, (), "pxd.portworx.com", a) for n, a in (("a0", moved), ("b0", None))]
    disk = [{"name": "d", "portworxVolume": {"volumeID": "1"}}]
    assert play(NODES, limits, pod("p", volumes=disk)).nodes == {"p": "b0"}


def test_an_ebs_disk_counts_against_its_csi_driver_and_is_never_shared():
    limits = csi_node("a0", 0, (), "ebs.csi.aws.com")
    disk = [{"name": "d", "awsElasticBlockStore": {"volumeID": "vol-1"}}]
    run = play(NODES, limits, pod("p", volumes=disk), pod("q", volumes=disk))
    assert run.nodes == {"p": "b0"}
    assert "1 where another pod has its disk of type awsElasticBlockStore" in run.why("q")


@pytest.mark.parametrize(("read_only", "nodes"), [(True, 1), (False, 2)])
def test_pods_share_a_node_and_a_disk_only_to_read(read_only, nodes):
    disk = [{"name": "d", "gcePersistentDisk": {"pdName": "d", "readOnly": read_only}}]
    run = play(NODES, pod("p", volumes=disk), pod("q", volumes=disk))
    assert (len(run.nodes), len(set(run.nodes.values()))) == (2, nodes)


def test_a_claim_for_one_pod_passes_to_the_next_wherever_that_goes():
    second = user("q", nodeSelector={"zone": "b"})
    run = play(NODES, bound("data", mode=ONE_POD), sim(user(), run="5m"), second, until="1m")
    assert "another pod has ReadWriteOncePod PersistentVolumeClaim data" in run.why("q")
    assert run.until("6m").nodes == {"p": "a0", "q": "b0"}


def test_a_preemptor_evicts_the_pod_that_has_its_claim_on_another_node_and_keeps_the_claim():
    urgent = user("urgent", priorityClassName="high", nodeSelector={"zone": "b"})
    first = [sim(user("holder"), grace="1m"), user("next"), pod("bystander")]
    storage = bound("data", mode=ONE_POD)
    later, rules = sim(urgent, at="1m"), Shares(preempt_by_priority=True)
    run = play(NODES, priority_class("high", 9), storage, first, later, shares=rules)
    assert run.nodes == {"bystander": "a0", "urgent": "b0"}


def test_an_ephemeral_claim_must_be_the_pods_own():
    squatter = sim(claim("p-scratch"), delete_at="5m")
    run = play(NODES, storage_class(), squatter, pod("p", volumes=scratch()), until="1m")
    assert "p-scratch has the name of the pod's ephemeral volume" in run.why("p")
    assert set(run.until("6m").nodes) == {"p"}
