"""Queues and Workloads on the simulated cluster, with no scheduler to admit anything."""

import json

import pytest

from reckon.connectors import kinds
from reckon.connectors.input_error import InputError
from tests.simulated.queues import OLDER, admitted, cluster_queue, queue, ticket
from tests.simulated.scenes import Scene, manifest, node, owned, pod, sim


def conditions(scene):
    return {each["type"]: each for each in scene.one("Workload")["status"]["conditions"]}


def test_an_older_manifest_is_stored_in_the_newer_version_with_defaults():
    before = cluster_queue(cohort="all") | {"apiVersion": OLDER}
    scene = Scene(before, sim(cluster_queue() | {"apiVersion": OLDER}, at="1m"))
    found = scene.one("ClusterQueue")
    assert (found["apiVersion"], found["spec"]["cohortName"]) == (kinds.KUEUE, "all")
    assert found["spec"]["queueingStrategy"] == "BestEffortFIFO"
    found = scene.run().one("ClusterQueue")
    assert (found["spec"].get("cohortName"), found["metadata"]["generation"]) == (None, 2)


@pytest.mark.parametrize(("code", "reason"), [("0", "Succeeded"), ("3", "Failed")])
def test_an_admitted_workload_finishes_as_scripted(code, reason):
    finished = conditions(Scene(sim(admitted(ticket()), run="10m", exit=code)).run())["Finished"]
    assert (finished["reason"], finished["lastTransitionTime"]) == (reason, "2026-03-01T00:10:00Z")


def test_a_workload_runs_afresh_after_an_eviction():
    body = sim(ticket(), run="10m")
    evicted, again = sim(admitted(body, Evicted=True), at="9m"), sim(admitted(body), at="20m")
    scene = Scene(admitted(body), evicted, again).run()
    assert conditions(scene)["Finished"]["lastTransitionTime"] == "2026-03-01T00:30:00Z"


def test_a_workload_of_a_job_that_was_left_out_stays_and_is_not_scripted():
    scene = Scene(owned(sim(admitted(ticket()), run="1m"), "Job", "absent", "j")).run()
    assert conditions(scene).keys() == {"QuotaReserved", "Admitted"}


def test_a_deleted_workload_takes_its_grace_only_if_it_runs():
    script = {"grace": "5m", "delete_at": "1m"}
    scene = Scene(sim(admitted(ticket("runs")), **script), sim(ticket("waits"), **script))
    annotations = scene.run("2m").one("Workload")["metadata"]["annotations"]
    assert annotations["reckon.dev/release-after"] == "5m"
    assert (scene.run().names("Workload"), scene.elapsed_s) == ([], 360)


def test_a_pod_fails_at_its_deadline():
    scene = Scene(node(), sim(pod(activeDeadlineSeconds=60), run="1h")).run()
    status = scene.one("Pod")["status"]
    assert (status["phase"], status["reason"], scene.elapsed_s) == (
        "Failed",
        "DeadlineExceeded",
        60,
    )


def test_a_resource_quota_counts_pods_on_top_of_the_use_that_it_came_with():
    quota = manifest("v1", "ResourceQuota", "q", spec={"hard": {"requests.cpu": 8, "pods": 5}})
    running = sim(pod(resources={"requests": {"cpu": 2}}), run="1m")
    scene = Scene(node(), quota | {"status": {"used": {"requests.cpu": 3}}}, running)
    assert scene.one("ResourceQuota")["status"]["used"] == {"requests.cpu": "3", "pods": "1"}
    assert scene.run().one("ResourceQuota")["status"]["used"] == {"requests.cpu": "1", "pods": "0"}


def test_queues_come_in_any_order_and_bring_the_standing_ones():
    scene = Scene(queue("child", parent="team"), queue("team"), queue("default", weight=3))
    weights = {each["metadata"]["name"]: each["spec"]["weight"] for each in scene.all("Queue")}
    assert weights == {"child": 1, "default": 3, "root": 1, "team": 1}


def cpus(field, count, **spec):
    return {field: {"cpu": count}} | spec


@pytest.mark.parametrize(
    ("bodies", "cause"),
    [
        ([queue(**cpus("deserved", 3), **cpus("capability", 2))], "more than its capability, 2"),
        ([queue(guarantee=cpus("resource", 3), **cpus("deserved", 2))], "more than its deserved"),
        ([queue(parent="absent")], "there is no Queue 'absent'"),
        ([queue("a", parent="b"), queue("b", parent="a")], "makes a cycle: a, b, a"),
        ([queue(f"q{n}", parent=f"q{n - 1}" if n else "") for n in range(6)], "more than 5"),
        (
            [queue("a", **cpus("capability", 3, parent="q")), queue(**cpus("capability", 2))],
            "more than the capability of q, 2",
        ),
        (
            [queue(**cpus("deserved", 3))]
            + [queue(name, **cpus("deserved", 2, parent="q")) for name in "ab"],
            "the children of q have 4, more than its own 3",
        ),
        ([queue(weight=70_000)], "spec.weight"),
        ([cluster_queue(quota={"borrowingLimit": 1})], "means nothing without a cohortName"),
        ([cluster_queue(quota={"lendingLimit": 5}, cohortName="c")], "more than the nominalQuota"),
        ([cluster_queue(queueingStrategy="FIFO")], "spec.queueingStrategy"),
        (
            [cluster_queue(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}})],
            "needs a reclaimWithinCohort",
        ),
        ([ticket(podSets=[{"template": {}, "minCount": 2}])], "minCount 2 is more than count 1"),
        ([admitted(ticket()), sim(ticket(queueName="other"), at="1m")], "cannot be changed"),
    ],
)
def test_what_a_webhook_would_refuse(bodies, cause):
    with pytest.raises(InputError, match=cause):
        Scene(*bodies)


def test_every_kueue_case_of_the_table_loads(shared):
    lines = (shared / "kueue-cases" / "table.jsonl").read_text().splitlines()
    for objects in (json.loads(line)["objects"] for line in lines):
        given = sum(each["kind"] == "Workload" for each in objects)
        assert len(Scene(*objects).all("Workload")) == given
