"""Kueue's own examples of operators' jobs, unchanged, with the queues that its docs give them."""

import pytest

from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.kinds import kind_key
from reckon.connectors.manifests import read_documents
from tests.jobs.objects import holding
from tests.jobs.test_examples import BLOCK, RACK, SINGLE
from tests.scenario import meta, node, play

RAY = {"head": 1, "small-group": 1}
COUNTS = {
    "sample-jobset": {"workers": 1, "driver": 1},
    "sample-pytorchjob": {"master": 1, "worker": 1},
    "sample-tfjob": {"ps": 1, "worker": 2},
    "sample-jaxjob": {"worker": 2},
    "sample-xgboostjob": {"master": 1, "worker": 2},
    "sample-paddlejob": {"worker": 2},
    "sample-mpijob": {"launcher": 1, "worker": 2},
    "ray-cluster-sample": RAY,
    "ray-job-sample": RAY | {"submitter": 1},
    "ray-job-autoscaling-sample": RAY | {"submitter": 1},
    "ray-service-sample": RAY,
    "sample-sparkapplication": {"driver": 1, "executor": 2},
}


def read(shared, name):
    return [each.body for each in read_documents([str(shared / f"examples/kueue/{name}.yaml")])]


def assignments_once_started(run, job):
    (stored,), (workload,) = run.all(job["kind"]).values(), run.all("Workload").values()
    assert "Admitted" in holding(workload), workload["status"]
    assert not BY_KEY[kind_key(job["apiVersion"], job["kind"])].is_suspended(stored)
    return workload["status"]["admission"]["podSetAssignments"]


@pytest.mark.parametrize(("name", "counts"), COUNTS.items())
def test_it_is_admitted_and_started(shared, name, counts):
    (job,) = read(shared, f"jobs/{name}")
    run = play(node("n"), read(shared, SINGLE), job, until="1s")
    admitted = assignments_once_started(run, job)
    assert [(each["name"], each["count"]) for each in admitted] == [*counts.items()]


@pytest.mark.parametrize("name", ["required", "sliced", "combined"])
def test_a_job_set_is_given_a_place_in_the_topology(shared, name):
    group = {"cloud.provider.com/node-group": "tas-group"}
    nodes = [
        node(f"n{n}", cpu=3, labels=group | {BLOCK: f"b{n // 4}", RACK: f"r{n // 2}"})
        for n in range(8)
    ]
    *queues, local = read(shared, "tas/sample-queues")
    (job,) = read(shared, f"jobs/sample-jobset-tas-{name}")
    run = play(nodes, queues, meta(local, name="user-queue"), job, until="1s")
    assert all("topologyAssignment" in each for each in assignments_once_started(run, job))
