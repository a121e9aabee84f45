"""From a claim to a running container and back, with nothing standing in for anything.

`test_kubelet.py` runs this file inside namespaces. The driver uses its default folders there.
containerd 1.6 applies no CDI edits, so the tests read the CDI file instead of the container.
"""

import json
import os
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.driver.node import EXAMPLES, NODE, RECKON
from tests.kubelet.image import IMAGE
from tests.kubelet.machine import CDI_FOLDER, POD_LOGS, start_containerd, start_kubelet
from tests.lab import Api, Json, Lab, eventually, objects
from tests.lab.binaries import binary
from tests.lab.older_dra import BEST, spelt
from tests.lab.process import Process

DRIVER = "devices.example.com"
RELEASE = os.environ["RECKON_RELEASE"]


class Cluster:
    def __init__(self, lab: Lab, stack: ExitStack) -> None:
        self.api = lab.api
        self._lab = lab
        self._stack = stack
        stack.enter_context(start_containerd(lab.folder))
        self.start_kubelet()
        self.start_driver()
        self._reckon("run", f"--log={lab.folder / 'reckon.db'}")

    def start_kubelet(self) -> None:
        self.kubelet = self._stack.enter_context(start_kubelet(self._lab, NODE))

    def start_driver(self) -> None:
        inventory = EXAMPLES / "inventory.yaml"
        self.driver = self._reckon("driver", f"--inventory={inventory}", f"--node={NODE}")

    def apply(self, *manifests: Json) -> None:
        """With kubectl, as the manual says."""
        options = (f"--kubeconfig={self._lab.kubeconfig}", f"--cache-dir={self._lab.folder}")
        command = [binary("kubectl"), *options, "apply", "--filename=-"]
        subprocess.run(command, input=yaml.safe_dump_all(manifests), text=True, check=True)

    def _reckon(self, command: str, *options: str) -> Process:
        arguments = (command, f"--kubeconfig={self._lab.kubeconfig}", *options)
        log = self._lab.folder / f"reckon-{command}.log"
        return self._stack.enter_context(Process(log, *RECKON, *arguments))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if "node0" not in dict(socket.if_nameindex()).values() or os.access("/", os.W_OK):
        pytest.fail("this would start a kubelet on the host; run `make test-kubelet`")
    folder = tmp_path_factory.mktemp("lab")
    with Lab(controllers=True, folder=folder, release=RELEASE) as lab, ExitStack() as stack:
        lab.api.create(spelt(objects.device_class(DRIVER), BEST[RELEASE]))
        yield Cluster(lab, stack)


def template(api: Api, name: str, expression: str) -> None:
    body = objects.resource_claim_template(name, driver=DRIVER)
    selector = {"cel": {"expression": f'device.attributes["{DRIVER}"].{expression}'}}
    body["spec"]["spec"]["devices"]["requests"][0]["exactly"]["selectors"] = [selector]
    api.create(spelt(body, BEST[RELEASE]))


def create_pod(api: Api, name: str, template_name: str) -> None:
    container = {
        "name": "main",
        "image": IMAGE,
        "imagePullPolicy": "Never",
        "command": ["/bin/busybox", "sh", "-c", "echo started; exec /bin/busybox sleep 3600"],
        "resources": {"claims": [{"name": "device"}]},
    }
    pod = objects.pod(
        name,
        containers=[container],
        resourceClaims=[{"name": "device", "resourceClaimTemplateName": template_name}],
        hostNetwork=True,
        enableServiceLinks=False,
        terminationGracePeriodSeconds=1,
    )
    api.create(pod)


def claim_of(api: Api, pod: str) -> Json:
    [made] = api.get("Pod", pod)["status"]["resourceClaimStatuses"]
    return api.get("ResourceClaim", made["resourceClaimName"])


def edits_once_running(api: Api, pod: str) -> list[Json]:
    """Wait for the container's first words. Then its claim must be the only one prepared."""
    eventually(lambda: api.get("Pod", pod)["status"]["phase"] == "Running", 120)
    [log] = POD_LOGS.glob(f"default_{pod}_*/main/0.log")
    eventually(lambda: "started" in log.read_text())
    [file] = CDI_FOLDER.iterdir()
    assert claim_of(api, pod)["metadata"]["uid"] in file.name
    return [device["containerEdits"] for device in json.loads(file.read_text())["devices"]]


def remove(api: Api, pod: str) -> None:
    claim = claim_of(api, pod)["metadata"]["name"]
    api.delete("Pod", pod)
    eventually(lambda: not api.find("Pod", pod) and not api.find("ResourceClaim", claim), 120)
    assert list(CDI_FOLDER.iterdir()) == []


def test_a_device_is_prepared_unprepared_and_used_again(cluster):
    api = cluster.api
    template(api, "third-gpu", f'type == "gpu" && device.attributes["{DRIVER}"].index == 2')
    node = {"path": "/dev/example-gpu2", "hostPath": "/dev/null", "permissions": "rw"}
    expected = [{"env": ["VISIBLE_GPUS=2", "DRA_GPU_2_REQUEST=gpu"], "deviceNodes": [node]}]

    create_pod(api, "first", "third-gpu")
    assert edits_once_running(api, "first") == expected

    create_pod(api, "second", "third-gpu")
    eventually(lambda: api.get("Pod", "second")["status"]["conditions"][0]["status"] == "False")
    assert "nodeName" not in api.get("Pod", "second")["spec"]

    api.delete("Pod", "first")
    assert edits_once_running(api, "second") == expected
    remove(api, "second")


def test_the_examples_claim_outlives_restarts_of_the_driver_and_the_kubelet(cluster):
    api = cluster.api
    device_class, claim_template, _ = yaml.safe_load_all((EXAMPLES / "pod.yaml").read_text())
    cluster.apply(device_class, claim_template)
    create_pod(api, "lasting", "two-gpus")
    edits = edits_once_running(api, "lasting")
    assert [e["env"][-1].partition("=")[2] for e in edits] == ['[{"mode":"exclusive"}]'] * 2

    def generation() -> int:
        return api.list("ResourceSlice")[0]["spec"]["pool"]["generation"]

    first = generation()
    cluster.driver.kill()
    cluster.start_driver()
    second = eventually(lambda: generation() > first and generation())
    cluster.kubelet.kill()
    cluster.start_kubelet()  # It wipes the node's slices as it starts.
    eventually(lambda: generation() > second, 120)

    assert edits_once_running(api, "lasting") == edits
    remove(api, "lasting")


def test_a_pod_is_bound_only_once_its_device_is_ready(cluster):
    api = cluster.api
    template(api, "fpga", 'type == "fpga"')
    create_pod(api, "patient", "fpga")

    def reported() -> list[Json]:
        assert api.get("Pod", "patient")["status"].get("resourceClaimStatuses")
        return claim_of(api, "patient")["status"]["devices"][0]["conditions"]

    assert [found["status"] for found in eventually(reported)] == ["False", "False"]
    assert "nodeName" not in api.get("Pod", "patient")["spec"]

    Path("/run/example-fpga").mkdir()
    Path("/run/example-fpga/programmed").touch()

    [edits] = edits_once_running(api, "patient")
    assert edits["mounts"][0]["containerPath"] == "/fpga"
    remove(api, "patient")
