"""A Brake holds back every way in which Reckon ends a running pod, until it is released."""

import pytest

from reckon.audit.entries import Selection, entries
from reckon.audit.incidents import preview
from reckon.connectors import brakes, kinds
from reckon.connectors.dialects.catalog import BY_KIND_KEY
from reckon.events.decisions import Evicted
from reckon.events.incidents import Pause
from reckon.events.notices import NoticeEnded
from tests.dra.interruptions import start
from tests.incidents.objects import brake, do, resume, said
from tests.jobs import objects as jobs
from tests.native.objects import responding
from tests.pod_jobs.objects import members
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    admitted,
    flavor,
    job,
    queued,
    team,
    ticket,
    waits,
)
from tests.scenario import gang, meta, node, play, pod, sim
from tests.simulated.scenes import owned
from tests.snapshots.exactness import check_restores
from tests.volcano_flows.makers import cron
from tests.volcano_jobs import jobs as volcano


async def delete_workloads(client):
    for found in (await client.list(kinds.WORKLOAD)).items:
        await client.delete(
            kinds.WORKLOAD, *map(found["metadata"].get, ("namespace", "name", "uid"))
        )


def alive(run):
    pods = run.all("Pod").values()
    return {each["metadata"]["uid"] for each in pods if each["status"]["phase"] == "Running"}


def later(*bodies):
    return [sim(each, at="2m") for each in bodies]


def preemption():
    urgent = pod("urgent", gpus=2, priorityClassName="high")
    return [*PRIORITIES, node("a", gpus=2), *gang("low", 2, gpus=1), *later(urgent)]


def broken_gang():
    group, first, second = gang("g", 2)
    return [node("a"), group, owned(first, "ReplicaSet", "r"), sim(second, delete_at="2m")]


def for_surplus():
    elastic = queued("high", 3, minimum=1, priority="high", gpus=1)
    low = queued("low", 1, priority="low", gpus=1)
    return [*PRIORITIES, node("a", gpus=2), *low, *elastic[:2], *later(*elastic[2:])]


