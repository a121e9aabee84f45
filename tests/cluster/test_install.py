"""Our CRDs take what their owners' do, and `reckon run` reads all of it with its own rights."""

import yaml

from reckon.connectors.crds import definitions
from reckon.events.policies import AutoscalerSeen
from reckon.events.queues import QuotaQueueSeen, ShareQueueSeen
from tests.lab import eventually
from tests.lab.api import concurrently
from tests.simulated.queues import OLDER, cluster_queue
from tests.simulated.scenes import manifest, meta

AS_TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}


def test_install_adds_what_is_missing_and_run_reads_either_spelling(api, reckon):
    assert "created" not in reckon.install()
    assert api.get("Queue", "root")["spec"]["reclaimable"] is False
    status = manifest("v1", "ConfigMap", "cluster-autoscaler-status")
    older = cluster_queue("older", cohort="all") | {"apiVersion": OLDER}
    newer = cluster_queue("newer", cohortName="all")
    api.create_all([older, newer, meta(status, namespace="kube-system")])
    try:
        reckon.start()
        eventually(lambda: any(isinstance(each, AutoscalerSeen) for each in reckon.events()))
    finally:
        api.delete("ConfigMap", "cluster-autoscaler-status", "kube-system")

    events = reckon.events()
    cohorts = {each.name: each.cohort for each in events if isinstance(each, QuotaQueueSeen)}
    assert cohorts == {"older": "all", "newer": "all"}
    assert {each.name for each in events if isinstance(each, ShareQueueSeen)} == {"root", "default"}
    table = api.request("GET", api.path("ClusterQueue"), headers=AS_TABLE)
    assert [row["cells"][:2] for row in table["rows"]] == [["newer", "all"], ["older", "all"]]


def test_the_upstream_examples_are_accepted(shared, api, reckon):
    ours = {(each["spec"]["group"], each["spec"]["names"]["kind"]) for each in definitions()}
    paths = sorted(p for p in (shared / "examples").rglob("*.yaml") if "dra" not in p.parts)
    bodies = [
        meta(body, namespace=None)
        for path in paths
        if "{{" not in path.read_text()
        for body in yaml.safe_load_all(path.read_text())
        if isinstance(body, dict)
        and (body.get("apiVersion", "").partition("/")[0], body.get("kind")) in ours
    ]

    def rehearse(body):
        path = api.path(f"{body['kind']}.{body['apiVersion'].partition('/')[0]}", "default")
        path = "/".join(("/apis", body["apiVersion"], *path.split("/")[4:]))
        return api.request("POST", f"{path}?dryRun=All&fieldValidation=Strict", body)

    assert len(concurrently(rehearse, bodies)) > 50
