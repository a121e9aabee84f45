"""Kueue's own examples of queues, flavors and checks, unchanged, in both of its versions."""

import pytest

from reckon.connectors.jobs import names
from reckon.connectors.manifests import read_documents
from reckon.connectors.simulated.world import World
from tests.jobs.objects import cluster_queue, holding, job, local_queue, pods_of, template
from tests.jobs.test_examples import BLOCK, RACK, running
from tests.scenario import meta, node, play, sim, within
from tests.simulated.scenes import manifest
from tests.tickets.answers import autoscaler

SPOT = {"instance-type": "spot"}
ELSEWHERE = {"provisioning-setup": "provisioning", "sample-queues": "tas"}


def read(shared, name):
    return [each.body for each in read_documents([str(shared / f"examples/{name}.yaml")])]


@pytest.fixture(params=["v1beta2", "v1beta1"])
def example(request, shared):
    def either(name):
        newer = f"kueue/{ELSEWHERE.get(name, 'admin')}"
        return read(shared, f"{newer if request.param == 'v1beta2' else 'kueue-v1beta1'}/{name}")

    return either


def inactive_for(run, queue):
    conditions = run.all("ClusterQueue")[queue]["status"]["conditions"]
    (active,) = (each for each in conditions if each["type"] == "Active")
    assert active["status"] == "False"
    return active["message"]


@pytest.mark.parametrize("folder", ["kueue", "kueue-v1beta1"])
def test_no_example_is_refused(shared, folder):
    paths = sorted((shared / "examples" / folder).rglob("*.yaml"))
    assert paths
    for path in paths:
        World(read_documents([str(path)]))


def test_a_single_queue_runs_what_its_quota_allows(shared, example):
    jobs = read(shared, "kueue/jobs/sample-job") * 4
    run = play(node("n"), example("single-clusterqueue-setup"), jobs, until="1m")
    assert len(running(run)) == 9


def test_an_empty_flavor_stands_for_any_node(example):
    queues = cluster_queue(flavors=["default-flavor"]), local_queue()
    run = play(node("n"), example("resource-flavor-empty"), *queues, job(), until="1m")
    assert len(pods_of(run)) == 2


def test_a_flavors_taint_keeps_out_the_jobs_that_do_not_tolerate_it(example):
    tolerant = template(tolerations=[{"key": "spot", "operator": "Exists"}])
    queues = cluster_queue(flavors=["spot"]), local_queue()
    nodes, jobs = [node("a"), node("b", labels=SPOT)], [job(), job("tolerant", template=tolerant)]
    run = play(nodes, example("resource-flavor-taints"), *queues, jobs, until="1m")
    assert run.nodes == dict.fromkeys(pods_of(run, "tolerant"), "b") != {}


def test_a_flavors_toleration_takes_pods_to_its_tainted_nodes(example):
    tainted = node("b", labels=SPOT, taints=[{"key": "spot-taint", "effect": "NoSchedule"}])
    queues = cluster_queue(flavors=["spot"]), local_queue()
    flavor = example("resource-flavor-tolerations")
    run = play(node("a"), tainted, flavor, *queues, job(), until="1m")
    assert list(run.nodes.values()) == ["b", "b"]


def test_a_queue_is_inactive_while_its_checks_are_missing(example):
    run = play(example("minimal-cq"), until="1s")
    assert "sample-prov" in inactive_for(run, "cluster-queue-2")


def test_a_job_starts_once_it_is_provisioned(shared, example):
    bodies = [*example("provisioning-setup"), *read(shared, "kueue/provisioning/sample-job")]
    waiting = play(node("n", gpus=8), bodies, until="1m")
    assert not waiting.all("Pod")
    (request,) = waiting.all("ProvisioningRequest")
    run = play(node("n", gpus=8), bodies, autoscaler("2m", "Provisioned", request), until="3m")
    assert len(running(run)) == 3


def test_a_topology_keeps_a_job_in_one_rack(shared, example):
    group = {"cloud.provider.com/node-group": "tas-group", BLOCK: "b"}
    nodes = [node(f"n{n}", cpu=6, labels=group | {RACK: f"r{n % 2}"}) for n in range(4)]
    required = read(shared, "kueue/tas/sample-job-required")
    run = play(nodes, example("sample-queues"), required, until="1m")
    assert (len(run.nodes), len({int(name[1:]) % 2 for name in run.nodes.values()})) == (10, 1)


def test_a_check_of_another_controller_is_left_to_it(shared):
    run = play(read(shared, "kueue/sample-admission-check"), until="1s")
    assert not holding(run.all("AdmissionCheck")["prov-test"])


def test_a_multikueue_queue_runs_its_jobs_in_the_worker_and_never_here(shared):
    setup = read(shared, "kueue/multikueue/multikueue-setup")
    given = node("n"), setup, read(shared, "kueue/jobs/sample-job")
    alone, worker = play(*given, until="1m"), "multikueue-test-worker1"
    assert not alone.all("Pod")
    assert f"{worker}: it has not connected yet" in str(alone.all("Workload"))
    assert set(play(*given, within(worker, node("n")), until="1m").running()) == {worker}


def test_the_job_that_a_cron_job_makes_is_managed(shared):
    """The test plays the CronJob's controller."""
    (cron,) = read(shared, "kueue/jobs/sample-cronjob")
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "c", "uid": "c"}
    made = cron["spec"]["jobTemplate"]
    body = manifest("batch/v1", "Job", "j", spec=made["spec"])
    body = meta(body, labels=names.labels_of(made), ownerReferences=[owner | {"controller": True}])
    queues = read(shared, "kueue/admin/single-clusterqueue-setup")
    run = play(node("n"), queues, cron, sim(body, at="1m"), until="2m")
    assert (len(pods_of(run)), len(run.all("Workload"))) == (3, 1)
