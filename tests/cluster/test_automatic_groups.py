"""Pods of real controllers get a group unasked, with the minimum that their owner states."""

from tests.cluster.seen import answered, bound, phase, why_pending
from tests.lab import eventually
from tests.lab.objects import GROUP_NAME, deployment, job, node, pod

THREE = {"scheduling.volcano.sh/group-min-member": "3"}


def names(api, kind):
    return [each["metadata"]["name"] for each in api.list(kind)]


def test_a_deployment_starts_as_a_gang(api, reckon):
    api.create_all([node("a", gpus=2), deployment("serve", 3, THREE, gpus=1)])
    reckon.start()
    eventually(lambda: "room for 3 pods" in why_pending(api, names(api, "Pod")[2]))
    [group] = api.list("PodGroup")
    assert group["spec"]["minMember"] == 3
    assert group["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet"
    assert bound(api) == {}

    api.create(node("b", gpus=1))

    eventually(lambda: len(bound(api)) == 3)
    joined = {each["metadata"]["annotations"][GROUP_NAME] for each in api.list("Pod")}
    assert joined == {group["metadata"]["name"]}


def test_a_job_starts_as_a_gang_and_completes(api, kubelet, reckon):
    api.create(node("a", gpus=2))
    reckon.start()
    api.create(job("train", 3, THREE, gpus=1, scheduler="volcano"))
    eventually(lambda: len(api.list("Pod")) == 3 and answered(api))
    assert bound(api) == {}

    api.create(node("b", gpus=1))
    eventually(lambda: api.get("Job", "train")["status"]["ready"] == 3)
    for name in bound(api):
        kubelet.finish(name)

    [group] = names(api, "PodGroup")
    eventually(lambda: phase(api, group) == "Completed")
    eventually(lambda: api.get("Job", "train")["status"]["succeeded"] == 3)


def test_without_a_minimum_only_volcanos_users_get_a_group(api, reckon):
    api.create_all([node("a"), deployment("serve", 2, {}), pod("plain")])
    uid = api.create(pod("legacy", scheduler="volcano"))["metadata"]["uid"]

    reckon.start()

    eventually(lambda: len(bound(api)) == 4 and phase(api, f"podgroup-{uid}") == "Running")
    assert names(api, "PodGroup") == [f"podgroup-{uid}"]


def test_a_gang_of_a_deployment_waits_for_the_crd_and_says_so(api, uninstalled):
    api.create_all([node("a"), deployment("serve", 3, THREE)])
    uninstalled.start()
    eventually(lambda: "reckon install" in why_pending(api, names(api, "Pod")[2]))
    assert bound(api) == {}

    uninstalled.install()

    eventually(lambda: len(bound(api)) == 3)
