"""A real API server takes the copies and the status that comes back, and its controllers go on.

It plays both parts: the namespace `hub` is the hub, and `default` the member.
"""

import asyncio
from copy import deepcopy

import pytest

from reckon.connectors import kubernetes
from reckon.connectors.clock import WallClock
from reckon.connectors.dialects.members import member_body
from reckon.connectors.dispatch.marks import FEDERATED
from reckon.connectors.dispatch.routing import federate, is_routed
from reckon.connectors.jobs.catalog import ADAPTERS
from reckon.connectors.kinds import JOB
from reckon.connectors.manifests import read_documents
from reckon.connectors.watching.mirror import Mirror
from reckon.events.federation import CopyStatus
from reckon.events.jobs import JobSeen
from tests.devices.scene import way
from tests.dra.objects import device_class, template
from tests.federation.courier import Courier
from tests.federation.test_multikueue import multikueue
from tests.jobs import objects
from tests.jobs.samples import sample_of
from tests.lab import eventually
from tests.lab.objects import node
from tests.simulated.scenes import manifest, meta

HUB = "hub"


def submit(api, *bodies):
    api.create(manifest("v1", "Namespace", HUB))
    for body in map(deepcopy, bodies):
        federate(body)
        api.create(meta(body, namespace=HUB))


def test_a_job_is_moved_half_done_and_the_hubs_shows_it_complete(lab, api, kubelet):
    def running(count):
        eventually(lambda: len(api.list("Pod")) == count)
        return {pod["metadata"]["name"][:3]: pod["metadata"]["name"] for pod in api.list("Pod")}

    claims = [{"name": "gpu", "resourceClaimTemplateName": "t"}]
    pods = objects.template(nodeName="n", resourceClaims=claims)
    job = meta(objects.job(template=pods, completionMode="Indexed"), labels={})
    api.create_all([node("n"), device_class()])
    submit(api, job, template("t", way()))

    async def play(client):
        courier = Courier(client, client, WallClock(), JOB, hub_namespace=HUB)
        mirror = Mirror({})
        mirror.listed(JOB, await client.list(JOB, keep=mirror.sighter(JOB)))
        assert mirror.get((await courier.original())["metadata"]["uid"], JobSeen).route

        await courier.create()
        await courier.start()
        await courier.until(lambda status: status.get("ready") == 2)
        assert (await courier.bring_back())["active"] == 2
        kubelet.finish(running(2)["j-0"])
        await courier.until(lambda status: status.get("succeeded"))
        started = (await courier.bring_back())["startTime"]

        await courier.delete()
        running(0)
        eventually(lambda: not api.list("ResourceClaimTemplate", "default"))
        assert "active" not in await courier.bring_back(CopyStatus())

        await courier.create()
        await courier.bring_back()
        await courier.start()
        await courier.until(lambda status: status.get("ready"))
        kubelet.finish(running(1)["j-1"])
        await courier.until(lambda status: status.get("completionTime"))
        status = await courier.bring_back()
        assert (status["completedIndexes"], status["startTime"]) == ("0,1", started)
        assert "Complete" in objects.holding({"status": status})

    connected(lab, play)


@pytest.mark.long
def test_the_operators_crds_take_copies_and_their_status(lab, api, shared):
    adapters = [each for each in ADAPTERS if each.kind.name in ("JobSet", "PyTorchJob", "MPIJob")]
    folder = shared / "crds" / "operators"
    files = [str(folder / f"{each.kind.group}_{each.kind.plural}.yaml") for each in adapters]
    api.create_all(document.body for document in read_documents(files))
    submit(api, *(sample_of(each).job for each in adapters))

    async def tell(client, adapter):
        sample, kind = sample_of(adapter), adapter.kind
        courier = Courier(client, client, WallClock(), kind, hub_namespace=HUB)
        await courier.create()
        assert not adapter.is_suspended(await courier.start(zone="a"))
        for status in (sample.running, None, sample.failed):
            if status:
                await client.patch(kind, "default", "j", {"status": status}, subresource="status")
            await courier.bring_back(None if status else CopyStatus())
            shown = adapter.progress(await courier.original())
            assert shown == adapter.progress(await courier.copy()) if status else not shown.active

    connected(lab, lambda client: asyncio.gather(*(tell(client, each) for each in adapters)))


def connected(lab, play):
    async def main():
        async with kubernetes.connect(lab.kubeconfig) as client:
            await play(client)

    asyncio.run(main())


def test_the_webhook_federates_and_multikueues_objects_get_their_conditions(api, reckon):
    def reason(kind, name):
        conditions = api.get(kind, name).get("status", {}).get("conditions", ())
        return [each["reason"] for each in conditions]

    reckon.start(webhooks=True)
    _, *setup = multikueue("east")
    for body in (*setup, member_body("west", fenced=True)):
        api.create(body)
    api.create(meta(manifest("v1", "Namespace", HUB), labels={FEDERATED: "true"}))
    plain = meta(objects.job("plain"), labels={})

    assert is_routed(api.create(objects.job()))
    assert is_routed(api.create(meta(plain, namespace=HUB)))
    assert not is_routed(api.create(plain))
    eventually(lambda: reason("MultiKueueCluster", "east") == ["NotJoined"])
    eventually(lambda: reason("MemberCluster", "west") == ["Fenced"])
    eventually(lambda: reason("AdmissionCheck", "mk") == ["NoUsableClusters"])
    assert not api.list("Pod", HUB)
