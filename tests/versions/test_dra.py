"""DRA in each version, on a simulated cluster that serves only that one."""

import pytest
from kubernetes.client import ApiClient

from reckon.connectors import kinds
from reckon.connectors.dialects import dra
from reckon.connectors.input_error import InputError
from reckon.connectors.versions import from_model, to_model
from reckon.connectors.watching.mirror import Mirror
from reckon.events.devices import ClaimSeen
from reckon.events.settings import Settings
from tests.dra.objects import held
from tests.lab import objects as make
from tests.lab.older_dra import spelt
from tests.scenario import Run, play

OLDER = ["v1beta2", "v1beta1", "v1alpha3"]
KINDS = {
    kind.name: kind
    for kind in (
        kinds.DEVICE_CLASS,
        kinds.RESOURCE_SLICE,
        kinds.RESOURCE_CLAIM,
        kinds.RESOURCE_CLAIM_TEMPLATE,
    )
}


def cluster():
    return [make.node("a"), make.device_class(), make.resource_slice("a", 3)]


def served_as(body, version):
    return KINDS[body["kind"]]._replace(api_version=f"resource.k8s.io/{version}")


def claim(**exactly):
    body = make.resource_claim("c")
    body["spec"]["devices"]["requests"][0]["exactly"] |= exactly
    return body


@pytest.mark.parametrize("version", OLDER)
def test_manifests_are_read_and_a_gang_is_allocated_in_the_only_version(version):
    bodies = [*cluster(), make.resource_claim_template("one"), *make.gang("g", 2, template="one")]
    run = Run([spelt(body, version) for body in bodies], Settings())
    for kind in KINDS.values():
        run.world.client.serve(kind, f"resource.k8s.io/{version}")
    assert held(run.until("1m")) == {"g-0": ["a/gpu-0"], "g-1": ["a/gpu-1"]}
    assert len(run.nodes) == 2


@pytest.mark.parametrize("version", OLDER)
@pytest.mark.parametrize(
    "body",
    [make.resource_slice("a", 2, novel=1), claim(novel=1), make.resource_claim_template("t")],
    ids=lambda body: body["kind"],
)
def test_conversions_go_both_ways_and_carry_unknown_fields(body, version):
    served, older = served_as(body, version), spelt(body, version)
    assert from_model(served, body) == older
    assert to_model(served, older) == body


@pytest.mark.parametrize("version", ["v1beta2", "v1beta1"])
def test_what_is_written_is_whole_under_the_official_models(version):
    for body in (make.resource_slice("a", 2), claim()):
        written, client = from_model(served_as(body, version), body), ApiClient()
        model = client._ApiClient__deserialize(written, version.capitalize() + body["kind"])
        assert client.sanitize_for_serialization(model) == written


def test_the_blanks_beside_first_available_are_not_a_request():
    ways = [{"name": "big", "deviceClassName": "a"}]
    body = spelt(claim(), "v1beta1")
    body["spec"]["devices"]["requests"] = [
        {"name": "r", "deviceClassName": "", "firstAvailable": ways}
    ]
    [request] = to_model(served_as(body, "v1beta1"), body)["spec"]["devices"]["requests"]
    assert request == {"name": "r", "firstAvailable": ways}


def test_on_1_31_a_device_lent_for_admin_access_is_known_by_its_request():
    result = {"request": "gpu", "driver": "d", "pool": "a", "device": "gpu-0"}
    body = spelt(claim(adminAccess=True), "v1alpha3")
    body["status"] = {"allocation": {"devices": {"results": [result]}}}
    seen = dra.normalize_claim(to_model(served_as(body, "v1alpha3"), body))
    assert seen.allocation.devices[0].admin_access


@pytest.mark.parametrize("version", ["v1beta1", "v1alpha3"])
@pytest.mark.parametrize(
    "junk", [7, [7], [{"name": "x", "basic": {"capacity": [7]}}], {"requests": [7]}]
)
def test_a_malformed_older_manifest_is_refused(version, junk):
    body = spelt(make.resource_slice("a", 1), version)
    body["spec"]["devices"] = junk
    with pytest.raises(InputError, match="devices"):
        play(body)


def test_an_unknown_field_of_a_request_holds_the_pod_and_one_elsewhere_does_not():
    easy = make.resource_claim("easy")
    easy["spec"]["novel"] = {"a": 1}
    pods = [make.pod("picky", claim="c"), make.pod("easy", claim="easy")]
    run = play(cluster(), claim(coolerThan=40), easy, pods)
    assert "uses the field coolerThan, which Reckon does not implement" in run.why("picky")
    assert run.nodes == {"easy": "a"}
    assert run.all("ResourceClaim")["easy"]["spec"]["novel"] == {"a": 1}


def test_a_claim_that_cannot_be_read_still_takes_its_devices():
    body = claim(selectors=[{"novel": {}}])
    result = {"request": "gpu", "driver": "d", "pool": "a", "device": "gpu-0"}
    body["metadata"] |= {"uid": "u", "resourceVersion": "1"}
    body["status"] = {"allocation": {"devices": {"results": [result]}}}
    mirror = Mirror({})
    mirror.watched(kinds.RESOURCE_CLAIM, body)
    seen = mirror.get("u", ClaimSeen)
    assert [each.device for each in seen.allocation.devices] == ["gpu-0"]
    assert "selectors[0]" in seen.spec.unsupported[0]


def test_a_claim_for_its_driver_to_allocate_holds_the_pod():
    classic = spelt(claim(), "v1alpha3")
    classic["spec"]["controller"] = make.DRIVER
    assert "(spec.controller)" in play(cluster(), classic, make.pod("p", claim="c")).why("p")
