"""Reckon starts on a cluster whose work Kueue or Volcano began, and carries on with it."""

import pytest

from reckon.connectors.kinds import BRAKE
from tests.adoption import running
from tests.adoption.predecessors import K
from tests.jobs import objects
from tests.scenario import play

OF_KUEUE = {
    "a job": (running.kueue_job, {}, 2),
    "a job whose pods do not name their Workload": (running.kueue_job, {"marked": False}, 2),
    "a job placed by topology": (running.kueue_job, {"by_topology": True}, 2),
    "a pod": (running.kueue_pod, {"annotations": {f"{K}role-hash": "0a1b2c3d"}}, 1),
    "a pod from before all had a role hash": (running.kueue_pod, {}, 1),
    "a group of pods": (running.kueue_pod_group, {}, 2),
}


def uids(bodies, kind="Pod"):
    return {each["metadata"]["uid"] for each in bodies if each["kind"] == kind}


def still_running(run):
    return uids(pod for pod in run.all("Pod").values() if pod["status"]["phase"] == "Running")


@pytest.mark.parametrize("case", OF_KUEUE)
def test_kueues_work_runs_on_holds_its_quota_and_gives_it_back_when_it_ends(case):
    build, how, cpu = OF_KUEUE[case]
    work = build(run="2h", **how)
    run = play(objects.cluster(cpu=2), work, objects.job("next"), until="1h")
    assert still_running(run) == uids(work)
    assert objects.used_cpu(run) == cpu

    run.until("3h")
    assert len(objects.pods_of(run, "next")) == 2


def test_a_job_that_kueue_admitted_in_part_keeps_its_size_and_is_restored_to_its_full_one():
    work = running.kueue_job(pods=4, admitted=2)
    run = play(objects.cluster(cpu=2), work, until="1h")
    assert still_running(run) == uids(work)

    objects.patch(run, objects.workload(run), spec={"active": False})
    spec = objects.spec_of(run.until("2h"))
    assert (spec["suspend"], spec["parallelism"]) == (True, 4)
    assert "nodeSelector" not in spec["template"]["spec"]


def test_the_replacement_of_a_pod_that_kueue_placed_by_topology_gets_past_the_gate():
    run = play(objects.cluster(), running.kueue_job(by_topology=True), until="1m")
    objects.delete(run, run.all("Pod")["j-0"])
    assert len(objects.pods_of(run.until("10m"))) == 2


def test_a_volcano_job_in_its_second_run_goes_on_and_completes():
    work = running.volcano_job(run="2h")
    run = play(objects.cluster(), work, until="1h")
    assert still_running(run) == uids(work)
    assert uids(run.all("PodGroup").values(), "PodGroup") == uids(work, "PodGroup")

    status = run.until("3h").all("Job")["v"]["status"]
    assert (status["state"]["phase"], status["retryCount"]) == ("Completed", 1)


@pytest.mark.parametrize("build", [running.mismatched_job, lambda: running.volcano_job(version=2)])
def test_what_reckon_would_not_have_left_running_runs_until_evictions_are_resumed(build):
    work = build()
    run = play(objects.cluster(), running.paused(), work, until="1h")
    assert still_running(run) == uids(work)

    brake = run.all("Brake")["take-over"]
    client, kind = run.world.client, BRAKE
    run.world.run(lambda: client.delete(kind, "", "take-over", brake["metadata"]["uid"]), 3_600_000)
    assert still_running(run.until("2h")).isdisjoint(uids(work))
