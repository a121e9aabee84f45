"""The lab does what the other tests count on."""

import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from reckon.connectors import kinds
from tests.lab import Lab, eventually, objects
from tests.lab.api import Refused
from tests.lab.process import LOOPBACK, Process
from tests.lab.sweep import CRD, KINDS

WIDGETS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object"}},
            }
        ],
    },
}


def job(name):
    template = {"spec": objects.pod(name, nodeName="a", restartPolicy="Never")["spec"]}
    spec = {"template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def test_gated_device_fields_are_kept(api):
    published = objects.resource_slice("a", devices=1)
    gated = {
        "allowMultipleAllocations": True,
        "taints": [{"key": "broken", "effect": "NoSchedule"}],
        "bindingConditions": ["Attached"],
        "bindingFailureConditions": ["Lost"],
    }
    published["spec"]["devices"][0] |= gated

    assert api.create(published)["spec"]["devices"][0].keys() >= gated.keys()
    assert api.list("DeviceTaintRule") == []


def test_the_controller_manager_makes_claims_from_templates(api):
    api.create(objects.resource_claim_template("one-gpu"))
    wanted = [{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}]
    api.create(objects.pod("train", resourceClaims=wanted))

    [claim] = eventually(lambda: api.list("ResourceClaim"))

    assert claim["metadata"]["ownerReferences"][0]["name"] == "train"


def test_the_stand_in_kubelet_runs_bound_pods_and_lets_them_go(api, kubelet):
    api.create_all([objects.node("a"), objects.pod("bound", nodeName="a"), objects.pod("waiting")])

    eventually(lambda: api.get("Pod", "bound")["status"]["phase"] == "Running")
    api.delete("Pod", "bound")

    eventually(lambda: api.find("Pod", "bound") is None)
    assert api.get("Pod", "waiting")["status"]["phase"] == "Pending"


def test_a_job_completes_when_its_pod_is_finished(api, kubelet):
    api.create_all([objects.node("a"), job("train")])
    [pod] = eventually(lambda: api.list("Pod", fieldSelector="status.phase=Running"))

    kubelet.finish(pod["metadata"]["name"])

    eventually(lambda: api.get("Job", "train")["status"]["succeeded"] == 1)


def test_cleaning_removes_what_finalizers_and_controllers_would_keep(lab, api):
    held = {"name": "held", "namespace": "team", "finalizers": ["example.com/hold"]}
    api.create_all([objects.namespace("team"), objects.node("a"), job("train"), WIDGETS])
    api.create(objects.pod("held", nodeName="a", metadata=held))
    api.create({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": held})

    lab.clean()

    for kind in ("Pod", "Job", "Node", "CustomResourceDefinition"):
        assert api.list(kind) == []
    assert api.create(objects.namespace("team"))["status"]["phase"] == "Active"


def test_cleaning_covers_every_built_in_kind_that_reckon_reads_or_writes(api):
    def is_stored(kind):
        root = "apis" if kind.group else "api"
        with suppress(Refused):
            return "items" in api.request("GET", f"/{root}/{kind.api_version}/{kind.plural}")

    ours = (each for each in vars(kinds).values() if isinstance(each, kinds.Kind))
    assert {each.name for each in ours if is_stored(each)} - {*KINDS} == {"Namespace", CRD}


@pytest.mark.long
def test_objects_and_the_kubelet_survive_a_restart_of_the_api_server():
    with Lab() as lab, lab.kubelet():
        uid = lab.api.create(objects.node("a"))["metadata"]["uid"]

        lab.restart_api_server()
        lab.api.create(objects.pod("after", nodeName="a"))

        assert lab.api.get("Node", "a")["metadata"]["uid"] == uid
        eventually(lambda: lab.api.get("Pod", "after")["status"]["phase"] == "Running")
    assert not listening(lab.port)
    assert not lab.folder.exists()


def test_the_real_scheduler_places_a_pod_with_a_claim(lab, api):
    api.create_all([objects.node("a"), objects.resource_slice("a"), objects.device_class()])
    api.create(objects.resource_claim("gpu"))
    api.create(objects.pod("train", claim="gpu", scheduler="default-scheduler"))

    with lab.start_scheduler():
        assert eventually(lambda: api.get("Pod", "train")["spec"]["nodeName"]) == "a"


@pytest.mark.long
def test_servers_and_files_go_when_their_parent_is_killed(tmp_path):
    script = (
        f"import signal, sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        "from tests.lab import Lab\n"
        "with Lab() as lab: print(lab.port, lab.folder, 'up', flush=True); signal.pause()"
    )
    with Process(tmp_path / "parent.log", sys.executable, "-c", script) as parent:
        parent.wait_until(lambda: parent.tail().endswith(" up"))
        port, folder, _ = parent.tail().split()[-3:]
        assert listening(int(port))

    eventually(lambda: not listening(int(port)) and not Path(folder).exists())
