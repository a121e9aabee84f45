"""Rounds are taken in batches, but a pod that waits for one need not wait for the batch."""

import asyncio

import pytest

from reckon.connectors import clock
from reckon.connectors.kinds import NODE, POD
from reckon.connectors.watching.mirror import Mirror
from tests.lab import objects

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
