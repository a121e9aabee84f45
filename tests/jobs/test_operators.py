"""What is particular to JobSet, Kubeflow's jobs, TrainJob and SparkApplication."""

import pytest

from reckon.connectors.dialects.kueue import topology
from reckon.connectors.input_error import InputError
from reckon.connectors.jobs import names, trainjob
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import World
from reckon.events.settings import Integrations
from tests.jobs.objects import (
    SPOT,
    ZONE,
    cluster,
    holding,
    job,
    patch,
    pods_of,
    used_cpu,
    without_seats,
    workload,
)
from tests.jobs.operators import counts, create, create_pods, pod_sets, queued, resources, sample
from tests.jobs.samples import pod_template
from tests.jobs.samples.jobset import jobs, replicated
from tests.jobs.samples.trainjob import runtime, step
from tests.scenario import meta, play, sim
from tests.simulated.scenes import manifest

OWN = {"key": "own", "operator": "Exists"}
RUNTIME = sample("TrainJob").others[0]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (queued("JobSet", {names.ELASTIC: "true"}), "cannot be elastic"),
        (queued("JobSet", replicatedJobs=[replicated(f"r{n}") for n in range(19)]), "1 to 18"),
        (queued("JAXJob", jaxReplicaSpecs={"Boss": {"template": pod_template()}}), "not Boss"),
        (queued("TrainJob", runtimeRef={"name": "x", "kind": "Other"}), "no kind of runtime"),
        (queued("TrainJob", podTemplateOverrides=[{}]), "use runtimePatches"),
        (queued("SparkApplication", mode="client"), "only cluster mode"),
        (queued("SparkApplication", dynamicAllocation={"enabled": True}), "fixed number"),
        (queued("SparkApplication", driver={"memory": "lots"}), "like 512m or 2g"),
        (queued("SparkApplication", memoryOverheadFactor="inf"), "overhead factor"),
        (
            queued("SparkApplication", sparkConf={"spark.dynamicAllocation.enabled": "True"}),
            "fixed",
        ),
        (queued("SparkApplication", {names.PREBUILT: "w"}), "not supported"),
    ],
)
def test_a_wrong_job_is_refused_with_the_cause(body, cause):
    with pytest.raises(InputError, match=cause):
        World([Document.of(body)])


def test_a_job_sets_jobs_run_on_its_workload_and_those_that_succeed_give_quota_back():
    run = play(cluster(7), queued("JobSet"), until="1s")
    job_set = run.all("JobSet")["j"]
    leader, workers = job_set["spec"]["replicatedJobs"]
    for name, each in (("leader-0", leader), ("workers-0", workers), ("workers-1", workers)):
        create(run, job_set, "batch/v1", "Job", name, spec=each["template"]["spec"])

    assert len(run.until("1m").nodes) == used_cpu(run) == 7
    assert len(run.all("Workload")) == 1
    assert pod_sets(run)["workers"]["topologyRequest"]["subGroupCount"] == 2

    statuses = [jobs("leader", active=1), jobs("workers", active=1, ready=1, succeeded=1)]
    patch(run, job_set, status={"replicatedJobsStatus": statuses})
    assert used_cpu(run.until("2m")) == 4
    assert "PodsReady" not in holding(workload(run))


def test_issue_14609_a_job_set_that_restarts_does_not_run_on_quota_that_it_gave_back():
    def report(**counts):
        status = {"replicatedJobsStatus": [jobs("workers", **counts)]}
        patch(run, run.all("JobSet")["j"], status=status)

    job_set = queued("JobSet", replicatedJobs=[replicated("workers", replicas=3)])
    run = play(cluster(3), job_set, sim(job("next", run="10m"), at="1s"), until="1m")
    report(active=1, ready=1, succeeded=2)
    assert len(pods_of(run.until("2m"), "next")) == 2

    report(active=3)
    assert run.until("3m").all("JobSet")["j"]["spec"]["suspend"]
    assert not run.until("15m").all("JobSet")["j"]["spec"]["suspend"]
    assert used_cpu(run) == 3


def test_the_jobs_of_a_train_jobs_job_set_get_no_workload_even_where_every_job_is_managed():
    job = sample("TrainJob").job
    run = play(cluster(), RUNTIME, job, until="1s", jobs=Integrations(manage_all=True))
    spec = RUNTIME["spec"]["template"]["spec"] | {"suspend": True}
    job_set = create(
        run, run.all("TrainJob")["j"], "jobset.x-k8s.io/v1alpha2", "JobSet", "s", spec=spec
    )
    spec = spec["replicatedJobs"][0]["template"]["spec"] | {"suspend": True}
    create(run, job_set, "batch/v1", "Job", "s-data-0", spec=spec)
    assert [*run.until("1m").all("Workload").values()] == [workload(run)]


AFTER_LEADER = replicated("workers") | {"dependsOn": [{"name": "leader", "status": "Ready"}]}
ANOTHER_SCHEDULERS_LAUNCHER = {
    "Launcher": {"template": pod_template(schedulerName="other")},
    "Worker": {"replicas": 2, "template": pod_template()},
}


