"""Drivers' parameters reach the allocation, however they were written, and never the log.

The lab's client writes JSON with spaces, as Python's does, which no patch can leave unchanged.
"""

import asyncio

import pytest

from reckon.connectors.client import ApiError
from reckon.connectors.kinds import RESOURCE_CLAIM
from reckon.connectors.kubernetes import connect
from tests.cluster.mishaps import REFUSAL, binds_refused
from tests.cluster.seen import bound, untouched, why_pending
from tests.lab import eventually
from tests.lab.objects import DRIVER, device_class, node, pod, resource_claim, resource_slice

SECRET = "s3cr3t"


def opaque(word):
    return {"opaque": {"driver": DRIVER, "parameters": {"word": f"{SECRET}-{word}", "also": 1.0}}}


def configured_claim():
    claim = resource_claim("gpu")
    claim["spec"]["devices"]["config"] = [opaque("claim")]
    return claim


def users(api):
    return [user["name"] for user in api.get("ResourceClaim", "gpu")["status"]["reservedFor"]]


def test_config_reaches_the_allocation_and_nothing_private_reaches_the_log(api, kubelet, reckon):
    configured = device_class()
    configured["spec"]["config"] = [opaque("class")]
    train = pod("train", claim="gpu", metadata={"labels": {"team": "vision"}})
    private = {"command": [SECRET], "args": [SECRET], "env": [{"name": "KEY", "value": SECRET}]}
    train["spec"]["containers"][0] |= private
    everything = [configured, configured_claim(), train, node("a"), resource_slice("a")]
    for each in everything:
        each["metadata"]["annotations"] = {"example.com/note": SECRET}
    api.create_all(everything)

    reckon.start()

    eventually(lambda: bound(api) and reckon.finished())
    config = api.get("ResourceClaim", "gpu")["status"]["allocation"]["devices"]["config"]
    assert [(each["source"], each["opaque"]) for each in config] == [
        ("FromClass", opaque("class")["opaque"]),
        ("FromClaim", opaque("claim")["opaque"]),
    ]
    decoded = repr(reckon.events())
    assert "vision" in decoded
    assert SECRET not in decoded

    kubelet.finish("train")
    eventually(lambda: untouched(api.get("ResourceClaim", "gpu")))


def test_a_refused_bind_leaves_a_configured_claim_as_it_was(api, reckon):
    with binds_refused(api, "barred"):
        api.create_all([device_class(), node("a"), resource_slice("a", 1), configured_claim()])
        api.create_all([pod("barred", claim="gpu"), resource_claim("plain")])
        reckon.start()
        eventually(lambda: REFUSAL in why_pending(api, "barred"))

        api.create(pod("other", claim="plain"))

        eventually(lambda: bound(api) == {"other": "a"})
        assert untouched(api.get("ResourceClaim", "gpu"))


def test_pods_join_and_leave_a_claim_that_someone_else_allocated_with_config(api, reckon):
    api.create_all([device_class(), node("a"), resource_slice("a")])
    result = {"request": "gpu", "driver": DRIVER, "pool": "a", "device": "gpu-3"}
    devices = {"results": [result], "config": [opaque("class") | {"source": "FromClass"}]}
    claim = api.create(resource_claim("gpu")) | {"status": {"allocation": {"devices": devices}}}
    api.request("PUT", api.path("ResourceClaim", "default", "gpu", "status"), claim)

    with binds_refused(api, "barred"):
        api.create_all(pod(name, claim="gpu") for name in ("one", "two", "barred"))
        reckon.start()

        eventually(lambda: REFUSAL in why_pending(api, "barred") and len(bound(api)) == 2)
        eventually(lambda: sorted(users(api)) == ["one", "two"])


def test_a_refusal_does_not_repeat_the_parameters(lab, api):
    async def change_spec():
        async with connect(lab.kubeconfig) as client:
            change = {"spec": {"devices": {"config": [opaque("other")]}}}
            await client.patch(RESOURCE_CLAIM, "default", "gpu", change)

    api.create(configured_claim())

    with pytest.raises(ApiError, match=r"spec: .* field is immutable") as refusal:
        asyncio.run(change_spec())
    assert SECRET not in str(refusal.value)
