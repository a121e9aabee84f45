"""A canary takes one team and one node pool, and leaves the rest as it finds it."""

import pytest
from msgspec.structs import replace

from reckon.audit.views import node_item
from reckon.engine.invariants import violations
from reckon.events.decisions import Held, Placed, QueueReported
from reckon.events.pins import NodePinned, NodeUnpinned
from reckon.events.scope import Scope
from reckon.events.settings import FairRule, Pinning
from reckon.replay import Replay
from tests.federation.test_dispatch import members
from tests.hardware.objects import queued_job
from tests.jobs import objects as kueue
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    admitted,
    at,
    cluster_queue,
    cohort,
    command,
    evicted,
    flavor,
    local_queue,
    queue,
    queued,
    running,
    status,
    ticket,
)
from tests.scenario import gang, meta, node, play, pod, sim, stage, within
from tests.scope.objects import (
    CANARY,
    MARK,
    MARKED,
    answer,
    inside,
    limited,
    namespace,
    side_by_side,
    site,
)
from tests.simulated import queues as upstream
from tests.simulated.scenes import owned
from tests.snapshots.exactness import check_restores
from tests.volcano_jobs import jobs as volcano

ONLY_OURS = {"namespaceSelector": {"matchLabels": MARK}}


def work(team):
    """Some of every kind that Reckon would write to."""
    return inside(
        team,
        local_queue("lq", "shared"),
        pod(f"{team}-pod"),
        pod(f"{team}-grouped", schedulerName="volcano"),
        pod(f"{team}-huge", gpus=99),
        gang(f"{team}-gang", 2),
        ticket(f"{team}-ticket", "lq"),
        kueue.job(f"{team}-job"),
        volcano.job(name=f"{team}-vcjob"),
        command("CloseQueue", "common"),
    )


@pytest.mark.slow
def test_it_writes_only_in_its_namespaces_and_to_queues_that_nobody_else_can_use():
    queues = [
        flavor(),
        *(queue("common"), limited("own", "canary=yes"), queue("own-child", parent="own")),
        *(cohort("mixed"), cohort("alone")),
        cluster_queue("shared", {"cpu": 99}, cohort="mixed"),
        cluster_queue("lending", {"cpu": 1}, cohort="mixed", **ONLY_OURS),
        cluster_queue("private", {"cpu": 1}, cohort="alone", **ONLY_OURS),
        cluster_queue("unused", {"cpu": 1}, namespaceSelector={"matchLabels": {"no": "body"}}),
    ]
    quotas = replace(stage().settings.quotas, fair_rules=tuple(FairRule))
    run = stage(site(), queues, work("ours"), work("theirs"), scope=CANARY, quotas=quotas)
    [writes] = side_by_side(run, "5m", CANARY)

    assert {where for _, where, _ in writes} == {"ours", ""}
    assert {name for _, where, name in writes if not where} == {
        *("own", "own-child", "lending", "private", "alone")
    }
    assert set(run.nodes.values()) == {"ours"}
    assert sorted(running(run)) == ["ours", "ours-gang", "ours-job", "ours-vcjob-worker"]
    assert (
        "suspend" not in run.all("Job")["theirs-job"]["spec"]
        or not (run.all("Job")["theirs-job"]["spec"]["suspend"])
    )
    assert "1 outside Reckon's scope" in run.why("ours-huge")
    for reference in ("pod/theirs-pod", "pg/theirs-gang", "wl/theirs-ticket", "vcjob/theirs-vcjob"):
        assert "Namespace theirs is outside Reckon's scope" in answer(run, reference), reference
    assert "does not write its status" in answer(run, "clusterqueue/shared")
    assert "does not write its status" not in answer(run, "clusterqueue/private")
    check_restores(run.store, about=4)


def test_others_pods_take_room_on_our_nodes_and_are_never_victims():
    squatter = sim(pod("squatter", gpus=4, nodeName="ours", priorityClassName="low"), run="1h")
    urgent = pod("urgent", gpus=8, priorityClassName="high")
    objects = site(), PRIORITIES, inside("theirs", squatter), inside("ours", urgent)
    run = play(*objects, until="59m", scope=CANARY, shares=PREEMPT)
    assert "urgent" not in run.nodes
    assert run.until("61m").nodes["urgent"] == "ours"
    assert evicted(run) == []


