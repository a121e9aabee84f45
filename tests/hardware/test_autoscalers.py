"""Held room is kept from scale-down, a queue may wait for new nodes, and a simulated pool grows."""

import pytest

from reckon.connectors.dialects.pins import DO_NOT_DISRUPT, PINNED, SCALE_DOWN_DISABLED
from reckon.connectors.input_error import InputError
from reckon.events.decisions import Evicted
from reckon.events.pins import NodePinned
from reckon.events.settings import Pinning, Shares
from reckon.whatif.changes import Changes
from reckon.whatif.report import whatif
from tests.dra.objects import device_class, machine, template, users
from tests.hardware.objects import broken, hosts, told, volcano_job
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    annotate,
    at,
    flavor,
    job,
    queue,
    queued,
    team,
)
from tests.scenario import GPU, gang, node, play, pod, sim
from tests.snapshots.exactness import check_restores

PATIENT = {"reckon.dev/wait-for-nodes": "5m"}


def notes(run, name):
    found = run.all("Node")[name]["metadata"].get("annotations", {})
    return {key: text for key, text in found.items() if "sim-" not in key}


def preemption_on(host):
    """Room is held on it from 1m to 3m."""
    low = sim(pod("low", gpus=8), grace="2m")
    return [host, *PRIORITIES, low, *at("1m", pod("urgent", gpus=8, priorityClassName="high"))]


def test_a_node_is_pinned_for_as_long_as_room_is_held_on_it():
    run = play(preemption_on(sim(node("a", 8), grow="0")), shares=PREEMPT, until="2m")
    ours = f"{SCALE_DOWN_DISABLED},{DO_NOT_DISRUPT}"
    assert notes(run, "a") == {SCALE_DOWN_DISABLED: "true", DO_NOT_DISRUPT: "true", PINNED: ours}
    assert (notes(run.until("4m"), "a"), hosts(run, "urgent")) == ({}, ["a"])
    check_restores(run.store)


@pytest.mark.parametrize("theirs", ["true", "false"])
def test_somebody_elses_annotation_is_neither_changed_nor_removed(theirs):
    host = annotate(node("a", 8), {SCALE_DOWN_DISABLED: theirs})
    run = play(preemption_on(host), shares=PREEMPT, pinning=Pinning.ALWAYS, until="2m")
    pinned = {SCALE_DOWN_DISABLED: theirs, DO_NOT_DISRUPT: "true", PINNED: DO_NOT_DISRUPT}
    assert notes(run, "a") == pinned
    assert notes(run.until("4m"), "a") == {SCALE_DOWN_DISABLED: theirs}


def test_without_a_sign_of_an_autoscaler_no_node_is_written_to():
    assert play(preemption_on(node("a", 8)), shares=PREEMPT).decisions(NodePinned) == []


def test_a_pin_that_an_earlier_log_left_is_removed():
    left = annotate(node("a"), {DO_NOT_DISRUPT: "true", PINNED: DO_NOT_DISRUPT})
    assert notes(play(left), "a") == {}


@pytest.mark.parametrize(("pinning", "survives"), [(Pinning.AUTO, True), (Pinning.NEVER, False)])
def test_an_idle_node_of_a_gang_that_is_restarting_is_not_scaled_down(pinning, survives):
    pool = sim(node("a", 8), grow="1", start="30s", idle="20s", delete_at="2m")
    run = play(pool, volcano_job(), pinning=pinning, until="90s")
    uid = run.all("Node")["a-new-0"]["metadata"]["uid"]
    left = run.until("200s").all("Node").values()
    assert (uid in [each["metadata"]["uid"] for each in left]) is survives


def in_a_share_queue():
    low, urgent = (queued(name, 1, "q", priority=name, gpus=8) for name in ("low", "high"))
    return [*PRIORITIES, annotate(queue("q"), PATIENT), *low, *at("1m", urgent)]


