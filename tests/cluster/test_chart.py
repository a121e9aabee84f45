"""The real Helm installs each profile, and the real command runs as each container would."""

import json
from base64 import b64decode
from datetime import UTC, datetime
from urllib.request import urlopen

import pytest
import yaml

from reckon.connectors.webhooks.certificates import renewed
from tests.cluster.program import COMMAND
from tests.cluster.seen import bound
from tests.lab import Refused, chart, eventually
from tests.lab.objects import namespace, node, pod
from tests.lab.process import LOOPBACK, Process, free_port
from tests.lab.sweep import CRD

HOME = "reckon"
HOOKS = "MutatingWebhookConfiguration"
INVENTORY = yaml.safe_load((chart.CHART.parents[2] / "examples/driver/inventory.yaml").read_text())


class Release:
    """Its files are under `folder` and its listeners on loopback. All else is as rendered."""

    def __init__(self, lab, folder, name, profile, **values):
        self.lab, self.folder, self.name = lab, folder, name
        ports = {"web": free_port(), "webhooks": free_port()}
        values |= {key: values.get(key, {}) | {"port": port} for key, port in ports.items()}
        self._given = {"profile": profile, "values": values}
        self._place = "--kubeconfig", lab.kubeconfig, "--namespace", HOME
        self.install()

    def install(self):
        chart.run_helm("upgrade", "--install", *self._place, self.name, **self._given)

    def template(self, kind, suffix=""):
        return self.lab.api.get(kind, self.name + suffix, HOME)["spec"]["template"]

    def run(self, spec, *more):
        [container] = spec["containers"]
        volumes = {each["name"]: each for each in spec.get("volumes", ())}
        for mount in container.get("volumeMounts", ()):
            (mounted := self.folder / mount["mountPath"][1:]).mkdir(parents=True, exist_ok=True)
            if source := volumes[mount["name"]].get("configMap"):
                data = self.lab.api.get("ConfigMap", source["name"], HOME)["data"]
                for name, text in data.items():
                    (mounted / name).write_text(text)
        arguments = [
            each.replace("=/", f"={self.folder}/").replace("0.0.0.0", LOOPBACK)
            for each in container["args"]
        ]
        env = [f"{e['name']}={e['value']}" for e in container.get("env", ()) if "value" in e]
        name = spec["serviceAccountName"]
        account = self.lab.kubeconfig_of(name, self.folder / f"{name}.kubeconfig", HOME)
        command = "env", *env, *COMMAND, *arguments, *more, "--kubeconfig", account
        return Process(self.folder / f"{name}.log", *command)


def pass_probes(run, spec):
    [container] = spec["containers"]
    ports = {each["name"]: each["containerPort"] for each in container["ports"]}

    def answers(get):
        try:
            with urlopen(f"{get['scheme']}://{LOOPBACK}:{ports[get['port']]}{get['path']}"):
                return True
        except OSError:
            return False

    probes = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")]
    run.wait_until(lambda: all(map(answers, probes)))


def issue(folder, host):
    fresh = renewed(None, {host}, datetime.now(UTC))
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in fresh.secret_data().items():
        (folder / name).write_bytes(b64decode(data))
    return fresh.bundle


@pytest.fixture(autouse=True)
def home(api):
    api.create(namespace(HOME))


