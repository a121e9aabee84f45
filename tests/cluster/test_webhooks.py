"""`reckon run --webhooks`, called over TLS by a real API server."""

import json
import ssl
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest

from reckon.connectors.jobs.names import POD_SET, QUEUE, WORKLOAD
from reckon.connectors.kinds import KUEUE
from reckon.connectors.webhooks.certificates import from_secret, renewed
from reckon.connectors.webhooks.visibility import GROUP
from tests.lab import eventually
from tests.lab.api import Refused
from tests.lab.objects import pod, pod_group
from tests.lab.process import free_port
from tests.simulated.queues import OLDER, cluster_queue, queue, ticket
from tests.simulated.scenes import manifest, meta

SECRET = "Secret", "reckon-webhooks", "kube-system"
PENDING = f"/apis/{GROUP}/v1beta2/clusterqueues/cq/pendingworkloads"


def local_queue(name="lq"):
    return manifest(KUEUE, "LocalQueue", name, spec={"clusterQueue": "cq"})


def job(name):
    template = {"spec": pod(name, restartPolicy="Never")["spec"]}
    return manifest("batch/v1", "Job", name, spec={"template": template})


def refusal(api, body):
    with pytest.raises(Refused) as refused:
        api.create(body)
    return str(refused.value)


def test_it_defaults_refuses_and_converts_and_its_absence_blocks_nothing_else(api, reckon):
    run = reckon.start(webhooks=True)
    older = api.create(cluster_queue(cohort="all") | {"apiVersion": OLDER})
    stored = api.get("ClusterQueue", "cq")["spec"]
    assert older["spec"]["cohort"] == stored["cohortName"] == "all"
    assert "cohort" not in stored
    assert stored["preemption"]["withinClusterQueue"] == "Never"
    lonely = cluster_queue("lonely", quota={"borrowingLimit": 1})
    assert "means nothing without a cohortName" in refusal(api, lonely)
    assert "there is no Queue 'team'" in refusal(api, pod_group("g", 1, queue="team"))
    api.create(queue("team"))
    api.create(pod_group("g", 1, queue="team"))
    with pytest.raises(Refused, match="makes a cycle"):
        api.patch("Queue", "team", {"spec": {"parent": "team"}})
    api.create(manifest("v1", "Namespace", "doomed"))
    for body in (ticket(), local_queue("default")):
        api.create(meta(body, namespace="doomed") | {"apiVersion": OLDER})
    captured = api.create(meta(job("captured"), namespace="doomed"))
    assert (captured["spec"]["suspend"], captured["metadata"]["labels"][QUEUE]) == (True, "default")

    run.kill()
    api.create(pod("unmanaged"))
    api.create(job("unmanaged"))
    labelled = meta(job("labelled"), labels={QUEUE: "lq"})
    assert "failed calling webhook" in refusal(api, labelled)
    api.create(meta(labelled, namespace="kube-system"))
    api.patch("Job", "captured", {"metadata": {"ownerReferences": None}}, "doomed")
    api.patch("Workload", "w", {"status": {"conditions": []}}, "doomed", "status")
    assert api.get("ClusterQueue", "cq")["spec"] == stored
    api.delete("Namespace", "doomed")
    eventually(lambda: api.list("Workload") + api.list("LocalQueue") == [])

    secret = api.get(*SECRET)["data"]
    lock = reckon.log.with_suffix(".db.lock")
    lock.unlink()
    lock.mkdir()
    run = reckon.launch(webhooks=True)
    run.wait_until(lambda: "only the webhooks work" in run.log.read_text())
    assert "means nothing" in refusal(api, lonely)
    lock.rmdir()
    run.wait_until(lambda: "scheduling:" in run.log.read_text())
    assert api.get(*SECRET)["data"] == secret
    assert "PRIVATE KEY" not in run.log.read_text()


def test_a_volume_that_a_later_webhook_adds_does_not_change_who_places_the_pod(api, reckon):
    """An API server asks webhooks in the order of their names, and Spark's comes after ours."""
    reckon.start(webhooks=True)
    ours = api.get("MutatingWebhookConfiguration", "reckon")["webhooks"]
    of_pods = [each for each in ours if each["rules"][0]["resources"] == ["pods"]]
    assert {each["reinvocationPolicy"] for each in of_pods} == {"IfNeeded"}

    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    started = {"labels": {POD_SET: "driver"}, "annotations": {WORKLOAD: "w"}}
    for name, marks in (("started", started), ("gated", {"labels": {QUEUE: "lq"}})):
        asked_again = meta(pod(name, schedulerName="reckon", volumes=volumes), **marks)
        assert api.create(asked_again)["spec"]["schedulerName"] == "reckon"


def test_a_standby_answers_and_takes_over_and_an_old_certificate_is_renewed(api, reckon):
    long_ago = datetime.now(UTC) - timedelta(days=300)
    old = renewed(None, {"127.0.0.1"}, long_ago)
    api.create(meta(manifest("v1", *SECRET[:2], data=old.secret_data()), namespace=SECRET[2]))
    leader = reckon.start(webhooks=True)
    new = from_secret(api.get(*SECRET)["data"])
    assert (new.authorities, new.serving != old.serving) == (old.authorities, True)

    standby = reckon.launch(webhooks=True)  # On the same port.
    standby.wait_until(lambda: "standing by" in standby.log.read_text())
    assert leader.terminate() == 0
    standby.wait_until(lambda: "scheduling:" in standby.log.read_text())
    assert "there is no Queue" in refusal(api, queue(parent="absent"))


def test_the_line_of_a_queue_is_seen_through_the_aggregator_and_in_no_other_way(api, reckon):
    alias = {"type": "ExternalName", "externalName": "localhost"}
    api.create(manifest("v1", "Service", "front", spec=alias))
    reckon.webhook_port = free_port()
    service = "--webhook-service", f"default/front:{reckon.webhook_port}"
    run = reckon.start(webhooks=True, flags=("--visibility", *service))
    assert "there is no Queue" in refusal(api, queue(parent="absent"))
    api.create_all([cluster_queue(namespaceSelector={}), local_queue(), local_queue("other")])
    api.create_all([ticket("low"), ticket("high", priority=9, queueName="other")])

    def line(path):
        items = api.request("GET", path)["items"]
        return [(each["metadata"]["name"], each["positionInClusterQueue"]) for each in items]

    eventually(lambda: line(PENDING) == [("high", 0), ("low", 1)])
    assert line(f"{PENDING}?offset=1&limit=1") == [("low", 1)]
    local = f"/apis/{GROUP}/v1beta1/namespaces/default/localqueues/lq/pendingworkloads"
    assert eventually(lambda: line(local)) == [("low", 1)]

    authority = b64decode(api.get(*SECRET[:2])["data"]["ca.crt"]).decode()
    trust = ssl.create_default_context(cadata=authority)
    trust.check_hostname = False
    direct = Request(f"https://127.0.0.1:{reckon.webhook_port}{PENDING}")
    direct.add_header("X-Remote-User", "admin")
    with pytest.raises(HTTPError) as refused:
        build_opener(ProxyHandler({}), HTTPSHandler(context=trust)).open(direct)
    assert json.load(refused.value)["reason"] == "Unauthorized"

    assert run.terminate() == 0
    assert not [each for each in api.list("APIService") if each["spec"].get("group") == GROUP]
