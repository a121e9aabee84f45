"""Answers that were true, and still misled."""

from msgspec.structs import replace

from reckon.audit.history import history
from reckon.audit.moment import LATEST
from reckon.audit.why import why
from reckon.events.sqlite import SqliteStore
from tests.dra.objects import device_class, machine, template
from tests.quota.objects import PREEMPT, PRIORITIES
from tests.scenario import gang, node, play, pod, sim
from tests.web.logs import Scribe, seen_pod


def test_the_rule_comes_after_the_eviction_that_it_allowed():
    urgent = sim(pod("urgent", gpus=8, priorityClassName="high"), at="1m")
    run = play(node("n", gpus=8), PRIORITIES, pod("low", gpus=8), urgent, shares=PREEMPT)
    summary = why(run.store, "pod/low", None, LATEST).summary
    rule = next(index for index, line in enumerate(summary) if line.startswith("The rule:"))
    assert summary[rule - 1].startswith("It was evicted in round")
    assert "by default/urgent" in summary[rule - 1]


def test_a_node_without_the_devices_is_no_runner_up():
    def choice(*nodes):
        asking = pod("p", resourceClaims=[{"name": "device", "resourceClaimTemplateName": "one"}])
        run = play(device_class(), template("one"), node("bare"), *nodes, asking)
        return why(run.store, "pod/p", None, LATEST).pods[0].choice

    assert choice(machine("x", 1)) is None
    assert choice(machine("x", 1), machine("y", 1)).runner_up.node == "y"


def test_a_history_names_the_pods_that_a_gang_lost():
    urgent = sim(pod("urgent", gpus=4, priorityClassName="high"), at="1m")
    run = play(node("n", gpus=8), PRIORITIES, gang("g", 2, 1, gpus=4), urgent, shares=PREEMPT)
    (told,) = (e.text for e in history(run.store, "podgroup/g").entries if e.type == "Evicted")
    assert told.startswith("podgroup default/g lost default/g-1 for pod default/urgent")


def test_a_history_leaves_out_a_grace_period_that_was_cut_short():
    scribe = Scribe(store := SqliteStore(None, writable=True))
    going = seen_pod("p", node="n", terminating=True, gone_by_ms=60_000)
    scribe.round(going)
    scribe.round(replace(going, gone_by_ms=30_000))
    assert [each.round for each in history(store, "pod/p").entries] == [2]


def test_a_lone_pod_is_named_before_what_it_lacks():
    claims = [{"name": "device", "resourceClaimTemplateName": "one"}]
    first, second = (pod(name, resourceClaims=claims) for name in "ab")
    run = play(device_class(), template("one"), machine("x", 1), first, second)
    assert why(run.store, "pod/b", None, LATEST).summary[:2] == [
        "Pod b is pending.",
        "What it lacks is held by default/a (1 device).",
    ]
