"""Kueue's Workloads and queues through their lives, as their status tells it."""

import pytest

from benchmarks import bare_queues
from benchmarks.bare_engine import BareEngine
from reckon.engine.turns.running import RunningTurn
from reckon.events.decisions import QuotaGranted
from reckon.events.settings import FairRule, Quotas, Settings, Transformation, Usage
from reckon.events.values import Resources
from tests.quota.objects import (
    admission_check,
    admitted,
    assignment,
    at,
    cluster_queue,
    cohort,
    conditions,
    evicted,
    flavor,
    holding,
    job,
    local_queue,
    running,
    status,
    team,
    ticket,
    usage,
    waits,
)
from tests.scenario import GPU, node, play, pod, sim
from tests.simulated.queues import OLDER
from tests.simulated.scenes import manifest

TEAM = [flavor(), *team("a", {"cpu": 4})]
BY_PRIORITY = {"withinClusterQueue": "LowerPriority"}
CHECKED = {"admissionChecks": [{"name": "budget"}]}


def figures(run, kind, name="a"):
    found = status(run, kind, name)
    return [found[f"{stage}Workloads"] for stage in ("pending", "reserving", "admitted")]


def order(run):
    return [each.ticket.name for _, each in run.decisions(QuotaGranted)]


def test_one_is_admitted_one_waits_and_the_queues_say_so():
    work = sim(ticket("first", "a", 3), run="1h"), at("1m", ticket("second", "a", 2))
    run = play(TEAM, *work, until="10m")
    assert assignment(run, "first") == {
        "name": "main",
        "count": 3,
        "flavors": {"cpu": "any"},
        "resourceUsage": {"cpu": "3"},
    }
    assert waits(run, "second")[0] == "WaitingForQuota"
    for kind in ("ClusterQueue", "LocalQueue"):
        assert (figures(run, kind), usage(run, "a", kind=kind)) == ([1, 1, 1], {"cpu": "3"})
        assert conditions(run, "a", kind)["Active"]["status"] == "True"
    assert (admitted(run.until("2h")), usage(run, "a")) == ({"second"}, {"cpu": "2"})


@pytest.mark.parametrize(
    ("objects", "reason", "words"),
    [
        ([*TEAM, ticket("w", "a", 5)], "ExceedsMaxQuota", "can never have more than 4"),
        ([*TEAM, ticket("w", "a", gpus=1)], "NoMatchingFlavor", f"has no quota for {GPU}"),
        ([*TEAM, ticket("w", "b")], "Misconfigured", "LocalQueue b does not exist"),
        ([local_queue("a"), ticket("w", "a")], "Misconfigured", "ClusterQueue a does not exist"),
        ([*TEAM[1:], ticket("w", "a")], "Misconfigured", "ResourceFlavor any, which does not"),
    ],
)
def test_a_workload_says_why_it_waits(objects, reason, words):
    found, message = waits(play(objects), "w")
    assert (found, words in message) == (reason, True)


def test_a_queue_becomes_active_when_its_flavor_appears():
    run = play(at("1h", flavor()), team("a", {"cpu": 4}), ticket("w", "a"), until="1m")
    assert conditions(run, "a", "ClusterQueue")["Active"]["reason"] == "FlavorNotFound"
    assert conditions(run, "a", "LocalQueue")["Active"]["reason"] == "ClusterQueueIsInactive"
    assert admitted(run.until("2h")) == {"w"}


def test_borrowing_shows_in_the_status_of_the_queue_and_of_its_cohort():
    queues = (
        cohort("all", {"cpu": 4}),
        cohort("dept", parentName="all"),
        team("a", {"cpu": 4}, cohort="dept"),
    )
    run = play(flavor(), *queues, ticket("w", "a", 6), quotas=Quotas((FairRule.AT_MOST_FINAL,)))
    found = status(run, "ClusterQueue", "a")
    assert found["flavorsUsage"][0]["resources"] == [{"name": "cpu", "total": "6", "borrowed": "2"}]
    assert (
        found["fairSharing"]
        == status(run, "Cohort", "dept")["fairSharing"]
        == {"weightedShare": 250}
    )


@pytest.mark.parametrize(
    ("limited", "count"), [({}, 8), ({"borrowingLimit": 1}, 5), ({"lendingLimit": 2}, 6)]
)
def test_borrowing_and_lending_limits(limited, count):
    queues = [team(name, {"cpu": {"nominalQuota": 4} | limited}, cohort="all") for name in "ab"]
    assert (
        assignment(play(flavor(), *queues, ticket("w", "a", 20, minimum=1)), "w")["count"] == count
    )


