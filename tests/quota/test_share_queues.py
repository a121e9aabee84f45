"""Volcano's Queues: who gets how much, in what order, and where."""

from collections import Counter

import pytest

from reckon.events.queues import RequireFit
from reckon.events.settings import Shares
from tests.dra.objects import device_class, machine, template
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    RECLAIM,
    STATED,
    annotate,
    at,
    command,
    evicted,
    queue,
    queued,
    running,
    status,
)
from tests.scenario import GPU, group, meta, node, play, pod, sim
from tests.simulated.scenes import manifest

NODE_GROUP = "volcano.sh/nodegroup-name"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
GROUPED = [node(name, 2, labels={NODE_GROUP: name}) for name in ("east", "west")]


def elastic(name, size=8, **more):
    """Pods of one GPU each in the queue of the same name, any number of which can run."""
    return queued(name, size, name, 1, gpus=1, **more)


def test_a_contested_cluster_is_divided_by_weight():
    run = play(node("n", 8), queue("a", weight=3), queue("b"), elastic("a"), elastic("b"))
    assert running(run) == {"a": 6, "b": 2}


def test_what_one_queue_does_not_want_goes_to_the_other():
    run = play(node("n", 8), queue("a", weight=3), queue("b"), elastic("a", 1), elastic("b"))
    assert running(run) == {"a": 1, "b": 7}


CLAIMS = [{"name": "devices", "resourceClaimTemplateName": "t"}]
IN_QUEUE_B = {"scheduling.volcano.sh/queue-name": "b"}


@pytest.mark.parametrize(
    "hopeless",
    [
        [queue("b"), *elastic("b", nodeSelector={"no": "such"})],
        [queue("b"), *queued("b", 9, "b", gpus=1)],
        [queue("b"), annotate(pod("b", gpus=9), IN_QUEUE_B)],
        [queue("b"), group("b", 9, queue="b", minResources={GPU: 9})],
        [queue("b", capability={GPU: 4}), *queued("b", 5, "b", gpus=1)],
    ],
    ids=["selector", "gang", "pod", "minResources", "capability"],
)
def test_no_share_is_kept_for_work_that_could_never_start(hopeless):
    assert running(play(node("n", 8), queue("a"), elastic("a"), hopeless)) == {"a": 8}


def test_no_share_of_devices_is_kept_for_a_gang_that_needs_more_than_there_are():
    work = queued("a", 4, "a", 1, resourceClaims=CLAIMS), queued("b", 5, "b", resourceClaims=CLAIMS)
    run = play(device_class(), *machine("n", 4), template("t"), queue("a"), queue("b"), *work)
    assert running(run) == {"a": 4}


def test_work_that_could_never_start_is_told_of_nodes_and_has_its_share_once_they_come():
    work = elastic("a", 16), queued("b", 8, "b", gpus=1, nodeSelector={"kind": "new"})
    new = at("1h", node("m", 8, labels={"kind": "new"}))
    run = play(node("n", 8), queue("a"), queue("b"), *work, new, until="1m")
    assert "not matching its node selector" in run.why("b-0")
    assert running(run.until("2h")) == {"a": 8, "b": 8}


@pytest.mark.parametrize(
    ("used", "autoscaled", "reason"),
    [(0, False, "WaitingForQuota"), (3, False, "Unschedulable"), (0, True, "Unschedulable")],
)
@pytest.mark.parametrize("minimum", [1, 6])
def test_a_pod_that_lacks_only_its_share_waits_for_quota(minimum, used, autoscaled, reason):
    kept = queue("b", guarantee={"resource": {GPU: 3}}), elastic("b", used)
    late = at("1m", queued("a", 6, "a", minimum, gpus=1))
    fit = RequireFit.NEVER if autoscaled else RequireFit.AUTO
    run = play(node("n", 8), queue("a"), *kept, late, require_fit=fit)
    assert run.condition("a-5")["reason"] == reason


