"""Volcano's own examples, unchanged."""

import json
from pathlib import Path

import pytest

from reckon.connectors.manifests import read_documents
from reckon.events.batch import BatchPodsCreated
from reckon.events.flows import FlowAdvanced
from tests.scenario import node
from tests.simulated.scenes import manifest
from tests.volcano_flows.makers import MIDNIGHT
from tests.volcano_jobs.jobs import deleting, job, reporting, tell

NODE = node("n", labels={"kubernetes.io/os": "linux"})


@pytest.fixture
def example(shared):
    def bodies(name):
        return [each.body for each in read_documents([str(shared / "examples/volcano" / name)])]

    return lambda name, **options: tell(NODE, *bodies(name), **options)


def succeeding(pod):
    return reporting(pod, phase="Succeeded")


def phases(run):
    return {each["status"]["state"]["phase"] for each in run.all("Job").values()}


@pytest.mark.parametrize(
    ("name", "pods", "victim", "restarted"),
    [
        ("job.yaml", 6, "test-job-default-nginx-5", 6),
        ("job-plugin.yaml", 3, "test-job-plugin-default-nginx-0", 3),
        ("hierarchical-jobs", 24, "sci-dev-job-default-nginx-0", 6),
        ("integrations/ray", 3, "ray-cluster-job-head-0", 3),
        ("integrations/tensorflow/dist-mnist", 3, "tensorflow-dist-mnist-ps-0", 3),
    ],
)
def test_it_runs_and_restarts_when_it_loses_a_pod(example, name, pods, victim, restarted):
    run = example(name, deeds={"1m": deleting(victim)})
    assert list(run.pods.values()) == ["Running"] * pods
    assert (phases(run), sum(run.retries.values())) == ({"Running"}, restarted)


@pytest.mark.parametrize("name", ["integrations/mpi", "task-start-dependency/mpi.yaml"])
def test_an_mpi_job_completes_with_its_master(example, name):
    run = example(name, deeds={"1m": succeeding("lm-mpi-job-mpimaster-0")})
    assert (phases(run), run.pods) == ({"Completed"}, {"lm-mpi-job-mpimaster-0": "Succeeded"})


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("job.yaml", ["job-nginx1", "job-nginx2", "job-nginx3"]),
        ("mpi.yaml", ["mpiworker", "mpimaster"]),
    ],
)
def test_tasks_start_in_the_order_of_their_dependencies(example, name, order):
    run = example(f"task-start-dependency/{name}")
    steps = [{each.task for each in step.replicas} for _, step in run.decisions(BatchPodsCreated)]
    assert steps == [{task} for task in order]
    assert list(run.pods.values()) == ["Running"] * 11


def test_the_cron_job_runs_every_five_minutes_never_twice_at_once_and_keeps_five(example):
    def run_of(minute):
        return f"volcano-cronjob-example-{MIDNIGHT + minute}"

    # The first run outlasts the second's deadline, and the others take a minute.
    ends = {5: 12} | {minute: minute + 1 for minute in range(15, 45, 5)}
    deeds = {f"{end}m": succeeding(f"{run_of(start)}-task-1-0") for start, end in ends.items()}
    run = example("cronjob", deeds=deeds, until="11m")
    assert list(run.all("Job")) == [run_of(5)]
    run.until("44m").verified()
    assert (sorted(run.all("Job")), phases(run)) == (
        [*map(run_of, range(20, 45, 5))],
        {"Completed"},
    )
    assert "MissSchedule" in [each["reason"] for each in run.events("volcano-cronjob-example")]


def test_the_flow_runs_in_its_order_and_then_deletes_its_jobs(example):
    pods = enumerate((f"test-{name}-default-nginx-0" for name in "abcde"), 1)
    run = example("jobflow", deeds={f"{minute}m": succeeding(pod) for minute, pod in pods})
    advances = run.decisions(FlowAdvanced)
    started = {stage.template: second for second, each in advances for stage in each.stages}
    assert started == {"a": 0, "b": 60, "c": 120, "d": 120, "e": 240}
    assert run.all("JobFlow")["test"]["status"]["state"] == {"phase": "Succeed"}
    assert (run.all("Job"), run.pods) == ({}, {})


def test_the_deployment_runs_in_its_queue(example):
    run = example("deployment")
    (group,) = run.all("PodGroup").values()
    assert (list(run.pods.values()), group["spec"]["queue"]) == (["Running"], "test")
    assert run.all("Queue")["test"]["status"]["allocated"]["cpu"] == "300m"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("duplicatedPolicyEvent", "duplicate event PodFailed"),
        ("duplicatedTaskName", "duplicated task name task-1"),
        ("minAvailable", "5 is greater than the total replicas in tasks, 4"),
    ],
)
def test_the_invalid_jobs_exit_2_with_the_cause(reckon, shared, name, cause):
    Path("invalid").symlink_to(shared / "examples/volcano/invalid_jobs")
    done = reckon(f"simulate invalid/{name}-webhook-deny.yaml -o json")
    assert (done.code, done.out) == (2, "")
    assert cause in done.err


def test_the_output_repeats_and_leaves_out_the_inputs_secrets(reckon):
    secret = manifest("v1", "Secret", "s", stringData={"token": "hunter2"})
    items = [NODE, secret, job(plugins={"ssh": []})]
    Path("in.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    first, second = (reckon("simulate in.json -o json") for _ in range(2))
    assert first.out == second.out
    assert "authorized_keys" in first.out
    assert "hunter2" not in first.out + first.err