@pytest.mark.parametrize(
    ("strategy", "started"), [("BestEffortFIFO", {"small"}), ("StrictFIFO", set())]
)
def test_whether_a_small_workload_overtakes(strategy, started):
    work = ticket("old", "a", 2), at("1m", ticket("big", "a", 4)), at("2m", ticket("small", "a"))
    run = play(flavor(), team("a", {"cpu": 4}, queueingStrategy=strategy), *work)
    assert admitted(run) == {"old"} | started


def stopped(kind, policy):
    if kind == "LocalQueue":
        return local_queue("a", stopPolicy=policy)
    return cluster_queue("a", {"cpu": 4}, stopPolicy=policy)


@pytest.mark.parametrize("kind", ["ClusterQueue", "LocalQueue"])
@pytest.mark.parametrize(("policy", "staying"), [("Hold", {"old"}), ("HoldAndDrain", set())])
def test_a_stopped_queue_admits_nobody_until_it_is_resumed(kind, policy, staying):
    edits = at("1m", stopped(kind, policy)), at("1h", stopped(kind, "None"))
    run = play(TEAM, node("n"), job("old", "a"), *edits, at("2m", ticket("new", "a")), until="10m")
    assert (admitted(run), set(running(run)), waits(run, "new")[0]) == (
        staying,
        staying,
        "Suspended",
    )
    assert conditions(run, "a", kind)["Active"]["reason"] == "Stopped"
    assert staying or conditions(run, "old")["Evicted"]["reason"] == f"{kind}Stopped"
    assert admitted(run.until("2h")) == {"old", "new"}


def test_a_deactivated_workload_gives_its_quota_to_the_next():
    edit = at("1h", ticket("w", "a", 4, spec={"active": False}))
    run = play(TEAM, ticket("w", "a", 4), at("1m", ticket("next", "a")), edit)
    assert (admitted(run), conditions(run, "w")["Evicted"]["reason"]) == ({"next"}, "Deactivated")
    assert figures(run, "ClusterQueue") == [0, 1, 1]


def test_editing_a_priority_class_changes_who_may_preempt_whom():
    def level(value):
        return manifest("kueue.x-k8s.io/v1beta2", "WorkloadPriorityClass", "batch", value=value)

    named = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "batch"}
    late = at("1m", ticket("new", "a", 4, priority=1, spec={"priorityClassRef": named}))
    queues = flavor(), team("a", {"cpu": 4}, preemption=BY_PRIORITY), level(1), at("1h", level(9))
    run = play(*queues, ticket("old", "a", 4, priority=5), late, until="10m")
    assert admitted(run) == {"old"}
    assert admitted(run.until("2h")) == {"new"}
    assert run.all("Workload")["new"]["spec"]["priority"] == 9


def test_a_workloads_own_priority_can_be_edited_though_it_names_a_class():
    def new(priority):
        named = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "batch"}
        return ticket("new", "a", 4, priority=priority, spec={"priorityClassRef": named})

    level = manifest("kueue.x-k8s.io/v1beta2", "WorkloadPriorityClass", "batch", value=1)
    queues = flavor(), team("a", {"cpu": 4}, preemption=BY_PRIORITY), level
    run = play(*queues, ticket("old", "a", 4, priority=5), at("1m", new(1)), at("1h", new(9)))
    assert admitted(run) == {"new"}


def test_partial_admission_goes_by_nodes_as_well_as_by_quota():
    run = play(TEAM, node("n", cpu=3), job("w", "a", 6, minimum=2))
    assert (assignment(run, "w")["count"], running(run)) == (3, {"w": 3})


def test_the_local_queue_that_has_used_less_goes_first():
    scope = {"admissionMode": "UsageBasedAdmissionFairSharing"}
    queues = flavor(), team("a", {"cpu": 4}, admissionScope=scope), local_queue("b", "a")
    busy = [sim(ticket(f"a{index}", "a", 4), run="1h") for index in range(2)]
    late = at("1m", sim(ticket("b0", "b", 4), run="1h"))
    run = play(*queues, busy, late, quotas=Quotas(usage=Usage(3_600_000)))
    assert order(run) == ["a0", "b0", "a1"]
    past = status(run, "LocalQueue", "a")["fairSharing"]["admissionFairSharingStatus"]
    assert past["consumedResources"]["cpu"] != "0"


