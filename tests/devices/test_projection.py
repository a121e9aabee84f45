"""What the device projection tells the rest of the scheduler."""

import pytest

from reckon.connectors.dialects import dra
from reckon.engine.devices import Granted, Refusal, allocate
from reckon.events.values import Resources
from reckon.projections.devices import Stir
from tests.devices.scene import Scene, claim, device, device_class, gpus, names, pool, way


def from_template(scene, uid="pod", statuses=({"name": "gpu", "resourceClaimName": "c"},)):
    pod = {
        "spec": {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}]},
        "status": {"resourceClaimStatuses": list(statuses)},
    }
    return scene.devices.need(uid, "team", dra.pod_claims(pod), Resources())


def owned(name, owner, *requests, **metadata):
    found = claim(name, *requests)
    found["metadata"] |= {"ownerReferences": [{"uid": owner, "controller": True}], **metadata}
    return found


def test_a_pod_without_devices_needs_nothing():
    scene = Scene()
    assert scene.need(requests={"cpu": 1000, "nvidia.com/gpu": 1}) is None
    assert from_template(scene, statuses=[{"name": "gpu"}]) is None


def test_a_pod_waits_for_its_template_to_be_instantiated():
    assert "ResourceClaimTemplate one-gpu" in from_template(Scene(), statuses=[]).text
    assert "ResourceClaim c does not exist" in from_template(Scene()).text


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (owned("c", "an-earlier-pod"), "not owned by this pod"),
        (owned("c", "pod", deletionTimestamp="2026-01-01T00:00:00Z"), "being deleted"),
        (owned("c", "pod", [way(), way(of="tpu")]), "DeviceClass tpu, which does not exist"),
        (owned("c", "pod", way(derivedAttributes=[{"name": "x"}])), "uses derivedAttributes"),
        (owned("c", "pod", way(allocationMode="Some")), "uses allocationMode Some"),
        (owned("c", "pod", way(20), way(13)), "asks for 33 devices"),
    ],
)
def test_a_claim_that_no_node_could_serve_says_why(found, words):
    assert words in from_template(Scene(found)).text


def test_private_claims_with_one_spec_have_one_shape():
    scene = Scene(owned("c", "a"), owned("d", "b"))
    one = from_template(scene, "a")
    other = from_template(scene, "b", [{"name": "gpu", "resourceClaimName": "d"}])
    assert len({one.shape, other.shape}) == 1
    assert one.independent
    assert scene.need(claim("e"), shared=lambda _: False).shape == one.shape
    assert scene.need(claim("f", holding=["gpu-0"]), shared=lambda _: False).shape != one.shape
    shared = scene.need(claim("e"), shared=lambda name: name == "e")
    assert (shared.shape == one.shape, shared.independent) == (False, False)


def test_changes_stir_whom_they_may_help():
    scene = Scene()
    assert scene.see(pool(gpus(2))).everything
    assert scene.see(pool(gpus(2)), device_class()) == Stir()
    assert scene.see(claim("c", holding=["gpu-0"])) == Stir(claims=(("team", "c"),))
    assert scene.delete(claim("c")) == Stir(claims=(("team", "c"),), nodes=("n1",))
    scene.see(pool(gpus(1), node=None, allNodes=True))
    scene.place(claim("far"), node="n2")
    assert scene.devices.release("pod", confirmed=False).everything


def test_the_journal_names_only_the_nodes_that_changed():
    scene = Scene(pool(gpus(1)), pool(gpus(1), node="n2"))
    journal = scene.devices.journal
    start = journal.position
    scene.place(claim("c"), node="n2")
    assert journal.since(start) == ["n2"]
    scene.see(pool(gpus(2)))
    assert set(journal.since(start)) == {"n1", "n2"}
    scene.see(device_class("new"))
    assert journal.since(start) is None


def test_a_counter_shared_across_nodes_ties_them_together():
    devices = [device(n, {"link": {"lanes": 1}}, fields={"nodeName": n}) for n in ("n1", "n2")]
    scene = Scene(pool(devices, {"link": {"lanes": 1}}, node=None, perDeviceNodeSelection=True))
    scene.place(claim("c"))
    assert isinstance(scene.ask(claim("d"), node="n2"), Refusal)
    assert scene.devices.release("pod", confirmed=False).nodes == ("n1", "n2")


def test_a_share_that_is_both_held_and_observed_counts_once():
    scene = Scene(pool(gpus(1, shares={"bw": 10})))
    (grant,) = scene.place(claim("c", way(takes={"bw": 4}))).claims
    scene.see(scene.written(grant))
    assert scene.devices.fullness("n1") == 400
    assert isinstance(scene.ask(claim("d", way(takes={"bw": 6}))), Granted)


def test_a_claim_that_someone_else_allocates_during_a_hold_takes_both_devices():
    scene = Scene(pool(gpus(2)))
    scene.place(claim("c"))
    scene.see(claim("c", holding=["gpu-1"]))
    assert scene.devices.fullness("n1") == 1000
    scene.devices.release("pod", confirmed=False)
    assert names(scene.ask(claim("d"))) == ["gpu-0"]


def test_a_claim_seen_before_its_slice_still_takes_its_device():
    scene = Scene(claim("c", holding=["gpu-0"]))
    assert scene.devices.fullness("n1") is None
    scene.see(pool(gpus(4)))
    assert scene.devices.fullness("n1") == 250
    assert names(scene.ask(claim("d"))) == ["gpu-1"]


def test_a_late_deletion_spares_the_object_that_took_the_name():
    scene, old = Scene(pool(gpus(1)), claim("c", holding=["gpu-0"])), claim("c")
    old["metadata"]["uid"] = "earlier"
    assert scene.delete(old) == Stir()
    assert scene.devices.fullness("n1") == 1000


def test_a_device_taken_whole_is_not_shared_when_its_driver_starts_to_allow_that():
    scene = Scene(pool(gpus(1)), claim("c", holding=["gpu-0"]))
    scene.see(pool(gpus(1, shares={"bw": 10}), generation=2))
    assert "in use" in scene.ask(claim("d", way(takes={"bw": 1}))).text


def test_nothing_is_kept_once_everything_is_gone():
    scene = Scene(pool(gpus(1)), claim("c", holding=["gpu-0"]))
    scene.delete(pool())
    scene.delete(claim("c"))
    scene.devices.inventory.sweep()
    assert (scene.devices.inventory.pools, scene.devices.claims) == ({}, {})


def test_a_claim_that_does_not_exist_yet_can_be_given_devices():
    need, scene = Scene().need(claim("future")), Scene(pool(gpus(1)))
    assert names(allocate(scene.devices, scene.memo, need, "pod", "n1", {}, {})) == ["gpu-0"]
