"""The same stories on each release's real API server and controller-manager.

A release has one control plane and one `reckon run`, so each story keeps to its own nodes.
`make test` leaves out those marked `matrix`; tests/cluster covers the newest.
"""

import tempfile
from pathlib import Path

import pytest
import yaml

from reckon.connectors.jobs.names import QUEUE
from reckon.events.observations import Gone
from tests.cluster.program import Reckon
from tests.cluster.seen import bound, condition, devices_of, notices, phase, untouched, why_pending
from tests.doctor.command import doctor, said
from tests.driver.node import EXAMPLES, NODE, Node
from tests.lab import Lab, Refused, eventually, flags
from tests.lab import objects as make
from tests.lab.older_dra import BEST, spelt
from tests.lab.queues import cluster_queue, flavor, local_queue
from tests.simulated.scenes import manifest, meta

pytestmark = pytest.mark.cluster


class AnyRelease:
    release: str
    dra: str  # What the doctor says of it.

    @pytest.fixture(scope="class")
    @classmethod
    def lab(cls):
        with Lab(controllers=True, release=cls.release) as lab:
            assert lab.api.request("GET", "/version")["gitVersion"].startswith(f"v{cls.release}.")
            yield lab

    @pytest.fixture(scope="class")
    @classmethod
    def kubelet(cls, lab):
        with lab.kubelet() as stand_in:
            yield stand_in

    @pytest.fixture(scope="class")
    @classmethod
    def reckon(cls, lab, kubelet, tmp_path_factory):
        with Reckon(lab, tmp_path_factory.mktemp("reckon")) as program:
            program.install()
            program.start(webhooks=True)
            yield program

    @pytest.fixture
    def api(self, lab, reckon):
        return lab.api

    def test_the_doctor_finds_nothing_to_fail(self, lab, reckon):
        code, findings = doctor("--kubeconfig", lab.kubeconfig)
        assert code == 0, findings
        assert self.dra in said(findings, "apis")
        assert "unknown" not in {each["verdict"] for each in findings}

    def test_a_gang_one_gpu_short_binds_nothing_until_room_frees(self, api, kubelet):
        api.create_all([make.node("a", gpus=4), make.node("b", gpus=4)])
        api.create_all(make.gang("fits", 3, gpus=1))
        eventually(lambda: len(bound(api, "fits")) == 3 and phase(api, "fits") == "Running")

        api.create_all(make.gang("short", 6, gpus=1))
        why = "needs room for 6 pods at once, and there is room for 5"
        eventually(lambda: all(why in why_pending(api, f"short-{n}") for n in range(6)))
        assert bound(api, "short") == {}

        kubelet.finish("fits-0")
        eventually(lambda: len(bound(api, "short")) == 6 and phase(api, "short") == "Running")
        eventually(lambda: notices(api, "Scheduled").keys() >= bound(api, "short").keys())

    def test_a_job_is_held_by_the_webhook_admitted_and_preempted(self, api):
        with pytest.raises(Refused, match="there is no Queue 'team'"):
            api.create(make.pod_group("lost", 1, queue="team"))
        policy = {"withinClusterQueue": "LowerPriority"}
        api.create_all([make.node("queued"), make.priority_class("high", 9)])
        quotas = {"cpu": {"nominalQuota": "1"}, "memory": {"nominalQuota": "8Gi"}}
        api.create_all([flavor(), cluster_queue("q", quotas, preemption=policy), local_queue("q")])

        assert api.create(_queued_job("low"))["spec"]["suspend"]
        eventually(lambda: bound(api, "low-"))
        api.create(_queued_job("high", priorityClassName="high"))

        eventually(lambda: bound(api, "high-") and not bound(api, "low-"))
        assert api.get("Job", "low")["spec"]["suspend"]


class WithDra(AnyRelease):
    def create(self, api, *bodies):
        return api.create_all(spelt(body, BEST[self.release]) for body in bodies)

    def machine(self, api, name, devices):
        """A node whose devices have a driver and a class of their own."""
        driver = f"{name}.example.com"
        eighty = f"device.capacity['{driver}'].memory == quantity('80Gi')"
        wanted = make.device_class(driver)
        wanted["spec"]["selectors"].append({"cel": {"expression": eighty}})
        self.create(api, make.node(name), wanted, make.resource_slice(name, devices, driver))
        return driver

    def test_a_gang_one_device_short_holds_nothing_until_one_is_released(self, api, kubelet):
        driver = self.machine(api, "dra", 4)
        self.create(api, make.resource_claim_template("one", 1, driver))
        api.create(make.pod("first", template="one"))
        eventually(lambda: bound(api, "first"))

        def claims():
            return [c for c in api.list("ResourceClaim") if _name(c).startswith("train")]

        api.create_all(make.gang("train", 4, template="one"))
        eventually(lambda: "there is room for 3" in why_pending(api, "train-0"))
        assert [untouched(each) for each in claims()] == [True] * 4

        kubelet.finish("first")
        eventually(lambda: list(bound(api, "train").values()) == ["dra"] * 4)
        assert sorted(map(devices_of, claims())) == [[f"dra/gpu-{n}"] for n in range(4)]

        for name in bound(api, "train"):
            api.delete("Pod", name)
        eventually(lambda: claims() == [])

    def test_a_claim_with_opaque_parameters_is_shared(self, api):
        driver = self.machine(api, "shared", 2)
        claim = make.resource_claim("shared", 2, driver)
        opaque = {"driver": driver, "parameters": {"z": 1, "a": 2}}
        claim["spec"]["devices"]["config"] = [{"opaque": opaque}]
        self.create(api, claim, *make.gang("sharing", 2, claim="shared"))

        eventually(lambda: list(bound(api, "sharing").values()) == ["shared"] * 2)
        status = api.get("ResourceClaim", "shared")["status"]
        assert status["allocation"]["devices"]["config"] == [
            {"source": "FromClaim", "opaque": opaque}
        ]
        assert len(status["reservedFor"]) == 2

    def test_the_node_driver_publishes_devices_and_prepares_them(self, lab, api):
        self.create(api, make.node(NODE), make.device_class(), make.resource_claim("driven"))
        role = yaml.safe_load((EXAMPLES / "rights.yaml").read_text())
        with tempfile.TemporaryDirectory() as short:  # Pytest's own are too long for a socket.
            node = Node(Path(short), lab.kubeconfig_for(role, Path(short, "kubeconfig")))
            with node.start("devices: [{name: gpu, count: 1, capacity: {memory: 8Gi}}]"):
                api.create(make.pod("driven", claim="driven"))
                eventually(lambda: bound(api, "driven") == {"driven": NODE})
                speaks = {"1.31": "v1alpha3", "1.34": "v1"}.get(self.release, "v1beta1")
                [answer] = node.prepare(api.get("ResourceClaim", "driven"), version=speaks)
            assert [each.device_name for each in answer.devices] == ["gpu-0"]
            assert node.log.read_text().count("published") == 1
            assert "WARNING" not in node.log.read_text()