def test_resources_are_excluded_and_transformed_before_they_are_charged():
    credits = Transformation(GPU, Resources({"example.com/credits": 5 * 10**9}), replace=True)
    rules = Quotas(excluded_prefixes=("cpu",), transformations=(credits,))
    objects = flavor(), team("a", {"example.com/credits": 20}), node("n", 8)
    run = play(*objects, job("w", "a", 2, gpus=2), at("1m", job("x", "a", gpus=1)), quotas=rules)
    assert (running(run), usage(run, "a")) == ({"w": 2}, {"example.com/credits": "20"})


def test_defaults_of_a_limit_range_and_a_runtimes_overhead_are_charged():
    limits = [{"type": "Container", "defaultRequest": {"cpu": "500m"}}]
    defaults = manifest("v1", "LimitRange", "usual", spec={"limits": limits})
    overhead = {"podFixed": {"cpu": "250m"}}
    runtime = manifest("node.k8s.io/v1", "RuntimeClass", "vm", handler="vm", overhead=overhead)
    bare = pod("p", containers=[{"name": "main", "image": "busybox"}], runtimeClassName="vm")
    run = play(TEAM, defaults, runtime, ticket("w", "a", 2, like=bare))
    assert usage(run, "a") == {"cpu": "1500m"}


def test_pods_that_are_no_longer_needed_give_their_quota_back():
    done = ticket("w", "a", 4) | {"status": {"reclaimablePods": [{"name": "main", "count": 3}]}}
    run = play(
        TEAM, ticket("w", "a", 4), at("1m", ticket("next", "a", 3)), at("1h", done), until="10m"
    )
    assert admitted(run) == {"w"}
    assert (admitted(run.until("2h")), usage(run, "a")) == ({"w", "next"}, {"cpu": "4"})


def test_quota_is_reserved_and_pods_wait_until_the_checks_are_ready():
    body, member = job("w", "a")
    ready = body | {"status": {"admissionChecks": [{"name": "budget", "state": "Ready"}]}}
    queues = (
        flavor(),
        admission_check("budget"),
        team("a", {"cpu": 4}, admissionChecksStrategy=CHECKED),
    )
    run = play(*queues, node("n"), body, member, at("1h", ready), until="1m")
    assert (holding(run, "QuotaReserved"), run.nodes, figures(run, "ClusterQueue")) == (
        {"w"},
        {},
        [0, 1, 0],
    )
    assert (usage(run, "a", "flavorsReservation"), usage(run, "a")) == ({"cpu": "1"}, {"cpu": "0"})
    assert (admitted(run.until("2h")), run.nodes) == ({"w"}, {"w-0": "n"})


def test_a_queue_on_hold_takes_back_a_reservation_that_is_not_admitted():
    checked = {"admissionChecksStrategy": CHECKED}
    hold = at("1m", cluster_queue("a", {"cpu": 4}, stopPolicy="Hold", **checked))
    run = play(
        flavor(),
        admission_check("budget"),
        team("a", {"cpu": 4}, **checked),
        ticket("w", "a"),
        hold,
    )
    assert holding(run, "QuotaReserved") == set()


def test_lowering_a_quota_evicts_nobody():
    run = play(TEAM, ticket("w", "a", 4), at("1m", cluster_queue("a", {"cpu": 1})))
    assert (admitted(run), evicted(run)) == ({"w"}, [])


def test_v1beta1_objects_borrow_in_their_cohort():
    queues = [each for name in "ab" for each in team(name, {"cpu": 4})]
    for each in queues[::2]:
        each["spec"]["cohort"] = "all"
    run = play([each | {"apiVersion": OLDER} for each in (flavor(), *queues, ticket("w", "a", 6))])
    assert (admitted(run), usage(run, "a")) == ({"w"}, {"cpu": "6"})


def test_in_a_burst_an_admitted_ticket_has_one_more_turn_and_not_one_in_every_round(monkeypatch):
    turns, act = [], RunningTurn.act
    monkeypatch.setattr(RunningTurn, "act", lambda it: turns.append(it.workload.key) or act(it))
    burst = *bare_queues.quota_queues(40), *bare_queues.tickets(40, "job")
    decisions, _ = BareEngine(Settings(round_size=4)).run(burst)
    assert sum(isinstance(each, QuotaGranted) for each in decisions) == 40
    assert len(turns) == len(set(turns)) == 40