def test_our_own_pods_on_other_nodes_are_not_evicted_even_to_free_their_queue():
    def victims(scope):
        old = queued("old", 1, "q", priority="low", gpus=8, nodeName="theirs")
        new = at("1m", queued("new", 1, "q", priority="high", gpus=8))
        capped = queue("q", capability={"nvidia.com/gpu": 8})
        objects = site(), PRIORITIES, capped, inside("ours", old, new)
        return evicted(play(*objects, scope=scope, shares=PREEMPT))

    assert (victims(Scope(MARKED)), victims(CANARY)) == (["old-0"], [])


def test_queues_divide_only_our_nodes_and_only_among_our_work():
    theirs = queued("big", 8, "a", gpus=8, nodeName="far", spec={"minResources": {"cpu": 500}})
    theirs[0] |= {"status": {"phase": "Inqueue"}}
    first = queued("a", 8, "a", minimum=1, gpus=1, spec={"minResources": {"cpu": 1}})
    ours = inside("ours", first, queued("b", 8, "b", minimum=1, gpus=1))
    objects = site(), node("far", gpus=64), queue("a"), queue("b"), inside("theirs", theirs), ours
    assert running(play(*objects, scope=CANARY)) == {"big": 8, "a": 4, "b": 4}


def test_quota_that_others_hold_in_a_shared_cluster_queue_is_not_given_out_or_taken_back():
    shared = cluster_queue("cq", {"cpu": 2}, preemption={"withinClusterQueue": "LowerPriority"})
    theirs = inside("theirs", local_queue("lq", "cq"), upstream.admitted(upstream.ticket("old")))
    asks = ticket("whole", "lq", priority=9), ticket("half", "lq", cpu="500m")
    ours = inside("ours", local_queue("lq", "cq"), *asks)
    run = play(site(), flavor(), shared, theirs, ours, scope=CANARY)
    assert (admitted(run), evicted(run)) == ({"old", "half"}, [])


def test_a_pod_on_a_node_outside_is_still_a_neighbour():
    zone = {"zone": "a"}
    term = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": "zone"}
    near = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    nodes = node("db-host", labels=zone), node("z-near", labels=zone | MARK)
    database = meta(pod("db", nodeName="db-host"), labels={"app": "db"})
    run = play(site(), *nodes, inside("ours", database, pod("p", affinity=near)), scope=CANARY)
    assert run.nodes["p"] == "z-near"


def test_a_namespace_that_is_labelled_later_has_all_its_work_taken_up():
    shared = flavor(), cluster_queue("shared", {"cpu": 99}), queue("common")
    joins = sim(namespace("theirs", MARK), at="1m")
    run = play(site(), *shared, work("theirs"), joins, until="59s", scope=CANARY)
    assert (run.nodes, status(run, "ClusterQueue", "shared")) == ({}, {})
    started = sorted(running(run.until("5m")))
    assert started == ["theirs", "theirs-gang", "theirs-job", "theirs-vcjob-worker"]
    check_restores(run.store, about=4)


def test_work_that_leaves_the_scope_runs_on_waits_on_and_lets_go_of_held_room():
    slow = queued("victim", 1, priority="low", gpus=8, script={"grace": "5m"})
    leaving = inside("gone", at("1m", queued("urgent", 1, priority="high", gpus=8)), pod("runs"))
    labels = namespace("gone", MARK), sim(namespace("gone", {"canary": "no"}), at="2m")
    later = at("3m", queued("later", 1, priority="low", gpus=8))
    objects = site(), PRIORITIES, *labels, leaving, inside("ours", slow, later)
    run = play(*objects, scope=CANARY, shares=PREEMPT)
    assert run.decisions(Held)[0][1].workload == "gone/urgent"
    assert (running(run), "urgent-0" in run.nodes) == ({"runs": 1, "later": 1}, False)
    check_restores(run.store, about=6)


