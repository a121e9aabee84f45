"""Who is evicted for whom, and who never is."""

import pytest

from reckon.connectors.client import ApiError
from reckon.events.decisions import Evicted, Placed
from tests.dra.interruptions import start
from tests.dra.objects import device_class, machine, template
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    admitted,
    annotate,
    assignment,
    at,
    conditions,
    evicted,
    flavor,
    job,
    queued,
    running,
    status,
    team,
    ticket,
    usage,
    waits,
)
from tests.scenario import GPU, meta, node, play, pod, priority_class, sim
from tests.scheduling.test_applying import Meddler
from tests.simulated.scenes import manifest

CLAIMS = [{"name": "devices", "resourceClaimTemplateName": "t"}]
# A node with room for four pods that each ask this.
SCARCE = {
    "cpu": ([node("n", cpu=4)], {}),
    "gpus": ([node("n", 4)], {"gpus": 1}),
    "devices": ([device_class(), *machine("n", 4), template("t")], {"resourceClaims": CLAIMS}),
}
BY_PRIORITY = {"withinClusterQueue": "LowerPriority"}
TEAM = [flavor(), *team("a", {"cpu": 4}, preemption=BY_PRIORITY)]
ROOMY_TEAM = [flavor(), *team("a", {"cpu": 99, GPU: 99}, preemption=BY_PRIORITY)]


def contest(*objects, cpu=4, **more):
    return play(PRIORITIES, node("n", cpu=cpu), *objects, shares=PREEMPT, **more)


def urgent(size=1, **each):
    return at("1m", queued("urgent", size, priority="high", **each))


def on_pods(bodies, change):
    return [change(body) if body["kind"] == "Pod" else body for body in bodies]


def budget(**spec):
    spec["selector"] = {"matchLabels": {"app": "db"}}
    return manifest("policy/v1", "PodDisruptionBudget", "db", spec=spec)


@pytest.mark.parametrize("kind", SCARCE)
def test_the_cheapest_victim_goes_and_no_more(kind):
    cluster, ask = SCARCE[kind]
    old = [queued(name, 2, priority=name, **ask) for name in ("low", "mid")]
    run = play(PRIORITIES, cluster, *old, urgent(2, **ask), shares=PREEMPT)
    assert running(run) == {"mid": 2, "urgent": 2}


@pytest.mark.parametrize("kind", SCARCE)
def test_a_workload_that_has_quota_evicts_for_room_on_nodes(kind):
    cluster, ask = SCARCE[kind]
    old = job("low", "a", 2, priority=1, **ask), job("mid", "a", 2, priority=5, **ask)
    run = play(ROOMY_TEAM, cluster, *old, at("1m", job("urgent", "a", 2, priority=9, **ask)))
    assert (running(run), admitted(run)) == ({"mid": 2, "urgent": 2}, {"mid", "urgent"})
    assert conditions(run, "low")["Preempted"]["reason"] == "InClusterQueue"
    assert status(run, "Workload", "low")["schedulingStats"]["evictions"][0]["count"] == 1


@pytest.mark.parametrize("kind", SCARCE)
def test_a_borrower_is_reclaimed(kind):
    cluster, ask = SCARCE[kind]
    quotas, policy = {"cpu": 2, GPU: 2, "deviceclass/gpu": 2}, {"reclaimWithinCohort": "Any"}
    queues = [team(name, quotas, cohort="all", preemption=policy) for name in "ab"]
    work = (
        job("own", "a", 2, **ask),
        at("1m", job("extra", "a", 2, **ask)),
        at("2m", job("w", "b", 2, **ask)),
    )
    run = play(flavor(), *queues, cluster, *work)
    assert running(run) == {"own": 2, "w": 2}
    assert conditions(run, "extra")["Preempted"]["reason"] == "InCohortReclamation"


def test_a_cheap_victim_that_turns_out_not_to_be_needed_is_spared():
    old = queued("small", 1, priority="low"), queued("large", 1, priority="mid", cpu=3)
    assert evicted(contest(*old, urgent(cpu=3))) == ["large-0"]


def test_surplus_pods_go_before_any_whole_gang():
    old = queued("rigid", 1, priority="low"), queued("elastic", 3, minimum=1, priority="mid")
    assert running(contest(*old, urgent(2))) == {"rigid": 1, "elastic": 1, "urgent": 2}


def test_a_gang_is_never_left_under_its_minimum():
    assert running(contest(queued("old", 4, minimum=3), urgent(2))) == {"urgent": 2}


