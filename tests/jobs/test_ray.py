"""RayCluster, RayJob and RayService, with the test in KubeRay's part."""

import pytest

from reckon.connectors.input_error import InputError
from reckon.connectors.jobs import names
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import World
from reckon.events.jobs import JobStopped
from tests.jobs.objects import cluster, delete, holding, patch, used_cpu, workload, workloads
from tests.jobs.operators import counts, create, create_pods, queued, resources, sample
from tests.jobs.samples import pod_template
from tests.scenario import play

ELASTIC = {names.ELASTIC: "true"}
SPEC = sample("RayCluster").job["spec"]
AUTOSCALING = SPEC | {"enableInTreeAutoscaling": True}
EXISTING = {"ray.io/cluster": "shared"}


def groups(name="small", **fields):
    return [{"groupName": name, "template": pod_template()} | fields]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (queued("RayCluster", **AUTOSCALING), "only an elastic job may autoscale"),
        (queued("RayService", rayClusterConfig=AUTOSCALING), "only an elastic job may autoscale"),
        (queued("RayCluster", workerGroupSpecs=groups("head")), "reserved for the head group"),
        (queued("RayCluster", workerGroupSpecs=groups() * 2), "2 pod sets are named small"),
        (queued("RayJob", shutdownAfterJobFinishes=False), "would outlive its quota"),
        (queued("RayJob", clusterSelector=EXISTING), "should not use an existing one"),
        (queued("RayJob", rayClusterSpec=None), "is required"),
    ],
)
def test_a_wrong_job_is_refused_with_the_cause(body, cause):
    with pytest.raises(InputError, match=cause):
        World([Document.of(body)])


def test_a_job_for_an_existing_cluster_is_left_alone():
    run = play(cluster(), queued("RayJob", clusterSelector=EXISTING, rayClusterSpec=None))
    assert "suspend" not in run.all("RayJob")["j"]["spec"]
    assert not run.all("Workload")


def test_what_kuberay_adds_to_the_head_is_charged_and_not_written_into_the_job():
    head = pod_template()
    head["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "1"}}
    spec = AUTOSCALING | {"headGroupSpec": {"template": head}, "gcsFaultToleranceOptions": {}}
    job = queued("RayJob", ELASTIC, rayClusterSpec=spec, submissionMode="SidecarMode")
    run = play(cluster(9), job, until="1s")
    assert {name: each["requests"] for name, each in resources(run, "head").items()} == {
        "main": {"cpu": "1", "memory": "256Mi"},
        "autoscaler": {"cpu": "500m", "memory": "512Mi"},
        "ray-job-submitter": {"cpu": "500m", "memory": "200Mi"},
    }
    assert counts(run) == {"head": 1, "small": 4}
    started = run.all("RayJob")["j"]["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]
    assert started["spec"]["containers"] == head["spec"]["containers"]
    assert started["spec"]["schedulingGates"] == [{"name": names.ELASTIC}]
    assert started["metadata"]["labels"][names.POD_SET] == "head"


@pytest.mark.parametrize(
    ("fields", "pods"),
    [
        ({"replicas": 0, "minReplicas": 2}, 2),
        ({"replicas": 9, "maxReplicas": 3, "numOfHosts": 2}, 6),
        ({"replicas": 2, "minReplicas": 2, "suspend": True}, 0),
    ],
)
def test_a_group_is_charged_for_the_pods_that_kuberay_will_run(fields, pods):
    job = queued("RayCluster", workerGroupSpecs=groups("Small", **fields))
    assert counts(play(job, until="1s")) == {"head": 1, "small": pods}


def make_cluster(run, owner, spec, workers):
    child = create(run, owner, "ray.io/v1", "RayCluster", "c", spec=spec)
    create_pods(run, child, spec["headGroupSpec"]["template"], "head")
    create_pods(run, child, spec["workerGroupSpecs"][0]["template"], *workers)
    return child


def test_a_jobs_cluster_and_submitter_run_on_its_workload_and_it_is_restored_as_it_was():
    run = play(cluster(6), queued("RayJob"), until="1s")
    job = run.all("RayJob")["j"]
    child = make_cluster(run, job, job["spec"]["rayClusterSpec"], "abcd")
    assert not child["spec"].get("suspend")
    assert len(run.until("1m").nodes) == 5

    spec = {"template": job["spec"]["submitterPodTemplate"]}
    submitter = create(run, job, "batch/v1", "Job", "submit", spec=spec)
    assert len(run.until("2m").nodes) == 6
    assert len(run.all("Workload")) == 1

    patch(run, workload(run), spec={"active": False})
    run.until("2m1s")
    delete(run, child)
    delete(run, submitter)
    assert "submitterPodTemplate" not in run.until("3m").all("RayJob")["j"]["spec"]
    assert used_cpu(run) == 0


def test_a_job_that_kuberay_finds_invalid_gives_its_quota_back():
    run = play(cluster(6), queued("RayJob"), until="1s")
    patch(run, run.all("RayJob")["j"], status={"jobDeploymentStatus": "ValidationFailed"})
    assert holding(workload(run.until("1m")))["Finished"] == "Failed"


@pytest.mark.parametrize(
    ("kind", "field", "status"),
    [
        ("RayJob", "rayClusterSpec", {"rayClusterName": "c"}),
        ("RayService", "rayClusterConfig", {"activeServiceStatus": {"rayClusterName": "c"}}),
    ],
)
def test_its_quota_follows_the_autoscaler_which_resizes_its_cluster(kind, field, status):
    def scale(replicas):
        scaled = [spec["workerGroupSpecs"][0] | {"replicas": replicas}]
        patch(run, child, spec={"workerGroupSpecs": scaled})

    small = AUTOSCALING | {"workerGroupSpecs": groups(replicas=1)}
    run = play(cluster(5), queued(kind, ELASTIC, **{field: small}), until="1s")
    owner = run.all(kind)["j"]
    spec = owner["spec"][field]
    child = make_cluster(run, owner, spec, "a")
    patch(run, owner, status=status)
    assert run.until("1m").nodes.keys() == {"head", "a"}

    scale(3)
    create_pods(run, child, spec["workerGroupSpecs"][0]["template"], "b", "c")
    assert run.until("2m").nodes.keys() == {"head", *"abc"}
    assert holding(workloads(run)[0])["Finished"] == "WorkloadSliceReplaced"

    scale(4)
    create_pods(run, child, spec["workerGroupSpecs"][0]["template"], "d")
    assert "d" not in run.until("3m").nodes

    scale(2)
    for name in "cd":
        delete(run, run.all("Pod")[name])
    assert counts(run.until("4m"))["small"] == 2
    assert "Admitted" in holding(workloads(run)[-1])
    assert not run.decisions(JobStopped)


def test_an_elastic_cluster_grows_by_a_slice():
    run = play(cluster(9), queued("RayCluster", ELASTIC), until="1s")
    ray = run.all("RayCluster")["j"]
    patch(
        run, ray, spec={"workerGroupSpecs": [ray["spec"]["workerGroupSpecs"][0] | {"replicas": 4}]}
    )
    assert counts(run.until("1m")) == {"head": 1, "small": 8}
    assert used_cpu(run) == 9
    assert not run.decisions(JobStopped)
