"""Quota for every kind of DRA request, in both dialects, by what was really allocated."""

import pytest

from reckon.events.settings import DeviceMapping, Quotas
from tests.devices.scene import device, way
from tests.dra.objects import claim, device_class, held, machine, pool, template, user
from tests.quota.objects import (
    RECLAIM,
    STATED,
    at,
    evicted,
    flavor,
    job,
    queue,
    queued,
    running,
    status,
    team,
    ticket,
    usage,
)
from tests.scenario import GPU, node, play, sim

COUNT, MEMORY = "deviceclass/gpu", "memory.deviceclass/gpu"
FROM_TEMPLATE = [{"name": "devices", "resourceClaimTemplateName": "t"}]
SHARED = [{"name": "devices", "resourceClaimName": "c"}]
CLASS = device_class(extendedResourceName=GPU)
SIZED = {"capacity": {"memory": {"value": "40"}}}
EIGHT = [CLASS, *machine("n", 8, fields=SIZED)]
SHAREABLE = [CLASS, node("n"), pool([device("gpu-0", shares={"memory": 80})], node="n")]
PARTS = [
    device(f"part-{i}", {"card": {"memory": n}}, size=n) for i, n in enumerate((10, 20, 20, 20))
]
PARTITIONED = [
    CLASS,
    node("n"),
    pool([], {"card": {"memory": 80}}, node="n", name="counters", slices=2),
    pool(PARTS, node="n", slices=2),
]

# What there is, what each of three pods asks, a limit, and then how many run and are charged what.
KINDS = {
    "count": ([*EIGHT, template("t", way(2))], FROM_TEMPLATE, COUNT, 5, 2, 4),
    "all": ([*EIGHT, *machine("m", 8), template("t", way("all"))], FROM_TEMPLATE, COUNT, 9, 1, 8),
    "first-available": ([*EIGHT, template("t", [way(9), way(2)])], FROM_TEMPLATE, COUNT, 5, 2, 4),
    "second-choice": ([*EIGHT, template("t", [way(3), way(1)])], FROM_TEMPLATE, COUNT, 5, 3, 5),
    "shared-claim": ([*EIGHT, claim("c", way(2))], SHARED, COUNT, 2, 3, 2),
    "whole-devices": ([*EIGHT, template("t")], FROM_TEMPLATE, MEMORY, 100, 2, 80),
    "shares": (
        [*SHAREABLE, template("t", way(takes={"memory": 15}))],
        FROM_TEMPLATE,
        MEMORY,
        40,
        2,
        30,
    ),
    "partitions": (
        [*PARTITIONED, template("t", way(1, "a.size == 20"))],
        FROM_TEMPLATE,
        MEMORY,
        50,
        2,
        40,
    ),
    "extended": (EIGHT, None, COUNT, 2, 2, 2),
}


def asking(claims):
    return {"resourceClaims": claims} if claims else {"gpus": 1}


