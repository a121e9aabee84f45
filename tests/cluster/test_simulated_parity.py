"""The same requests get the same answers from the simulated API server and from a real one."""

import asyncio

import pytest

from reckon.connectors.client import ApiError
from reckon.connectors.kinds import (
    LIMIT_RANGE,
    NAMESPACE,
    POD,
    PRIORITY_CLASS,
    RESOURCE_CLAIM,
    RUNTIME_CLASS,
)
from reckon.connectors.kubernetes import connect
from reckon.connectors.simulated.objects import dig
from tests.lab import objects
from tests.simulated.scenes import Scene, allocation, manifest, meta, pod, priority_class

NO_UID = "00000000-0000-4000-8000-000000000000"
GPU = objects.GPU


async def answer(request, view=lambda _: "done"):
    try:
        return view(await request)
    except ApiError as error:
        return error.status


def scheduling_view(found):
    spec = found["spec"]
    fields = ("schedulerName", "priority", "preemptionPolicy", "overhead", "nodeSelector")
    container = spec["containers"][0]
    return (
        [spec.get(field) for field in (*fields, "resources")],
        container.get("resources") or None,
        [port.get("hostPort") for port in container.get("ports", ())],
        conditions(found),
    )


def conditions(found):
    listed = found["status"].get("conditions", ())
    return sorted((c["type"], c["status"], c.get("reason")) for c in listed)


async def defaults(client):
    runtime = {"overhead": {"podFixed": {"cpu": 0.25}}, "scheduling": {"nodeSelector": {"a": "b"}}}
    kata = manifest("node.k8s.io/v1", "RuntimeClass", "parity", handler="kata", **runtime)
    limits = [{"type": "Container", "max": {"cpu": 4}, "defaultRequest": {"memory": "1Mi"}}]
    limit_range = manifest("v1", "LimitRange", "l", spec={"limits": limits})
    made = [
        (PRIORITY_CLASS, await client.create(PRIORITY_CLASS, "", priority_class("parity", 7))),
        (RUNTIME_CLASS, await client.create(RUNTIME_CLASS, "", kata)),
    ]
    await client.create(NAMESPACE, "", objects.namespace("limited"))
    await client.create(LIMIT_RANGE, "limited", limit_range)
    await asyncio.sleep(1)  # Admission reads them from a cache.
    with_port = {"name": "main", "image": "busybox", "ports": [{"containerPort": 80}]}
    amounts = [0.5, 1000, "1e3", "1.5Gi", "1024Mi", "0.1m", "1500M", "0.5Ki", "1.5Ki", "12e6"]
    pods = [
        *(pod(resources={"limits": {"memory": amount}}) for amount in amounts),
        pod(resources={"requests": {"cpu": 1}, "limits": {"cpu": 2, GPU: 1}}),
        pod(resources={"requests": {"cpu": 2}, "limits": {"cpu": 1}}),
        pod(resources={"requests": {GPU: 1}, "limits": {GPU: 2}}),
        pod(resources={"limits": {GPU: 0.5}}),
        pod(resources={"limits": {"cpu": -1}}),
        pod(containers=[]),
        pod(containers=[with_port], hostNetwork=True),
        pod(priorityClassName="parity", runtimeClassName="parity"),
        pod(priorityClassName="system-node-critical"),
        pod(schedulingGates=[{"name": "hold"}]),
        pod(tolerations=[{"value": "x"}]),
    ]
    whole = pod(resources={"requests": {"cpu": 1}})
    whole["spec"]["resources"] = {"limits": {"cpu": 4, "memory": "1Gi"}}
    for index, body in enumerate([*pods, whole]):
        yield await answer(
            client.create(POD, "default", meta(body, name=f"p{index}")), scheduling_view
        )
    yield await answer(client.create(POD, "limited", pod()), scheduling_view)
    for kind, found in made:
        await client.delete(kind, "", "parity", found["metadata"]["uid"])


