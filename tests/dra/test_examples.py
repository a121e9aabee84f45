"""The DRA example driver's demos, unchanged, each on an inventory like the one it asks for."""

import pytest
import yaml

from reckon.connectors.input_error import InputError
from tests.devices.scene import DRIVER, device, gpus, values
from tests.dra.objects import device_class, held, pool, results, slow_machine, traces
from tests.scenario import node, play, sim

NET, CPU = "net.example.com", "cpu.example.com"
CLASSES = [
    device_class(DRIVER, f"device.driver == '{DRIVER}'", extendedResourceName="example.com/gpu"),
    *(device_class(name, f"device.driver == '{name}'") for name in (NET, CPU)),
]
WHOLE = pool(gpus(4, fields={"capacity": values({"memory": "80Gi"})}, model="LATEST-GPU-MODEL"))


def card(shares=None):
    """One GPU, offered whole or in halves."""
    parts = {"whole": 2, "half-0": 1, "half-1": 1}
    devices = [device(name, {"card": {"halves": n}}, shares) for name, n in parts.items()]
    return pool(devices, {"card": {"halves": 2}})


@pytest.fixture
def demo(shared):
    def run(folder, *inventory, until="30d", mend=None):
        """Numbered files are steps, which are applied a minute apart."""
        steps = []
        for minute, path in enumerate(sorted(shared.glob(f"examples/dra/**/{folder}/*.yaml"))):
            bodies = [(mend or {}) | body for body in yaml.safe_load_all(path.read_text()) if body]
            steps += [sim(body, at=f"{minute}m") if minute else body for body in bodies]
        return play(CLASSES, *(inventory or (node("n1"), WHOLE)), steps, until=until)

    return run


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("basic-multiple-requests", {"pod0": [0, 1]}),
        ("basic-resourceclaimtemplate", {"pod0": [0], "pod1": [1]}),
        ("basic-shared-claim-across-containers", {"pod0": [0]}),
        ("basic-shared-claim-across-pods", {"pod0": [0], "pod1": [0]}),
        ("cel-selector", {"pod0": [0]}),
        ("extended-resource-request", {"pod0": [0], "pod1": [1]}),
        ("initcontainer-shared-gpu", {"pod0": [0]}),
        ("device-taint-pod-toleration", {"pod-with-toleration": [0]}),
    ],
)
def test_these_pods_run_with_these_gpus(demo, folder, expected):
    run = demo(folder)
    assert held(run) == {name: [f"n1/gpu-{i}" for i in its] for name, its in expected.items()}
    assert run.nodes.keys() == expected.keys()


def test_admin_access_gets_every_gpu(demo):
    assert [each["adminAccess"] for each in results(demo("admin-access"))["pod0"]] == [True] * 4


def test_opaque_config_reaches_the_allocation(demo):
    (claim,) = demo("basic-resourceclaim-opaque-config").all("ResourceClaim").values()
    given = [each | {"source": "FromClaim"} for each in claim["spec"]["devices"]["config"]]
    assert claim["status"]["allocation"]["devices"]["config"] == given


def test_binding_conditions_are_awaited(demo):
    run = demo("binding-conditions", slow_machine("n1", 1, after="1m"), until="59s")
    assert (held(run), run.nodes) == ({"pod0": ["n1/gpu-0"]}, {})
    assert run.until("1m").nodes == {"pod0": "n1"}


def test_prioritized_alternatives(demo):
    chosen = {name: its[0]["request"] for name, its in results(demo("prioritized-*")).items()}
    assert chosen == {"pod0": "gpu/older-gpu", "pod1": "gpu/latest-gpu"}


def test_a_no_execute_rule_evicts_one_pod_and_keeps_the_next_away(demo):
    run = demo("device-taint-pod-noexecute")
    assert (list(run.all("Pod")), traces(run)) == (["pod-no-execute"], [])
    assert "taint gpu.example.com/unhealthy=true:NoExecute" in run.why("pod-no-execute")


def test_a_no_schedule_rule_spares_the_running_pod_and_keeps_the_next_away(demo):
    with pytest.raises(InputError, match="Pod pod-no-schedule: apiVersion: required"):
        demo("device-taint-pod-noschedule")
    run = demo("device-taint-pod-noschedule", mend={"apiVersion": "v1"})
    assert run.nodes == {"pod-keeps-running": "n1"}
    assert "taint gpu.example.com/unhealthy=true:NoSchedule" in run.why("pod-no-schedule")


def test_a_toleration_lasts_as_long_as_it_says(demo):
    run = demo("device-taint-configurable-pod-eviction-time", until="359s")
    assert run.nodes.keys() == {"pod-with-toleration", "pod-with-300s-toleration"}
    assert run.until("360s").nodes.keys() == {"pod-with-toleration"}


SHARES = {"memory": "40Gi", "compute": 100}
NIC = device("nic", shares={"ingressBandwidth": "100G", "egressBandwidth": "100G"})


@pytest.mark.parametrize(
    ("folder", "published", "shared_device"),
    [
        ("gpu-allow-multiple-allocations", pool(gpus(2, shares=SHARES)), "n1/gpu-0"),
        ("gpu-allow-multiple-allocations-partitionable", card(SHARES), "n1/half-0"),
        ("net-consumable-capacity", pool([NIC], driver=NET), "n1/nic"),
    ],
)
def test_two_pods_share_one_device(demo, folder, published, shared_device):
    run = demo(folder, node("n1"), published)
    assert held(run) == {name: [shared_device] for name in run.nodes}
    assert len({its[0]["shareID"] for its in results(run).values()}) == 2


def test_partitions_do_not_overlap(demo):
    run = demo("partitionable-devices", node("n1"), card())
    assert held(run) == {"pod0": ["n1/half-0", "n1/half-1"]}


def test_cpus_are_shared_unless_they_are_mapped_to_the_nodes_own(demo):
    def cpus(**fields):
        published = pool([device("numa", shares={f"{CPU}/cpu": 8}, fields=fields)], driver=CPU)
        return demo("native-resource-request", node("n1"), published)

    assert held(cpus()) == {"pod0": ["n1/numa", "n1/numa"]}
    mapped = cpus(nodeAllocatableResourceMappings={"cpu": {"capacityKey": f"{CPU}/cpu"}})
    assert "nodeAllocatableResourceMappings, which Reckon does not implement" in mapped.why("pod0")


def test_each_kubernetes_pod_group_gets_one_claim_for_all_its_pods(demo):
    run = demo("podgroup-resourceclaimtemplate")
    assert len(run.nodes) == 4
    assert held(run).keys() == run.all("PodGroup").keys()
