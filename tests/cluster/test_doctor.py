"""`reckon doctor` on a real API server."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from reckon.failover.lease import lease_name
from tests.cluster.program import ROLE
from tests.doctor.command import doctor, run, said
from tests.lab import eventually
from tests.lab.objects import deployment
from tests.lab.process import LOOPBACK, free_port
from tests.simulated.scenes import manifest


def lease(name, age):
    renewed = (datetime.now(UTC) - age).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": "somebody", "leaseDurationSeconds": 300, "renewTime": renewed}
    return manifest("coordination.k8s.io/v1", "Lease", name, spec=spec)


def running(name, image, replicas):
    body = deployment(name, replicas, {})
    body["spec"]["template"]["spec"]["containers"][0]["image"] = image
    return body


def webhook(name, group, resource, policy="Fail", **client_config):
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": [resource]}
    hook = {
        "name": f"{name}.example.com",
        "clientConfig": client_config,
        "rules": [rule | {"operations": ["CREATE"]}],
        "failurePolicy": policy,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
    return manifest(*kind, name, webhooks=[hook])


def test_a_bare_cluster_needs_an_install_but_not_for_shadow_mode(lab):
    done = run("--kubeconfig", lab.kubeconfig)
    assert done.returncode == 1
    [failure] = [line for line in done.stdout.splitlines() if line.startswith("fail")]
    assert "are missing" in failure
    assert "fix: run `reckon install`" in done.stdout
    assert doctor("--kubeconfig", lab.kubeconfig, "--shadow")[0] == 0


@pytest.mark.long
def test_the_example_role_passes_and_a_right_taken_from_it_is_named(lab, reckon, tmp_path):
    role = yaml.safe_load(ROLE.read_text())
    code, findings = doctor(
        "--kubeconfig", lab.kubeconfig_for(role | _named("whole"), tmp_path / "a")
    )
    assert code == 0, findings
    assert "default:whole has every right" in said(findings, "rights", "ok")
    assert "may not look" in said(findings, "gates", "unknown")

    taken = {"pods/binding", "networkpolicies", "rayjobs", "leases"}
    role["rules"] = [rule for rule in role["rules"] if taken.isdisjoint(rule["resources"])]
    lesser = lab.kubeconfig_for(role | _named("lesser"), tmp_path / "b")
    code, findings = doctor("--kubeconfig", lesser)
    assert code == 1
    assert "create pods/binding" in said(findings, "rights", "fail")
    assert "get/create/delete networkpolicies" in said(findings, "rights", "warn")
    assert "rayjobs" not in said(findings, "rights")  # The cluster has no Ray.
    assert "list leases" in said(findings, "rights", "warn")
    assert "leases" not in said(findings, "rights", "fail")  # Only a log on Kafka needs them.
    on_kafka = doctor("--kubeconfig", lesser, "--log", f"kafka://{LOOPBACK}:{free_port()}/prod")[1]
    assert "get/create/patch leases" in said(on_kafka, "rights", "fail")
    assert doctor("--kubeconfig", lesser, "--shadow")[0] == 0


@pytest.mark.long
def test_rivals_and_dead_webhooks_are_found_and_nothing_is_written(lab, api, reckon):
    gone = {"namespace": "default", "name": "gone"}
    api.create_all(
        [
            lease("volcano", timedelta()),
            lease("kube-scheduler", timedelta()),
            lease(lease_name("elsewhere", "decided"), timedelta()),
            lease("vc-controller-manager", timedelta(hours=1)),
            running("quota", "example.com/kueue/kueue:v0.15.0", 1),
            running("stopped", "example.com/vc-controller-manager:v1", 0),
            webhook("closed", "batch", "jobs", url=f"https://{LOOPBACK}:{free_port()}"),
            webhook("orphan", "batch.volcano.sh", "jobs", service=gone),
            webhook("harmless", "batch.volcano.sh", "jobs", "Ignore", service=gone),
        ]
    )

    def examined():
        code, findings = doctor("--kubeconfig", lab.kubeconfig)
        assert "closed.example.com does not answer" in said(findings, "webhooks", "fail")
        return code, findings

    code, findings = eventually(examined)  # The API server takes up a webhook a moment later.
    rivals, hooks = said(findings, "rivals", "fail"), said(findings, "webhooks", "fail")
    assert code == 1
    assert "Volcano's scheduler is running (Lease default/volcano)" in rivals
    assert "Kueue is running (Deployment default/quota)" in rivals
    assert "a Reckon is running (Lease default/reckon-" in said(findings, "rivals", "warn")
    assert len(rivals.splitlines()) == len(hooks.splitlines()) == 2
    assert "remove validatingwebhookconfiguration/orphan" in hooks
    assert doctor("--kubeconfig", lab.kubeconfig, "--shadow")[0] == 0
    for kind in ("Pod", "Job.batch", "PodGroup.scheduling.volcano.sh", "Workload.kueue.x-k8s.io"):
        assert api.find(kind, "reckon-doctor") is None


def test_a_cluster_that_does_not_answer_fails_and_the_rest_is_still_checked(lab, tmp_path):
    config = json.loads(lab.kubeconfig.read_text())
    config["clusters"][0]["cluster"]["server"] = f"https://{LOOPBACK}:{free_port()}"
    (tmp_path / "config").write_text(json.dumps(config))
    code, findings = doctor("--kubeconfig", tmp_path / "config", "--log", tmp_path / "log.db")
    verdicts = [(each["check"], each["verdict"]) for each in findings]
    assert (code, verdicts) == (1, [("version", "fail"), ("log", "ok")])


def _named(name):
    return {"metadata": {"name": name}}
