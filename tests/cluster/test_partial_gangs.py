"""A bind that is refused frees its room, and a gang that stays partial gives its room back."""

from tests.cluster.mishaps import REFUSAL, binds_refused
from tests.cluster.seen import bound, notices, phase, why_pending
from tests.lab import eventually
from tests.lab.objects import deployment, gang, node, pod


def test_a_refused_bind_frees_its_room_and_is_tried_again(api, reckon):
    with binds_refused(api, "barred"):
        api.create_all([node("a", gpus=1), pod("barred", gpus=1)])
        reckon.start()
        eventually(lambda: REFUSAL in why_pending(api, "barred"))

        api.create(pod("other", gpus=1))
        eventually(lambda: bound(api) == {"other": "a"})

    api.delete("Pod", "other", now=True)
    eventually(lambda: bound(api) == {"barred": "a"})


def test_a_gang_with_one_refused_bind_is_repaired(api, reckon):
    with binds_refused(api, "train-2"):
        api.create_all([node("a", gpus=3), *gang("train", 3, gpus=1)])
        reckon.start()
        eventually(lambda: REFUSAL in why_pending(api, "train-2"))
        assert phase(api, "train") != "Running"

    eventually(lambda: len(bound(api)) == 3 and phase(api, "train") == "Running")


def test_a_gang_that_cannot_be_repaired_is_released_and_starts_again_whole(api, kubelet, reckon):
    two = {"scheduling.volcano.sh/group-min-member": "2"}
    api.create_all([node("a", gpus=1), node("b", gpus=1), deployment("serve", 2, two, gpus=1)])
    reckon.start(repairTimeout="1s")
    eventually(lambda: len(bound(api)) == 2)
    pod_on = {where: name for name, where in bound(api).items()}

    api.patch("Node", "b", {"spec": {"unschedulable": True}})
    api.delete("Pod", pod_on["b"])

    eventually(lambda: notices(api, "GangReleased").keys() == {pod_on["a"]})
    eventually(lambda: len(api.list("Pod")) == 2 and not bound(api))
    eventually(lambda: "below its minimum" in reckon.ask("why", f"pod/{pod_on['a']}"))

    api.patch("Node", "b", {"spec": {"unschedulable": False}})
    eventually(lambda: sorted(bound(api).values()) == ["a", "b"])


def test_bare_pods_of_a_partial_gang_are_reported_and_left_running(api, kubelet, reckon):
    api.create_all([node("a"), *gang("train", 2)])
    reckon.start(repairTimeout="1s")
    eventually(lambda: api.get("PodGroup", "train")["status"]["running"] == 2)

    api.delete("Pod", "train-1")

    eventually(lambda: "left running" in notices(api, "GangIncomplete")["train-0"])
    eventually(lambda: phase(api, "train") == "Unknown")
    assert "deletionTimestamp" not in api.get("Pod", "train-0")["metadata"]
