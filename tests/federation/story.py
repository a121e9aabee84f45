"""One federation to which most things happen, for the questions that are asked of a log."""

from functools import cache

from reckon.events.sqlite import SqliteStore
from tests.federation.hubs import edited, job, member, of_class
from tests.quota.objects import PRIORITIES, at, flavor, local_queue, team
from tests.scenario import GPU, meta, pod, stage, within
from tests.simulated.scenes import manifest

OURS, THEIRS = "orchard", "quarry"


def staged():
    """`apple` and `granite` fill east, which is cheaper, and `pear` goes to west, where `direct`
    is submitted too. `huge` fits nowhere. East is silent from 10m, fenced at 20m, and back at 50m.
    """
    sites = [
        *member("east", 8, cost=1),
        *member("west", 8, 8, cost=2),
        *member("north", drain=True),
    ]
    queues = [flavor(), *team("ml", {GPU: 8})]
    ours = [job("apple", run="1h"), *at("1m", job("pear", 2, 2, run="5m"), job("huge", gpus=64))]
    run = stage(
        sites,
        queues,
        [meta(each, namespace=OURS) for each in ours],
        meta(job("granite", run="1h", move_after="5m"), namespace=THEIRS),
        at("2m", job("queued", local="ml", run="2h"), *within("west", pod("direct", gpus=1))),
        edited("east", "20m", cost=1, fenced=True),
    )
    return run.kill("east", at="10m").start("east", at="50m")


@cache
def story():
    return staged().until("3h").store


def write_story(path):
    run = staged()
    with SqliteStore(path, writable=True) as run.store:
        run.until("15m")


@cache
def contest():
    """At 5m `granite` preempts `apple` in east, since west lacks its Secret."""
    rules = {"withinClusterQueue": "LowerPriority"}
    secret = within("east", meta(manifest("v1", "Secret", "token"), namespace=THEIRS))
    needy = of_class("high") | {"imagePullSecrets": [{"name": "token"}]}
    run = stage(
        member("east", 8),
        member("west", 8),
        PRIORITIES,
        within("east", PRIORITIES),
        within("west", PRIORITIES),
        secret,
        [flavor(), *team("ml", {GPU: 32}, preemption=rules)],
        [meta(local_queue("ml", "ml"), namespace=each) for each in (OURS, THEIRS)],
        meta(job("apple", 2, local="ml", run="20m"), namespace=OURS),
        at("5m", meta(job("granite", 2, local="ml", run="10m", pod=needy), namespace=THEIRS)),
    )
    return run.until("2h").store
