"""The node driver on a real API server, with the rights of its example and no more."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.driver.node import EXAMPLES, NODE, Node
from tests.lab import Lab, eventually, flags, objects
from tests.lab.objects import DRIVER

TWO_GPUS = "devices: [{name: gpu, count: 2}]"
REFUSED_BY_THE_SERVER = (
    "{name: b, allowMultipleAllocations: true,"
    " capacity: {memory: {value: 8, requestPolicy: {default: 3, validValues: [2, 4]}}}}"
)
SHARE_ID = "11111111-2222-3333-4444-555555555555"


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as short:  # Pytest's own are too long for a socket.
        yield Path(short)


@pytest.fixture
def node(lab, folder):
    lab.api.create(objects.node(NODE))
    role = yaml.safe_load((EXAMPLES / "rights.yaml").read_text())
    made = Node(folder, lab.kubeconfig_for(role, folder / "kubeconfig"))
    yield made
    for process in made.processes:
        process.kill()


def allocated(api, name, device, **more):
    api.create(objects.resource_claim(name))
    result = {"request": "gpu", "driver": DRIVER, "pool": NODE, "device": device, **more}
    status = {"allocation": {"devices": {"results": [result]}}}
    return api.patch("ResourceClaim", name, {"status": status}, subresource="status")


def pool(api):
    """The generation and the devices' names, once exactly one whole generation is there."""
    specs = [found["spec"] for found in api.list("ResourceSlice")]
    whole = specs[0]["pool"] | {"resourceSliceCount": len(specs)}
    assert all(spec["pool"] == whole for spec in specs)
    return whole["generation"], [d["name"] for spec in specs for d in spec.get("devices", ())]


def failure(command) -> tuple[int, str]:
    ended = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in ended.stderr
    return ended.returncode, " ".join(ended.stderr.split())


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_the_kubelet_registers_prepares_and_unprepares(api, node, version):
    node.start(TWO_GPUS)
    claim = allocated(api, "a", "gpu-1")

    info = node.register()
    [answer] = node.prepare(claim, version=version)

    assert (info.type, info.name) == ("DRAPlugin", DRIVER)
    assert f"{version}.DRAPlugin" in info.supported_versions
    [device] = answer.devices
    [spec] = [json.loads(file.read_text()) for file in node.cdi.iterdir()]
    assert (device.request_names, device.pool_name, device.device_name) == (["gpu"], NODE, "gpu-1")
    assert device.cdi_device_ids == [f"{spec['kind']}={spec['devices'][0]['name']}"]
    assert node.prepare(claim, version=version) == [answer]

    api.delete("ResourceClaim", "a")
    assert [node.unprepare(claim, version=version)[0].error for _ in range(2)] == ["", ""]
    assert list(node.cdi.iterdir()) == []


def test_each_claim_of_a_call_has_its_own_answer(api, node):
    node.start(TWO_GPUS)
    good, gone, replaced = (allocated(api, name, "gpu-0") for name in ("good", "gone", "replaced"))
    api.delete("ResourceClaim", "gone")
    api.delete("ResourceClaim", "replaced")
    allocated(api, "replaced", "gpu-1")

    answers = node.prepare(gone, good, replaced)

    assert [len(answer.devices) for answer in answers] == [0, 1, 0]
    assert "default/gone: it does not exist" in answers[0].error
    assert "default/replaced: it was replaced" in answers[2].error


def test_a_device_stays_held_through_kill_9(api, node):
    driver = node.start(TWO_GPUS)
    first, second = allocated(api, "first", "gpu-0"), allocated(api, "second", "gpu-0")
    prepared = node.prepare(first)

    driver.kill()
    node.start()

    assert "held by claim default/first" in node.prepare(second)[0].error
    assert node.prepare(first) == prepared
    node.unprepare(first)
    assert node.prepare(second)[0].devices[0].device_name == "gpu-0"


def test_sigterm_removes_the_sockets_and_leaves_the_rest(api, node):
    driver = node.start(TWO_GPUS)
    node.prepare(allocated(api, "a", "gpu-0"))

    assert driver.terminate() == 0

    assert list(node.folder.rglob("*.sock")) == []
    assert "Traceback" not in node.log.read_text()
    assert pool(api) == (1, ["gpu-0", "gpu-1"])
    assert len(list(node.cdi.iterdir())) == 1


def test_a_large_pool_is_split_and_owned_by_its_node(api, node):
    node.start("devices: [{name: gpu, count: 300}]")

    assert pool(api) == (1, [f"gpu-{n}" for n in range(300)])
    owners = [found["metadata"]["ownerReferences"][0]["uid"] for found in api.list("ResourceSlice")]
    assert owners == [api.get("Node", NODE)["metadata"]["uid"]] * 3


def test_counters_past_one_slices_limit_are_accepted(api, node):
    node.start(
        "sharedCounters: [{name: card, count: 20, counters: {memory: 2, cores: 2}}]\n"
        "devices: [{name: half, count: 20, consumesCounters: {card-$(index): {memory: 1}}}]"
    )

    assert pool(api) == (1, [f"half-{n}" for n in range(20)])
    assert len(api.list("ResourceSlice")) == 2