@pytest.mark.parametrize(("minimum", "size"), [(1, 2), (8, 8)])
def test_a_queue_that_is_over_its_share_evicts_no_more_than_its_preemptor_needs(minimum, size):
    low = queued("low", 8, "a", minimum, "low", gpus=1)
    late = at("1m", elastic("b")), at("2m", queued("high", size, "a", priority="high", gpus=1))
    run = play(PRIORITIES, node("n", 8), queue("a"), queue("b"), low, *late, shares=PREEMPT)
    assert (running(run)["high"], len(evicted(run))) == (size, size)


def test_a_preemptor_starts_though_its_share_shrinks_while_its_victims_stop():
    low = queued("low", 8, "a", priority="low", gpus=1, script={"grace": "5m"})
    late = at("1m", queued("high", 8, "a", priority="high", gpus=1)), at("2m", elastic("b"))
    run = play(PRIORITIES, node("n", 8), queue("a"), queue("b"), low, *late, shares=PREEMPT)
    assert running(run) == {"high": 8}


def test_reclaim_begins_with_the_branch_that_is_over_what_it_deserves():
    children = (queue(name, parent="dept", deserved={GPU: 2}) for name in ("a", "idle"))
    tops = (queue(name, deserved={GPU: n}) for name, n in {"dept": 4, "b": 2, "c": 2}.items())
    work = elastic("a", 4), elastic("b", 4), at("1m", elastic("c", 2))
    run = play(node("n", 8), *tops, *children, *work, shares=STATED)
    assert running(run) == {"a": 4, "b": 2, "c": 2}


def test_by_default_nobody_is_evicted():
    late = at("1m", elastic("b"), queued("urgent", 1, "a", priority="high", gpus=1))
    run = play(PRIORITIES, node("n", 8), queue("a"), queue("b"), elastic("a"), late)
    assert (running(run), evicted(run)) == ({"a": 8}, [])


def test_two_gangs_that_each_need_the_whole_cluster_take_turns():
    gangs = [queued(name, 2, name, gpus=4, script={"run": "1h"}) for name in "ab"]
    run = play(node("n", 8), queue("a"), queue("b"), *gangs)
    assert {run.status(name)["phase"] for name in "ab"} == {"Completed"}


def test_capability_is_a_limit_and_raising_it_lets_more_in():
    raised = at("1h", queue("a", capability={GPU: 5}))
    run = play(node("n", 8), queue("a", capability={GPU: 3}), elastic("a"), raised, until="1m")
    assert running(run) == {"a": 3}
    assert run.why("a-7") == f"It needs 1 {GPU}, and queue a has 0 of its quota left."
    assert running(run.until("2h")) == {"a": 5}


def test_an_unused_guarantee_is_kept_free():
    kept = queue("b", guarantee={"resource": {GPU: 3}})
    run = play(node("n", 8), queue("a"), kept, elastic("a"), at("1h", elastic("b")), until="1m")
    assert running(run) == {"a": 5}
    assert running(run.until("2h")) == {"a": 5, "b": 3}


@pytest.mark.parametrize(("reclaimable", "kept"), [(True, 4), (False, 8)])
def test_a_share_is_reclaimed_unless_the_queue_forbids_it(reclaimable, kept):
    queues = queue("a", reclaimable=reclaimable), queue("b")
    run = play(node("n", 8), *queues, elastic("a"), at("1m", elastic("b")), shares=RECLAIM)
    assert Counter(running(run)) == Counter(a=kept, b=8 - kept)


def test_a_queue_borrows_beyond_what_it_deserves_until_the_owner_wants_it():
    queues = queue("a", deserved={GPU: 2}), queue("b", deserved={GPU: 6})
    late = at("1h", elastic("b"))
    run = play(node("n", 8), *queues, elastic("a"), late, shares=STATED, until="1m")
    assert running(run) == {"a": 8}
    assert running(run.until("2h")) == {"a": 2, "b": 6}


def test_reclaim_leaves_a_queue_its_guarantee():
    queues = queue("a", guarantee={"resource": {GPU: 3}}), queue("b", deserved={GPU: 8})
    run = play(node("n", 8), *queues, elastic("a"), at("1m", elastic("b")), shares=STATED)
    assert running(run) == {"a": 3, "b": 5}