def test_one_replica_from_install_to_uninstall(lab, api, tmp_path):
    everything = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
    everything |= {"manageJobsWithoutQueueName": True}
    everything |= {"integrations": {"frameworks": ["batch/job", "pod", "deployment"]}}
    files = {"kueue.yaml": json.dumps(everything)}
    release = Release(lab, tmp_path, "single", "single", configFiles=files)
    spec = release.template("Deployment")["spec"]
    converted = "workloads.kueue.x-k8s.io"
    with release.run(spec) as run:
        pass_probes(run, spec)
        run.wait_until(lambda: "scheduling:" in run.log.read_text())
        api.create_all([node("a"), pod("first") | {"metadata": _system("first")}])
        eventually(lambda: api.get("Pod", "first", "kube-system")["spec"].get("nodeName"))
        assert run.terminate() == 0
    assert "forbidden" not in run.log.read_text()

    # Helm applies on the server, so it would fail on a field that Reckon had changed.
    before = api.get(CRD, converted)
    release.install()
    assert api.get(CRD, converted)["spec"] == before["spec"]
    assert before["spec"]["conversion"]["strategy"] == "Webhook"

    # With Reckon down, other pods wait for it, and its own do not.
    with pytest.raises(Refused, match="webhook"):
        api.create(pod("held"))
    own = release.template("Deployment")
    own["metadata"] |= {"name": "again", "namespace": HOME}
    api.create({"apiVersion": "v1", "kind": "Pod"} | own)

    helm = chart.helm(), "uninstall", "single", "--kubeconfig", lab.kubeconfig, "-n", HOME
    with Process(tmp_path / "helm.log", *helm) as uninstalling:
        uninstalling.wait_until(lambda: api.find("Job.batch", "single-uninstall", HOME))
        assert not api.find("ClusterRole", "single")
        with release.run(release.template("Job.batch", "-uninstall")["spec"]) as hook:
            assert hook.wait() == 0, hook.tail()
        [worker] = eventually(lambda: api.list("Pod", HOME, labelSelector="job-name"))
        done = {"status": {"phase": "Succeeded"}}
        api.patch("Pod", worker["metadata"]["name"], done, HOME, "status")
        assert uninstalling.wait() == 0, uninstalling.tail()
    assert not api.list(HOOKS)
    assert api.get(CRD, converted)["spec"]["conversion"] == {"strategy": "None"}
    claim = api.get("PersistentVolumeClaim", "single-log", HOME)
    assert "deletionTimestamp" not in claim["metadata"]


def _system(name):
    return {"name": name, "namespace": "kube-system"}


def test_kafka_and_redis_with_a_mounted_certificate(lab, reckon, tmp_path, broker, redis_server):
    address, prefix = broker.new_log().removeprefix("kafka://").split("/")
    values = {
        "crds": chart.NO_CRDS,
        "kafka": {"brokers": [address], "prefix": prefix, "accountSecret": "", "caSecret": ""},
        "redis": {"url": redis_server.url},
        "webhooks": {"existingSecret": "issued"},
    }
    release = Release(lab, tmp_path, "pair", "kafka", **values)
    spec, api = release.template("Deployment")["spec"], lab.api
    bundle = issue(tmp_path / "etc/reckon/webhooks", f"pair-webhooks.{HOME}.svc")
    with release.run(spec) as run:
        pass_probes(run, spec)
        api.create_all([node("a"), pod("first")])
        run.wait_until(lambda: bound(api) == {"first": "a"})
        assert {w["clientConfig"]["caBundle"] for w in api.list(HOOKS)[0]["webhooks"]} == {bundle}
        assert api.list("Lease", HOME)
        assert run.terminate() == 0
    reckon.install("--remove-webhooks")
    assert not api.find("Secret", "reckon-webhooks", HOME)


def test_a_shadow(lab, tmp_path):
    release = Release(lab, tmp_path, "shade", "shadow")
    spec = release.template("Deployment")["spec"]
    with release.run(spec) as run:
        pass_probes(run, spec)
        run.wait_until(lambda: "shadowing:" in run.log.read_text())


def test_the_driver(lab, api, tmp_path_factory):
    driver = {"enabled": True, "inventory": INVENTORY, "kubeletDir": "/k", "hostPaths": ["/run/a"]}
    folder = tmp_path_factory.mktemp("d")  # A socket's path must be short.
    driver["inventory"] = INVENTORY | {"driver": "a.io"}
    release = Release(lab, folder, "node", "single", crds=chart.NO_CRDS, driver=driver)
    api.create(node("a"))
    with release.run(release.template("DaemonSet", "-driver")["spec"], "--node=a") as run:
        run.wait_until(lambda: list(folder.glob("k/plugins_registry/*.sock")))
        assert run.terminate() == 0
