"""`why`: the way out of a wait, the runner-up, the shares at an eviction, and what is gone."""

import pytest

from reckon.audit.moment import LATEST, Moment
from reckon.audit.names import Name
from reckon.audit.remedies import experiment
from reckon.audit.remedies.changes import (
    Activate,
    AddNodes,
    EndWorkloads,
    OpenQueue,
    Tolerate,
    Uncordon,
)
from reckon.audit.why import why
from reckon.events.values import Taint
from tests.quota.objects import at, flavor, team, ticket
from tests.scenario import gang, node, play, pod, sim

SPOT = {"key": "spot", "effect": "NoSchedule"}


def ask(run, reference, moment=LATEST):
    return why(run.store, reference, None, moment)


def offered(answer):
    (wait,) = answer.waits
    return [list(each.changes) for each in (wait.remedy, *wait.alternatives) if each]


def test_a_quota_is_raised_by_enough_for_those_ahead_too():
    waiting = at("1m", ticket("first", "a", cpu=3)), at("2m", ticket("second", "a", cpu=4))
    run = play(flavor(), team("a", {"cpu": 4}), ticket("old", "a", cpu=4), *waiting)
    answer = ask(run, "workload/second")
    (wait,) = answer.waits
    assert (wait.limit.queue.name, wait.limit.needed, wait.limit.left) == ("a", "4", "0")
    assert [(each.workload.name, each.holds) for each in wait.holders] == [("old", {"cpu": "4"})]
    assert [each.workload.name for each in wait.ahead] == ["first"]
    assert "raise the nominalQuota of clusterqueue a for cpu of flavor any from 4 to 11" in str(
        answer
    )
    (ended,) = wait.alternatives[0].changes
    assert {each.name for each in ended.workloads} == {"old", "first"}


def test_each_way_to_find_room_is_offered_and_the_cheapest_first():
    nodes = node("a", 8), node("b", 8, unschedulable=True), node("c", 8, taints=[SPOT])
    run = play(*nodes, pod("big", gpus=7), pod("small", gpus=1), at("1m", pod("p", gpus=4)))
    assert offered(ask(run, "pod/p")) == [
        [Uncordon(("b",))],
        [Tolerate((Taint("spot", "", "NoSchedule"),))],
        [EndWorkloads((Name("pod", "default", "big"),))],
        [AddNodes(1, "a")],
    ]


def test_all_that_is_switched_off_is_switched_on():
    stopped = team("a", {"cpu": 4}, stopPolicy="Hold")
    run = play(flavor(), stopped, ticket("w", "a", spec={"active": False}))
    assert offered(ask(run, "wl/w")) == [[Activate(), OpenQueue(Name("clusterqueue", "", "a"))]]


def test_it_says_so_when_nothing_helps_or_the_search_is_cut_short(monkeypatch):
    run = play(node("a", 8), pod("huge", gpus=9), gang("g", 5, gpus=8))
    assert ask(run, "pod/huge").waits[0].no_remedy.startswith("No change to quotas or nodes")
    assert offered(ask(run, "pg/g")) == [[AddNodes(4, "a")]]
    monkeypatch.setattr(experiment, "FEWEST", 2)
    monkeypatch.setattr(experiment, "MOST", 2)
    assert "reached its limit" in ask(run, "pg/g").waits[0].no_remedy


def test_the_runner_up_is_scored_with_the_rounds_earlier_placements_made():
    run = play(node("a", cpu=8), node("b", cpu=8), gang("g", 2, cpu=2))
    first, second = (each.choice for each in ask(run, "pg/g").pods)
    assert (first.chosen.node, first.runner_up.node, first.decided_by) == ("a", "b", "name")
    assert (second.candidates, second.decided_by) == (2, "fullness")
    assert second.chosen.score["fullness"] > second.runner_up.score["fullness"]
    assert "It beat the runner-up, b, by being fuller" in str(ask(run, "pod/g-1"))


@pytest.fixture(scope="module")
def reclaimed():
    owner = team("owner", {"cpu": 4}, cohort="all", preemption={"reclaimWithinCohort": "Any"})
    borrower = sim(ticket("train", "guest", cpu=5), delete_at="1h")
    owners = at("1m", ticket("urgent", "owner", cpu=4))
    return play(flavor(), owner, team("guest", {"cpu": 1}, cohort="all"), borrower, owners)


def test_an_eviction_is_told_with_its_rule_and_the_shares_then_long_after(reclaimed):
    answer = ask(reclaimed, "workload/train")
    (eviction,) = answer.evictions
    assert answer.gone.round > eviction.round
    assert eviction.rule == "ClusterQueue owner has preemption.reclaimWithinCohort: Any"
    victim, preemptor = eviction.victim.figures[0], eviction.preemptor.figures[0]
    assert (victim.used, victim.quota, victim.borrowed, preemptor.used) == ("5", "1", "4", "0")
    assert Name("workload", "default", "urgent") in answer.related


def test_a_name_that_is_used_again_leads_to_the_earlier_one():
    old = sim(pod("p", gpus=9), delete_at="1m")
    run = play(node("a", 8), old, sim(pod("p", gpus=1), at="2m"))
    now = ask(run, "pod/p")
    assert (now.gone, now.pods[0].status) == (None, "Running")
    assert ask(run, "pod/p", Moment(round=now.earlier.round)).pods[0].status == "Pending"
    between = ask(run, "pod/p", Moment(round=now.earlier.round + 1))
    assert between.pods[0].status == "Gone"
    assert "Insufficient nvidia.com/gpu" in between.pods[0].summary
