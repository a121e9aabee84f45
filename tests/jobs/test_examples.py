"""Kueue's own examples of batch Jobs, unchanged, each with the queues that go with it."""

import pytest

from reckon.connectors.dialects.quantity import NANO, parse_quantity
from reckon.connectors.manifests import read_documents
from reckon.events.settings import DeviceMapping, Quotas, Transformation
from reckon.events.values import Resources
from tests.jobs.objects import holding
from tests.scenario import node, play
from tests.simulated.scenes import manifest

SINGLE = "admin/single-clusterqueue-setup"
BLOCK, RACK = "cloud.provider.com/topology-block", "cloud.provider.com/topology-rack"
GPU = "gpu.example.com"


@pytest.fixture
def example(shared):
    def read(*names):
        paths = [str(shared / "examples" / "kueue" / f"{name}.yaml") for name in names]
        return [document.body for document in read_documents(paths)]

    return read


def running(run):
    return [pod for pod in run.all("Pod").values() if pod["status"]["phase"] == "Running"]


def assignments(run):
    admissions = (each["status"].get("admission") for each in run.all("Workload").values())
    return [each["podSetAssignments"][0] for each in admissions if each]


@pytest.mark.parametrize(
    ("job", "copies", "pods"),
    [("sample-job", 4, 9), ("sample-job-partial-admission", 1, 9), ("sample-scalable-job", 1, 3)],
)
def test_as_many_pods_run_as_nine_cores_allow(example, job, copies, pods):
    run = play(node("n"), example(SINGLE, *[f"jobs/{job}"] * copies), until="1m")
    assert len(running(run)) == pods


def test_credits_limit_what_two_flavors_give_together(example):
    nodes = [node(kind, labels={"node-type": kind}) for kind in ("on-demand", "spot")]
    objects = example("admin/shared-quota-setup", *["admin/shared-quota-sample-job"] * 5)
    credits = Transformation("cpu", Resources({"cpu_credits": NANO}))
    run = play(nodes, objects, until="1m", quotas=Quotas(transformations=(credits,)))
    assert sorted(run.nodes.values()) == ["on-demand"] * 3 + ["spot"]


def test_jobs_of_both_local_queues_are_admitted(example):
    names = "admission-fair-sharing-setup", "lq-a-simple-job", "lq-b-simple-job"
    run = play(node("n"), example(*(f"admission-fs/{name}" for name in names)), until="1m")
    assert len(running(run)) == 2


@pytest.mark.parametrize(
    ("job", "pods", "level", "domains"),
    [("required", 10, RACK, 1), ("preferred", 40, BLOCK, 2), ("unconstrained", 6, RACK, 1)],
)
def test_topology_keeps_pods_together(example, job, pods, level, domains):
    group = {"cloud.provider.com/node-group": "tas-group"}
    nodes = [
        node(f"n{n}", cpu=6, labels=group | {BLOCK: f"b{n // 4}", RACK: f"r{n // 2}"})
        for n in range(8)
    ]
    run = play(nodes, example("tas/sample-queues", f"tas/sample-job-{job}"), until="1m")
    labels = [run.all("Node")[name]["metadata"]["labels"] for name in run.nodes.values()]
    assert (len(labels), len({each[level] for each in labels})) == (pods, domains)
    assert "topologyAssignment" in assignments(run)[0]


def gpus(device=None, **pool):
    api = "resource.k8s.io/v1"
    spec = {"driver": GPU, "nodeName": "n"}
    named = {"pool": {"name": "n", "generation": 1, "resourceSliceCount": 1 + bool(pool)}}
    devices = {"devices": [{"name": "gpu-0"} | (device or {})]}
    return [
        manifest(api, "DeviceClass", GPU, spec={"extendedResourceName": "example.com/gpu"}),
        manifest(api, "ResourceSlice", "gpus", spec=spec | named | devices),
        *([manifest(api, "ResourceSlice", "counters", spec=spec | named | pool)] if pool else []),
    ]


def memory(amount):
    return {"memory": {"value": amount}}


WHOLE = DeviceMapping("example.com/gpu", (GPU,))
BY_MEMORY = DeviceMapping("gpu.memory", (GPU,), "memory")
SHARED = gpus({"allowMultipleAllocations": True, "capacity": memory("80Gi")})
PARTITIONED = gpus(
    {"consumesCounters": [{"counterSet": "card", "counters": memory("20Gi")}]},
    sharedCounters=[{"name": "card", "counters": memory("80Gi")}],
)


@pytest.mark.parametrize(
    ("queues", "job", "devices", "mapping", "charged"),
    [
        ("queues", "rct", gpus(), WHOLE, 1),
        ("queues", "extended-resource", gpus(), WHOLE, 1),
        ("capacity-queues", "capacity", SHARED, BY_MEMORY, 4 << 30),
        ("counter-queues", "counter", PARTITIONED, BY_MEMORY, 20 << 30),
    ],
)
def test_devices_are_charged_and_allocated(example, queues, job, devices, mapping, charged):
    objects = example(f"dra/sample-dra-{queues}", f"dra/sample-dra-{job}-job")
    run = play(node("n"), devices, objects, until="1m", quotas=Quotas(device_mappings=(mapping,)))
    assert len(running(run)) == 1
    usage = assignments(run)[0]["resourceUsage"]
    assert parse_quantity(usage[mapping.resource]).nanos == charged * NANO


def test_a_job_waits_for_its_provisioning_request_which_gets_its_parameters(example):
    run = play(example("provisioning/provisioning-setup", "provisioning/sample-job"), until="1m")
    (request,) = run.all("ProvisioningRequest").values()
    assert request["spec"]["parameters"] == {"maxRunDurationSeconds": "600"}
    assert [holding(each).keys() for each in run.all("Workload").values()] == [{"QuotaReserved"}]
    assert not run.all("Pod")
