"""Faults that were reported against Volcano and Kueue, by issue number, with the right outcome."""

from reckon.connectors.kinds import POD_GROUP
from reckon.events.decisions import Evicted, QuotaGranted
from reckon.events.settings import FairRule, Quotas
from tests.devices.scene import device, way
from tests.dra.interruptions import start
from tests.dra.objects import device_class, held, machine, pool, slow_machine, template
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    RECLAIM,
    admitted,
    assignment,
    at,
    evicted,
    flavor,
    job,
    pods_of,
    queue,
    queued,
    running,
    team,
    ticket,
    usage,
)
from tests.scenario import GPU, group, meta, node, play, pod, sim, workload
from tests.scheduling.test_applying import Meddler
from tests.topology.objects import HOST

FAIR = Quotas(fair_rules=(FairRule.AT_MOST_FINAL, FairRule.BELOW_INITIAL))
WHILE_BORROWING = {"reclaimWithinCohort": "Any", "borrowWithinCohort": {"policy": "LowerPriority"}}
BY_PRIORITY = {"withinClusterQueue": "LowerPriority"}


def claims(name):
    return [{"name": "devices", "resourceClaimTemplateName": name}]


def replicated(name, size, queue):
    """A group of minimum 1 whose pods come back when they are evicted."""
    model = pod("p", group=name, restartPolicy="Always")
    return [
        group(name, 1, queue=queue),
        workload("StatefulSet", model, name, replicas=size, podManagementPolicy="Parallel"),
    ]


def test_volcano_5805_a_broken_gang_is_repaired_before_a_newcomer_starts():
    *old, last = queued("old", 2, gpus=8)
    nodes = node("n1", 8), node("n2", 8), at("1m", node("n2", 8, unschedulable=True))
    drained = (
        sim(last, delete_at="1m"),
        at("2m", pod("old-2", 8, group="old"), queued("new", 1, gpus=8)),
    )
    run = play(*nodes, old, *drained, at("3m", node("n2", 8, unschedulable=False)))
    assert running(run) == {"old": 2}


def test_volcano_4383_a_group_whose_bind_fails_is_not_running_and_frees_its_room():
    cluster = device_class(), slow_machine("n", 1, outcome="failed"), template("t")
    work = queued("g", 1, "a", cpu=64, resourceClaims=claims("t")), at("1m", queued("next", 1, "a"))
    run = play(*cluster, queue("a", capability={"cpu": 64}), *work, until="5m")
    assert (run.status("g")["phase"], running(run)) == ("Inqueue", {"next": 1})


def test_volcano_3869_two_queues_do_not_evict_each_other_for_ever():
    work = replicated("a", 5, "a"), at("1m", replicated("b", 5, "b"))
    run = play(node("n", cpu=5), queue("a"), queue("b"), *work, shares=RECLAIM)
    assert (running(run), sorted(evicted(run))) == ({"a": 3, "b": 2}, ["a-3", "a-4"])


def test_volcano_569_room_that_can_be_reclaimed_counts_at_admission():
    late = at("1m", group("b", 2, queue="b", minResources={"cpu": 2}))
    pods = at("1h", queued("b", 2, "b")[1:])
    objects = node("n", cpu=4), queue("a"), queue("b"), queued("a", 4, "a", 1), late, pods
    run = play(*objects, shares=RECLAIM, until="10m")
    assert (run.status("b")["phase"], evicted(run)) == ("Inqueue", [])
    assert running(run.until("2h")) == {"a": 2, "b": 2}


def test_volcano_3040_a_whole_gang_gives_way_to_one_of_higher_priority():
    spec = {"minResources": {GPU: 64}}
    low, high = (queued(name, 8, priority=name, spec=spec, gpus=8) for name in ("low", "high"))
    run = play(PRIORITIES, sim(node("n", 8), copies="8"), low, at("1m", high), shares=PREEMPT)
    assert running(run) == {"high": 8}


