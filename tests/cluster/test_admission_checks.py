"""Admission checks on a real API server, with this test as their controllers."""

from tests.lab.waiting import eventually
from tests.quota.objects import admission_check, flavor, ticket
from tests.scenario import meta
from tests.tickets.answers import checked_by, provisioning

NOW = {"lastTransitionTime": "2026-01-01T00:00:00Z", "message": ""}
REQUESTS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "provisioningrequests.autoscaling.x-k8s.io"},
    "spec": {
        "group": "autoscaling.x-k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "ProvisioningRequest", "plural": "provisioningrequests"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


def status(api):
    return api.get("Workload", "w").get("status", {})


def stands(api, kind):
    found = (each for each in status(api).get("conditions", ()) if each["type"] == kind)
    return next((f"{each['status']} {each['reason']}" for each in found), "")


def answer(api, state):
    (entry,) = status(api)["admissionChecks"]
    api.patch(
        "Workload", "w", {"status": {"admissionChecks": [entry | state]}}, "default", "status"
    )


def test_a_check_holds_a_workload_then_retries_it_then_rejects_it(reckon, api):
    check = admission_check("budget")
    body = meta(ticket("w", "q"), finalizers=["kueue.x-k8s.io/resource-in-use"])
    api.create_all([flavor(), check, *checked_by("budget"), body])
    api.patch("AdmissionCheck", "budget", {"status": check["status"]}, "", "status")
    reckon.start()
    eventually(lambda: stands(api, "Admitted") == "False UnsatisfiedAdmissionChecks")

    answer(api, {"state": "Retry", "requeueAfterSeconds": 1})
    eventually(lambda: stands(api, "Evicted") == "False QuotaReserved")
    (entry,) = status(api)["admissionChecks"]
    assert (entry["state"], entry["retryCount"]) == ("Pending", 1)
    assert stands(api, "Requeued") == "True BackoffFinished"

    answer(api, {"state": "Rejected"})
    eventually(lambda: "admission" not in status(api))
    assert stands(api, "Evicted") == "True DeactivatedDueToAdmissionCheck"
    assert api.get("Workload", "w")["spec"]["active"] is False

    api.delete("Workload", "w")
    eventually(lambda: api.find("Workload", "w") is None)


def test_nodes_are_asked_for_and_the_request_goes_with_the_quota(reckon, api):
    api.create(REQUESTS)
    api.create_all([*provisioning(), ticket("w", "q")])
    reckon.start()
    request = eventually(lambda: api.find("ProvisioningRequest", "w-nodes-1"))
    done = {"type": "Provisioned", "status": "True", "reason": "Provisioned"} | NOW
    api.patch(request["kind"], "w-nodes-1", {"status": {"conditions": [done]}}, "default", "status")
    eventually(lambda: stands(api, "Admitted") == "True Admitted")
    (owner,) = api.get("PodTemplate", "ppt-w-nodes-1-main")["metadata"]["ownerReferences"]
    assert owner["uid"] == request["metadata"]["uid"]

    api.patch("Workload", "w", {"spec": {"active": False}})
    eventually(lambda: not api.list("ProvisioningRequest") and not api.list("PodTemplate"))
