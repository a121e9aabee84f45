"""A large workload that has waited long gets room reserved, and others backfill around it."""

import pytest

from reckon.events.decisions import Placed, QuotaGranted
from reckon.events.settings import Shares
from tests.jobs import objects as jobs
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    annotate,
    at,
    evicted,
    flavor,
    queue,
    queued,
    team,
    ticket,
)
from tests.scenario import node, play, sim

PATIENCE = {"reckon.dev/reserve-after": "5m"}
PATIENT = annotate(queue("a"), PATIENCE)


def small(name, start, run="20m", **more):
    return at(start, queued(name, 1, "a", gpus=1, script={"run": run}, **more))


def big(**more):
    return at("1m", queued("big", 1, "a", gpus=2, script={"run": "10m"}, **more))


def starts(run):
    """In minutes."""
    pods = {each.placements[0].pod.name[:-2]: s // 60 for s, each in run.decisions(Placed)}
    return pods | {each.ticket.name: s // 60 for s, each in run.decisions(QuotaGranted)}


STREAM = [each for index in range(4) for each in small(f"s{index}", f"{10 * index}m")]


def test_without_the_option_a_stream_of_small_jobs_keeps_a_large_one_waiting():
    assert starts(play(node("n", 2), queue("a"), STREAM, big()))["big"] == 50


@pytest.mark.parametrize("stated_by", ["queue", "settings", "group"])
def test_the_large_job_starts_as_soon_as_those_before_it_have_ended(stated_by):
    sla = {"sla-waiting-time": "5m"} if stated_by == "group" else {}
    shares = Shares(patience_ms=300_000 if stated_by == "settings" else None)
    large = [annotate(each, sla) for each in big()]
    run = play(
        node("n", 2), PATIENT if stated_by == "queue" else queue("a"), STREAM, large, shares=shares
    )
    assert (starts(run)["big"], starts(run)["s1"], evicted(run)) == (20, 30, [])


@pytest.mark.parametrize(("deadline_s", "start"), [(300, 10), (900, 30)])
def test_a_job_backfills_if_it_will_end_in_time(deadline_s, start):
    first = small("first", "0m", activeDeadlineSeconds=1201)
    filler = small("filler", "10m", "4m", activeDeadlineSeconds=deadline_s)
    found = starts(play(node("n", 2), PATIENT, first, big(), filler))
    assert (found["filler"], found["big"]) == (start, 20)


def test_a_job_backfills_if_it_can_be_preempted():
    work = small("first", "0m", priority="high"), big(priority="high"), small("filler", "10m", "9h")
    run = play(PRIORITIES, node("n", 2), PATIENT, *work, shares=PREEMPT)
    assert (starts(run), evicted(run)) == ({"first": 0, "filler": 10, "big": 20}, ["filler-0"])


def test_a_job_that_is_larger_than_its_queues_share_gets_a_reservation_too():
    others = [
        at(f"{10 * index}m", queued(f"s{index}", 1, "b", gpus=1, script={"run": "20m"}))
        for index in range(4)
    ]
    assert starts(play(node("n", 2), PATIENT, queue("b"), *others, big()))["big"] == 20


@pytest.mark.parametrize(("wanted", "victims"), [(1, []), (2, ["mid-1"])])
def test_a_preemptor_takes_the_reserved_room_of_a_lower_priority_first(wanted, victims):
    def on(name):
        return {"nodeSelector": {"kubernetes.io/hostname": name}}

    mid = queued("mid", 2, "a", 1, "mid", gpus=1, **on("m"))
    work = small("first", "0m", "9h", priority="high", **on("n")), mid, big(priority="low")
    late = at("10m", queued("urgent", wanted, "a", priority="high", gpus=1))
    nodes = node("n", 2), node("m", 2)
    run = play(PRIORITIES, *nodes, PATIENT, *work, late, shares=PREEMPT, until="1h")
    assert (starts(run)["urgent"], evicted(run)) == (10, victims)


def test_a_job_that_can_never_fit_reserves_nothing():
    huge = queued("huge", 1, "a", gpus=3)
    assert starts(play(node("n", 2), PATIENT, huge, small("s", "10m"))) == {"s": 10}


def completed(run):
    return {name for name, job in run.all("Job").items() if "completionTime" in job["status"]}


def patient_cluster():
    patient = annotate(jobs.cluster_queue(), PATIENCE)
    kinds = jobs.flavor(), patient, jobs.local_queue(), jobs.urgent_class()
    return [node("n", cpu=4, labels=jobs.ZONE), *kinds]


def test_a_victims_reservation_does_not_keep_its_preemptors_pods_out():
    work = jobs.job("low", 3, "1h"), at("10m", jobs.urgent(pods=4, run="5m"))
    run = play(patient_cluster(), *work, until="3h")
    assert (completed(run), len(evicted(run))) == ({"low", "urgent"}, 3)


def test_a_reservation_lets_the_job_that_it_waits_for_start_its_later_pods():
    work = jobs.job("long", 2, "10m", completions=4), at("1m", jobs.job("big", 4, "5m"))
    run = play(patient_cluster(), *work, until="26m")
    assert completed(run) == {"long", "big"}


def test_a_cluster_queue_reserves_quota_and_lets_short_workloads_use_it():
    def work(name, start, count, run, limit_s=None):
        limit = {"maximumExecutionTimeSeconds": limit_s} if limit_s else {}
        return sim(ticket(name, "a", count, spec=limit), at=start, run=run)

    queues = flavor(), [annotate(each, PATIENCE) for each in team("a", {"cpu": 2})]
    early = work("first", "0m", 1, "20m", 1201), work("big", "1m", 2, "10m")
    run = play(*queues, *early, work("long", "9m", 1, "1h"), work("short", "10m", 1, "4m", 300))
    assert starts(run) == {"first": 0, "short": 10, "big": 20, "long": 30}
