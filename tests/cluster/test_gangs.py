"""Gangs start whole or not at all, and say why they wait."""

import pytest

from tests.cluster.seen import bound, condition, gpus_taken, notices, phase, steady, why_pending
from tests.lab import eventually
from tests.lab.objects import GPU, gang, members, node, pod, pod_group


def test_a_gang_one_gpu_short_binds_nothing_says_why_and_starts_when_room_frees(
    api, kubelet, either_crds
):
    api.create_all([node("a", gpus=4), node("b", gpus=4), *gang("fits", 3, gpus=1)])
    either_crds.start()
    eventually(lambda: len(bound(api, "fits")) == 3 and phase(api, "fits") == "Running")

    api.create_all(gang("short", 6, gpus=1, scheduler="volcano"))

    why = "needs room for 6 pods at once, and there is room for 5"
    eventually(lambda: all(why in why_pending(api, f"short-{n}") for n in range(6)))
    assert GPU in why_pending(api, "short-0")
    assert condition(api.get("Pod", "short-0"), "PodScheduled")["reason"] == "Unschedulable"
    eventually(lambda: any(why in e["message"] for e in api.list("Event")))
    eventually(lambda: why in condition(api.get("PodGroup", "short"), "Unschedulable")["message"])
    assert why in either_crds.ask("why", "podgroup/short")
    assert why in either_crds.ask("why", "pod/short-0")
    assert bound(api, "short") == {}

    kubelet.finish("fits-0")

    eventually(lambda: len(bound(api, "short")) == 6 and phase(api, "short") == "Running")
    conditions = api.get("PodGroup", "short")["status"]["conditions"]
    assert [each["type"] for each in conditions] == ["Scheduled"]
    eventually(lambda: notices(api, "Scheduled").keys() == bound(api).keys())


def test_a_group_is_admitted_without_pods_and_goes_on_to_completed(api, kubelet, either_crds):
    api.create(node("a", gpus=4))
    either_crds.start()

    api.create(pod_group("first", 2, minResources={GPU: "4"}))
    eventually(lambda: phase(api, "first") == "Inqueue")
    api.create(pod_group("second", 1, minResources={GPU: "1"}))
    eventually(lambda: phase(api, "second") == "Pending")

    api.create_all(members("first", 2, gpus=2))
    eventually(lambda: api.get("PodGroup", "first")["status"]["running"] == 2)
    assert (phase(api, "first"), phase(api, "second")) == ("Running", "Pending")

    kubelet.finish("first-0")
    kubelet.finish("first-1")
    eventually(lambda: (phase(api, "first"), phase(api, "second")) == ("Completed", "Inqueue"))
    assert api.get("PodGroup", "first")["status"]["succeeded"] == 2


def test_pods_that_come_before_their_group_wait_for_it(api, reckon):
    api.create_all([node("a"), *members("train", 2)])
    reckon.start()
    eventually(lambda: "PodGroup train does not exist" in why_pending(api, "train-0"))
    assert bound(api) == {}

    api.create(pod_group("train", 2))

    eventually(lambda: len(bound(api)) == 2)


@pytest.mark.parametrize("overwritten", [None, {"phase": "Pending"}], ids=str)
def test_a_status_that_an_operator_overwrites_is_restored(api, reckon, overwritten):
    api.create_all([node("a"), *gang("train", 2)])
    reckon.start()
    eventually(lambda: phase(api, "train") == "Running")

    api.patch("PodGroup", "train", {"status": overwritten})

    eventually(lambda: phase(api, "train") == "Running")
    assert condition(api.get("PodGroup", "train"), "Scheduled")["status"] == "True"


def test_pods_that_others_bound_take_their_room(api, reckon):
    api.create_all([node("a", gpus=2), node("b", gpus=2)])
    api.create(pod("theirs", gpus=1, scheduler="default-scheduler", nodeName="a"))
    api.create_all([*gang("train", 2, gpus=2), pod("not-ours", scheduler="default-scheduler")])
    reckon.start()
    eventually(lambda: "there is room for 1" in why_pending(api, "train-0"))

    api.delete("Pod", "theirs", now=True)

    eventually(lambda: gpus_taken(api) == {"a": 2, "b": 2})
    assert "conditions" not in api.get("Pod", "not-ours")["status"]


def test_without_the_crd_plain_pods_run_and_gangs_wait_for_install(api, uninstalled):
    api.create_all([node("a"), pod("plain"), pod("legacy", scheduler="volcano")])
    api.create_all(members("train", 2))
    run = uninstalled.start()
    eventually(lambda: bound(api).keys() == {"plain", "legacy"})
    assert "reckon install" in run.log.read_text()

    uninstalled.install()
    api.create(pod_group("train", 2))

    eventually(lambda: len(bound(api, "train")) == 2)


def test_an_idle_cluster_gives_an_idle_log_and_no_writes(api, kubelet, reckon):
    api.create_all([node("a", gpus=2), *gang("runs", 2, gpus=1), *gang("waits", 3, gpus=1)])
    run = reckon.start()
    eventually(lambda: api.get("PodGroup", "runs")["status"]["running"] == 2)
    eventually(lambda: len(notices(api, "FailedScheduling")) == 3 and reckon.finished())

    def written():
        return [api.list(kind) for kind in ("Pod", "PodGroup", "Event")]

    def after_a_heartbeat():
        beat = next(heartbeats)
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": beat}
        api.patch("Node", "a", {"status": {"conditions": [ready]}}, subresource="status")
        return reckon.events(), written()

    heartbeats = (f"2026-01-01T00:00:{second:02}Z" for second in range(60))
    eventually(lambda: steady(after_a_heartbeat), timeout_s=5)

    before = written()
    run.terminate()
    reckon.start()
    assert steady(written)
    assert written() == before