def test_volcano_5099_pods_that_are_being_bound_are_not_counted_twice():
    cluster = device_class(), slow_machine("n", 3, after="5m"), template("t")
    binding = queued("g", 3, "a", spec={"minResources": {"cpu": 3}}, resourceClaims=claims("t"))
    late = at("1m", queued("late", 1, "a", spec={"minResources": {"cpu": 1}}))
    run = play(*cluster, queue("a", capability={"cpu": 4}), binding, late, until="2m")
    assert run.nodes == {"late-0": "n"}


def shared_cards(*priorities):
    """Two cards of 80, each with two holders of 40. Then a pod that needs a whole card."""
    cards = pool([device(f"gpu-{i}", shares={"memory": 80}, index=i) for i in range(2)], node="n")
    halves = [template(f"t{i}", way(1, f"a.index == {i}", {"memory": 40})) for i in range(2)]
    holders = [
        queued(f"h{i}", 1, priority=each, resourceClaims=claims(f"t{i // 2}"))
        for i, each in enumerate(priorities)
    ]
    late = at(
        "1m",
        template("whole", way(takes={"memory": 80})),
        queued("w", 1, priority="high", resourceClaims=claims("whole")),
    )
    return play(
        PRIORITIES, device_class(), node("n"), cards, halves, *holders, late, shares=PREEMPT
    )


def test_volcano_5852_victims_free_one_device_and_not_merely_enough_in_all():
    run = shared_cards("low", "high", "mid", "low")
    assert (sorted(evicted(run)), held(run)["w-0"]) == (["h2-0", "h3-0"], ["n/gpu-1"])


def test_volcano_5852_nobody_is_evicted_if_no_device_can_be_freed():
    assert evicted(shared_cards("low", "high", "high", "low")) == []


def test_kueue_2821_a_borrowing_preemptor_gets_what_it_freed():
    queues = [
        team(name, {"cpu": n}, cohort="all", preemption=WHILE_BORROWING)
        for name, n in (("a", 0), ("b", 0), ("spare", 4))
    ]
    run = play(
        flavor(),
        *queues,
        ticket("low", "a", 4, priority=1),
        at("1m", ticket("high", "b", 4, priority=9)),
    )
    assert (admitted(run), evicted(run)) == ({"high"}, ["low"])


def test_kueue_3779_fair_sharing_evicts_nobody_whom_it_would_admit_again():
    owned = {"a": "150m", "b": "150m", "best-effort": 0}
    queues = [
        team(name, {"cpu": n}, cohort="all", preemption=WHILE_BORROWING)
        for name, n in owned.items()
    ]
    work = ticket("big", "a", priority=9, cpu="250m"), ticket("meek", "best-effort", cpu="50m")
    run = play(
        flavor(), *queues, *work, at("1m", ticket("more", "a", priority=9, cpu="50m")), quotas=FAIR
    )
    assert (admitted(run), evicted(run)) == ({"big", "meek"}, [])


def test_kueue_5243_nobody_is_evicted_for_a_pod_that_no_node_could_take():
    hosts = [f"n{index}" for index in range(4)]
    old = [
        job(f"{name}-{host}", "a", count, priority=level, gpus=1, nodeSelector={HOST: host})
        for host in hosts
        for name, count, level in (("high", 6, 9), ("low", 2, 1))
    ]
    cluster = [node(host, 8, labels={HOST: host}) for host in hosts]
    late = (
        at("1m", job("big", "a", priority=5, gpus=8)),
        at("2m", job("small", "a", priority=5, gpus=2)),
    )
    run = play(
        flavor(), team("a", {"cpu": 99, GPU: 32}, preemption=BY_PRIORITY), cluster, *old, *late
    )
    assert (admitted(run) & {"big", "small"}, len(run.decisions(Evicted))) == ({"small"}, 1)


