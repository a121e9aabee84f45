"""The visibility API shows the order in which a queue really admits, to those who may see it."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from reckon.connectors.kinds import KUEUE
from reckon.connectors.webhooks.visibility import GROUP, Proxy, Visibility
from reckon.visibility import line
from tests.quota.objects import cluster_queue, flavor
from tests.scenario import play, sim
from tests.simulated.queues import ticket
from tests.simulated.scenes import manifest

PROXY = Proxy("", ["proxy"], ["X-Remote-User"], ["X-Remote-Group"], ["X-Remote-Extra-"])
OF_QUEUE = "clusterqueues/cq/pendingworkloads"


@pytest.fixture(scope="module")
def run():
    local = [manifest(KUEUE, "LocalQueue", n, spec={"clusterQueue": "cq"}) for n in ("lq", "other")]
    work = [
        sim(ticket("running"), run="1m"),
        sim(ticket("first"), at="1s", run="1m"),
        sim(ticket("second", queueName="other"), at="2s", run="1m"),
        sim(ticket("urgent", priority=5), at="3s", run="1m"),
        ticket("inactive", active=False),
    ]
    return play(flavor(), cluster_queue("cq", {"cpu": 1}), local, work, until="10s")


def get(run, path, user="ann", signed="proxy"):
    (cluster,), reviews = run.state.clusters.values(), []

    async def lines(namespace, name):
        return line(cluster, namespace, name)

    async def create(kind, namespace, review):
        reviews.append(review["spec"])
        return {"status": {"allowed": review["spec"]["user"] == "ann"}}

    async def main():
        visibility, app = Visibility(SimpleNamespace(create=create), lines), web.Application()
        visibility.proxy = PROXY
        app.add_routes(visibility.routes())
        peer = {"peercert": {"subject": ((("commonName", signed),),)}} if signed else {}
        headers = {"X-Remote-User": user, "X-Remote-Group": "g", "X-Remote-Extra-A%2fb": "c"}
        asked = "GET", f"/apis/{GROUP}/v1beta2/{path}", headers
        found = await app.router.resolve(make_mocked_request(*asked))
        transport = SimpleNamespace(get_extra_info=peer.get)
        request = make_mocked_request(*asked, match_info=dict(found), transport=transport)
        return json.loads((await found.handler(request)).text)

    return asyncio.run(main()) | {"reviews": reviews}


def positions(answer):
    return [
        (each["metadata"]["name"], each["positionInClusterQueue"], each["positionInLocalQueue"])
        for each in answer["items"]
    ]


def test_the_line_of_a_cluster_queue_and_a_page_of_a_local_queue(run):
    answer = get(run, OF_QUEUE)
    assert positions(answer) == [("urgent", 0, 0), ("first", 1, 1), ("second", 2, 0)]
    assert [each["priority"] for each in answer["items"]] == [5, 0, 0]
    local = "namespaces/default/localqueues/lq/pendingworkloads?offset=1&limit=5"
    assert positions(get(run, local)) == [("first", 1, 1)]


def test_the_api_server_is_asked_about_the_user(run):
    [review] = get(run, OF_QUEUE)["reviews"]
    assert (review["user"], review["groups"], review["extra"]) == ("ann", ["g"], {"a/b": ["c"]})
    asked = review["resourceAttributes"]
    assert f"{asked['resource']}/{asked['name']}/{asked['subresource']}" == OF_QUEUE


@pytest.mark.parametrize(
    ("path", "caller", "code"),
    [
        (OF_QUEUE, {"signed": ""}, 401),
        (OF_QUEUE, {"signed": "another"}, 401),
        (OF_QUEUE, {"user": "bob"}, 403),
        ("clusterqueues/absent/pendingworkloads", {}, 404),
        ("namespaces/absent/localqueues/lq/pendingworkloads", {}, 404),
        (f"{OF_QUEUE}?limit=many", {}, 400),
    ],
)
def test_refusals(run, path, caller, code):
    assert get(run, path, **caller)["code"] == code
