"""The API server refuses a write, for a while or for good, and the real scheduler carries on."""

import asyncio
from collections import Counter

import pytest

from reckon.connectors.client import EXPIRED, ApiError
from reckon.connectors.kinds import KUEUE, POD, POD_GROUP, QUEUE
from reckon.events.decisions import Evicted, Released
from reckon.events.settings import Settings, Shares
from reckon.service import Service
from tests.dra.objects import device_class, machine, template, user
from tests.scenario import Run, gang, group, meta, node, pod, priority_class, sim, workload
from tests.scheduling.test_applying import Meddler
from tests.simulated.queues import cluster_queue, queue, ticket
from tests.simulated.scenes import manifest

MINUTE_MS = 60_000


def refuse(run, method, which, minutes, status=500):
    """For so long from the start. Returns how often each name was let through."""
    passed = Counter()

    async def call(client, kind, namespace, name, *rest, **options):
        if (
            which(kind, name)
            and run.world.clock.now_ms() < run.world.start_ms + minutes * MINUTE_MS
        ):
            raise ApiError(status, "denied by a webhook")
        passed[name] += 1
        return await getattr(client, method)(kind, namespace, name, *rest, **options)

    Meddler(run, **{method: call})
    return passed


@pytest.mark.parametrize("restart", [False, True])
def test_the_status_of_a_group_and_of_a_queue_is_written_in_the_end(restart):
    run = Run([node("a"), queue(), group("g", 2, queue="q", minResources={"cpu": 2})], Settings())
    refuse(run, "patch", lambda kind, _: kind in (POD_GROUP, QUEUE), minutes=10)
    if restart:
        assert "status" not in run.until("5m").all("PodGroup")["g"]
    assert run.until("1h").status("g")["phase"] == "Inqueue"
    assert run.all("Queue")["q"]["status"]["state"] == "Open"
    assert len(run.state.cluster("default").open) == 0


def test_a_pod_that_cannot_be_told_why_it_waits_holds_up_no_other_and_is_told_later():
    run = Run([node("a"), *gang("g", 3, gpus=8)], Settings())
    writes = refuse(run, "patch", lambda kind, name: name == "g-0", minutes=10, status=400)
    run.until("1h")
    assert run.why("g-0") == run.why("g-1") == run.why("g-2")
    assert [writes[f"g-{n}"] for n in range(3)] == [1, 1, 1]


def broken_gang():
    job = workload("Job", pod("-", gpus=8, group="g"), parallelism=4)
    nodes = [*(node(name, 8) for name in "abc"), sim(node("d", 8), delete_at="1m")]
    return Run([*nodes, group("g", 4), job], Settings())


def test_a_release_that_is_refused_is_repeated():
    run = broken_gang()
    refuse(run, "delete", lambda *_: True, minutes=20)
    assert (run.until("1h").nodes, len(run.decisions(Released))) == ({}, 1)


def test_a_release_goes_on_when_somebody_else_deletes_a_pod_first():
    run = broken_gang()

    async def second(client, *request):
        await client.delete(*request)
        await run.world.clock.sleep(10)
        await client.delete(*request)

    Meddler(run, delete=second)
    assert run.until("1h").nodes == {}


def test_the_devices_of_a_pod_that_was_bound_and_deleted_unseen_are_freed():
    pods = [sim(user("p", template="one"), delete_at="5s"), sim(user("q", template="one"), at="1m")]
    run, cut = Run([device_class(), *machine("a", 1), template("one"), *pods], Settings()), []

    async def watch(client, kind, version):
        async for change in client.watch(kind, version):
            if kind == POD and not cut and change.object["spec"].get("nodeName"):
                cut.append(change)
                await run.world.clock.sleep(10_000)
                raise ApiError(EXPIRED, "too old")
            yield change

    Meddler(run, watch=watch)
    assert run.until("1h").nodes == {"q": "a"}
    assert len(run.state.cluster("default").open) == 0


def test_stopping_waits_for_a_bind_that_is_in_backoff():
    run, slowed = Run([node("a"), *gang("g", 3)], Settings()), []

    async def bind(client, namespace, name, binding):
        if name == "g-2" and not slowed:
            slowed.append(name)
            raise ApiError(429, "slow down", 1_000)
        await client.bind(namespace, name, binding)

    async def stop_early():
        service = Service(run.world.client, run.world.clock, run.store, Settings())
        running = asyncio.ensure_future(service.run())
        await run.world.clock.sleep(50)
        assert len(run.nodes) == 2
        await service.finish()
        running.cancel()

    Meddler(run, bind=bind)
    run.world.run(stop_early, MINUTE_MS)
    assert len(run.nodes) == 3


def preempted(*victims):
    urgent = gang("urgent", 1, gpus=8, spec={"priorityClassName": "high"}, script={"at": "1m"})
    bodies = [node("a", 8), priority_class("high", 100), *victims, *urgent]
    return Run(bodies, Settings(shares=Shares(preempt_by_priority=True)))


def test_a_gang_that_has_lost_only_some_pods_says_so_and_loses_the_rest_when_it_can():
    run = preempted(*gang("low", 2, gpus=4))
    deletes = refuse(run, "delete", lambda _, name: name == "low-0", minutes=20, status=400)
    assert run.until("15m").nodes == {"low-0": "a"}
    assert run.status("low")["phase"] == "Unknown"
    assert "GangIncomplete" in [event["reason"] for event in run.events("low-0")]
    assert run.until("1h").nodes == {"urgent-0": "a"}
    assert deletes == {"low-0": 1, "low-1": 1}


def test_a_gang_with_a_pod_that_cannot_be_deleted_is_broken_only_once():
    servers = workload("StatefulSet", pod("-", gpus=4, group="low", restartPolicy="Always"))
    servers["spec"] |= {"replicas": 2, "podManagementPolicy": "Parallel"}
    run = preempted(group("low", 2), servers)
    deletes = refuse(run, "delete", lambda _, name: name == "w-0", minutes=60, status=400)
    assert run.until("30m").nodes == {"w-0": "a", "w-1": "a"}
    assert deletes == {"w-1": 1}


def test_an_evicted_ticket_loses_a_pod_that_could_not_be_deleted_at_first():
    policy = {"withinClusterQueue": "LowerPriority"}
    queues = [
        manifest(KUEUE, "ResourceFlavor", "any"),
        cluster_queue(quota={"nominalQuota": 2}, namespaceSelector={}, preemption=policy),
        manifest(KUEUE, "LocalQueue", "lq", spec={"clusterQueue": "cq"}),
    ]
    low, urgent = (
        ticket("low", pod("-")),
        sim(ticket("urgent", pod("-", cpu=2), priority=9), at="1m"),
    )
    low["spec"]["podSets"][0]["count"] = 2
    pods = [meta(pod(f"low-{n}"), annotations={"kueue.x-k8s.io/workload": "low"}) for n in (0, 1)]
    run = Run([node("a"), *queues, low, *pods, urgent], Settings())
    deletes = refuse(run, "delete", lambda _, name: name == "low-0", minutes=5, status=400)
    tickets = run.until("1h").all("Workload")
    assert [name for name in tickets if "admission" in tickets[name]["status"]] == ["urgent"]
    assert deletes == {"low-0": 1, "low-1": 1}
    first, *later = (eviction.pods for _, eviction in run.decisions(Evicted))
    assert (len(first), {ref.name for pods in later for ref in pods}) == (2, {"low-0"})
