"""Reading resource.k8s.io objects, and writing allocations."""

import msgspec
import pytest

from reckon.connectors.dialects import dra
from reckon.events.devices import to_decimal, to_nanos
from tests.devices.scene import DRIVER, Scene, claim, device, device_class, gpus, pool, same, way


def opaque(secret, *requests):
    entry = {"opaque": {"driver": DRIVER, "parameters": {"secret": secret}}}
    return {**entry, "requests": list(requests)} if requests else entry


@pytest.mark.parametrize("nanos", [0, 1, 10**9, 10**10, 15 * 10**8, -5 * 10**8, 2**63 * 10**9 - 1])
def test_amounts_are_stored_exactly(nanos):
    assert to_nanos(to_decimal(nanos)) == nanos


@pytest.mark.parametrize(
    ("normalize", "obj", "words"),
    [
        (dra.normalize_slice, pool([device("a", shares={"bw": "lots"})]), "devices[0].capacity"),
        (dra.normalize_slice, pool([device("a", v={"version": "1.2"})]), "devices[0].attributes"),
        (dra.normalize_slice, pool([device("a", n=2**63)]), "devices[0].attributes"),
        (dra.normalize_slice, pool(allNodes=True), "only one of nodeName"),
        (dra.normalize_slice, pool(node=None), "set one of nodeName"),
        (dra.normalize_slice, pool(gpus(1), node=None, perDeviceNodeSelection=True), "gpu-0 must"),
        (dra.normalize_claim, claim("c", way(-1)), "requests[0].exactly.count"),
        (dra.normalize_claim, claim("c", []), "either `exactly` or `firstAvailable`"),
        (dra.normalize_claim, claim("c", constraints=[same("numa", "typo")]), "'typo'"),
        (dra.pod_claims, {"spec": {"resourceClaims": [{"name": "a"}]}}, "resourceClaims[0]"),
    ],
)
def test_wrong_input_is_refused_with_its_path(normalize, obj, words):
    with pytest.raises(msgspec.ValidationError, match=r"at `\$") as caught:
        normalize(obj)
    assert words in str(caught.value)


def test_config_reaches_the_allocation_and_never_the_log():
    config = [opaque("all"), opaque("unchosen", "r1/s0"), opaque("parent", "r1")]
    asked = claim("c", way(), [way(9), way()], config=config)
    scene = Scene(pool(gpus(2)), device_class(config=[opaque("class")]))
    (grant,) = scene.ask(asked).claims
    assert scene.written(grant)["status"]["allocation"]["devices"]["config"] == [
        {**opaque("class", "r0", "r1/s1"), "source": "FromClass"},
        {**opaque("all"), "source": "FromClaim"},
        {**opaque("parent", "r1"), "source": "FromClaim"},
    ]
    logged = [grant, dra.normalize_claim(scene.written(grant)), scene.devices.classes["gpu"]]
    assert "secret" not in repr(logged)


def test_a_class_that_changed_since_the_decision_is_noticed():
    (grant,) = Scene(pool(gpus(1))).ask(claim("c")).claims
    edited = device_class()
    edited["metadata"]["generation"] = 2
    assert dra.changed_class(grant, {"gpu": device_class()}) is None
    assert dra.changed_class(grant, {"gpu": edited}) == dra.changed_class(grant, {}) == "gpu"


@pytest.mark.parametrize(
    ("true", "state", "devices", "condition"),
    [
        ([[], ["Attached", "Healthy"]], dra.Binding.WAITING, ["gpu-0"], "Attached"),
        ([["Attached"], ["Attached"]], dra.Binding.READY, [], ""),
        ([[], ["Attached", "Broken"]], dra.Binding.FAILED, ["gpu-1"], "Broken"),
    ],
)
def test_binding_waits_for_every_condition_and_fails_on_any(true, state, devices, condition):
    slow = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}
    scene = Scene(pool(gpus(2, fields=slow)))
    written = scene.written(scene.ask(claim("c", way(2))).claims[0])
    written["status"]["devices"] = [
        {
            "driver": DRIVER,
            "pool": "n1",
            "device": f"gpu-{i}",
            "conditions": [
                {"type": name, "status": str(name in held)}
                for name in ("Attached", "Broken", "Healthy")
            ],
        }
        for i, held in enumerate(true)
    ]
    seen = dra.normalize_claim(written)
    progress = dra.binding_progress(seen)
    assert (progress.state, progress.condition) == (state, condition)
    assert [each.device for each in progress.devices] == devices
    assert seen.allocated_ms == 86_400_000
    assert "Healthy" not in repr(seen)