def test_wiped_or_edited_slices_are_published_again_and_others_left_alone(lab, api, node):
    node.start(TWO_GPUS)

    api.delete("ResourceSlice", api.list("ResourceSlice")[0]["metadata"]["name"])
    eventually(lambda: pool(api) == (2, ["gpu-0", "gpu-1"]))

    lab.expire_watches()
    name = api.list("ResourceSlice")[0]["metadata"]["name"]
    api.patch("ResourceSlice", name, {"spec": {"devices": [{"name": "other"}]}})
    # A write cut off by the restart uses up a generation, so the number is not known.
    eventually(lambda: pool(api)[0] > 2 and pool(api)[1] == ["gpu-0", "gpu-1"])

    others = [objects.resource_slice("node-b"), objects.resource_slice(NODE, 1, "nic.example.com")]
    others = api.create_all(others)
    node.describe("devices: []")
    eventually(lambda: "devices 0, slices 1" in node.log.read_text())
    assert [api.get("ResourceSlice", found["metadata"]["name"]) for found in others] == others


def test_the_inventory_is_followed_but_a_bad_edit_is_not(api, node):
    node.start(TWO_GPUS)

    node.describe("devices: [{name: gpu, count: many}]")
    eventually(lambda: "inventory.yaml:2: devices[0].count" in node.log.read_text())
    node.describe(f"devices: [{{name: a, count: 128}}, {REFUSED_BY_THE_SERVER}]")
    eventually(lambda: "the API server refuses these devices" in node.log.read_text())
    assert pool(api) == (1, ["gpu-0", "gpu-1"])

    node.describe("devices: [{name: new}]")
    eventually(lambda: pool(api)[1] == ["new"])
    assert node.prepare(allocated(api, "a", "new"))[0].devices[0].device_name == "new"


@pytest.mark.parametrize("share", [{}, {"shareID": SHARE_ID}])
def test_binding_conditions_follow_their_files(api, node, share):
    node.start(
        "devices:\n- name: fpga\n"
        f"  bindingConditions: {{Ready: {node.folder}/ready}}\n"
        f"  bindingFailureConditions: {{Failed: {node.folder}/failed}}\n"
    )
    waits = {"bindingConditions": ["Ready"], "bindingFailureConditions": ["Failed"], **share}
    elsewhere = allocated(api, "elsewhere", "fpga", pool="node-b", **waits)
    api.create(objects.resource_claim("a", 2))
    ours = {"driver": DRIVER, "pool": NODE, "device": "fpga"}
    theirs = {"driver": "nic.example.com", "pool": NODE, "device": "nic"}
    results = [{"request": "gpu", **ours, **waits}, {"request": "gpu", **theirs}]
    status = {
        "allocation": {"devices": {"results": results}},
        "devices": [theirs | {"data": {"kept": True}}],
    }
    api.patch("ResourceClaim", "a", {"status": status}, subresource="status")

    def conditions():
        statuses = api.get("ResourceClaim", "a")["status"]["devices"]
        assert statuses[0]["data"] == {"kept": True}
        written = statuses[1]
        assert written.get("shareID") == share.get("shareID")
        return {found["type"]: found["status"] for found in written["conditions"]}

    eventually(lambda: conditions() == {"Ready": "False", "Failed": "False"})
    (node.folder / "ready").touch()
    eventually(lambda: conditions() == {"Ready": "True", "Failed": "False"})
    (node.folder / "ready").rename(node.folder / "failed")
    eventually(lambda: conditions() == {"Ready": "False", "Failed": "True"})
    assert api.get("ResourceClaim", "elsewhere") == elsewhere


@pytest.mark.long
def test_what_stops_a_start_is_explained(node):
    node.describe(f"devices: [{REFUSED_BY_THE_SERVER}]")
    code, said = failure(node.command())
    assert code == 2
    assert "inventory.yaml: the API server refuses these devices" in said

    node.describe(TWO_GPUS)
    code, said = failure(node.command("node-z"))
    assert code == 2
    assert "no node node-z" in said

    node.start()
    code, said = failure(node.command())
    assert code == 2
    assert "already running" in said
    assert node.register().name == DRIVER


def test_the_example_is_stored_whole(api, node):
    node.inventory.write_text((EXAMPLES / "inventory.yaml").read_text())
    node.start()

    assert len(pool(api)[1]) == 9
    assert "WARNING" not in node.log.read_text()


@pytest.mark.long
def test_fields_that_the_server_drops_are_named_with_their_gates(folder, monkeypatch):
    monkeypatch.setattr(flags, "FEATURE_GATES", "--feature-gates=DRADeviceTaints=false")
    with Lab() as ungated:
        ungated.api.create(objects.node(NODE))
        node = Node(folder, ungated.kubeconfig)
        node.inventory.write_text((EXAMPLES / "inventory.yaml").read_text())

        assert node.start().terminate() == 0

    said = node.log.read_text()
    for gate in ("DRAPartitionableDevices", "DRAConsumableCapacity", "DRADeviceBindingConditions"):
        assert f"turn on its feature gate {gate}" in said
