"""The PodGroup of scheduler-plugins, with a small CRD that has the fields that are used."""

from tests.cluster.seen import bound, why_pending
from tests.lab import eventually
from tests.lab.objects import node, pod
from tests.native.objects import PLUGINS, plugins_group
from tests.scenario import meta

COUNT = {"type": "integer", "format": "int32"}
STATUS = {
    "phase": {"type": "string"},
    "scheduleStartTime": {"type": "string", "format": "date-time"},
    **dict.fromkeys(("running", "succeeded", "failed"), COUNT),
}
FIELDS = {
    "spec": {"type": "object", "properties": {"minMember": COUNT, "scheduleTimeoutSeconds": COUNT}},
    "status": {"type": "object", "properties": STATUS},
}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {
        "name": f"podgroups.{PLUGINS}",
        "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"},
    },
    "spec": {
        "group": PLUGINS,
        "scope": "Namespaced",
        "names": {"kind": "PodGroup", "plural": "podgroups"},
        "versions": [
            {
                "name": "v1alpha1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "properties": FIELDS}},
            }
        ],
    },
}


def test_a_gang_starts_whole_and_is_told_how_it_fares(api, kubelet, uninstalled):
    pods = [meta(pod(f"g-{n}", gpus=1), labels={f"{PLUGINS}/pod-group": "g"}) for n in range(3)]
    api.create_all([DEFINITION])
    api.create_all([node("a", gpus=2), *pods])
    uninstalled.start()
    eventually(lambda: f"PodGroup g@{PLUGINS} does not exist" in why_pending(api, "g-0"))

    def status():
        return api.get(f"PodGroup.{PLUGINS}", "g").get("status", {})

    api.create(plugins_group("g", 3, scheduleTimeoutSeconds=10))
    eventually(lambda: "there is room for 2" in why_pending(api, "g-0"))
    eventually(lambda: status().get("phase") == "Pending")
    assert "there is room for 2" in uninstalled.ask("why", "podgroup/g")
    assert bound(api) == {}

    api.create(node("b", gpus=1))
    eventually(lambda: (status()["phase"], status().get("running")) == ("Running", 3))
    for n in range(3):
        kubelet.finish(f"g-{n}")
    eventually(lambda: (status()["phase"], status().get("succeeded")) == ("Finished", 3))