A_JOB = [*jobs.cluster(2), jobs.job()]
OF_A_TICKET = [node("a"), flavor(), *team("cq", {"cpu": 2}), *job("w", "cq", 2)]
RESTARTING = volcano.job(
    volcano.task("a", 1),
    volcano.task("b", 1, script={"run": "2m", "exit": "1"}),
    policies=[volcano.on("PodFailed", "RestartJob")],
)
# Each has its objects, its settings, and what somebody does after two minutes.
WAYS = {
    "preemption": (preemption(), {"shares": PREEMPT}, None),
    "preemption for surplus": (for_surplus(), {"shares": PREEMPT}, None),
    "preemption of a job": ([*A_JOB, *later(jobs.urgent())], {}, None),
    "a drain": ([*A_JOB, *later(jobs.cluster_queue(2, stopPolicy="HoldAndDrain"))], {}, None),
    "deactivation": (
        [*OF_A_TICKET, *later(ticket("w", "cq", 2, owned=True, spec={"active": False}))],
        {},
        None,
    ),
    "a time limit": (
        [*jobs.cluster(2), jobs.job(labels={"kueue.x-k8s.io/max-exec-time-seconds": "120"})],
        {},
        None,
    ),
    "a job's deleted Workload": (A_JOB, {}, delete_workloads),
    "a pod group's deleted Workload": ([*jobs.cluster(2), *members(2)], {}, delete_workloads),
    "a broken gang": (broken_gang(), {"repair_timeout_ms": 60_000}, None),
    "a Volcano policy": ([node("a"), RESTARTING], {}, None),
    "a Volcano command": ([node("a"), volcano.job(), volcano.command("AbortJob", "2m")], {}, None),
    "a CronJob that replaces": (
        [node("a"), cron("*/1 * * * *", concurrencyPolicy="Replace")],
        {},
        None,
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_no_running_pod_is_ended_until_the_brake_is_released(way):
    objects, settings, deed = WAYS[way]
    run = start(objects, brake(at="70s", delete_at="10m"), **settings).until("110s")
    before = alive(run)
    if deed:
        do(run, deed)
    survivors = before & alive(run.until("3m"))  # Some scenes end one pod by themselves.
    assert len(survivors) >= max(1, len(before) - (way in ("a broken gang", "a Volcano policy")))
    assert survivors <= alive(run.until("9m"))
    assert "would be ended first" in list(preview(run.state))[-1]
    assert not survivors <= alive(run.until("11m"))


def test_other_work_is_placed_and_the_preemptor_is_told_the_reason_given():
    run = play(preemption(), brake(), later(pod("small")), shares=PREEMPT)
    assert set(run.nodes) == {"low-0", "low-1", "small"}
    told = (
        "It would evict others to start, but evictions are paused by Brake operator: a bad night."
    )
    assert (run.why("urgent"), run.condition("urgent")["reason"]) == (told, "WaitingForPreemption")
    assert told in said(run, "pod/urgent")
    assert "Since 2026-01-01T00:00:00Z, evictions are paused" in said(run, "podgroup/low")
    check_restores(run.store, about=3, following=1)


def test_a_restarting_job_says_that_its_pods_are_not_deleted_yet():
    told = said(play(node("a"), RESTARTING, brake(at="70s"), until="3m"), "vcjob/j")

    assert "It has yet to delete 2 pods, which waits until the Brake is released." in told
    assert "deleted pod" not in told


def test_the_log_has_the_reason_and_the_release():
    run = play(brake(at="1m", delete_at="2m"))
    assert [each.text for each in entries(run.store, Selection(reference="brake/operator"))] == [
        "From now on, evictions are paused by Brake operator: a bad night.",
        "brake operator is gone.",
    ]


def test_a_preemptor_that_was_held_back_starts_when_quota_comes_free():
    queue = team("cq", {"cpu": 1}, preemption={"withinClusterQueue": "LowerPriority"})
    low, high = sim(ticket("low", "cq"), run="5m"), ticket("high", "cq", priority=9)
    run = play(flavor(), queue, low, brake(), later(high), until="3m")
    assert "paused by Brake operator" in waits(run, "high")[1]
    assert admitted(run.until("6m")) == {"high"}


def test_why_says_what_would_befall_a_running_job():
    run = play(WAYS["a drain"][0], brake())
    assert "But for that, it would be evicted" in said(run, "job/j")


def test_with_all_paused_nothing_is_written_and_then_all_catches_up():
    stop = brake(Pause.ALL, at="1m", delete_at="10m")
    run = play(jobs.cluster(), stop, later(pod("p"), jobs.job(), volcano.job(name="v")), until="9m")
    assert (run.nodes, run.all("Workload"), run.all("PodGroup")) == ({}, {}, {})
    assert "It fits, but scheduling is paused by Brake operator" in said(run, "pod/p")
    assert len(run.until("11m").nodes) == 5
    check_restores(run.store, about=3, following=1)


def test_of_several_brakes_the_strongest_counts_and_each_stands_by_itself():
    both = brake(Pause.ALL, "all", at="1m", delete_at="5m"), brake()
    run = play(preemption(), *both, later(pod("small")), shares=PREEMPT, until="4m")
    assert set(run.nodes) == {"low-0", "low-1"}
    assert set(run.until("1h").nodes) == {"low-0", "low-1", "small"}


def test_a_notice_is_withdrawn():
    objects = [responding(e) if e["metadata"]["name"] == "low-0" else e for e in preemption()]
    run = play(objects, brake(at="5m"), shares=PREEMPT, eviction_notice_ms=600_000)
    assert [(second, step.ending) for second, step in run.decisions(NoticeEnded)] == [
        (300, "withdrawn")
    ]
    assert (set(run.nodes), run.all("EvictionRequest")) == ({"low-0", "low-1"}, {})


def test_an_eviction_that_was_decided_before_a_crash_minds_a_brake_applied_since():
    run = start(preemption(), shares=PREEMPT).until("1m")
    patch = run.world.client.patch

    async def die(*_, **__):
        raise InterruptedError

    run.world.client.patch = die
    with pytest.raises(InterruptedError):
        run.until("3m")
    assert len(run.decisions(Evicted)) == 1
    run.world.client.patch = patch
    do(run, lambda client: brakes.set_brake(client, "operator", Pause.EVICTIONS, ""))
    assert set(run.until("1h").nodes) == {"low-0", "low-1"}
    do(run, resume)
    assert set(run.until("2h").nodes) == {"urgent"}


def test_a_reason_is_one_line_of_text_and_an_unreadable_brake_still_holds():
    dialect, body = BY_KIND_KEY[kinds.BRAKE.key], meta(brake(reason="a\n\x1b[2J <b>"), uid="u")
    assert dialect.normalize(body).reason == "a [2J <b>"
    assert dialect.salvage(body | {"spec": {"pause": "Some"}}, "a typo").pause is Pause.EVICTIONS