@pytest.mark.parametrize(
    ("job", "first", "starts"),
    [
        (queued("JobSet"), "leader", False),
        (queued("JobSet", startupPolicy={"startupPolicyOrder": "InOrder"}), "leader", True),
        (queued("JobSet", replicatedJobs=[replicated("leader"), AFTER_LEADER]), "leader", True),
        (queued("MPIJob"), "worker", False),
        (queued("MPIJob", launcherCreationPolicy="WaitForWorkersReady"), "worker", True),
        (queued("MPIJob", mpiReplicaSpecs=ANOTHER_SCHEDULERS_LAUNCHER), "worker", True),
        (queued("RayJob"), "head small", True),
        (queued("RayJob"), "head", False),
        (queued("SparkApplication"), "driver", True),
    ],
)
def test_without_seats_a_gang_waits_only_for_pods_that_can_exist_by_then(job, first, starts):
    run = play(without_seats(), job, until="1s")
    for name in first.split():
        pod_set, owner = pod_sets(run)[name], run.all(job["kind"])["j"]
        marks = {
            "labels": {names.POD_SET: name},
            "annotations": {names.WORKLOAD: workload(run)["metadata"]["name"]},
        }
        template = pod_template() | {"metadata": marks}
        create_pods(run, owner, template, *(f"{name}-{n}" for n in range(pod_set["count"])))
    assert len(run.until("1m").nodes) == (len(run.all("Pod")) if starts else 0)


def test_kubeflows_priority_class_comes_before_that_of_its_templates():
    classes = [
        manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value)
        for name, value in (("low", 1), ("high", 9))
    ]
    roles = {"worker": {"template": pod_template(priorityClassName="low")}}
    plain = queued("PyTorchJob", pytorchReplicaSpecs=roles)
    policy = {"runPolicy": {"schedulingPolicy": {"priorityClass": "high"}}}
    stated = meta(plain | {"spec": plain["spec"] | policy}, name="stated")
    run = play(cluster(), classes, plain, stated, until="1s")
    assert [workload(run, name)["spec"]["priority"] for name in ("j", "stated")] == [1, 9]
    assert counts(run) == {"worker": 1}


@pytest.mark.parametrize(("grouped", "offset"), [(False, "1"), (True, None)])
def test_an_mpi_launcher_that_works_too_moves_the_workers_ranks(grouped, offset):
    job = queued("MPIJob", runLauncherAsWorker=True)
    for role in job["spec"]["mpiReplicaSpecs"].values() if grouped else ():
        annotations = {topology.COMPANY: "all", topology.REQUIRED: "rack"}
        role["template"]["metadata"] = {"annotations": annotations}
    run = play(job, until="1s")
    assert (
        names.annotations_of(pod_sets(run)["worker"]["template"]).get(names.INDEX_OFFSET) == offset
    )


def test_a_train_job_waits_for_its_runtime_and_says_so():
    run = play(cluster(), queued("TrainJob"), sim(RUNTIME, at="1m"), until="30s")
    assert not run.all("Workload")
    assert [e["message"] for e in run.events("j")] == [
        "ClusterTrainingRuntime torch does not exist."
    ]
    assert not run.until("2m").all("TrainJob")["j"]["spec"]["suspend"]


@pytest.mark.parametrize(
    ("policy", "nodes", "expected", "sized"),
    [
        ({"numNodes": 2, "torch": {}}, None, (2, 1), (True, False)),
        ({"numNodes": 2, "torch": {}}, 5, (5, 1), (True, False)),
        ({"mpi": {}}, 5, (1, 5), (True, False)),
        ({"mpi": {"runLauncherAsNode": True}}, 5, (1, 4), (True, True)),
    ],
)
def test_a_train_jobs_size_goes_where_trainer_puts_it(policy, nodes, expected, sized):
    own = runtime(step("launcher", "trainer"), step("node"), kind="TrainingRuntime", **policy)
    trainer = {"resourcesPerNode": {"requests": {"memory": "1Gi"}}}
    trainer |= {"numNodes": nodes} if nodes else {}
    job = queued("TrainJob", runtimeRef={"name": "torch", "kind": own["kind"]}, trainer=trainer)
    run = play(own, job, until="1s")
    assert tuple(counts(run).values()) == expected
    for name, changed in zip(counts(run), sized, strict=True):
        memory = {"memory": "1Gi"} if changed else {}
        assert resources(run, name) == {"node": {"requests": {"cpu": "1"} | memory}}


