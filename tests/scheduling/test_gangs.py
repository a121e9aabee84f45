from reckon.engine.admission import LARGEST_GANG
from reckon.events.decisions import Placed, Waiting
from tests.scenario import gang, group, meta, node, play, pod, priority_class, sim


def test_a_gang_one_gpu_short_binds_nothing_says_why_and_starts_when_room_frees():
    blocker = sim(pod("blocker", gpus=1), run="10m")
    run = play(
        node("a", 8), node("b", 8), blocker, gang("g", 4, gpus=4, script={"at": "1m"}), until="5m"
    )
    assert run.nodes == {"blocker": "a"}
    assert run.why("g-0") == (
        "The gang needs room for 4 pods at once, and there is room for 3."
        " For the next one, 0/2 nodes are available: 2 Insufficient nvidia.com/gpu."
    )
    [condition] = run.status("g")["conditions"]
    assert (condition["type"], condition["reason"]) == ("Unschedulable", "NotEnoughResources")

    assert len(run.until("11m").nodes) == 5
    assert (run.status("g")["phase"], run.status("g")["running"]) == ("Running", 4)
    assert [each["type"] for each in run.status("g")["conditions"]] == ["Scheduled"]


def test_two_gangs_that_cannot_both_run_do_not_split_the_cluster():
    run = play(node("a", 8), node("b", 4), gang("x", 2, gpus=4), gang("y", 2, gpus=4))
    assert set(run.nodes) == {"x-0", "x-1"}


def test_a_gang_that_does_not_fit_does_not_block_a_smaller_one():
    run = play(node("a", 8), gang("big", 3, gpus=4), gang("small", 2, gpus=4, script={"at": "1s"}))
    assert set(run.nodes) == {"small-0", "small-1"}


def test_a_gang_has_its_groups_priority_whatever_its_pods_say():
    run = play(
        priority_class("high", 100),
        node("a", 8),
        gang("pushy", 2, gpus=4, priorityClassName="high"),
        gang("urgent", 2, gpus=4, spec={"priorityClassName": "high"}),
    )
    assert set(run.nodes) == {"urgent-0", "urgent-1"}


def test_pods_beyond_the_minimum_take_what_other_gangs_leave():
    run = play(node("a", 8), gang("elastic", 8, minimum=2, gpus=1), gang("rigid", 4, gpus=1))
    assert sorted(run.nodes) == [f"{name}-{n}" for name in ("elastic", "rigid") for n in range(4)]
    assert run.why("elastic-7") == "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."
    assert run.status("elastic")["phase"] == "Running"


def test_within_a_gang_priority_then_the_numeric_suffix_decide():
    favourite = pod("g-11", gpus=1, group="g")
    favourite["metadata"]["annotations"]["volcano.sh/task-priority"] = "5"
    run = play(node("a", 4), gang("g", 11, minimum=3, gpus=1), favourite)
    assert set(run.nodes) == {"g-11", "g-0", "g-1", "g-2"}


def test_pods_wait_for_their_group_and_then_for_each_other():
    run = play(
        node("a"),
        pod("first", group="g"),
        sim(group("g", 2), at="1m"),
        sim(pod("second", group="g"), at="2m"),
        until="30s",
    )
    assert run.why("first") == "Its PodGroup g does not exist yet."
    assert run.until("90s").why("first") == "The gang needs 2 pods to start, and has 1."
    assert run.status("g")["conditions"][0]["reason"] == "NotEnoughTasks"
    assert run.condition("first")["reason"] != "Unschedulable"
    assert len(run.until("3m").nodes) == 2


def test_groups_of_one_name_in_two_namespaces_are_two_gangs():
    run = play(
        node("a"),
        group("g", 2),
        pod("here", group="g"),
        meta(pod("there", group="g"), namespace="other"),
    )
    assert run.nodes == {}


def test_each_task_must_reach_its_own_minimum():
    workers = [pod(f"worker-{n}", group="g", role="worker") for n in range(3)]
    roles = group("g", 3, minTaskMember={"master": 1, "worker": 2})
    late = sim(pod("z-master", group="g", role="master"), at="1m")
    run = play(node("a", cpu=3), roles, workers, late, until="30s")
    assert run.why("worker-0") == "The gang needs 1 pod of task master to start, and has 0."
    assert run.status("g")["conditions"][0]["reason"] == "NotEnoughPodsOfTask"
    assert set(run.until("2m").nodes) == {"z-master", "worker-0", "worker-1"}


def test_task_minimums_are_ignored_when_min_member_is_below_their_sum():
    roles = group("g", 1, minTaskMember={"master": 1, "worker": 2})
    assert play(node("a"), roles, pod("p", group="g", role="worker")).nodes == {"p": "a"}


def test_a_pod_that_does_not_fit_is_passed_over_if_others_make_up_the_minimum():
    run = play(node("a", 8), pod("a-huge", gpus=16, group="g"), gang("g", 2, gpus=1))
    assert set(run.nodes) == {"g-0", "g-1"}


def test_unlike_pods_are_rearranged_when_the_greedy_way_fails():
    sizes = [4, 3, 3, 2, 2, 2]
    pods = [pod(f"p-{n}", gpus=size, group="g") for n, size in enumerate(sizes)]
    assert len(play(node("a", 8), node("b", 8), group("g", 6), pods).nodes) == 6


def test_a_member_that_cannot_be_placed_is_named_to_the_others():
    gated = pod("late", group="g", schedulingGates=[{"name": "example.com/data"}])
    run = play(node("a"), group("g", 2), pod("ready", group="g"), gated)
    assert run.why("ready") == (
        "The gang waits for its pod late. It is held by the scheduling gate example.com/data."
    )
    assert run.condition("late")["reason"] == "SchedulingGated"


def test_a_hard_network_topology_waits_for_hyper_nodes_and_a_soft_one_does_not():
    hard, soft = (
        {"networkTopology": {"mode": mode, "highestTierAllowed": 1}} for mode in ("hard", "soft")
    )
    run = play(node("a"), gang("hard", 1, spec=hard), gang("soft", 1, spec=soft))
    assert run.nodes == {"soft-0": "a"}
    assert run.why("hard-0") == "No tier 1 domain has room for 1 pod; no node is in such a domain."


def test_a_gang_past_the_stated_limit_is_refused_with_it():
    run = play(node("a"), group("g", LARGEST_GANG + 1), pod("p", group="g"))
    assert f"the limit is {LARGEST_GANG}" in run.why("p")


def test_a_round_stops_at_its_size_but_never_inside_a_gang():
    run = play(node("a"), [body for name in "xyz" for body in gang(name, 5)], round_size=3)
    assert len(run.nodes) == 15
    assert [len(placed.placements) for _, placed in run.decisions(Placed)] == [5, 5, 5]


def test_finishing_pods_do_not_rewrite_the_reasons_of_all_who_wait():
    run = play(node("a", 1), [sim(pod(f"p-{n}", gpus=1), run="1m") for n in range(30)])
    assert len(run.nodes) == 30
    assert sum(len(waiting.pods) for _, waiting in run.decisions(Waiting)) == 29


def test_a_new_obstacle_is_told_to_everyone_in_line():
    taint = {"key": "repair", "effect": "NoSchedule"}
    waiting = [pod(f"p-{n}", gpus=1) for n in range(3)]
    run = play(node("a"), waiting, sim(node("a", taints=[taint]), at="1m"))
    assert all("taint repair" in run.why(f"p-{n}") for n in range(3))