def in_a_quota_queue(require_fit=None, gpus=64):
    policy = {"withinClusterQueue": "LowerPriority"}
    cluster_queue, local = team("q", {"cpu": 64, GPU: gpus}, preemption=policy)
    low, urgent = (job(name, "q", priority=n, gpus=8) for name, n in (("low", 1), ("high", 9)))
    queues = flavor(require_fit=require_fit), annotate(cluster_queue, PATIENT), local
    return [*queues, *low, *at("1m", urgent)]


QUEUES = pytest.mark.parametrize("work", [in_a_share_queue, in_a_quota_queue])


@QUEUES
def test_a_queue_waits_for_a_new_node_instead_of_preempting(work):
    run = play(sim(node("a", 8), grow="1", start="3m"), work(), shares=PREEMPT, until="1h")
    assert (hosts(run, "low"), hosts(run, "high")) == (["a"], ["a-new-0"])
    waits = "Its queue waits for new nodes until 2026-01-01T00:06:00Z, and only then may preempt"
    assert waits in told(run, "pod/high-0", "00:02:00")


@pytest.mark.parametrize(
    "work", [in_a_share_queue(), in_a_quota_queue(), in_a_quota_queue("always")]
)
def test_it_preempts_when_none_has_come_in_time(work):
    run = play(sim(node("a", 8), grow="0"), work, shares=PREEMPT, until="3m").until("1h")
    assert ([second for second, _ in run.decisions(Evicted)], hosts(run, "high")) == ([360], ["a"])
    check_restores(run.store)


def test_it_does_not_wait_where_new_nodes_would_not_help():
    run = play(sim(node("a", 8), grow="1"), in_a_quota_queue(gpus=8), until="1h")
    assert [second for second, _ in run.decisions(Evicted)] == [60]


def test_the_configuration_speaks_for_pods_in_no_queue():
    shares = Shares(preempt_by_priority=True)
    run = play(preemption_on(node("a", 8)), shares=shares, node_wait_ms=30_000)
    assert [second for second, _ in run.decisions(Evicted)] == [90]


def test_a_pool_grows_by_what_a_gang_lacks_and_shrinks_when_it_is_idle():
    pool = sim(node("a", 8), grow="9", start="2m", idle="10m")
    run = play(pool, gang("train", 3, gpus=8, script={"run": "1h"}), until="129s")
    assert hosts(run) == []
    assert hosts(run.until("131s")) == list(run.all("Node")) == ["a", "a-new-0", "a-new-1"]
    assert list(run.until("1d").all("Node")) == ["a"]


def test_it_grows_no_further_than_its_limit_and_not_for_a_pod_that_no_copy_would_take():
    pool = sim(node("a", 8), grow="2", copies="2")
    assert len(play(pool, sim(pod("p", gpus=8), copies="9")).nodes) == 4
    assert (
        len(play(pool, pod("big", gpus=9), pod("picky", nodeSelector={"a": "b"})).all("Node")) == 2
    )


def test_a_pool_can_start_from_nothing_and_its_nodes_have_their_own_devices():
    host, devices = machine("a", 2)
    pool = sim(broken(host), grow="5", delete_at="0s")
    run = play(pool, devices, device_class(), template("one"), users("train", 3, template="one"))
    assert hosts(run) == ["a-new-0", "a-new-0", "a-new-1"]


def test_an_annotation_for_nodes_is_refused_elsewhere():
    with pytest.raises(InputError, match="belongs on a Node"):
        play(sim(pod("p"), grow="1"))


def test_whatif_lets_a_pool_grow():
    run = play(node("n", 8), sim(pod("p", gpus=8), run="1h", copies="3"))
    report = whatif(run.store, changes=Changes(grow_nodes=["n=2:4m"]))
    waits = (each.total.longest_wait_seconds for each in (report.unchanged, report.changed))
    assert tuple(waits) == (7200, 250)
    assert report.changes == ["up to 2 more nodes like n on demand, each after 4m"]
    for wrong, cause in ("n", "write NODE=MOST"), ("m=1", "no node m"), ("n=1:soon", "duration"):
        with pytest.raises(InputError, match=cause):
            whatif(run.store, changes=Changes(grow_nodes=[wrong]))