def test_a_node_joins_and_leaves_by_its_label():
    joins, leaves = sim(node("theirs", 8, labels=MARK), at="1m"), node("ours", 8, labels={})
    leaves = sim(meta(leaves, labels={"canary": "no"}), at="2m")
    pods = pod("first", gpus=7), pod("second", gpus=8), sim(pod("third", gpus=1), at="3m")
    run = play(site(), joins, leaves, inside("ours", *pods), scope=CANARY)
    assert run.nodes == {"first": "ours", "second": "theirs"}
    nodes = run.state.cluster("default").nodes
    assert {n.name: node_item(n)["inScope"] for n in nodes} == {"ours": False, "theirs": True}
    check_restores(run.store, about=6)


def test_the_scope_narrows_and_widens_with_the_settings():
    later = inside("theirs", at("2m", pod("late"), volcano.job()))
    run = play(site(), inside("theirs", pod("early")), later, until="1m")
    run.settings = replace(run.settings, scope=CANARY)
    assert running(run.until("5m")) == {"early": 1}
    run.settings = replace(run.settings, scope=Scope())
    assert running(run.until("6m")) == {"early": 1, "late": 1, "j-worker": 2}
    check_restores(run.store, about=6)


def test_a_gang_that_was_partial_outside_gets_the_full_time_to_be_repaired():
    group, first, _ = gang("g", 2, nodeName="ours")
    partial = inside("theirs", group, owned(first, "Training", "t", "uid"))
    joins = sim(namespace("theirs", MARK), at="1h")
    run = play(site(), partial, joins, until="64m", scope=CANARY)
    assert (running(run), running(run.until("66m"))) == ({"g": 1}, {})


def test_verify_would_notice_a_placement_outside_the_scope():
    run = play(
        site(), inside("theirs", pod("p", nodeSelector={"kubernetes.io/hostname": "theirs"}))
    )
    replay = Replay(run.store)
    for recorded in replay.rounds():
        if any(isinstance(each, Placed) for each in recorded.decisions):
            break
        replay.fold(recorded)
    round, narrower = recorded.round, replace(run.settings, scope=CANARY)
    replay.state.begin(round.time_ms, narrower, list(replay._observations_in(round)))
    found = " ".join(violations(replay.state, recorded.decisions))
    assert "whose namespace is outside the scope" in found
    assert "on node theirs, which is outside the scope" in found


def test_a_node_that_leaves_while_it_is_pinned_is_unpinned():
    slow = queued("victim", 1, priority="low", gpus=8, script={"grace": "5m"})
    work = inside("ours", slow, at("1m", queued("urgent", 1, priority="high", gpus=8)))
    leaves = sim(node("ours", 8, labels={"canary": "no"}), at="2m")
    settings = {"scope": CANARY, "shares": PREEMPT, "pinning": Pinning.ALWAYS}
    run = play(site(), PRIORITIES, leaves, work, until="1h", **settings)
    assert [len(run.decisions(kind)) for kind in (NodePinned, NodeUnpinned)] == [1, 1]
    assert "urgent-0" not in run.nodes


def test_in_a_federation_each_cluster_judges_its_own_copy_of_a_queue():
    later = sim(limited("q", "canary=yes"), at="1m")
    objects = members("east"), within("east", queue("q")), queue("q"), later
    run = play(namespace("default", MARK), *objects, until="5m", scope=Scope(MARKED))
    reports = [each for _, each in run.decisions(QueueReported)]
    assert {(each.cluster, each.queue.name) for each in reports if each.kind == "share"} == {
        ("default", "q")
    }
    check_restores(run.store, about=4)


def test_a_job_that_leaves_while_it_lacks_a_member_is_decided_for_no_more():
    leaves = namespace("default", MARK), sim(namespace("default", {"canary": "no"}), at="90s")
    nodes = node("a", 8), sim(node("b", 8), delete_at="1m")
    run = play(*leaves, *nodes, queued_job(), scope=Scope(MARKED), until="80s")
    assert run.state.clusters["default"].recovering
    assert not run.until("10m").state.clusters["default"].recovering
    assert [each for second, each in run.decisions(Held) if second >= 90] == []
