"""A batch Job's life under the simulated Job controller."""

from reckon.connectors.jobs import names
from reckon.events.decisions import Evicted, QuotaReturned
from reckon.events.jobs import JobStopped, PodsCleared
from tests.jobs.objects import (
    SPOT,
    ZONE,
    cluster,
    holding,
    job,
    pods_of,
    reasons,
    spec_of,
    urgent,
    workload,
)
from tests.scenario import play, sim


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