def test_a_train_job_keeps_its_users_patch_and_gives_back_its_initializers_quota():
    pod = {"spec": {"tolerations": [OWN], "nodeSelector": ZONE}}
    spec = {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": pod}}}]}
    theirs = {"manager": "example.com/me", "trainingRuntimeSpec": {"template": {"spec": spec}}}
    run = play(cluster(), RUNTIME, queued("TrainJob", runtimePatches=[theirs]), until="1s")
    first, ours = run.all("TrainJob")["j"]["spec"]["runtimePatches"]
    assert (first, ours["manager"]) == (theirs, trainjob.MANAGER)
    patches = ours["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"]
    assert [each["template"]["spec"]["template"]["spec"] for each in patches] == [
        {"nodeSelector": ZONE, "tolerations": [SPOT]},
        {"tolerations": [OWN, SPOT]},
    ]

    statuses = [jobs("data", succeeded=1), jobs("node", active=1, ready=1)]
    patch(run, run.all("TrainJob")["j"], status={"jobsStatus": statuses})
    assert workload(run.until("1m"))["status"]["reclaimablePods"] == [{"name": "data", "count": 1}]
    assert "PodsReady" in holding(workload(run))


OFF_HEAP = {"spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": str(1 << 30)}
IN_CONF = {"spark.executor.cores": "3", "spark.executor.memory": "2g"}


@pytest.mark.parametrize(
    ("executor", "spec", "cpu", "mib"),
    [
        ({}, {}, "1", 1024 + 384),
        ({"cores": 4, "memory": "4096m"}, {}, "4", 4096 + 409),
        ({"cores": 4, "coreRequest": "500m", "memory": "512"}, {}, "500m", 512 + 384),
        ({"memory": "10G", "memoryOverhead": "100mb"}, {}, "1", 10240 + 100),
        ({"memory": "10g"}, {"type": "Python"}, "1", 10240 + 4096),
        ({"memory": "10g"}, {"type": "R", "memoryOverheadFactor": "0"}, "1", 10240 + 384),
        ({}, {"sparkConf": IN_CONF | OFF_HEAP}, "3", 2048 + 384 + 1024),
        ({"cores": 2, "memory": "1g"}, {"sparkConf": IN_CONF}, "2", 1024 + 384),
        ({}, {"type": "Python", "sparkConf": {"spark.executor.pyspark.memory": "1g"}}, "1", 2457),
    ],
)
def test_an_executor_is_charged_what_spark_will_request(executor, spec, cpu, mib):
    run = play(queued("SparkApplication", executor=executor, **spec), until="1s")
    (own,) = resources(run, "executor").values()
    assert own["requests"] == {"cpu": cpu, "memory": f"{mib}Mi"}


def test_sparks_limits_and_its_number_of_executors():
    gpu = {"name": "example.com/gpu", "quantity": 2}
    executor = {"coreLimit": "2", "memoryLimit": "3g", "gpu": gpu}
    conf = {"spark.executor.instances": "5"}
    run = play(queued("SparkApplication", executor=executor, sparkConf=conf), until="1s")
    (own,) = resources(run, "executor").values()
    assert own["limits"] == {"cpu": "2", "memory": "3072Mi", "example.com/gpu": "2"}
    assert counts(run) == {"driver": 1, "executor": 5}


def test_what_a_spark_roles_template_asks_for_counts_and_is_not_copied_into_the_role():
    containers = [
        {"name": "proxy", "resources": {"requests": {"cpu": "2"}}},
        {"name": "spark-kubernetes-driver", "resources": {"limits": {"example.com/gpu": "0"}}},
    ]
    pod = {"containers": containers, "nodeSelector": ZONE, "tolerations": [OWN]}
    driver = {"template": {"spec": pod}, "volumeMounts": [{"name": "data", "mountPath": "/d"}]}
    volumes = [{"name": "data", "emptyDir": {}}]
    job = queued("SparkApplication", driver=driver, executor={}, volumes=volumes)
    run = play(cluster(), job, until="1s")
    assert used_cpu(run) == 3
    assert "example.com/gpu" in resources(run, "driver")["spark-kubernetes-driver"]["limits"]
    assert pod_sets(run)["driver"]["template"]["spec"]["volumes"] == volumes
    started = run.all("SparkApplication")["j"]["spec"]["driver"]
    assert (started["tolerations"], started.get("nodeSelector")) == ([SPOT], None)

    patch(run, workload(run), spec={"active": False})
    assert run.until("2m").all("SparkApplication")["j"]["spec"]["driver"] == driver


def test_sparks_selector_for_all_moves_to_its_roles_and_it_is_ready_with_its_executors():
    node, *queues = cluster()
    disk = {"disk": "ssd"}
    job = queued("SparkApplication", nodeSelector=disk)
    run = play(meta(node, labels=ZONE | disk), queues, job, until="1s")
    started = run.all("SparkApplication")["j"]
    assert "nodeSelector" not in started["spec"]
    assert started["spec"]["driver"]["nodeSelector"] == ZONE | disk

    patch(run, started, status={"applicationState": {"state": "RUNNING"}})
    assert "PodsReady" not in holding(workload(run.until("10s")))

    patch(run, workload(run), spec={"active": False})
    stopped = run.until("2m").all("SparkApplication")["j"]["spec"]
    assert stopped["executor"] == job["spec"]["executor"] | {"nodeSelector": disk}