def test_the_queue_of_higher_priority_goes_first():
    gangs = [queued(name, 1, name, gpus=8) for name in "ab"]
    assert running(play(node("n", 8), queue("a"), queue("b", priority=1), *gangs)) == {"b": 1}


def test_children_share_their_parents_capability():
    queues = queue("dept", capability={GPU: 4}), *(queue(name, parent="dept") for name in "ab")
    run = play(node("n", 8), *queues, elastic("a"), elastic("b"), elastic("dept", 1))
    assert running(run) == {"a": 2, "b": 2}
    assert run.why("dept-0") == "Queue dept has queues below it. Use one of them."
    assert status(run, "Queue", "dept")["allocated"][GPU] == "4"


def test_weights_divide_level_by_level():
    queues = queue("dept"), queue("a", parent="dept"), queue("b", parent="dept"), queue("c")
    run = play(node("n", 8), *queues, *map(elastic, "abc"))
    assert running(run) == {"a": 2, "b": 2, "c": 4}


@pytest.mark.parametrize(
    ("affinity", "expected"),
    [
        ({"nodeGroupAffinity": {REQUIRED: ["west"]}}, {"west": 2}),
        ({"nodeGroupAntiAffinity": {REQUIRED: ["west"]}}, {"east": 2}),
        (
            {"nodeGroupAffinity": {REQUIRED: ["east", "west"], PREFERRED: ["west"]}},
            {"west": 2, "east": 1},
        ),
    ],
)
def test_a_queue_keeps_to_its_node_groups(affinity, expected):
    run = play(GROUPED, queue("a", affinity=affinity), elastic("a", 3))
    assert Counter(run.nodes.values()) == expected


def test_grouped_nodes_are_closed_to_a_queue_that_names_no_group():
    run = play(
        GROUPED, node("n", 1), queue("a"), elastic("a"), shares=Shares(node_group_key=NODE_GROUP)
    )
    assert run.nodes == {"a-0": "n"}


def test_limits_for_each_node_group_are_not_ignored():
    limits = {"volcano.sh/nodegroup-resource-limits": '{"east": {"cpu": "1"}}'}
    run = play(GROUPED, annotate(queue("a"), limits), elastic("a"))
    assert run.nodes == {}
    assert "volcano.sh/nodegroup-resource-limits" in run.why("a-0")


@pytest.mark.parametrize(("strategy", "started"), [("traverse", {"small": 1}), ("fifo", {})])
def test_whether_a_small_job_overtakes_one_that_cannot_start(strategy, started):
    work = queued("big", 2, "a", gpus=8), at("1m", queued("small", 1, "a", gpus=1))
    assert running(play(node("n", 8), queue("a", dequeueStrategy=strategy), *work)) == started


def test_a_strict_queue_moves_on_when_its_head_is_deleted():
    big = [sim(each, delete_at="1h") for each in queued("big", 2, "a", gpus=8)]
    small = at("1m", queued("small", 1, "a", gpus=1))
    assert running(play(node("n", 8), queue("a", dequeueStrategy="fifo"), big, small)) == {
        "small": 1
    }


def test_commands_close_and_open_a_queue_with_those_below_it():
    queues = queue("dept"), queue("a", parent="dept"), queue("b", parent="dept")
    orders = at("1m", command("CloseQueue", "dept")), at("1h", command("OpenQueue", "dept"))
    work = elastic("a", 1), at("2m", queued("late", 1, "a"))
    run = play(node("n", 8), *queues, *orders, *work, until="10m")
    assert [status(run, "Queue", name)["state"] for name in "ab"] == ["Closing", "Closed"]
    assert (running(run), run.why("late-0")) == ({"a": 1}, "Queue a is closed.")
    assert running(run.until("2h")) == {"a": 1, "late": 1}
    assert {status(run, "Queue", name)["state"] for name in ("dept", "a", "b")} == {"Open"}
    assert run.all("Command") == {}


def test_allocated_follows_the_pods_that_run():
    run = play(node("n", 8), queue("a"), elastic("a", 2, script={"run": "1h"}), until="1m")
    assert (
        status(run, "Queue", "a")["allocated"].items()
        >= {"cpu": "2", GPU: "2", "pods": "2"}.items()
    )
    assert set(status(run.until("2h"), "Queue", "a").get("allocated", {}).values()) <= {"0"}


