"""A failing node under a real controller, and pins on real Nodes."""

from reckon.connectors.dialects.pins import DO_NOT_DISRUPT, PINNED, SCALE_DOWN_DISABLED
from tests.cluster.seen import bound
from tests.lab import eventually
from tests.lab.kubelet import StandInKubelet
from tests.lab.objects import deployment, node, pod, priority_class


class RejectingOnA(StandInKubelet):
    def _report(self, pod, phase):
        super()._report(pod, "Failed" if pod["spec"]["nodeName"] == "a" else phase)


def phases(api):
    pods = (each for each in api.list("Pod") if each["spec"].get("nodeName"))
    return sorted((each["spec"]["nodeName"], each["status"]["phase"]) for each in pods)


def test_a_node_that_fails_every_pod_does_not_keep_a_gang_from_running(api, reckon):
    two = {"scheduling.volcano.sh/group-min-member": "2"}
    with RejectingOnA(api):
        api.create_all([node("a", gpus=1), node("b", gpus=1), deployment("train", 2, two, gpus=1)])
        reckon.start()
        eventually(lambda: phases(api) == [("a", "Failed"), ("a", "Failed"), ("b", "Running")])
        [survivor] = (name for name, host in bound(api).items() if host == "b")
        eventually(lambda: "It avoids node a until" in reckon.ask("why", f"pod/{survivor}"))

        api.create(node("c", gpus=1))
        eventually(lambda: phases(api)[2:] == [("b", "Running"), ("c", "Running")])


def test_held_room_pins_its_node_and_an_operators_annotation_outlasts_ours(api, reckon):
    def notes():
        found = api.get("Node", "a")["metadata"]["annotations"]
        return {k: found[k] for k in (PINNED, SCALE_DOWN_DISABLED, DO_NOT_DISRUPT) if k in found}

    host = node("a", gpus=1)
    host["metadata"]["annotations"] = {SCALE_DOWN_DISABLED: "true"}
    api.create_all([host, priority_class("high", 100), pod("low", gpus=1)])
    reckon.start(preempt=True, pinHeldNodes="always")
    eventually(lambda: bound(api) == {"low": "a"})

    api.create(pod("urgent", gpus=1, priorityClassName="high"))
    eventually(lambda: notes().get(PINNED) == DO_NOT_DISRUPT and DO_NOT_DISRUPT in notes())

    api.delete("Pod", "low", now=True)
    eventually(lambda: bound(api) == {"urgent": "a"} and notes() == {SCALE_DOWN_DISABLED: "true"})