def test_nobody_is_evicted_for_a_gang_that_would_still_not_fit():
    assert evicted(contest(queued("old", 4, minimum=1), urgent(5))) == []


def test_an_equal_priority_is_safe():
    assert evicted(contest(queued("old", 4, minimum=1, priority="high"), urgent())) == []


def test_a_victim_is_told_why_it_goes():
    run = contest(queued("old", 1, cpu=4, script={"grace": "5m"}), urgent(), until="2m")
    assert conditions(run, "old-0", "Pod")["DisruptionTarget"]["reason"] == "PreemptionByScheduler"
    assert run.condition("urgent-0")["reason"] != "Unschedulable"


def test_the_room_that_is_freed_goes_to_the_preemptor_alone():
    old = queued("quick", 1, cpu=2), queued("slow", 1, cpu=2, script={"grace": "5m"})
    run = contest(*old, urgent(cpu=4), at("2m", pod("passer")))
    assert running(run) == {"urgent": 1}


@pytest.mark.parametrize(("size", "left"), [(1, {"db": 3, "urgent": 1}), (2, {"db": 4})])
def test_a_disruption_budget_is_kept(size, left):
    old = on_pods(queued("db", 4, minimum=1), lambda body: meta(body, labels={"app": "db"}))
    assert running(contest(old, budget(minAvailable=3), urgent(size))) == left


def test_a_budget_that_is_eased_lets_the_preemptor_in():
    old = on_pods(queued("db", 4, minimum=1), lambda body: meta(body, labels={"app": "db"}))
    run = contest(old, budget(minAvailable=4), at("1h", budget(minAvailable=3)), urgent())
    assert running(run) == {"db": 3, "urgent": 1}


@pytest.mark.parametrize(
    "shield",
    [
        lambda body: annotate(body, {"volcano.sh/preemptable": "false"}),
        lambda body: meta(body, namespace="kube-system"),
    ],
)
def test_protected_pods_stay(shield):
    old = [shield(each) for each in queued("safe", 1, priority="low", cpu=2)]
    assert evicted(contest(old, queued("other", 1, priority="mid", cpu=2), urgent())) == ["other-0"]


def test_a_class_that_never_preempts_waits_in_both_dialects():
    polite = priority_class("polite", 10, preemptionPolicy="Never")
    group = at("1m", queued("new", 1, priority="polite"))
    assert evicted(contest(polite, queued("old", 4), group)) == []
    workload = at("1m", job("new", "a", priorityClassName="polite"))
    assert evicted(play(TEAM, polite, node("n"), job("old", "a", 4), workload)) == []


@pytest.mark.parametrize("stated", [True, False])
def test_a_victim_first_gets_its_minimum_run_time(stated):
    cooldown = {"volcano.sh/cooldown-time": "10m"} if stated else {}
    old = on_pods(queued("old", 4), lambda body: annotate(body, cooldown))
    run = contest(old, urgent(), min_run_ms=0 if stated else 600_000)
    assert [second for second, _ in run.decisions(Evicted)] == [600]


def test_a_workload_first_gets_its_minimum_run_time():
    run = play(
        TEAM, ticket("old", "a", 4), at("1m", ticket("new", "a", priority=9)), min_run_ms=600_000
    )
    assert [second for second, _ in run.decisions(Evicted)] == [600]


def test_a_workload_with_a_minimum_is_shrunk_before_it_is_killed():
    late = at("1m", job("first", "a", 2, priority=9)), at("1h", job("second", "a", priority=9))
    run = play(TEAM, node("n"), job("old", "a", 4, minimum=2), *late, until="10m")
    assert (running(run), assignment(run, "old")["count"]) == ({"old": 2, "first": 2}, 2)
    assert (sorted(evicted(run)), usage(run, "a")) == (["old-2", "old-3"], {"cpu": "4"})
    assert running(run.until("2h")) == {"first": 2, "second": 1}


def test_a_shrunk_workloads_quota_is_not_used_twice_while_its_pods_stop():
    old = job("old", "a", 4, minimum=2, script={"grace": "5m"})
    run = play(TEAM, node("n"), old, at("1m", job("new", "a", 2, priority=9)), until="3m")
    assert "new-0" not in run.nodes
    assert running(run.until("10m")) == {"old": 2, "new": 2}


