"""Quota and fair share are the federation's, whichever cluster work was submitted to."""

import pytest

from reckon.events.decisions import Held
from reckon.events.federation import Recall
from tests.federation.hubs import job, member, of_class, recalls, told, where
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    RECLAIM,
    annotate,
    at,
    flavor,
    queue,
    queued,
    team,
    usage,
    waits,
)
from tests.scenario import GPU, play, sim, within

TWO = [*member("east", 8), *member("west", 8)]


def test_a_cluster_queues_quota_covers_all_members_and_their_own_jobs():
    direct = within("west", job("direct", local="ml", run="10m"))
    work = at("1m", job("a", local="ml")), at("2m", job("b", local="ml"))
    run = play(flavor(), team("ml", {GPU: 8}), TWO, direct, *work, until="5m")

    assert where(run) == {"direct": {"west": 1}, "a": {"east": 1}}
    assert usage(run, "ml") == {GPU: "8"}
    [waiting] = (name for name in run.all("Workload") if name.startswith("job-b"))
    assert "queue ml has 0 of its quota left" in waits(run, waiting)[1]

    assert where(run.until("11m")) == {"a": {"east": 1}, "b": {"east": 1}}


def test_a_members_own_work_waits_for_quota_that_is_used_elsewhere():
    direct = within("west", at("1m", queued("direct", 1, "ml", gpus=4)))
    run = play(
        queue("ml", capability={GPU: 4}), TWO, job("a", share="ml", run="10m"), direct, until="5m"
    )

    assert where(run) == {"a": {"east": 1}}
    assert where(run.until("11m")) == {"direct": {"west": 1}}


def test_two_members_cannot_spend_the_same_quota_in_one_round():
    direct = [within(name, queued(name, 1, "ml", gpus=4)) for name in ("east", "west")]
    run = play(queue("ml", capability={GPU: 4}), TWO, *direct, until="1m")

    assert len(where(run)) == 1


@pytest.mark.parametrize("queued_in", [{"local": "ml"}, {"share": "ml"}])
def test_a_cap_bounds_a_queue_in_one_member(queued_in):
    east = member("east", 16, caps=[{"queue": "ml", "resources": {GPU: 4}}])
    work = [sim(job(name, **queued_in), at=f"{n}m") for n, name in enumerate("ab")]
    queues = [flavor(), queue("ml"), *team("ml", {GPU: 100})]
    run = play(queues, east, member("west", 4), work, at("2m", job("other")), until="3m")

    assert where(run) == {"a": {"east": 1}, "b": {"west": 1}, "other": {"east": 1}}


def test_a_cap_is_named_as_the_reason():
    run = play(member("east", 16, caps=[{"resources": {GPU: 2}}]), job("j"), until="1m")

    assert f"It needs 4 {GPU}, and cluster east has 2 left of its cap." in told(run, "j")


def test_weights_divide_all_members_together():
    work = [job(f"{name}{n}", share=name) for name in "ab" for n in range(4)]
    run = play(queue("a", weight=3), queue("b", weight=1), TWO, work, until="1m")

    assert sorted(name[0] for name in where(run)) == ["a", "a", "a", "b"]


def test_a_job_that_fits_in_no_member_claims_no_share():
    work = [job("huge", 3, share="a"), *(job(f"b{n}", share="b") for n in range(4))]

    assert len(where(play(queue("a"), queue("b"), TWO, work, until="1m"))) == 4


def test_a_gang_larger_than_its_share_is_not_starved():
    work = job("a", 2, share="a"), job("b", 2, share="b")

    assert len(where(play(queue("a"), queue("b"), member("east", 8), *work, until="1m"))) == 1


@pytest.mark.parametrize("kind", ["local", "share"])
def test_a_queue_takes_back_what_it_has_lent_in_another_cluster(kind):
    policy = {"cohort": "all", "preemption": {"reclaimWithinCohort": "Any"}}
    teams = [each for name in "ab" for each in (queue(name), *team(name, {GPU: 8}, **policy))]
    borrowers = [job(f"a{n}", 2, **{kind: "a"}) for n in range(2)]
    run = play(
        flavor(),
        teams,
        TWO,
        borrowers,
        at("1m", job("b", 2, **{kind: "b"})),
        shares=RECLAIM,
        until="3m",
    )

    assert sorted(name[0] for name in where(run)) == ["a", "b"]
    assert [cause for _, cause in recalls(run)] == [Recall.PREEMPTED]


def test_a_members_own_urgent_work_preempts_a_guest_which_moves():
    classes = [*PRIORITIES, *within("east", PRIORITIES), *within("west", PRIORITIES)]
    direct = within("east", at("1m", queued("direct", 1, priority="high", gpus=8)))
    run = play(classes, TWO, job("a", pod=of_class("low")), direct, shares=PREEMPT, until="3m")

    assert where(run) == {"direct": {"east": 1}, "a": {"west": 1}}


def test_room_is_reserved_in_one_member_for_a_gang_that_has_waited_long():
    patient = annotate(queue("ml"), {"reckon.dev/reserve-after": "2m"})
    small = [sim(job(f"s{n}", share="ml", run="10m"), at=f"{5 * n}m") for n in range(4)]
    run = play(patient, member("east", 8), small, at("1m", job("big", 2, share="ml")), until="12m")

    assert where(run) == {"big": {"east": 2}}


@pytest.mark.parametrize("kind", ["local", "share"])
def test_quota_is_taken_back_in_a_member_that_the_preemptor_cannot_use(kind):
    classes = [*PRIORITIES, *within("east", PRIORITIES), *within("west", PRIORITIES)]
    lower = {"preemption": {"withinClusterQueue": "LowerPriority"}}
    queues = [flavor(), queue("ml", capability={GPU: 4}), *team("ml", {GPU: 4}, **lower)]
    only_west = {"cluster_selector": "reckon.dev/cluster=west", kind: "ml"}
    work = (
        job("a", pod=of_class("low"), **{kind: "ml"}),
        job("b", pod=of_class("high"), **only_west),
    )
    run = play(classes, queues, TWO, work[0], at("1m", work[1]), shares=PREEMPT, until="3m")

    assert where(run) == {"b": {"west": 1}}
    [(_, held)] = run.decisions(Held)
    assert (held.cluster, held.elsewhere, len(held.seats)) == ("west", "east", 1)
