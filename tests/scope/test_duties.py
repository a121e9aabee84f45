"""Only placing under another's admission, and only admitting above another's scheduler."""

import pytest

from reckon.events.scope import Duty, Scope
from tests.jobs import objects as kueue
from tests.quota.objects import (
    admitted,
    cluster_queue,
    evicted,
    flavor,
    job,
    local_queue,
    pod_set,
    pods_of,
    running,
    team,
    ticket,
)
from tests.scenario import gang, meta, node, play, pod, sim, stage
from tests.scope.objects import answer, side_by_side
from tests.simulated import queues as upstream
from tests.simulated.scenes import manifest
from tests.volcano_jobs import jobs as volcano

PLACE, ADMIT, OPERATE = (Scope(duties=(duty,)) for duty in Duty)


def kinds(writes):
    return {kind for kind, _, _ in writes} - {"Event"}


def started_by_kueue(name, count, **each):
    body = upstream.admitted(ticket(name, "lq", count, owned=True, **each))
    body["status"]["admission"]["podSetAssignments"][0]["count"] = count
    return [body, *pods_of(body)]


@pytest.mark.slow
def test_three_that_have_one_duty_each_do_the_whole_job_and_never_write_to_the_same_kind():
    jobs = kueue.job("low", pods=4), sim(kueue.urgent(pods=4, run="5m"), at="1m")
    run = stage(kueue.cluster(), upstream.queue("default"), *jobs, volcano.job(name="v"))
    placer, admitter, operator = side_by_side(run, "20m", PLACE, ADMIT, OPERATE)

    assert kinds(placer) == {"Pod", "PodGroup"}
    assert kinds(admitter) - {"Pod"} == {"Job", "Workload", "ClusterQueue", "LocalQueue"}
    assert kinds(operator) == {"Job", "Pod", "PodGroup", "Queue"}
    assert {name for kind, _, name in admitter if kind == "Job"} == {"low", "urgent"}
    assert len(kueue.pods_of(run, "urgent", "Succeeded")) == 4
    assert running(run) == {"low": 4, "v-worker": 2}


def test_what_another_has_admitted_is_bound_as_a_gang_whatever_we_would_have_said():
    draining = cluster_queue("cq", {"cpu": 1}, stopPolicy="HoldAndDrain"), local_queue("lq", "cq")
    work = started_by_kueue("fits", 2, gpus=2), started_by_kueue("large", 2, gpus=5)
    run = stage(node("n", 8), flavor(), *draining, *work, ticket("waits", "lq"), scope=PLACE)
    [writes] = side_by_side(run, "2h", PLACE)
    assert (running(run), kinds(writes)) == ({"fits": 2}, {"Pod"})
    assert "needs room for 2 pods at once" in run.why("large-0")
    assert "admit is not among Reckon's scope.duties" in answer(run, "workload/waits")


def test_only_admitting_binds_nothing_and_leaves_the_pods_to_the_default_scheduler():
    work = kueue.job(), [meta(each, labels={"a": "b"}) for each in (pod("lone"), *gang("g", 1))]
    run = stage(kueue.cluster()[1:], *work, scope=ADMIT)  # It needs no node.
    [writes] = side_by_side(run, "10m", ADMIT)
    pods = kueue.pods_of(run, phase="Pending").values()
    assert [each["spec"]["schedulerName"] for each in pods] == ["default-scheduler"] * 2
    assert {each["spec"]["nodeSelector"]["zone"] for each in pods} == {"a"}
    assert kinds(writes) == {"Job", "Workload", "ClusterQueue", "LocalQueue"}
    assert "place is not among Reckon's scope.duties" in answer(run, "podgroup/g")


def test_only_admitting_still_preempts_for_quota():
    queue = team("q", {"cpu": 1}, preemption={"withinClusterQueue": "LowerPriority"})
    low = job("low", "q", priority=1)
    low[1] = sim(low[1] | {"spec": low[1]["spec"] | {"nodeName": "n"}}, at="1m")
    high = sim(ticket("high", "q", priority=2, owned=True), at="2m")
    run = play(node("n"), flavor(), queue, low, high, scope=ADMIT)
    assert (admitted(run), evicted(run)) == ({"high"}, ["low-0"])


def test_a_gang_does_not_wait_for_pods_that_its_operator_makes_only_later():
    launcher = {"replicas": 1, "template": kueue.template()}
    spec = {"launcherCreationPolicy": "WaitForWorkersReady"}
    spec["mpiReplicaSpecs"] = {"Launcher": launcher, "Worker": launcher | {"replicas": 2}}
    mpi = manifest("kubeflow.org/v2beta1", "MPIJob", "mpi", spec=spec)
    mpi = meta(mpi, uid="mpi", labels={"kueue.x-k8s.io/queue-name": "lq"})
    pod_sets = [pod_set("launcher"), pod_set("worker", 2)]
    body = upstream.admitted(ticket("w", "lq", spec={"podSets": pod_sets}))
    [assigned] = body["status"]["admission"]["podSetAssignments"]
    both = [assigned | {"name": each["name"], "count": each["count"]} for each in pod_sets]
    body["status"]["admission"]["podSetAssignments"] = both
    owner = {"apiVersion": mpi["apiVersion"], "kind": "MPIJob", "name": "mpi", "uid": "mpi"}
    body = meta(body, ownerReferences=[owner | {"controller": True}])
    run = stage(node("n"), mpi, body, pods_of(body)[1:], webhooks=False, scope=PLACE).until("1m")
    assert running(run) == {"w-worker": 2}
