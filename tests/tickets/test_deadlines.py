"""Pods that are not ready in time, work that runs too long, and switching a Workload off."""

import pytest

from reckon.configuration import read_settings
from reckon.events.decisions import Evicted, QuotaGranted
from reckon.events.settings import Backoff, PodsReady
from tests.quota.objects import admitted, at, flavor, job, running, status, team, ticket, waits
from tests.scenario import node, play, sim
from tests.tickets.answers import changed, is_active, pods_ready, seconds, stands, tallies

SETUP = [node("n"), flavor(), *team("q", {"cpu": 1})]
W = ticket("w", "q", owned=True)
STARTING = pods_ready("0s", "WaitForStart")
BRISK = PodsReady(60_000, 30_000, backoff=Backoff(10_000, 25_000, 3))


def test_by_default_pods_have_half_an_hour():
    run = play(SETUP, job("w", "q"), STARTING, until="1830s")
    assert (seconds(run, Evicted), running(run)) == ([1800], {})
    assert stands(run, "Evicted", "Requeued") == ["True PodsReadyTimeout", "False PodsReadyTimeout"]
    requeue = {"count": 1, "requeueAt": "2026-01-01T00:31:00Z"}
    assert status(run, "Workload", "w")["requeueState"] == requeue
    assert status(run.until("40m"), "Workload", "w")["requeueState"] == {"count": 1}
    assert stands(run, "Requeued", "Admitted") == ["True BackoffFinished", "True Admitted"]


def test_the_delay_doubles_up_to_its_cap_and_past_the_limit_it_is_deactivated():
    run = play(SETUP, W, STARTING, changed(W, "1h", active=True), until="30m", pods_ready=BRISK)
    assert seconds(run, QuotaGranted) == [0, 70, 150, 235]
    assert (is_active(run), "requeueState" in status(run, "Workload", "w")) == (False, False)
    assert stands(run, "Evicted") == ["True DeactivatedDueToRequeuingLimitExceeded"]
    assert tallies(run) == {
        ("PodsReadyTimeout", "WaitForStart"): 3,
        ("Deactivated", "RequeuingLimitExceeded"): 1,
    }
    assert seconds(run.until("2h"), QuotaGranted)[4:] == [3600, 3670, 3750, 3835]


def test_pods_that_were_ready_have_the_recovery_timeout():
    story = ("5s", "Started"), ("5m", "WaitForRecovery"), ("320s", "Recovered")
    reports = [pods_ready(*each) for each in (*story, ("10m", "WaitForRecovery"))]
    run = play(SETUP, W, STARTING, reports, until="635s", pods_ready=BRISK)
    assert seconds(run, Evicted) == [630]
    assert tallies(run) == {("PodsReadyTimeout", "WaitForRecovery"): 1}


@pytest.mark.parametrize(
    ("objects", "rules"),
    [
        ([W], BRISK),
        ([ticket("w", "q"), STARTING], BRISK),
        ([W, STARTING], None),
        ([W, pods_ready("1s", "WaitForRecovery")], PodsReady(recovery_ms=0)),
    ],
    ids=["nobody reports", "no owner", "switched off", "no recovery timeout"],
)
def test_there_is_no_timeout(objects, rules):
    run = play(SETUP, objects, pods_ready=rules)
    assert (admitted(run), run.decisions(Evicted)) == ({"w"}, [])


@pytest.mark.parametrize(("keeps_place", "first"), [(False, "later"), (True, "w")])
def test_its_place_in_line_is_by_eviction_or_by_creation(keeps_place, first):
    others = at("1s", sim(ticket("next", "q"), run="30s")) + at("2s", ticket("later", "q"))
    rules = PodsReady(60_000, keeps_place=keeps_place, backoff=BRISK.backoff)
    assert admitted(play(SETUP, W, STARTING, others, until="100s", pods_ready=rules)) == {first}