def test_quota_is_charged_until_the_victims_pods_are_gone():
    old = job("old", "a", 4, script={"grace": "5m"})
    run = play(TEAM, node("n"), old, at("1m", job("new", "a", priority=9)), until="3m")
    assert (waits(run, "new")[0], usage(run, "a")) == ("WaitingForPreemptedWorkloads", {"cpu": "4"})
    assert (admitted(run.until("7m")), len(run.decisions(Evicted))) == ({"new"}, 1)


def test_a_preemptor_plans_elsewhere_when_its_victim_is_stuck():
    stuck = queued("stuck", 1, priority="low", cpu=2, script={"grace": "9d"})
    run = contest(stuck, queued("other", 1, priority="mid", cpu=2), urgent(cpu=2), until="10m")
    assert (evicted(run), "urgent-0" in run.nodes) == (["stuck-0"], False)
    assert (evicted(run.until("1h")), "urgent-0" in run.nodes) == (["stuck-0", "other-0"], True)


def test_a_workload_plans_elsewhere_when_its_victim_is_stuck():
    old = job("stuck", "a", 2, priority=1, script={"grace": "9d"}), job("other", "a", 2, priority=5)
    run = play(TEAM, node("n"), *old, at("1m", job("new", "a", 2, priority=9)), until="1h")
    assert (running(run).get("new"), running(run).get("other")) == (2, None)


def test_the_hold_ends_with_a_preemptor_that_is_deleted():
    old = queued("old", 1, cpu=3, script={"grace": "9d"})
    fickle = [sim(each, delete_at="3m") for each in urgent(cpu=4)]
    run = contest(old, fickle, at("2m", pod("passer")), until="5m")
    assert [
        second for second, each in run.decisions(Placed) if each.placements[0].pod.name == "passer"
    ] == [180]


def refusing_to_delete(run, victim):
    async def delete(client, kind, namespace, name, *more, **options):
        if name == victim:
            raise ApiError(403, "denied by a webhook")
        return await client.delete(kind, namespace, name, *more, **options)

    Meddler(run, delete=delete)
    return run


def test_a_preemptor_turns_to_another_victim_when_a_deletion_is_refused():
    old = [queued(name, 1, priority=name, cpu=2) for name in ("low", "mid")]
    run = start(PRIORITIES, node("n", cpu=4), *old, urgent(cpu=2), shares=PREEMPT)
    assert running(refusing_to_delete(run, "low-0").until("30m")) == {"low": 1, "urgent": 1}


def test_a_workload_turns_to_another_victim_when_a_deletion_is_refused():
    old = job("low", "a", priority=1, cpu=2), job("mid", "a", priority=5, cpu=2)
    run = start(TEAM, node("n"), *old, at("1m", job("new", "a", priority=9, cpu=2)))
    assert running(refusing_to_delete(run, "low-0").until("30m")) == {"low": 1, "new": 1}


def test_a_workloads_pods_have_their_budget_and_their_protection():
    budgeted = on_pods(job("db", "a", priority=1), lambda body: meta(body, labels={"app": "db"}))
    protected = [
        annotate(each, {"volcano.sh/preemptable": "false"}) for each in job("safe", "a", priority=1)
    ]
    work = (
        budgeted,
        protected,
        job("other", "a", priority=5, cpu=2),
        at("1m", job("new", "a", priority=9)),
    )
    assert evicted(play(TEAM, node("n"), budget(minAvailable=1), *work)) == ["other-0"]


def test_a_workload_that_lacks_quota_of_one_resource_and_room_of_another_evicts_for_both():
    queues = flavor(), team("a", {"cpu": 99, GPU: 4}, preemption=BY_PRIORITY)
    low = job("gpus", "a", gpus=4), job("cpus", "a", cpu=7)
    run = play(
        node("n", 4, 8), *queues, *low, at("1m", job("high", "a", priority=9, cpu=4, gpus=4))
    )
    assert running(run) == {"high": 1}


def test_a_borrower_gets_the_room_that_it_made_though_the_lender_now_waits_for_its_quota():
    borrower = team("a", {"cpu": 4}, cohort="all", preemption=BY_PRIORITY)
    lender = team("b", {"cpu": 4}, cohort="all", queueingStrategy="StrictFIFO")
    early = job("top", "a", 2, priority=9), job("low", "a", 4, script={"grace": "5m"})
    late = at("1m", job("high", "a", 4, priority=9)), at("2m", job("owner", "b", 4))
    run = play(node("n", cpu=8), flavor(), borrower, lender, *early, *late)
    assert running(run) == {"top": 2, "high": 4}
