"""What the simulation has found in the product, each as a small case of its own."""

import asyncio
from functools import partial

import pytest

from reckon.audit.moment import LATEST, state_at
from reckon.connectors.client import INVALID, UNREACHABLE, ApiError, Change, Listing
from reckon.connectors.dialects.dra import FINALIZER
from reckon.connectors.dialects.status import Status
from reckon.connectors.kinds import POD, RESOURCE_CLAIM
from reckon.connectors.watching.mirror import Mirror
from reckon.events.decisions import Placed
from reckon.projections.snapshots import keep
from tests.devices.scene import gpus, way
from tests.dra.interruptions import start
from tests.dra.objects import claim, device_class, machine, pool, template, user
from tests.quota.objects import PREEMPT, PRIORITIES, admitted, at, evicted, flavor, team, ticket
from tests.scenario import GPU, meta, node, pod, sim


def test_an_old_watch_event_that_comes_again_does_not_free_a_bound_pods_room():
    run = start(node("a", cpu=1), sim(pod("first"), at="1s"), sim(pod("second"), at="5s"))
    watch = run.world.client.watch

    async def repeating(kind, version):
        earliest = None
        async for change in watch(kind, version):
            yield change
            if kind == POD:
                earliest = earliest or Change("MODIFIED", change.object)
                yield earliest

    run.world.client.watch = repeating
    assert run.until("1m").nodes == {"first": "a"}
    assert len(run.decisions(Placed)) == 1


def test_quota_comes_back_from_a_workload_that_was_evicted_by_a_clock_that_runs_ahead(monkeypatch):
    queues = team("cq", {"cpu": 1}, preemption={"withinClusterQueue": "LowerPriority"})
    run = start(flavor(), queues, ticket("low", "cq"), at("5s", ticket("high", "cq", priority=9)))
    stamp = Status.__init__

    def ahead(status, found, generation, now_ms, version):
        stamp(status, found, generation, now_ms + 3_000, version)

    monkeypatch.setattr(Status, "__init__", ahead)
    assert admitted(run.until("1m")) == {"high"}


def test_a_grant_that_was_given_up_cannot_land_once_its_quota_has_gone_to_another():
    run = start(flavor(), team("cq", {"cpu": 1}), ticket("first", "cq"), ticket("second", "cq"))
    patch, stragglers = run.world.client.patch, []

    async def unanswered_and_then_refused(kind, namespace, name, body, **options):
        request = partial(patch, kind, namespace, name, body, **options)
        if name == "first" and body.get("status", {}).get("admission"):
            stragglers.append(request)
            raise ApiError(INVALID if stragglers[1:] else UNREACHABLE, "no")
        if name == "first" and "status" in body:
            raise ApiError(INVALID, "no")
        return await request()

    run.world.client.patch = unanswered_and_then_refused
    assert admitted(run.until("500ms")) == {"second"}
    with pytest.raises(ApiError, match="has been modified"):
        run.world.run(stragglers[0])


def claim_at(version, uid="new"):
    return meta(claim("c"), namespace="default", uid=uid, resourceVersion=str(version))


def test_late_news_of_an_object_does_not_displace_the_one_that_has_its_name_now():
    mirror = Mirror({})
    mirror.answered(RESOURCE_CLAIM, claim_at(9))
    mirror.watched(RESOURCE_CLAIM, claim_at(5, "old"))
    mirror.answered(RESOURCE_CLAIM, claim_at(6, "older"))
    assert [each.uid for each in mirror.drain()] == ["new"]


def test_a_late_answer_does_not_bring_back_what_a_listing_lacked():
    mirror = Mirror({})
    mirror.listed(RESOURCE_CLAIM, Listing([], "7"))
    mirror.answered(RESOURCE_CLAIM, claim_at(5, "old"))
    mirror.answered(RESOURCE_CLAIM, claim_at(9))
    assert [each.uid for each in mirror.drain()] == ["new"]


@pytest.mark.parametrize("member", [user("p", template="one"), pod("p", gpus=1)])
def test_a_withdrawal_that_outlives_its_connector_cannot_take_a_running_pods_devices(member):
    run = start(device_class(extendedResourceName=GPU), template("one"), machine("a", 1), member)
    client, stragglers = run.world.client, []
    patch, bind = client.patch, client.bind

    async def refuse(*_):
        raise ApiError(INVALID, "no")

    async def hold_withdrawals(kind, namespace, name, body, **options):
        request = partial(patch, kind, namespace, name, body, **options)
        if body.get("status", {}).get("allocation", "kept") is None:
            stragglers.append(request)
            await asyncio.Event().wait()
        return await request()

    client.patch, client.bind = hold_withdrawals, refuse
    assert run.until("1s").nodes == {}
    client.patch, client.bind = patch, bind
    assert run.until("2s").nodes == {"p": "a"}
    with pytest.raises(ApiError, match="has been modified"):
        run.world.run(stragglers[0])


def test_weighing_a_victim_leaves_what_is_known_of_its_republished_device():
    again = sim(pool(gpus(1), node="a", generation=2), at="5s")
    low = sim(user("low", template="one", priorityClassName="low"), grace="1m")
    high = sim(user("high", template="one", priorityClassName="high"), at="9s")
    basics = PRIORITIES, device_class(), template("one"), machine("a", 1)
    run = start(*basics, again, low, high, shares=PREEMPT).until("20s")
    assert evicted(run) == ["low"]
    assert list(keep(run.state)) == list(keep(state_at(run.store, LATEST)))


def test_a_claim_that_loses_its_finalizer_just_before_it_is_allocated_gets_it_again():
    protected = meta(claim("c", way(1)), finalizers=[FINALIZER])
    run = start(device_class(), machine("a", 1), protected, sim(user("p", "c"), at="5s"))
    client, get, dropped = run.world.client, run.world.client.get, []

    async def after_the_controller(kind, namespace, name):
        if kind.key == RESOURCE_CLAIM.key and not dropped:
            body = {"metadata": {"finalizers": None}}
            dropped.append(await client.patch(kind, namespace, name, body))
        return await get(kind, namespace, name)

    async def look():
        held.update(await get(RESOURCE_CLAIM, "default", "c"))

    client.get, held = after_the_controller, {}
    assert run.until("1m").nodes == {"p": "a"}
    run.world.run(look)
    assert dropped
    assert held["status"]["allocation"]
    assert held["metadata"].get("finalizers") == [FINALIZER]
