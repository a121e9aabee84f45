"""Reviews, sent over HTTP to rules that see the simulated cluster through watches."""

import asyncio
import json
from base64 import b64decode

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from reckon.connectors import kinds
from reckon.connectors.clock import WallClock
from reckon.connectors.webhooks.answers import LARGEST_REVIEW_BYTES, Answers
from reckon.connectors.webhooks.catalog import HOOKS
from reckon.connectors.webhooks.context import Watched
from reckon.connectors.webhooks.hook import Hook
from reckon.connectors.webhooks.registration import endpoints
from reckon.events.settings import Settings
from tests.scenario import group, meta, pod
from tests.simulated.queues import queue
from tests.simulated.scenes import Scene, manifest

GROUPS = "/validate/podgroups.scheduling.volcano.sh.1"
LOCAL_QUEUES = "/validate/localqueues.kueue.x-k8s.io.1"
PODS = "/mutate/pods.core.1"


class Desk:
    def __init__(self, *bodies, hooks=HOOKS):
        self.cluster, self.hooks, self.captured = Scene(*bodies).client, hooks, []

    def play(self, story):
        async def capture(namespace):
            self.captured.append(namespace)

        async def main():
            app = web.Application()
            answers = Answers(Watched(self.cluster, WallClock(), asyncio), Settings(), capture)
            app.add_routes(answers.routes(endpoints(self.hooks)))
            async with TestClient(TestServer(app, host="127.0.0.1")) as self.http:
                return await story()

        return asyncio.run(main())

    async def review(self, path, obj, **more):
        request = {"uid": "1", "namespace": "default", "object": obj} | more
        return (await (await self.http.post(path, json={"request": request})).json())["response"]

    def ask(self, path, obj, **more):
        return self.play(lambda: self.review(path, obj, **more))


def test_a_default_comes_back_as_a_patch_of_only_what_changed():
    def rule(obj, *_):
        obj["metadata"]["labels"]["a/b~"] = "c"
        obj["spec"]["containers"][0]["image"] = "other"
        obj["spec"].setdefault("schedulingGates", []).append({"name": "g"})
        del obj["spec"]["restartPolicy"]

    given = meta(pod("p"), labels={"x": "y"})
    given["spec"]["schedulingGates"] = None
    response = Desk(hooks=[Hook(kinds.POD, rule)]).ask(PODS, given)
    assert sorted(json.loads(b64decode(response["patch"])), key=lambda op: op["path"]) == [
        {"op": "add", "path": "/metadata/labels/a~1b~0", "value": "c"},
        {"op": "replace", "path": "/spec/containers/0/image", "value": "other"},
        {"op": "remove", "path": "/spec/restartPolicy"},
        {"op": "add", "path": "/spec/schedulingGates", "value": [{"name": "g"}]},
    ]


def test_a_bug_in_a_rule_is_a_refusal_that_quotes_nothing(caplog):
    def careless(obj, *_):
        int(obj["metadata"]["name"])

    response = Desk(hooks=[Hook(kinds.POD, careless)]).ask(PODS, pod("hush"))
    assert not response["allowed"]
    assert "ValueError in careless" in response["status"]["message"]
    assert "hush" not in response["status"]["message"] + caplog.text


def test_a_field_of_the_wrong_type_is_named():
    response = Desk().ask("/mutate/queues.scheduling.volcano.sh.1", queue(capability={"cpu": "x"}))
    assert response["status"]["message"].startswith("spec.capability.cpu: 'x' is not a quantity")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"[", 400),
        (b'{"request": {"uid": "1", "object": {}}}', 400),
        (b" " * (LARGEST_REVIEW_BYTES + 1), 413),
    ],
    ids=["not JSON", "no metadata", "too large"],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_what_is_no_review_is_turned_away(body, status):
    desk = Desk()
    assert desk.play(lambda: desk.http.post(GROUPS, data=body)).status == status


def test_a_group_needs_an_open_queue_unless_it_is_made_for_its_owner():
    desk = Desk(queue("open"), queue("shut") | {"status": {"state": "Closed"}})
    own = meta(group("podgroup-7", 1, queue="absent"), ownerReferences=[{"uid": "7"}])
    groups = [*(group("g", 1, queue=name) for name in ("open", "shut", "absent")), own]
    assert [desk.ask(GROUPS, each).get("status", {}).get("message") for each in groups] == [
        None,
        "spec.queue: the Queue 'shut' is not Open",
        "spec.queue: there is no Queue 'absent'",
        None,
    ]


def test_a_queue_that_the_watch_has_not_told_of_is_found():
    desk = Desk(queue("other"))

    async def silent(*_):
        yield await asyncio.Future()

    async def story():
        desk.cluster.watch = silent
        before = await desk.review(GROUPS, group("g", 1, queue="new"))
        await desk.cluster.create(kinds.QUEUE, "", queue("new"))
        return before["allowed"], (await desk.review(GROUPS, group("g", 1, queue="new")))["allowed"]

    assert desk.play(story) == (False, True)


@pytest.mark.parametrize(
    ("name", "dry", "captured"), [("default", False, 1), ("default", True, 0), ("lq", False, 0)]
)
def test_only_a_real_default_local_queue_widens_the_registration(name, dry, captured):
    desk, body = Desk(), manifest(kinds.KUEUE, "LocalQueue", name, spec={"clusterQueue": "cq"})
    assert desk.ask(LOCAL_QUEUES, body, dryRun=dry)["allowed"]
    assert desk.captured == ["default"] * captured
