"""The product's client keeps the contract of `connectors/client.py` on a real API server."""

import asyncio
from contextlib import aclosing

import pytest

from reckon.connectors import kubernetes
from reckon.connectors.client import CONFLICT, EXPIRED, INVALID, NOT_FOUND, UNREACHABLE, ApiError
from reckon.connectors.kinds import DEVICE_TAINT_RULE, NODE, POD, POD_GROUP, RESOURCE_CLAIM
from tests.lab import Lab, objects

OTHER_UID = "00000000-0000-0000-0000-000000000000"


def ask(lab, call):
    async def connected():
        async with kubernetes.connect(lab.kubeconfig) as client:
            return await call(client)

    return asyncio.run(connected())


def refusal(lab, call):
    with pytest.raises(ApiError) as raised:
        ask(lab, call)
    return raised.value


async def changes(client, kind, version, count):
    seen = []
    async with aclosing(client.watch(kind, version)) as watch:
        async for change in watch:
            if change.type != "BOOKMARK":
                seen.append(change)
            if len(seen) == count:
                break
    return seen


def bind(**preconditions):
    binding = {"metadata": {"name": "train", **preconditions}, "target": {"name": "a"}}
    return lambda client: client.bind("default", "train", binding)


def label(**preconditions):
    change = {"metadata": {"labels": {"seen": "yes"}, **preconditions}}
    return lambda client: client.patch(POD, "default", "train", change)


@pytest.fixture
def pod(api):
    """The metadata of a pod that has changed once since its version was `stale`."""
    stale = api.create(objects.pod("train"))["metadata"]["resourceVersion"]
    changed = api.patch("Pod", "train", {"metadata": {"labels": {"team": "vision"}}})
    return changed["metadata"] | {"stale": stale}


def test_discovery_finds_the_version_that_is_served(lab):
    assert ask(lab, lambda client: client.discover(RESOURCE_CLAIM)) == RESOURCE_CLAIM
    rule = ask(lab, lambda client: client.discover(DEVICE_TAINT_RULE))
    assert rule.api_version == "resource.k8s.io/v1alpha3"
    assert ask(lab, lambda client: client.discover(POD_GROUP)) is None


def test_those_who_discover_at_once_share_a_request_even_if_the_first_gives_up(lab, monkeypatch):
    paths, send = [], kubernetes.KubernetesClient._send

    def noted(client, method, path, *rest):
        paths.append(path)
        return send(client, method, path, *rest)

    async def discover(client):
        absent = (NODE._replace(api_version=f"{name}.example.com/v1") for name in "abc")
        first, *others = (asyncio.create_task(client.discover(kind)) for kind in absent)
        await asyncio.sleep(0)
        first.cancel()
        return await asyncio.gather(*others), await client.discover(RESOURCE_CLAIM)

    monkeypatch.setattr(kubernetes.KubernetesClient, "_send", noted)
    assert ask(lab, discover) == ([None, None], RESOURCE_CLAIM)
    assert paths == ["/apis", "/apis", "/apis/resource.k8s.io/v1"]


def test_a_list_joins_its_pages(lab, api, monkeypatch):
    monkeypatch.setattr(kubernetes, "PAGE_SIZE", 3)
    names = [f"node-{index}" for index in range(8)]
    api.create_all(map(objects.node, names))

    listing = ask(lab, lambda client: client.list(NODE))

    assert [node["metadata"]["name"] for node in listing.items] == names


def test_a_watch_gives_what_changed_after_the_list(lab, api):
    api.create(objects.node("listed"))
    version = ask(lab, lambda client: client.list(NODE)).version
    large = {"annotations": {"note": "x" * 200_000}}  # Spans many network reads.
    api.create(objects.node("a"))
    api.patch("Node", "a", {"metadata": large})
    api.delete("Node", "a")

    seen = ask(lab, lambda client: changes(client, NODE, version, 3))

    assert [change.type for change in seen] == ["ADDED", "MODIFIED", "DELETED"]
    assert seen[1].object["metadata"]["annotations"] == large["annotations"]


def test_a_cut_watch_and_an_outage_are_passing_and_a_compacted_watch_is_expired():
    async def cut(client):
        version = (await client.list(NODE)).version
        lab.api.create(objects.node("a"))
        async for _ in client.watch(NODE, version):
            lab.stop_api_server()

    with Lab() as lab:
        version = ask(lab, lambda client: client.list(NODE)).version

        assert refusal(lab, cut).passing
        outage = refusal(lab, lambda client: client.list(NODE))
        assert (outage.status, outage.passing) == (UNREACHABLE, True)

        lab.expire_watches()
        assert refusal(lab, lambda client: changes(client, NODE, version, 1)).status == EXPIRED


def test_create_and_get_report_what_exists(lab):
    def create(client):
        return client.create(POD, "default", objects.pod("train"))

    def get(client):
        return client.get(POD, "default", "train")

    assert refusal(lab, get).status == NOT_FOUND
    created = ask(lab, create)

    assert ask(lab, get) == created
    assert created["metadata"]["managedFields"][0]["manager"] == "reckon"
    assert refusal(lab, create).status == CONFLICT


def test_a_patch_needs_the_same_pod_at_the_same_version(lab, pod):
    assert refusal(lab, label(resourceVersion=pod["stale"])).status == CONFLICT
    assert refusal(lab, label(uid=OTHER_UID)).status in (CONFLICT, INVALID)

    patched = ask(lab, label(uid=pod["uid"], resourceVersion=pod["resourceVersion"]))

    assert patched["metadata"]["labels"] == {"team": "vision", "seen": "yes"}


def test_a_strategic_status_patch_keeps_other_conditions(lab, api, pod):
    def report(kind, **metadata):
        body = {"metadata": metadata, "status": {"conditions": [{"type": kind, "status": "False"}]}}
        return lambda client: client.patch(
            POD, "default", "train", body, subresource="status", strategic=True
        )

    assert refusal(lab, report("Ready", uid=OTHER_UID)).status in (CONFLICT, INVALID)
    ask(lab, report("Ready"))
    ask(lab, report("PodScheduled", uid=pod["uid"]))

    conditions = api.get("Pod", "train")["status"]["conditions"]
    assert {condition["type"] for condition in conditions} == {"Ready", "PodScheduled"}


def test_a_bind_needs_the_same_pod_at_the_same_version_and_happens_once(lab, api, pod):
    assert refusal(lab, bind(resourceVersion=pod["stale"])).status == CONFLICT
    assert refusal(lab, bind(uid=OTHER_UID)).status == CONFLICT
    assert "nodeName" not in api.get("Pod", "train")["spec"]

    ask(lab, bind(uid=pod["uid"], resourceVersion=pod["resourceVersion"]))

    assert api.get("Pod", "train")["spec"]["nodeName"] == "a"
    assert refusal(lab, bind(uid=pod["uid"])).status == CONFLICT


def test_a_delete_spares_another_pod_of_the_same_name(lab, api, pod):
    def delete(uid):
        return lambda client: client.delete(POD, "default", "train", uid)

    assert refusal(lab, delete(OTHER_UID)).status == CONFLICT
    ask(lab, delete(pod["uid"]))

    assert api.find("Pod", "train") is None