def test_with_block_admission_they_start_one_at_a_time_in_all_queues():
    setup = node("n"), flavor(), team("q", {"cpu": 8}), team("r", {"cpu": 8})
    names = {"a": "q", "b": "r", "c": "q"}
    bodies = [ticket(name, queue, owned=True) for name, queue in names.items()]
    bodies[1] = sim(bodies[1], delete_at="2m")
    reports = [pods_ready("0s", "WaitForStart", name) for name in names]
    reports.append(pods_ready("1m", "Started", "a"))
    run = play(*setup, bodies, reports, until="30s", pods_ready=PodsReady(blocks=True))
    assert (admitted(run), waits(run, "b")[0]) == ({"a"}, "WaitingForPodsReady")
    run.until("5m")
    assert [seconds(run, QuotaGranted, name) for name in names] == [[0], [60], [120]]


def test_the_execution_time_is_summed_over_admissions_and_starts_afresh_on_reactivation():
    setup = flavor(), team("q", {"cpu": 1}, preemption={"withinClusterQueue": "LowerPriority"})
    body = ticket("w", "q", spec={"maximumExecutionTimeSeconds": 100})
    urgent = at("40s", sim(ticket("urgent", "q", priority=9), run="1m"))
    run = play(*setup, body, urgent, changed(body, "1h", active=True), until="50s")
    assert status(run, "Workload", "w")["accumulatedPastExecutionTimeSeconds"] == 40
    assert not is_active(run.until("30m"))
    assert stands(run, "Evicted") == ["True DeactivatedDueToMaximumExecutionTimeExceeded"]
    assert seconds(run.until("2h"), Evicted) == [40, 160, 3700]


def test_switching_it_off_during_a_delay_forgets_its_retries():
    rules = PodsReady(60_000, backoff=Backoff(3_600_000, 3_600_000))
    switches = changed(W, "2m", active=False), changed(W, "3m", active=True)
    run = play(SETUP, W, STARTING, *switches, until="200s", pods_ready=rules)
    assert seconds(run, QuotaGranted) == [0, 180]
    assert "requeueState" not in status(run, "Workload", "w")


def test_one_that_never_had_quota_is_marked_as_deactivated_too():
    run = play(SETUP, ticket("w", "q", spec={"active": False}))
    assert (stands(run, "Evicted"), tallies(run)) == (
        ["True Deactivated"],
        {("Deactivated", ""): 1},
    )


def test_it_is_back_in_its_queue_when_that_is_restarted_even_without_quota():
    drained = at("1m", team("q", {"cpu": 1}, stopPolicy="HoldAndDrain"))
    run = play(SETUP, W, drained, at("2m", team("q", {"cpu": 0})), until="90s")
    assert stands(run, "Requeued") == ["False ClusterQueueStopped"]
    assert stands(run.until("1h"), "Requeued") == ["True ClusterQueueRestarted"]


def test_a_finished_one_is_kept_for_as_long_as_configured():
    run = play(SETUP, sim(ticket("w", "q"), run="1m"), until="119s", keep_finished_ms=60_000)
    assert list(run.all("Workload")) == ["w"]
    assert run.until("121s").all("Workload") == {}


@pytest.mark.parametrize(
    ("version", "text", "rules"),
    [
        ("v1beta2", "waitForPodsReady: {timeout: 1m}", PodsReady(60_000, 60_000)),
        ("v1beta2", "featureGates: {DisableWaitForPodsReady: true}", None),
        (
            "v1beta2",
            "waitForPodsReady: {recoveryTimeout: 0s, blockAdmission: true, requeuingStrategy:"
            " {timestamp: Creation, backoffBaseSeconds: 1, backoffLimitCount: 0}}",
            PodsReady(1_800_000, 0, True, True, Backoff(1_000, 3_600_000, 0)),
        ),
        ("v1beta1", "waitForPodsReady: {enable: true}", PodsReady(300_000, 300_000, True)),
        ("v1beta1", "waitForPodsReady: {timeout: 1m}", None),
    ],
)
def test_kueues_configuration_is_read(version, text, rules, tmp_path, caplog):
    path = tmp_path / "kueue.yaml"
    header = f"apiVersion: config.kueue.x-k8s.io/{version}\nkind: Configuration"
    retention = "objectRetentionPolicies: {workloads: {afterFinished: 1h}}"
    path.write_text(f"{header}\n{text}\n{retention}")
    settings = read_settings([str(path)])
    assert (settings.pods_ready, settings.keep_finished_ms, caplog.text) == (rules, 3_600_000, "")
