"""The world moves between a decision and its writes."""

import asyncio
from functools import partial

import pytest

from reckon.connectors.client import CONFLICT, UNREACHABLE, ApiError
from reckon.connectors.kinds import NODE, POD_GROUP
from reckon.events.decisions import Placed, Released
from reckon.events.settings import Settings
from tests.scenario import Run, gang, group, node, pod, sim, workload


class Meddler:
    """A client that is the simulated one, but for the methods given."""

    def __init__(self, run, **methods):
        self._real = run.world.client
        vars(self).update({name: partial(each, self._real) for name, each in methods.items()})
        run.world.client = self

    def __getattr__(self, name):
        return getattr(self._real, name)


def test_a_killed_connectors_bind_cannot_land_once_its_room_has_been_given_away():
    cordoned = sim(node("a", 8, unschedulable=True), at="1m")
    heir = sim(pod("heir", gpus=8, tolerations=[{"operator": "Exists"}]), at="1m")
    run = Run([node("a", 8), pod("late", gpus=8), cordoned, heir], Settings())
    real, on_the_way = run.world.client, []

    async def stall(client, *request):
        on_the_way.append(partial(client.bind, *request))
        await asyncio.Event().wait()

    Meddler(run, bind=stall)
    run.until("2m").world.client = real
    assert run.until("3m").nodes == {"heir": "a"}
    with pytest.raises(ApiError) as refusal:
        run.world.run(on_the_way[0])
    assert refusal.value.status == CONFLICT


def test_a_raised_minimum_is_honoured_though_its_pods_are_seen_first():
    more = [sim(pod(f"g-{n}", gpus=1, group="g"), at="1m") for n in (2, 3)]
    run = Run([node("a", 3), *gang("g", 2, gpus=1), sim(group("g", 4), at="1m"), *more], Settings())

    async def lagging(client, kind, version):
        async for change in client.watch(kind, version):
            await run.world.clock.sleep(5_000 if kind == POD_GROUP else 0)
            yield change

    Meddler(run, watch=lagging)
    assert set(run.until("1h").nodes) == {"g-0", "g-1"}
    assert len(run.decisions(Placed)) == 2  # The second was made on the stale group, and dropped.


def test_a_bind_whose_answer_is_lost_is_not_repeated():
    run, sent = Run([node("a"), *gang("g", 3)], Settings()), []

    async def unanswered(client, namespace, name, binding):
        sent.append(name)
        await client.bind(namespace, name, binding)
        raise ApiError(UNREACHABLE, "connection reset")

    Meddler(run, bind=unanswered)
    assert sorted(run.until("1m").nodes) == sorted(sent) == ["g-0", "g-1", "g-2"]


def test_a_refused_bind_frees_its_room_and_the_phase_does_not_claim_otherwise():
    run = Run([node("a", 8), *gang("g", 1, gpus=8), pod("other", gpus=8)], Settings())

    async def refuse_the_gang(client, namespace, name, binding):
        if name == "g-0":
            raise ApiError(400, "denied by policy")
        await client.bind(namespace, name, binding)

    Meddler(run, bind=refuse_the_gang)
    assert run.until("500ms").nodes == {"other": "a"}
    assert run.status("g")["phase"] == "Inqueue"
    assert (run.condition("g-0")["reason"], "denied by policy" in run.why("g-0")) == (
        "SchedulerError",
        True,
    )


def test_silence_from_the_cluster_releases_nobody():
    job = workload("Job", pod("-", gpus=8, group="g"), parallelism=2)
    run = Run([node("a", 8), sim(node("b", 8), delete_at="1m"), group("g", 2), job], Settings())
    run.until("2m")

    async def no_nodes(client, kind, **options):
        if kind == NODE:
            raise ApiError(UNREACHABLE, "no route")
        return await client.list(kind, **options)

    Meddler(run, list=no_nodes)
    assert run.until("20m").decisions(Released) == []
