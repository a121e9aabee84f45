"""The Job, Deployment and StatefulSet stand-ins."""

import pytest

from reckon.connectors import kinds
from tests.simulated.scenes import Scene, meta, node, pod, priority_class, sim, workload


def verdict(scene):
    last = scene.one("Job")["status"]["conditions"][-1]
    return last["type"], last["reason"], scene.elapsed_s


def delete_a_pod(scene):
    found = scene.all("Pod")[0]["metadata"]
    scene.do(scene.client.delete(kinds.POD, "default", found["name"], found["uid"]))


def test_a_job_runs_its_completions_so_many_at_a_time():
    scene = Scene(node(), workload("Job", sim(pod(), run="1m"), parallelism=2, completions=5))
    assert scene.run("1m").phases() == ["Running"] * 2 + ["Succeeded"] * 2
    assert verdict(scene.run()) == ("Complete", "CompletionsReached", 180)
    assert scene.phases() == ["Succeeded"] * 5


def test_a_failing_job_backs_off_and_gives_up():
    scene = Scene(node(), workload("Job", sim(pod(), run="0s", exit=1), backoffLimit=2)).run()
    assert verdict(scene) == ("Failed", "BackoffLimitExceeded", 10 + 20)
    assert scene.phases() == ["Failed"] * 3


def test_a_deleted_pod_of_an_indexed_job_fails_and_its_index_runs_afresh():
    job = workload("Job", completionMode="Indexed", completions=2, parallelism=2)
    scene = Scene(node(), sim(job, run="10m")).run("5m")
    delete_a_pod(scene)
    assert verdict(scene.run()) == ("Complete", "CompletionsReached", 300 + 10 + 600)
    assert [name[:4] for name in scene.names("Pod")] == ["w-0-", "w-1-"]
    assert scene.one("Job")["status"]["failed"] == 1


def test_a_failure_policy_can_fail_the_job_at_once():
    rule = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}
    job = workload("Job", sim(pod(), run="1m", exit=42), podFailurePolicy={"rules": [rule]})
    assert verdict(Scene(node(), job).run()) == ("Failed", "PodFailurePolicy", 60)


def test_each_index_can_have_a_limit_of_its_own():
    indexed = {"completionMode": "Indexed", "completions": 3, "parallelism": 3}
    job = workload("Job", sim(pod(), run="1m", exit=1), backoffLimitPerIndex=1, **indexed)
    scene = Scene(node(), job).run()
    assert verdict(scene) == ("Failed", "FailedIndexes", 60 + 10 + 60)
    assert scene.one("Job")["status"]["failedIndexes"] == "0-2"


def test_suspension_takes_the_pods_away_and_is_no_failure():
    def job(at, suspend):
        return sim(workload("Job", sim(pod(), run="5m"), suspend=suspend, backoffLimit=0), at=at)

    scene = Scene(node(), job("0", False), job("1m", True), job("2m", False))
    assert scene.run("1m").phases() == []
    assert verdict(scene.run()) == ("Complete", "CompletionsReached", 420)


def test_a_job_keeps_its_deadline_and_its_time_to_live():
    scene = Scene(node(), workload("Job", activeDeadlineSeconds=60, ttlSecondsAfterFinished=30))
    assert verdict(scene.run("1m")) == ("Failed", "DeadlineExceeded", 60)
    assert (scene.run().all("Job"), scene.elapsed_s) == ([], 90)


def test_a_job_waits_for_a_priority_class_that_comes_later():
    job = workload("Job", pod(priorityClassName="high"))
    scene = Scene(node(), job, sim(priority_class("high", 5), at="1m"))
    assert (scene.run("59s").phases(), scene.one("Event")["reason"]) == ([], "FailedCreate")
    assert scene.run().one("Pod")["spec"]["priority"] == 5


def test_a_deployment_hands_down_its_annotations_scales_and_rolls():
    gang = {"scheduling.volcano.sh/group-min-member": "3"}
    scene = Scene(
        node(),
        meta(workload("Deployment", replicas=3), annotations=gang),
        sim(workload("Deployment", replicas=1), at="1m"),
        sim(workload("Deployment", pod(hostname="new"), replicas=2), at="2m"),
    )
    assert scene.run("0").one("ReplicaSet")["metadata"]["annotations"] == gang
    assert scene.one("Deployment")["status"]["readyReplicas"] == 3
    assert scene.run("1m").phases() == ["Running"]
    assert [found["spec"]["hostname"] for found in scene.run().all("Pod")] == ["new", "new"]


@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet"])
def test_a_deleted_replica_is_replaced_at_once(kind):
    scene = Scene(node(), workload(kind, replicas=2), sim(node("clock"), at="1h")).run()
    delete_a_pod(scene)
    assert (scene.run().phases(), scene.elapsed_s) == (["Running"] * 2, 3600)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_pods_that_end_at_once_for_ever_do_not_stop_the_clock(kind):
    scene = Scene(node(), workload(kind, sim(pod(), run="0s"))).run("1h")
    assert scene.elapsed_s == 3600
    assert int(scene.do(scene.client.list(kinds.POD)).version) < 500


def test_a_stateful_set_starts_its_pods_in_order_unless_told_otherwise():
    ordered = Scene(node(), workload("StatefulSet", replicas=3))
    assert ordered.names("Pod") == ["w-0"]
    assert ordered.run().names("Pod") == ["w-0", "w-1", "w-2"]
    parallel = Scene(workload("StatefulSet", replicas=2, podManagementPolicy="Parallel"))
    assert parallel.names("Pod") == ["w-0", "w-1"]