def test_min_resources_keeps_quota_for_pods_that_are_still_to_come():
    spark = queued("spark", 1, "a", spec={"minResources": {"cpu": 4}})
    executors = [pod(f"spark-{index}", group="spark") for index in (1, 2, 3)]
    later = at("1m", queued("other", 4, "a", 1)), at("1h", executors)
    run = play(node("n"), queue("a", capability={"cpu": 5}), spark, *later)
    assert running(run) == {"spark": 4, "other": 1}


def test_a_deleted_queues_jobs_run_on_and_are_still_counted_when_it_returns():
    queues = sim(queue("a"), delete_at="1m"), at("1h", queue("a", capability={GPU: 3}))
    run = play(
        node("n", 8),
        *queues,
        elastic("a", 2),
        at("2m", queued("late", 2, "a", 1, gpus=1)),
        until="10m",
    )
    assert (running(run), run.why("late-0")) == ({"a": 2}, "Queue a does not exist.")
    assert running(run.until("2h")) == {"a": 2, "late": 1}


@pytest.mark.parametrize(("percent", "admitted"), [(100, 2), (150, 3), (None, 4)])
def test_overcommit_bounds_what_groups_may_reserve(percent, admitted):
    groups = [group(name, 1, minResources={GPU: 4}) for name in "abcd"]
    run = play(node("n", 8), groups, shares=Shares(overcommit_percent=percent))
    assert sum(run.status(name)["phase"] == "Inqueue" for name in "abcd") == admitted


def test_min_resources_must_fit_the_namespaces_resource_quota():
    def limit(cpu):
        return manifest("v1", "ResourceQuota", "team", spec={"hard": {"requests.cpu": cpu}})

    objects = node("n"), limit(2), at("1h", limit(4)), group("g", 1, minResources={"cpu": 3})
    run = play(*objects, shares=Shares(namespace_quotas=True), until="1m")
    assert run.status("g")["phase"] == "Pending"
    assert run.until("2h").status("g")["phase"] == "Inqueue"


def test_jobs_of_one_queue_get_equal_dominant_shares():
    work = queued("cpus", 8, minimum=1, cpu=4), queued("gpus", 8, minimum=1, cpu=2, gpus=2)
    assert running(play(node("n", 8, cpu=16), *work)) == {"cpus": 3, "gpus": 2}


def test_a_job_with_less_of_the_cluster_may_evict_the_surplus_of_one_with_more():
    work = queued("old", 8, minimum=1, gpus=1), at("1m", queued("new", 8, minimum=1, gpus=1))
    run = play(node("n", 8), *work, shares=Shares(preempt_by_share=True))
    assert running(run) == {"old": 4, "new": 4}


def test_a_pod_without_a_group_is_charged_to_the_queue_that_it_names():
    pods = [
        meta(pod(f"p-{i}"), annotations={"scheduling.volcano.sh/queue-name": "a"}) for i in range(3)
    ]
    assert running(play(node("n"), queue("a", capability={"cpu": 2}), pods)) == {"p": 2}


def test_a_reservation_is_not_hidden_by_a_like_job_that_has_none():
    spark = queued("spark", 1, "a", spec={"minResources": {"cpu": 2}})
    filler = at("1m", sim(pod("filler", cpu=2), run="1h"))
    executor = at("2m", pod("spark-1", group="spark"))
    queues = queue("a", capability={"cpu": 3}), queued("other", 2, "a", 1)
    run = play(node("n", cpu=4), *queues, spark, filler, executor)
    assert running(run) == {"spark": 2, "other": 1}


def test_a_department_takes_back_its_share_from_another_departments_child():
    queues = (
        queue("x"),
        queue("y"),
        queue("a", parent="x"),
        queue("b", parent="y"),
        queue("c", parent="y"),
    )
    late = at("1m", elastic("b"), elastic("c"))
    run = play(node("n", 8), *queues, elastic("a"), late, shares=RECLAIM)
    assert (running(run), len(evicted(run))) == ({"a": 4, "b": 2, "c": 2}, 4)
