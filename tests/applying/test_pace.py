"""Rounds are taken in batches, but a pod that waits for one need not wait for the batch."""

import asyncio

import pytest

from reckon.connectors import clock
from reckon.connectors.applying.gateway import LONGEST_WAY_MS, URGENT_REQUESTS, Gateway
from reckon.connectors.applying.slots import serving
from reckon.connectors.kinds import NODE, POD
from reckon.connectors.watching.mirror import Mirror
from reckon.events.observations import DecisionId
from tests.lab import objects
from tests.simulated.scenes import Scene

FOR_EVER_S = 3600


def served(obj, version="1"):
    own = {"uid": obj["metadata"]["name"], "resourceVersion": version, "namespace": "default"}
    return obj | {"metadata": obj["metadata"] | own}


def test_only_a_pod_without_a_node_is_in_a_hurry():
    mirror = Mirror({})
    mirror.watched(NODE, served(objects.node("n")))
    mirror.watched(POD, served(objects.pod("running", nodeName="n")))
    assert (mirror.news.is_set(), mirror.hurry.is_set()) == (True, False)
    mirror.watched(POD, served(objects.pod("new")))
    assert mirror.hurry.is_set()
    mirror.drain()
    assert not mirror.hurry.is_set()


@pytest.mark.parametrize(("apart_s", "cut_short"), [(0, True), (FOR_EVER_S, False)])
def test_hurry_ends_a_batch_unless_it_has_just_ended_one(monkeypatch, apart_s, cut_short):
    async def ends(batch):
        for _ in range(10):
            await asyncio.sleep(0)
        return batch.done()

    async def play():
        wall, hurry = clock.WallClock(), asyncio.Event()
        hurry.set()
        await wall.settle(hurry)
        monkeypatch.setattr(clock, "BATCH_SECONDS", FOR_EVER_S)
        monkeypatch.setattr(clock, "HURRIED_SECONDS", apart_s)
        hurry.clear()
        batch = asyncio.create_task(wall.settle(hurry))
        assert not await ends(batch)
        hurry.set()
        assert await ends(batch) == cut_short

    asyncio.run(play())


@pytest.mark.parametrize(
    ("writes", "each_ms", "waited_ms"),
    [
        (URGENT_REQUESTS, 60_000, 0),
        (URGENT_REQUESTS + 1, 80, 100),
        (URGENT_REQUESTS + 1, 60_000, LONGEST_WAY_MS),
    ],
)
def test_a_round_makes_way_only_for_writes_that_queue_and_not_for_long(writes, each_ms, waited_ms):
    scene, waited = Scene(), []
    time = scene.world.clock

    async def main():
        serving.set(DecisionId(1, 0))
        gateway, began_ms = Gateway(scene.client, time, Mirror({})), time.now_ms()
        async with asyncio.TaskGroup() as tasks:
            for _ in range(writes):
                tasks.create_task(gateway.urgently(lambda _: time.sleep(each_ms)))
            await time.settle()
            await gateway.make_way()
            waited.append(time.now_ms() - began_ms)

    scene.world.run(main)
    assert waited == [waited_ms]
