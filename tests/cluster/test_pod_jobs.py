"""Gated pods on a real API server, under the real Deployment and StatefulSet controllers."""

from reckon.connectors.pod_jobs import marks
from tests.jobs import objects
from tests.lab import eventually
from tests.lab.objects import node
from tests.pod_jobs.objects import URGENT, members, replicated


def test_a_group_preempts_a_deployment_and_a_stateful_set_follows(api, reckon, kubelet):
    def standing():
        """How many pods run and how many are gated."""
        pods = api.list("Pod")
        running = sum(each["status"]["phase"] == "Running" for each in pods)
        return running, sum(map(marks.is_gated, pods))

    reckon.start(webhooks=True)
    api.create_all([node("n", labels=objects.ZONE), *objects.cluster(cpu=3)[1:]])
    api.create(replicated("Deployment", 4, "web"))
    eventually(lambda: standing() == (3, 1))

    assert all(marks.is_gated(api.create(each)) for each in members(2, labels=URGENT))
    eventually(lambda: standing() == (3, 3))
    for name in ("g-0", "g-1"):
        eventually(lambda name=name: api.get("Pod", name)["status"]["phase"] == "Running")
        spec = api.get("Pod", name)["spec"]
        assert (spec["schedulerName"], spec["nodeSelector"]) == ("reckon", objects.ZONE)
    for name in ("g-0", "g-1"):
        kubelet.finish(name)
    eventually(lambda: objects.holding(api.get("Workload", "g"))["Finished"] == "Succeeded")
    eventually(lambda: standing() == (3, 1))

    api.delete("Deployment", "web")
    api.create(replicated("StatefulSet", 2))
    eventually(lambda: standing() == (2, 0) and len(api.list("Workload")) == 2)
    assert api.get("Pod", "s-1")["status"]["phase"] == "Running"
