"""A batch Job's life under the simulated Job controller."""

import pytest

from reckon.audit.verification import verify
from reckon.connectors.jobs import names
from reckon.connectors.jobs.batch import COMPLETIONS_FOLLOW, MIN_PARALLELISM
from reckon.connectors.kinds import POD
from reckon.events.decisions import Evicted, QuotaReturned
from reckon.events.jobs import JobStopped, PodsCleared
from reckon.events.settings import Settings
from reckon.service import Service
from tests.jobs.contract import SETTINGS, serve
from tests.jobs.objects import (
    SPOT,
    ZONE,
    cluster,
    holding,
    job,
    patch,
    pods_of,
    reasons,
    spec_of,
    template,
    urgent,
    used_cpu,
    workload,
)
from tests.scenario import Run, meta, play, sim
from tests.simulated.scenes import manifest


def test_a_job_is_held_until_there_is_quota_and_then_runs_on_its_flavor():
    run = play(cluster(), job("first", 3, run="10m"), sim(job(run="1m"), at="1s"), until="5m")
    assert spec_of(run)["suspend"]
    assert "QuotaReserved" not in holding(workload(run))

    run.until("10m30s")
    assert holding(workload(run, "first"))["Finished"] == "Succeeded"
    assert holding(workload(run)).keys() == {"QuotaReserved", "Admitted", "PodsReady"}
    assert len(pods_of(run)) == 2
    for pod in pods_of(run).values():
        assert (pod["spec"]["schedulerName"], pod["spec"]["nodeSelector"]) == ("reckon", ZONE)
        assert SPOT in pod["spec"]["tolerations"]
        assert pod["metadata"]["annotations"][names.WORKLOAD] == workload(run)["metadata"]["name"]

    run.until("1h")
    assert reasons(run) == {"CreatedWorkload", "Started", "FinishedWorkload"}


def test_a_preempted_job_is_suspended_and_loses_none_of_its_retries():
    victim = job(pods=3, run="1h", backoffLimit=0)
    victim["spec"]["template"] = sim(victim["spec"]["template"], grace="20s")
    run = play(cluster(), victim, sim(urgent(run="1m"), at="1m"), until="90s")

    assert spec_of(run)["suspend"]
    assert "nodeSelector" not in spec_of(run)["template"]["spec"]
    times = [run.decisions(kind)[0][0] for kind in (Evicted, JobStopped, QuotaReturned)]
    assert times == [60, 60, 80]
    assert len(pods_of(run, "urgent")) == 2

    run.until("2h")
    assert holding(workload(run))["Finished"] == "Succeeded"
    assert "failed" not in run.all("Job")["j"]["status"]
    assert not run.decisions(PodsCleared)


def partial(pods=10, least=8, synced=False, **spec):
    annotations = {MIN_PARALLELISM: str(least)} | ({COMPLETIONS_FOLLOW: "true"} if synced else {})
    mode = {"completionMode": "Indexed"} if synced else {}
    return job(pods=pods, annotations=annotations, **mode, **spec)


def sizes(run):
    return spec_of(run)["parallelism"], spec_of(run)["completions"]


@pytest.mark.parametrize("synced", [False, True])
def test_issue_3151_a_job_admitted_in_part_gets_its_full_size_back(synced):
    run = play(cluster(9), partial(synced=synced), until="1m")
    assert sizes(run) == (9, 9 if synced else 10)

    patch(run, workload(run), spec={"active": False})
    assert sizes(run.until("2m")) == (10, 10)
    assert spec_of(run)["suspend"]

    patch(run, workload(run), spec={"active": True})
    assert sizes(run.until("3m")) == (9, 9 if synced else 10)
    assert len(pods_of(run)) == used_cpu(run) == 9


@pytest.mark.parametrize("synced", [False, True])
def test_partial_preemption_lowers_parallelism_and_takes_the_very_pods_that_were_chosen(synced):
    victim = partial(12, 4, synced, backoffLimit=0)
    run = play(cluster(12), victim, sim(urgent(pods=3), at="1m"), until="10m")

    ((_, eviction),) = run.decisions(Evicted)
    assert sizes(run) == (9, 9 if synced else 12)
    assert len(pods_of(run)) == 9
    assert pods_of(run).keys().isdisjoint(pod.name for pod in eviction.pods)
    assert len(pods_of(run, "urgent")) == 3
    assert not run.decisions(JobStopped | PodsCleared)