def test_kueue_3151_a_partly_admitted_workload_comes_back_after_being_deactivated():
    def sized(active):
        return ticket("w", "a", 10, minimum=8, spec={"active": active})

    run = play(
        flavor(), team("a", {"cpu": 9}), sized(True), at("1m", sized(False)), at("2m", sized(True))
    )
    assert (len(run.decisions(QuotaGranted)), assignment(run, "w")["count"]) == (2, 9)


def test_kueue_14609_pods_that_restart_do_not_run_on_quota_that_was_given_back():
    body, *first = job("w", "a", 3, cpu=16)
    done = body | {"status": {"reclaimablePods": [{"name": "main", "count": 2}]}}
    again = [meta(each, name=f"w-{index + 3}") for index, each in enumerate(first)]
    gone = [sim(each, delete_at="2m") for each in first]
    run = play(
        flavor(), team("a", {"cpu": 48}), node("n"), body, gone, at("1m", done), at("3m", again)
    )
    assert (running(run), usage(run, "a")) == ({"w": 1}, {"cpu": "16"})


def test_kueue_14609_a_count_that_falls_again_takes_no_quota_that_others_have():
    def reclaiming(count):
        return body | {"status": {"reclaimablePods": [{"name": "main", "count": count}]}}

    body = ticket("w", "a", 3, owned=True, cpu=16)
    later = (
        at("1m", reclaiming(2), job("other", "a", cpu=32)),
        at("2m", reclaiming(0)),
        pods_of(body, at="3m"),
    )
    run = play(flavor(), team("a", {"cpu": 48}), node("n", cpu=99), body, *later)
    assert (running(run), usage(run, "a")) == ({"w": 1, "other": 1}, {"cpu": "48"})


def test_kueue_14811_an_evicted_workload_without_pods_gives_its_quota_back():
    queues = flavor(), team("a", {"cpu": 4}, preemption=BY_PRIORITY)
    old = job("old", "a", 4, script={"delete_at": "1m"})
    run = play(*queues, node("n"), old, at("2m", job("new", "a", 4, priority=9)), until="3m")
    assert (admitted(run), running(run)) == ({"new"}, {"new": 4})


def test_kueue_13842_a_template_that_is_swapped_after_admission_gets_no_more_devices():
    body = ticket("w", "a", owned=True, resourceClaims=claims("t"))
    swap = sim(template("t"), delete_at="1m"), at("2m", template("t", way(4)))
    queues = flavor(), team("a", {"cpu": 9, "deviceclass/gpu": 1})
    run = play(*queues, device_class(), machine("n", 8), *swap, body, pods_of(body, at="3m"))
    assert held(run) == {}
    assert run.why("w-0").startswith("Its claims would take 4 deviceclass/gpu")


def test_kueue_14543_a_victim_stays_if_only_one_that_is_spared_made_it_fair_game():
    policy = BY_PRIORITY | {"reclaimWithinCohort": "Any"}
    owned = {"a": 0, "b": 0, "spare": 10}
    queues = [team(name, {"cpu": n}, cohort="all", preemption=policy) for name, n in owned.items()]
    own = ticket("low", "a", 2, priority=1), ticket("top", "a", 2, priority=9)
    others = ticket("b1", "b", 3), ticket("b2", "b", 3)
    run = play(
        flavor(), *queues, *own, *others, at("1m", ticket("w", "a", 3, priority=5)), quotas=FAIR
    )
    assert evicted(run) == []  # With b1 gone and low spared, a would have 7 to b's 3.


def test_volcano_6010_new_pods_that_are_seen_before_their_raised_minimum_are_not_half_bound():
    async def lagging(client, kind, version):
        async for change in client.watch(kind, version):
            await run.world.clock.sleep(5_000 if kind == POD_GROUP else 0)
            yield change

    grown = queued("g", 4, "a")
    run = start(
        node("n"),
        queue("a", capability={"cpu": 3}),
        queued("g", 2, "a"),
        at("1m", grown[0], grown[3:]),
    )
    Meddler(run, watch=lagging)
    assert running(run.until("1h")) == {"g": 2}
