"""The same life, seen from a Job."""

from reckon.connectors.manifests import read_documents
from reckon.events.decisions import Evicted, QuotaGranted
from reckon.events.settings import Backoff, PodsReady
from tests.jobs.objects import cluster, job
from tests.quota.objects import at
from tests.scenario import node, play
from tests.tickets.answers import autoscaler, seconds, stands, tallies


def unschedulable(body):
    """Nobody ever takes the gate off its pods."""
    body["spec"]["template"]["spec"]["schedulingGates"] = [{"name": "example.com/never"}]
    return body


def test_a_job_that_runs_is_never_timed_out():
    run = play(cluster(), job())
    assert (len(run.nodes), run.decisions(Evicted)) == (2, [])


def test_a_job_whose_pods_never_start_is_retried_and_then_left_suspended():
    rules = PodsReady(60_000, backoff=Backoff(10_000, 10_000, 1))
    run = play(cluster(), unschedulable(job()), pods_ready=rules)
    (name,) = run.all("Workload")
    assert seconds(run, QuotaGranted, name) == [0, 70]
    assert stands(run, "Evicted", name=name) == ["True DeactivatedDueToRequeuingLimitExceeded"]
    assert (run.all("Job")["j"]["spec"]["suspend"], run.all("Pod")) == (True, {})


def test_with_block_admission_a_job_that_does_not_start_holds_up_the_next():
    rules = PodsReady(60_000, blocks=True, backoff=Backoff(0, 0, 0))
    run = play(cluster(8), unschedulable(job("a")), job("b"), job("c"), pods_ready=rules)
    assert [seconds(run, QuotaGranted, name) for name in run.all("Workload")] == [[0], [60], [60]]


def test_a_jobs_label_limits_its_time():
    run = play(cluster(), job(labels={"kueue.x-k8s.io/max-exec-time-seconds": "90"}))
    (name,) = run.all("Workload")
    assert seconds(run, Evicted, name) == [90]
    assert tallies(run, name) == {("Deactivated", "MaximumExecutionTimeExceeded"): 1}
    assert (run.all("Job")["j"]["spec"]["suspend"], run.all("Pod")) == (True, {})


def test_kueues_provisioning_example_runs_on_the_nodes_that_come(shared):
    bodies = [each.body for each in read_documents([str(shared / "examples/kueue/provisioning")])]
    (request,) = play(bodies).all("ProvisioningRequest")
    run = play(bodies, at("1m", node("new", gpus=8)), autoscaler("2m", "Provisioned", request))
    notes = [each["metadata"]["annotations"] for each in run.all("Pod").values()]
    assert {each["autoscaling.x-k8s.io/consume-provisioning-request"] for each in notes} == {
        request
    }
    assert set(run.nodes.values()) == {"new"}