@pytest.mark.parametrize("kind", KINDS)
def test_a_queues_capability(kind):
    objects, claims, resource, limit, pods, charged = KINDS[kind]
    work = queued("g", 3, "a", 1, **asking(claims))
    run = play(objects, queue("a", capability={resource: limit}), work)
    assert (running(run), status(run, "Queue", "a")["allocated"][resource]) == (
        {"g": pods},
        str(charged),
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_cluster_queues_quota(kind):
    objects, claims, resource, limit, pods, charged = KINDS[kind]
    mapping = DeviceMapping("example.com/gpu", ("gpu",), "memory" if resource == MEMORY else "")
    queues = flavor(), team("a", {"cpu": 9, mapping.resource: limit})
    work = job("w", "a", 3, minimum=1, **asking(claims))
    run = play(objects, *queues, work, quotas=Quotas(device_mappings=(mapping,)))
    assert (running(run), usage(run, "a")[mapping.resource]) == ({"w": pods}, str(charged))


@pytest.mark.parametrize(
    ("objects", "asked", "resource", "charged"),
    [
        ([*EIGHT, *machine("m", 4)], way("all"), COUNT, 8),
        (EIGHT, way("all", "a.index < 3"), MEMORY, 120),
        (EIGHT, way(2), MEMORY, 80),
        (PARTITIONED, way(), MEMORY, 20),
        (PARTITIONED, way(1, "a.size == 10"), MEMORY, 10),
        (SHAREABLE, way(takes={"memory": 15}), MEMORY, 15),
        (SHAREABLE, way(), MEMORY, 80),
        (EIGHT, way(takes={"memory": 15}), MEMORY, 40),
        ([CLASS], way(2, takes={"memory": 15}), MEMORY, 30),
    ],
)
def test_a_workload_that_is_not_tried_on_nodes_pays_for_the_dearest_match(
    objects, asked, resource, charged
):
    queues = flavor(), team("a", {"cpu": 9, resource: 999})
    run = play(
        objects, *queues, template("t", asked), ticket("w", "a", resourceClaims=FROM_TEMPLATE)
    )
    assert usage(run, "a")[resource] == str(charged)


def test_a_class_whose_quota_is_spent_gives_way_to_the_next_choice():
    classes = [
        device_class(name, f"device.attributes['gpu.example.com'].index {test} 2")
        for name, test in (("big", "<"), ("small", ">="))
    ]
    either = template("t", [way(of="big"), way(of="small")])
    limited = queue("a", capability={"deviceclass/big": 1})
    run = play(
        classes, machine("n", 4), either, limited, queued("g", 2, "a", resourceClaims=FROM_TEMPLATE)
    )
    assert held(run) == {"g-0": ["n/gpu-0"], "g-1": ["n/gpu-2"]}


def test_admin_access_is_free():
    watching = template("t", way("all", adminAccess=True))
    work = queued("g", 1, "a", resourceClaims=FROM_TEMPLATE)
    assert running(play(EIGHT, watching, queue("a", capability={COUNT: 0}), work)) == {"g": 1}


def test_devices_are_charged_no_longer_than_their_pod_runs():
    work = queued("g", 3, "a", 1, resourceClaims=FROM_TEMPLATE, script={"run": "1h"})
    run = play(EIGHT, template("t"), queue("a", capability={COUNT: 1}), work)
    assert run.status("g")["succeeded"] == 3


def elastic(name, claims=FROM_TEMPLATE):
    return queued(name, 8, name, 1, **asking(claims))


def test_deserved_devices_are_reclaimed():
    queues = queue("a", deserved={COUNT: 2}), queue("b", deserved={COUNT: 6})
    run = play(EIGHT, template("t"), *queues, elastic("a"), at("1m", elastic("b")), shares=STATED)
    assert running(run) == {"a": 2, "b": 6}


@pytest.mark.parametrize("claims", [FROM_TEMPLATE, None])
def test_devices_are_divided_by_weight(claims):
    work = elastic("a", claims), elastic("b", claims)
    assert running(play(EIGHT, template("t"), queue("a", weight=3), queue("b"), *work)) == {
        "a": 6,
        "b": 2,
    }


@pytest.mark.parametrize("claims", [FROM_TEMPLATE, None])
def test_a_share_of_the_devices_is_reclaimed(claims):
    work = elastic("a", claims), at("1m", elastic("b", claims))
    run = play(EIGHT, template("t"), queue("a"), queue("b"), *work, shares=RECLAIM)
    assert (running(run), len(evicted(run))) == ({"a": 4, "b": 4}, 4)


def test_an_unused_guarantee_of_devices_is_kept_free():
    queues = queue("a"), queue("b", guarantee={"resource": {COUNT: 3}})
    assert running(play(EIGHT, template("t"), *queues, elastic("a"))) == {"a": 5}


def test_devices_that_pods_outside_the_queues_have_are_not_divided():
    outsider = template("four", way(4)), user("lone", template="four")
    work = at("1m", elastic("a"), elastic("b"))
    run = play(EIGHT, template("t"), *outsider, queue("a", weight=3), queue("b"), work)
    assert running(run) == {"lone": 1, "a": 3, "b": 1}


def test_a_queue_wants_a_shared_claim_only_once():
    work = elastic("a"), elastic("b", SHARED)
    assert running(play(EIGHT, template("t"), claim("c"), queue("a"), queue("b"), *work)) == {
        "a": 7,
        "b": 8,
    }


def test_shares_grow_with_the_devices():
    objects = CLASS, machine("n", 4), at("1m", machine("m", 4)), template("t")
    run = play(*objects, queue("a", weight=3), queue("b"), elastic("a"), elastic("b"))
    assert running(run) == {"a": 6, "b": 2}


def test_a_device_that_can_be_shared_is_not_divided_as_if_it_were_one():
    slivers = template("t", way(takes={"memory": 10}))
    work = [queued(name, 4, name, resourceClaims=FROM_TEMPLATE) for name in "ab"]
    assert running(play(SHAREABLE, slivers, queue("a"), queue("b"), *work)) == {"a": 4, "b": 4}


def test_pods_that_come_in_any_order_get_the_choices_that_were_admitted():
    body, *members = job("w", "a", 3, resourceClaims=FROM_TEMPLATE)
    late = [sim(each, at=f"{3 - index}m") for index, each in enumerate(members)]
    queues = flavor(), team("a", {"cpu": 9, COUNT: 5})
    run = play(EIGHT, template("t", [way(3), way(1)]), *queues, body, late)
    assert sorted(map(len, held(run).values())) == [1, 1, 3]


def test_pods_get_their_second_choice_if_that_is_what_was_admitted():
    queues = flavor(), team("a", {"cpu": 9, COUNT: 3})
    work = job("w", "a", 3, resourceClaims=FROM_TEMPLATE)
    run = play(EIGHT, template("t", [way(3), way(1)]), *queues, work)
    assert list(map(len, held(run).values())) == [1, 1, 1]


def test_an_estimate_covers_what_the_pods_then_get():
    queues = flavor(require_fit="never"), team("a", {"cpu": 9, COUNT: 8, MEMORY: 320})
    run = play(
        EIGHT, template("t", way("all")), *queues, job("w", "a", resourceClaims=FROM_TEMPLATE)
    )
    assert (len(held(run)["w-0"]), usage(run, "a")[MEMORY]) == (8, "320")