def test_a_job_that_is_mostly_done_is_readmitted_without_losing_its_remaining_indexes():
    victim = partial(4, 2, synced=True, run="10m")
    run = play(cluster(), victim, until="1m")
    for pod in list(pods_of(run).values())[:3]:
        patch(run, pod, status={"phase": "Succeeded"})
    patch(run, workload(run.until("2m")), spec={"active": False})
    patch(run, workload(run.until("3m")), spec={"active": True})
    assert sizes(run.until("4m")) == (4, 4)
    assert len(pods_of(run)) == used_cpu(run) == 1


def test_quota_that_a_job_no_longer_needs_goes_to_the_next():
    run = play(cluster(), job(pods=4, completions=5, run="10m"), job("next", 3), until="15m")
    assert workload(run)["status"]["reclaimablePods"] == [{"name": "main", "count": 3}]
    assert (len(pods_of(run)), len(pods_of(run, "next"))) == (1, 3)


def test_a_pod_that_fails_is_waited_for_and_recovers():
    run = play(cluster(), job(), until="1m")
    patch(run, next(iter(pods_of(run).values())), status={"phase": "Failed"})
    assert "PodsReady" not in holding(workload(run.until("65s")))
    assert holding(workload(run.until("2m")))["PodsReady"] == "Recovered"


def test_pods_that_a_controller_leaves_behind_are_deleted_so_that_its_quota_returns():
    run = play(cluster(), job(managedBy="example.com/dead"), until="1s")
    stray = manifest("v1", "Pod", "stray") | spec_of(run)["template"]
    run.world.run(lambda: run.world.client.create(POD, "default", meta(stray, name="stray")), 1000)
    assert run.until("1m").nodes == {"stray": "n"}

    patch(run, workload(run), spec={"active": False})
    run.until("10m")
    ((evicted_s, _),), ((cleared_s, _),) = run.decisions(Evicted), run.decisions(PodsCleared)
    assert cleared_s - evicted_s == 30
    assert run.decisions(QuotaReturned)[0][0] == cleared_s


def test_pods_of_another_scheduler_take_quota_alone():
    foreign = job(template=template(schedulerName="other"))
    run = play(cluster()[1:], foreign, until="1m")
    assert [pod["spec"]["schedulerName"] for pod in run.all("Pod").values()] == ["other"] * 2
    assert used_cpu(run) == 2


def test_pods_that_only_the_default_scheduler_can_place_are_left_to_it():
    grouped = template(schedulingGroup={"podGroupName": "g"})
    run = Run([*cluster(), job(template=grouped)], Settings())
    service = Service(run.world.client, run.world.clock, run.store, Settings(webhooks=True))
    run.world.run(service.run, 60_000)
    schedulers = [pod["spec"]["schedulerName"] for pod in run.all("Pod").values()]
    assert (schedulers, run.nodes, used_cpu(run)) == (["default-scheduler"] * 2, {}, 2)


def test_issue_14609_a_job_that_takes_back_reclaimed_pods_waits_for_quota_again():
    """A JobSet's status does so when it restarts. Here the test plays the controller."""
    run = play(
        cluster(3), job(pods=3, managedBy="example.com/test"), job("next", run="10m"), until="1m"
    )
    patch(run, run.all("Job")["j"], status={"succeeded": 2})
    assert len(pods_of(run.until("2m"), "next")) == 2

    patch(run, run.all("Job")["j"], status={"succeeded": 0})
    assert spec_of(run.until("3m"))["suspend"]
    assert used_cpu(run) == 2
    assert not spec_of(run.until("15m"))["suspend"]
    assert used_cpu(run) == 3


def test_a_preemption_is_seen_through_with_a_crash_after_every_write():
    story = partial(4, 3, backoffLimit=0, run="10m"), sim(urgent(run="1m"), at="1m")
    run = Run([*cluster(), *story], SETTINGS)
    run.world.run(lambda: serve(run.world.client, run.world.clock, run.store, crashing=True))
    assert verify(run.store).problem == ""
    assert [holding(workload(run, name))["Finished"] for name in ("j", "urgent")] == [
        "Succeeded"
    ] * 2
    assert len(run.decisions(Evicted)) == 1


def test_a_preemptor_does_not_count_on_a_stopped_jobs_pods_that_never_go():
    stuck = job(template=sim(template(), grace="10h"))
    story = job("other"), sim(stuck, at="1s"), sim(urgent(), at="1m")
    run = play(cluster(), *story, until="1h")
    assert [spec_of(run, name)["suspend"] for name in ("j", "other", "urgent")] == [
        True,
        True,
        False,
    ]
    assert used_cpu(run) == 4
