"""The eviction cap stops a storm by tripping a brake."""

import pytest
from msgspec.structs import replace

from reckon.audit.incidents import preview
from reckon.configuration import read_settings
from reckon.connectors import kinds
from reckon.connectors.input_error import InputError
from reckon.events.incidents import BrakeTripped
from reckon.events.settings import EvictionCap
from tests.dra.interruptions import start
from tests.incidents.objects import do, ended, resume, said, typo
from tests.jobs import objects as jobs
from tests.metrics.test_metrics import Watched
from tests.quota.objects import PREEMPT, PRIORITIES, STATED, admitted, queue, queued
from tests.scenario import GPU, gang, node, play, pod, sim
from tests.scope.objects import CANARY, inside, site
from tests.snapshots.exactness import check_restores
from tests.volcano_jobs import jobs as volcano

FIVE = EvictionCap(pods=5, percent=0)


@pytest.mark.slow
def test_a_quota_of_zero_evicts_no_more_than_the_cap_however_long_it_stands():
    run = play(typo(7), eviction_cap=EvictionCap(3, 0))
    assert ended(run) == 3
    assert sum(name.startswith("old") for name in admitted(run)) == 4
    reason = "The cap is 3 running pods in 300s; 3 had been ended, and 1 more were to be"
    assert run.all("Brake")["eviction-cap"]["spec"] == {"pause": "Evictions", "reason": reason}
    assert f"paused by Brake eviction-cap: {reason}." in said(run, "workload/new6")
    check_restores(run.store, about=3, following=1)

    do(run, resume)  # Without mending the quota: it gets another cap's worth, and trips again.
    assert (ended(run.until("31d")), len(run.decisions(BrakeTripped))) == (6, 2)


def test_without_a_cap_the_same_typo_evicts_everybody():
    assert ended(play(typo(4), eviction_cap=EvictionCap(0, 0))) == 4


def test_the_same_for_a_volcano_queue_and_for_a_share_of_what_runs():
    def deserving(name, gpus):
        return queue(name, deserved={GPU: gpus})

    old = [each for n in range(10) for each in queued(f"old{n}", 2, "big", gpus=1)]
    new = [sim(each, at="2m") for n in range(10) for each in queued(f"new{n}", 2, "other", gpus=1)]
    mistake = [sim(deserving("big", 0), at="1m"), sim(deserving("other", 20), at="1m")]
    queues = deserving("big", 20), deserving("other", 0)
    cap = EvictionCap(pods=1, percent=20)
    run = play(node("a", gpus=20), *queues, old, mistake, new, shares=STATED, eviction_cap=cap)
    assert (ended(run), list(run.all("Brake"))) == (4, ["eviction-cap"])


def test_a_drain_is_capped_within_its_one_round_and_leaves_no_job_half_stopped():
    drain = sim(jobs.cluster_queue(20, stopPolicy="HoldAndDrain"), at="1m")
    run = play(jobs.cluster(20), [jobs.job(f"j{n}") for n in range(6)], drain, eviction_cap=FIVE)
    assert (len(run.nodes), len(admitted(run))) == (8, 4)
    assert sum(each["spec"]["suspend"] for each in run.all("Job").values()) == 2
    assert list(preview(run.state))[-1].endswith("the cap allows 5 of them, and would then trip.")


def test_evictions_that_are_spread_out_never_trip_it():
    low = [pod(f"low{n}", gpus=1) for n in range(6)]
    high = [
        sim(pod(f"p{n}", gpus=1, priorityClassName="high"), at=f"{3 * n + 1}m") for n in range(6)
    ]
    run = play(
        PRIORITIES, node("a", gpus=6), low, high, shares=PREEMPT, eviction_cap=EvictionCap(2, 0)
    )
    assert (ended(run), run.all("Brake")) == (6, {})


def test_a_gang_that_is_larger_than_the_cap_is_spared_whole():
    urgent = sim(pod("urgent", gpus=1, priorityClassName="high"), at="1m")
    objects = PRIORITIES, node("a", gpus=6), gang("low", 6, gpus=1), urgent
    run = play(*objects, shares=PREEMPT, eviction_cap=FIVE)
    assert (ended(run), len(run.nodes)) == (0, 6)
    assert "6 were to be ended together, so evictionCap must be raised" in run.why("urgent")
    assert "6 of them would go together, and the cap is 5" in list(preview(run.state))[-1]

    run.settings = replace(run.settings, eviction_cap=EvictionCap(6, 0))
    do(run.until("31d"), resume)
    assert (list(run.until("32d").nodes), run.all("Brake")) == (["urgent"], {})


def test_a_canarys_percentage_is_of_its_own_pods():
    ours = inside("ours", [pod(f"p{n}") for n in range(2)])
    theirs = inside("theirs", [pod(f"p{n}", nodeName="theirs") for n in range(8)])
    run = play(site(), ours, theirs, scope=CANARY, eviction_cap=EvictionCap(0, 50))
    assert run.state.clusters["default"].brakes.cap() == 1


def test_what_a_job_asks_for_itself_is_not_counted():
    large = volcano.job(volcano.task(replicas=8))
    run = play(node("a"), large, volcano.command("AbortJob", "1m"), eviction_cap=FIVE)
    assert (run.nodes, run.all("Brake")) == ({}, {})


@pytest.mark.slow
def test_without_the_crd_it_pauses_for_one_interval_at_a_time():
    run = start(typo(5), eviction_cap=EvictionCap(2, 0))
    run.world.client.serve(kinds.BRAKE)
    assert ended(run.until("6m")) == 2
    assert "does not have that Brake as an object" in said(run, "workload/new4")
    assert (ended(run.until("8m")), ended(run.until("13m"))) == (4, 5)
    check_restores(run.store, about=3, following=1)


def test_the_metrics_show_it():
    run, scraped = start(typo(3), eviction_cap=EvictionCap(2, 0), webhooks=True), []

    async def story():
        replica = Watched(run, "only")
        replica.daemon.reconfigure(run.settings)
        for pause_ms in 90_000, 90_000:
            await run.world.clock.sleep(pause_ms)
            scraped.append(await replica.scrape())

    run.world.run(story, 200_000)
    assert [each("reckon_brake", brake="eviction-cap") for each in scraped] == [0, 1]
    assert scraped[0]("reckon_eviction_cap_pods") == 2


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("{pods: 40}", EvictionCap(40, 0)),
        ("{percent: 10, interval: 1h}", EvictionCap(0, 10, 3_600_000)),
        ("{interval: 1m}", EvictionCap(interval_ms=60_000)),
        ("{pods: 0}", EvictionCap(0, 0)),
        ("{percent: 101}", "evictionCap.percent"),
        ("{pod: 3}", "evictionCap.pod: unknown field"),
        ("{interval: 0}", "must be more than 0"),
        ("40", "evictionCap"),
    ],
)
def test_its_configuration(tmp_path, stated, expected):
    file = tmp_path / "config.yaml"
    file.write_text(f"apiVersion: reckon.dev/v1alpha1\nkind: Configuration\nevictionCap: {stated}")
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_settings([str(file)])
    else:
        assert read_settings([str(file)]).eviction_cap == expected
