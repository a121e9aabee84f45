"""A canary beside the real kube-scheduler, judged by the API server's audit log."""

import json
from datetime import timedelta

import pytest

from reckon.connectors.dialects.volcano_queues import NAMESPACE_SELECTOR
from tests.cluster.program import COMMAND
from tests.cluster.seen import bound
from tests.cluster.test_doctor import lease
from tests.jobs import objects as kueue
from tests.lab import chart, eventually, flags, queues
from tests.lab.api import Refused
from tests.lab.objects import GPU, gang, namespace, node, pod, pod_group, priority_class
from tests.lab.process import LOOPBACK, Process, free_port
from tests.scenario import meta
from tests.scope.objects import MARK, inside
from tests.volcano_jobs import jobs as volcano

SELECTOR = {"matchLabels": MARK}
SCOPE = {"namespaceSelector": SELECTOR, "nodeSelector": SELECTOR}
# What any Reckon that serves webhooks keeps for itself.
ITS_OWN = {
    ("secrets", "kube-system"),
    ("mutatingwebhookconfigurations", ""),
    ("validatingwebhookconfigurations", ""),
}


def work(team):
    return inside(
        team,
        *gang(f"{team}-gang", 2),
        pod(f"{team}-huge", gpus=99),
        pod(f"{team}-plain", scheduler="default-scheduler", nodeSelector={"pool": "rest"}),
        kueue.job(f"{team}-job", queue="shared"),
        volcano.job(volcano.task(minAvailable=2), name=f"{team}-vcjob", queue="default"),
    )


def configure(path, **settings):
    header = {"apiVersion": "reckon.dev/v1alpha1", "kind": "Configuration"}
    path.write_text(json.dumps(header | settings))


@pytest.mark.usefixtures("kubelet")
def test_it_writes_to_nothing_outside_one_namespace_and_one_node_pool(lab, api, reckon, tmp_path):
    account = chart.account(lab, tmp_path / "canary", "kafka", flags.CANARY, **chart.EVERY_RIGHT)
    api.create_all([meta(namespace("ours"), labels=MARK), namespace("theirs")])
    api.create_all(
        [
            node("in", gpus=8, labels=MARK),
            node("out", gpus=8, labels={"pool": "rest"}),
            priority_class("high", 10),
            queues.flavor(),
            queues.cluster_queue("shared", {"cpu": {"nominalQuota": 99}}),
            queues.cluster_queue("own", {GPU: {"nominalQuota": 1}}, namespaceSelector=SELECTOR),
            meta(queues.queue("own"), annotations={NAMESPACE_SELECTOR: "canary=yes"}),
            meta(queues.queue("foreign"), annotations={NAMESPACE_SELECTOR: "!canary"}),
            *(queues.local_queue("shared", team) for team in ("ours", "theirs")),
            *inside("theirs", pod("squatter", gpus=4, nodeName="in")),
            *inside("ours", pod("victim", gpus=4, nodeName="in")),
            lease("kube-scheduler", timedelta()),
        ]
    )
    configure(reckon.config, scope=SCOPE, preempt=True)
    reckon.webhook_port = free_port()
    options = "--kubeconfig", account, "--log", reckon.log, "--config", reckon.config
    command = *COMMAND, "run", *options, "--webhooks", f"{LOOPBACK}:{reckon.webhook_port}"

    with lab.start_scheduler(), Process(tmp_path / "canary.log", *command) as run:
        run.wait_until(lambda: "scheduling:" in run.log.read_text())
        api.create_all([*work("theirs"), *work("ours")])
        urgent = {"priorityClassName": "high"}
        api.create_all(inside("ours", pod("all", gpus=8, **urgent), pod("half", gpus=4, **urgent)))
        with pytest.raises(Refused, match="Queue foreign leaves out namespace ours"):
            api.create(*inside("ours", pod_group("stranger", 1, queue="foreign")))
        api.create(*inside("theirs", pod_group("unchecked", 1, queue="own")))
        eventually(lambda: (len(bound(api, "ours")), len(bound(api, "theirs"))) == (7, 3))
        eventually(lambda: "half" in bound(api) and reckon.finished())
        placed = bound(api)
        requests = [each for each in lab.audited(flags.CANARY) if "objectRef" in each]

        # Only admitting: the next job's pods are kube-scheduler's, and go to the other pool.
        configure(reckon.config, scope={"namespaceSelector": SELECTOR, "duties": ["admit"]})
        run.wait_until(lambda: "is reloaded" in run.log.read_text())
        above = kueue.job("above", queue="shared")
        above["spec"]["template"]["spec"]["nodeSelector"] = {"pool": "rest"}
        assert api.create(*inside("ours", above))["spec"]["suspend"]
        eventually(lambda: list(bound(api, "above").values()) == ["out", "out"])
        assert run.terminate() == 0

    writes = [
        each["objectRef"] for each in requests if each["verb"] not in ("get", "list", "watch")
    ]
    outside = [each for each in writes if each.get("namespace") != "ours"]
    assert {
        (each["resource"], each["name"])
        for each in outside
        if (each["resource"], each.get("namespace", "")) not in ITS_OWN
    } == {("queues", "own"), ("clusterqueues", "own")}
    binds = {each["name"] for each in writes if each.get("subresource") == "binding"}
    assert (len(binds), {placed[name] for name in binds}) == (7, {"in"})
    assert ("squatter" in placed, "victim" in placed, "all" in placed) == (True, False, False)
    assert not [name for name, _ in reckon.decided() if name.startswith("above")]
    assert "WARNING" not in run.log.read_text()
    assert json.loads(reckon.ask("verify", "-o", "json"))["rounds"]


def test_run_refuses_to_start_or_to_reload_into_a_live_rivals_scope(api, reckon):
    api.create_all([meta(namespace("ours"), labels=MARK), namespace("theirs")])
    rivals = "volcano", "vc-controller-manager", "c1f6bfd2.kueue.x-k8s.io", "kube-scheduler"
    api.create_all(
        [*(lease(name, timedelta()) for name in rivals), queues.local_queue("q", "theirs")]
    )

    refused = reckon.launch(webhooks=True)
    assert refused.wait() == 1
    said = refused.log.read_text()
    assert [said.count(each) for each in ("is running (Lease", "kube-scheduler")] == [3, 0]
    assert all(way in said for way in ("--shadow", "scope.namespaceSelector", "scope.nodeSelector"))
    assert (reckon.log.exists(), api.list("MutatingWebhookConfiguration")) == (False, [])

    beside = {"schedulerNames": ["reckon"], "scope": SCOPE | {"duties": ["place", "admit"]}}
    run = reckon.start(**beside)
    everyone = {
        "scope": {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "theirs"}}}
    }
    everyone["scope"]["duties"] = ["place", "admit"]
    configure(reckon.config, **beside | everyone)
    run.wait_until(lambda: "is refused" in run.log.read_text())
    assert "both would admit the Workloads of LocalQueue theirs/q" in run.log.read_text()
    assert run.terminate() == 0

    reckon.start(flags=("--allow-rivals",))