async def pod_writes(client):
    def patch(body, view=lambda _: "done", **options):
        return answer(client.patch(POD, "default", "p", body, **options), view)

    def bind(**metadata):
        binding = {"metadata": {"name": "p", **metadata}, "target": {"name": "n"}}
        return answer(client.bind("default", "p", binding))

    gated = meta(pod(schedulingGates=[{"name": "hold"}]), finalizers=["example.com/a"])
    made = (await client.create(POD, "default", gated))["metadata"]
    yield await answer(client.create(POD, "default", pod()))
    yield await patch({}, lambda p: p["metadata"]["resourceVersion"] == made["resourceVersion"])
    yield await bind() != "done"
    yield await patch({"spec": {"schedulingGates": None}})
    yield await patch({"spec": {"schedulerName": "other"}})
    yield await patch({"metadata": {"resourceVersion": made["resourceVersion"]}})
    yield await patch({"metadata": {"uid": NO_UID}}) in (409, 422)
    extra = {"status": {"conditions": [{"type": "Extra", "status": "True"}]}}
    yield await patch(extra, conditions, strategic=True)
    yield await patch(extra, conditions, strategic=True, subresource="status")
    more = {"metadata": {"finalizers": ["example.com/b"]}}
    yield await patch(more, lambda p: p["metadata"]["finalizers"], strategic=True)
    yield await bind(uid=NO_UID)
    yield await bind(resourceVersion=made["resourceVersion"])
    yield await bind(uid=made["uid"], annotations={"round": "1"})
    yield await bind()
    yield await patch({}, lambda p: (p["metadata"]["annotations"], conditions(p)))
    yield await answer(client.delete(POD, "default", "p", NO_UID))
    yield await answer(client.delete(POD, "default", "p", made["uid"]))
    yield await patch({"metadata": {"finalizers": ["example.com/c"]}})
    yield await patch(
        {"metadata": {"finalizers": None}}, lambda p: p["metadata"]["deletionGracePeriodSeconds"]
    )


async def claim_writes(client):
    def status(strategic=False, **fields):
        request = RESOURCE_CLAIM, "default", "c", {"status": fields}
        patched = client.patch(*request, subresource="status", strategic=strategic)
        return answer(patched, lambda claim: sorted(k for k, v in claim["status"].items() if v))

    def report(device):
        return [{"driver": objects.DRIVER, "pool": "n", "device": device}]

    # Not a pod, so that the real controller leaves the reservation alone.
    user = {"apiGroup": "example.com", "resource": "users", "name": "u", "uid": NO_UID}
    claim = objects.resource_claim("c")
    claim["spec"]["devices"]["requests"][0]["exactly"] = {
        "deviceClassName": "any",
        "tolerations": [{"key": "k"}],
    }
    yield dig(await client.create(RESOURCE_CLAIM, "default", claim), "spec")
    yield await answer(client.patch(RESOURCE_CLAIM, "default", "c", {"spec": {"devices": None}}))
    yield await status(reservedFor=[user])
    yield await status(allocation=allocation(request="absent"))
    yield await status(allocation=allocation(shareID="not-a-uuid"))
    yield await status(allocation=allocation(), reservedFor=[user, user])
    yield await status(allocation=allocation(), reservedFor=[user])
    yield await status(allocation=allocation("gpu-1"))
    yield await status(devices=report("gpu-1"))
    yield await status(devices=report("gpu-0"))
    yield await status(allocation=None)
    yield await status(reservedFor=[{"uid": NO_UID, "$patch": "delete"}], strategic=True)
    yield await status(allocation=None)


@pytest.mark.parametrize("requests", [defaults, pod_writes, claim_writes])
def test_both_servers_answer_alike(lab, requests):
    async def answers(client):
        return [given async for given in requests(client)]

    async def real_answers():
        async with connect(lab.kubeconfig) as client:
            return await answers(client)

    scene, simulated = Scene(), []

    async def main():
        simulated.extend(await answers(scene.client))

    scene.world.run(main)
    assert simulated == asyncio.run(real_answers())
