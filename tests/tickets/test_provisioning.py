"""The check that asks an autoscaler for nodes."""

import pytest

from reckon.events.decisions import Evicted, QuotaGranted
from reckon.events.provisioning import ProvisionRequested
from tests.quota.objects import admitted, annotate, at, conditions, pod_set, ticket, waits
from tests.scenario import GPU, play, sim
from tests.tickets.answers import (
    autoscaler,
    changed,
    config,
    entries,
    is_active,
    provisioning,
    seconds,
    stands,
    states,
)

W = ticket("w", "q", 2, owned=True, gpus=1)


def requests(run):
    return run.all("ProvisioningRequest")


def test_it_asks_for_the_pods_as_they_were_admitted_and_waits():
    spot = {"key": "spot", "operator": "Exists"}
    setup = provisioning(
        {"nodeLabels": {"pool": "gpu"}, "tolerations": [spot]},
        parameters={"zone": "east", "token": "from-config"},
    )
    run = play(setup, annotate(W, {"provreq.kueue.x-k8s.io/token": "hush"}))
    request, template = requests(run)["w-nodes-1"], run.all("PodTemplate")["ppt-w-nodes-1-main"]
    assert request["spec"] == {
        "provisioningClassName": "queued",
        "parameters": {"zone": "east", "token": "hush"},
        "podSets": [{"podTemplateRef": {"name": "ppt-w-nodes-1-main"}, "count": 2}],
    }
    owners = [each["metadata"]["ownerReferences"][0]["name"] for each in (request, template)]
    assert owners == ["w", "w-nodes-1"]
    spec = template["template"]["spec"]
    assert (spec["nodeSelector"], spec["tolerations"]) == ({"pool": "gpu"}, [spot])
    assert spec["containers"][0]["resources"]["requests"] == {"cpu": 1, GPU: 1}
    assert (states(run), len(run.decisions(ProvisionRequested))) == ({"nodes": "Pending"}, 1)
    (cluster,) = run.state.clusters.values()
    logged = repr([cluster.objects, run.decisions(object)])
    assert [word in logged for word in ("w-nodes-1", "hush", "from-config")] == [True, False, False]


def test_once_the_nodes_are_there_its_pods_are_told_to_use_them():
    rules = [{"key": key, "valueFromProvisioningClassDetail": key.title()} for key in ("pool", "x")]
    soon = autoscaler("1m", "Provisioned", message="in 5 minutes", holds=False)
    done = autoscaler("5m", "Provisioned", provisioningClassDetails={"Pool": "new"})
    run = play(provisioning(podSetUpdates={"nodeSelector": rules}), W, soon, done, until="2m")
    assert (entries(run)["nodes"]["message"], admitted(run)) == ("in 5 minutes", set())
    assert admitted(run.until("1h")) == {"w"}
    annotations = {
        "autoscaling.x-k8s.io/consume-provisioning-request": "w-nodes-1",
        "autoscaling.x-k8s.io/provisioning-class-name": "queued",
    }
    assert entries(run)["nodes"]["podSetUpdates"] == [
        {"name": "main", "annotations": annotations, "nodeSelector": {"pool": "new"}}
    ]


def test_only_pod_sets_that_use_a_managed_resource_are_asked_for():
    mixed = ticket("w", "q", spec={"podSets": [pod_set("driver"), pod_set("workers", 3, gpus=1)]})
    run = play(provisioning(managedResources=[GPU]), mixed, ticket("plain", "q"))
    assert list(run.all("PodTemplate")) == ["ppt-w-nodes-1-workers"]
    assert (list(requests(run)), admitted(run)) == (["w-nodes-1"], {"plain"})


@pytest.mark.parametrize(
    ("policy", "counts"),
    [
        (None, [1, 2, 3]),
        ("IdenticalPodTemplates", [3, 3]),
        ("IdenticalWorkloadSchedulingRequirements", [6]),
    ],
)
def test_pod_sets_are_merged_as_configured(policy, counts):
    pod_sets = [pod_set("a"), pod_set("b", 2), pod_set("c", 3, hostname="other")]
    body = ticket("w", "q", spec={"podSets": pod_sets})
    run = play(provisioning(podSetMergePolicy=policy), body, autoscaler("1m", "Provisioned"))
    assert [each["count"] for each in requests(run)["w-nodes-1"]["spec"]["podSets"]] == counts
    assert [each["name"] for each in entries(run)["nodes"]["podSetUpdates"]] == ["a", "b", "c"]


@pytest.mark.parametrize("outcome", ["Failed", "BookingExpired"])
def test_a_setback_is_retried_ever_later_and_in_the_end_rejects(outcome):
    strategy = {"backoffLimitCount": 3, "backoffBaseSeconds": 10, "backoffMaxSeconds": 30}
    setbacks = [autoscaler(f"{n}m", outcome, f"w-nodes-{n}", "no stock") for n in (1, 2, 3, 4)]
    run = play(provisioning(retryStrategy=strategy), W, setbacks)
    assert seconds(run, QuotaGranted) == [0, 70, 140, 210]
    assert stands(run, "Evicted") == ["True DeactivatedDueToAdmissionCheck"]
    assert "no stock" in conditions(run, "w")["Evicted"]["message"]
    assert (is_active(run), requests(run), run.all("PodTemplate")) == (False, {}, {})


def test_once_it_is_admitted_only_revoked_capacity_stops_it():
    outcomes = ("Provisioned", "BookingExpired", "CapacityRevoked")
    run = play(provisioning(), W, [autoscaler(f"{n}m", each) for n, each in enumerate(outcomes, 1)])
    assert (seconds(run, Evicted), is_active(run)) == ([180], False)


def test_the_request_goes_when_the_workload_finishes():
    body = sim(ticket("w", "q"), run="10m")
    run = play(provisioning(), body, autoscaler("1m", "Provisioned"), until="5m")
    assert list(requests(run)) == ["w-nodes-1"]
    assert (requests(run.until("1h")), run.all("PodTemplate")) == ({}, {})


def test_a_new_configuration_replaces_only_the_requests_that_are_unanswered():
    done, new = autoscaler("1m", "Provisioned"), changed(config(), "2m", provisioningClassName="b")
    run = play(provisioning(), W, ticket("v", "q"), done, new)
    classes = {name: each["spec"]["provisioningClassName"] for name, each in requests(run).items()}
    assert classes == {"w-nodes-1": "queued", "v-nodes-1": "b"}


def test_the_check_and_its_queue_are_active_only_with_a_configuration():
    run = play(provisioning()[:-1], W, at("1m", config()), until="30s")
    assert conditions(run, "nodes", "AdmissionCheck")["Active"]["reason"] == "BadParametersRef"
    assert "AdmissionCheck nodes, which is not active" in waits(run, "w")[1]
    assert list(requests(run.until("1h"))) == ["w-nodes-1"]
    assert conditions(run, "nodes", "AdmissionCheck")["Active"]["status"] == "True"


def test_a_long_name_is_cut_short_and_still_known():
    run = play(provisioning(), ticket("w" * 250, "q"))
    assert [len(name) for name in (*requests(run), *run.all("PodTemplate"))] == [253, 253]
    assert len(run.decisions(ProvisionRequested)) == 1


def test_a_request_of_that_name_which_is_somebody_elses_is_left_alone():
    theirs = autoscaler("0s", "Provisioned") | {"spec": {"provisioningClassName": "theirs"}}
    run = play(provisioning(), theirs, W, until="1m")
    assert "belongs to something else" in entries(run)["nodes"]["message"]
    assert (admitted(run), requests(run)["w-nodes-1"]["spec"]) == (set(), theirs["spec"])