@pytest.mark.xdist_group("1.29")
class TestOn129(AnyRelease):
    release = "1.29"
    dra = "DRA is not served"


@pytest.mark.matrix
class TestOn130(AnyRelease):
    release = "1.30"
    dra = "served only as resource.k8s.io/v1alpha2"

    def test_a_pod_with_a_claim_of_the_withdrawn_design_says_why_it_waits(self, api):
        pod = make.pod("early", claim="early")
        pod["spec"]["resourceClaims"] = [{"name": "gpu", "source": {"resourceClaimName": "early"}}]
        spec = {"resourceClassName": "gpu"}
        api.create_all(
            [pod, manifest("resource.k8s.io/v1alpha2", "ResourceClaim", "early", spec=spec)]
        )
        eventually(lambda: "DRA needs Kubernetes 1.31" in why_pending(api, "early"))


@pytest.mark.matrix
class TestOn131(WithDra):
    release = "1.31"
    dra = "served as resource.k8s.io/v1alpha3"

    def test_a_claim_that_its_driver_allocates_is_left_alone(self, api):
        claim = make.resource_claim("classic", 1, self.machine(api, "classic", 1))
        claim["spec"]["controller"] = "classic.example.com"
        self.create(api, claim, make.pod("classic", claim="classic"))
        eventually(lambda: "(spec.controller)" in why_pending(api, "classic"))
        assert untouched(api.get("ResourceClaim", "classic"))


@pytest.mark.xdist_group("1.32")
class TestOn132(WithDra):
    release = "1.32"
    dra = "served as resource.k8s.io/v1beta1"

    @pytest.mark.long
    def test_an_upgrade_that_drops_v1beta1_loses_nothing(self, lab, api, reckon, monkeypatch):
        """It is last, since it leaves the lab on 1.34."""
        driver = self.machine(api, "kept", 2)
        claims = self.create(api, *(make.resource_claim(f"up-{n}", 1, driver) for n in range(3)))
        api.create(make.pod("up-0", claim="up-0"))
        eventually(lambda: bound(api, "up-0"))

        monkeypatch.setitem(flags.DRA_VERSIONS, "1.34", ())
        lab.upgrade("1.34")
        api.create(make.pod("up-1", claim="up-1"))
        eventually(lambda: bound(api, "up-1"))
        api.create(make.pod("up-2", claim="up-2"))

        eventually(lambda: condition(api.get("Pod", "up-2"), "PodScheduled")["status"] == "False")
        now = [api.get("ResourceClaim", f"up-{n}") for n in range(3)]
        assert {each["apiVersion"] for each in now} == {"resource.k8s.io/v1"}
        assert list(map(devices_of, now)) == [["kept/gpu-0"], ["kept/gpu-1"], []]
        kept = (*claims, *api.list("ResourceSlice"), *api.list("DeviceClass"))
        gone = {event.uid for event in reckon.events() if isinstance(event, Gone)}
        assert gone.isdisjoint(each["metadata"]["uid"] for each in kept)


@pytest.mark.matrix
class TestOn133(WithDra):
    release = "1.33"
    dra = "served as resource.k8s.io/v1beta2"

    def test_a_taint_rule_of_v1alpha3_bars_a_device_of_v1beta2(self, api, reckon):
        driver = self.machine(api, "tainted", 2)
        spec = {
            "deviceSelector": {"driver": driver, "device": "gpu-0"},
            "taint": {"key": "broken", "effect": "NoSchedule"},
        }
        rule = api.create(manifest("resource.k8s.io/v1alpha3", "DeviceTaintRule", "r", spec=spec))
        uid = rule["metadata"]["uid"]
        eventually(lambda: any(getattr(each, "uid", "") == uid for each in reckon.events()))
        self.create(api, make.resource_claim("picky", 1, driver), make.pod("picky", claim="picky"))
        eventually(lambda: devices_of(api.get("ResourceClaim", "picky")) == ["tainted/gpu-1"])


@pytest.mark.matrix
class TestOn134(WithDra):
    release = "1.34"
    dra = "served as resource.k8s.io/v1"


def _queued_job(name, **spec):
    return meta(make.job(name, 1, {}, **spec), labels={QUEUE: "q"})


def _name(body):
    return body["metadata"]["name"]
