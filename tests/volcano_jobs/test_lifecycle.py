"""A job from its admission to its end."""

import pytest

from reckon.events.batch import BatchPodsCreated
from reckon.events.settings import Shares
from tests.scenario import meta, node, pod, priority_class, sim
from tests.simulated.scenes import manifest
from tests.volcano_jobs.jobs import command, deleting, job, on, reporting, task, tell

OK = {"run": "1m"}
BAD = {"run": "1m", "exit": "3"}


def test_a_job_runs_and_completes_with_the_status_that_volcano_gives():
    run = tell(job(task(script={"run": "61m"})))
    start, end = "2026-01-01T00:00:00Z", "2026-01-01T01:01:00Z"
    assert run.job_status == {
        "state": {"phase": "Completed", "lastTransitionTime": end},
        "conditions": [
            {"status": "Pending", "lastTransitionTime": start},
            {"status": "Running", "lastTransitionTime": start},
            {"status": "Completed", "lastTransitionTime": end},
        ],
        "minAvailable": 2,
        "succeeded": 2,
        "taskStatusCount": {"worker": {"phase": {"Succeeded": 2}}},
        "version": 1,
        "runningDuration": "1h1m0s",
    }
    assert run.pods == {"j-worker-0": "Succeeded", "j-worker-1": "Succeeded"}
    assert not run.all("PodGroup")


def test_a_pod_has_volcanos_labels_and_annotations():
    parts = {"totalPartitions": 2, "partitionSize": 2}
    body = job(task(replicas=4, partitionPolicy=parts), priorityClassName="high")
    marks = {"volcano.sh/preemptable": "true", "note": "the job's own"}
    run = tell(priority_class("high", 5), meta(body, annotations=marks))
    uid, made = run.all("Job")["j"]["metadata"]["uid"], run.all("Pod")["j-worker-3"]
    place = {"job-name": "j", "queue-name": "default", "task-spec": "worker", "task-index": "3"}
    labels = place | {"job-namespace": "default", "partition-id": "1"}
    notes = place | {"job-version": "0", "job-retry-count": "0", "template-uid": "j-worker"}
    assert made["metadata"]["labels"] == {f"volcano.sh/{k}": v for k, v in labels.items()}
    del made["metadata"]["annotations"]["reckon.dev/placed"]  # The bind's.
    assert made["metadata"]["annotations"] == {f"volcano.sh/{k}": v for k, v in notes.items()} | {
        "scheduling.k8s.io/group-name": f"j-{uid}",
        "volcano.sh/preemptable": "true",
    }
    assert (made["spec"]["schedulerName"], made["spec"]["priority"]) == ("volcano", 5)
    assert made["metadata"]["ownerReferences"][0]["uid"] == uid


def test_the_group_has_the_jobs_minima_topology_and_partitions():
    network = {"mode": "soft", "highestTierAllowed": 1}
    parts = {"totalPartitions": 3, "partitionSize": 2, "minPartitions": 1}
    limits = {"resources": {"limits": {"cpu": 2, "nvidia.com/gpu": 1}}}
    workers = task(
        replicas=6, container=limits, partitionPolicy=parts | {"networkTopology": network}
    )
    run = tell(job(task("ps", 1), workers, networkTopology={"highestTierAllowed": 2}))
    [group] = run.all("PodGroup").values()
    assert group["spec"] == {
        "queue": "default",
        "minMember": 3,
        "minTaskMember": {"ps": 1, "worker": 2},
        "minResources": {
            **dict.fromkeys(("cpu", "requests.cpu"), "5"),
            **dict.fromkeys(("nvidia.com/gpu", "requests.nvidia.com/gpu"), "2"),
            **dict.fromkeys(("pods", "count/pods"), "3"),
            "limits.cpu": "4",
        },
        "networkTopology": {"mode": "hard", "highestTierAllowed": 2},
        "subGroupPolicy": [
            {
                "name": "worker",
                "subGroupSize": 2,
                "minSubGroups": 1,
                "labelSelector": {"matchLabels": {"volcano.sh/task-spec": "worker"}},
                "matchLabelKeys": ["volcano.sh/partition-id"],
                "networkTopology": network,
            }
        ],
    }


@pytest.mark.parametrize(("minimum", "cpu"), [(1, "10"), (2, "11"), (4, "31"), (5, "32")])
def test_min_resources_takes_each_tasks_minimum_and_then_the_highest_priority(minimum, cpu):
    urgent = task("b", 3, cpu=10, minAvailable=1, pod={"priorityClassName": "high"})
    body = job(task("a", 3, minAvailable=1), urgent, minAvailable=minimum)
    [group] = tell(priority_class("high", 5), body).all("PodGroup").values()
    assert group["spec"]["minResources"]["cpu"] == cpu


def test_no_pod_is_made_until_the_group_is_admitted():
    run = tell(
        node("n", cpu=2), job(task(script=OK), name="first"), sim(job(), at="1s"), until="30s"
    )
    assert (run.phase, sorted(run.pods)) == ("Pending", ["first-worker-0", "first-worker-1"])
    assert run.until("2m").phase == "Running"


@pytest.mark.parametrize(("iteration", "made"), [("any", True), ("all", False)])
def test_a_task_waits_for_those_that_it_depends_on(iteration, made):
    last = task("last", 1, dependsOn={"name": ["quick", "stuck"], "iteration": iteration})
    run = tell(job(task("quick", 1), task("stuck", 1, cpu=100), last, minAvailable=1))
    assert ("j-last-0" in run.pods) == made


def test_a_running_pod_that_is_not_ready_keeps_its_dependents_waiting():
    def ready(value):
        return reporting("j-a-0", containerStatuses=[{"name": "main", "ready": value}])

    body = job(task("a", 1), task("b", 1, dependsOn={"name": ["a"]}), minAvailable=1)
    run = tell(body, deeds={"1m": ready(False), "2m": deleting("j-b-0"), "5m": ready(True)})
    assert [second for second, _ in run.decisions(BatchPodsCreated)] == [0, 0, 300]


@pytest.mark.parametrize(
    ("good", "spec", "phase"),
    [
        ({}, {}, "Failed"),
        ({}, {"minAvailable": 2}, "Completed"),
        ({}, {"minAvailable": 3}, "Failed"),
        ({}, {"minAvailable": 2, "minSuccess": 3}, "Failed"),
        ({"minAvailable": 0}, {"minAvailable": 2}, "Failed"),  # The other task misses its own.
    ],
)
def test_the_verdict_when_half_the_pods_fail(good, spec, phase):
    assert tell(job(task("a", script=OK, **good), task("b", script=BAD), **spec)).phase == phase


def test_after_a_failure_that_no_policy_answers_the_other_pods_run_to_their_end():
    run = tell(job(task("bad", 1, script=BAD), task(script={"run": "1h"})))
    assert run.phases[2:] == [(3600, "Failed")]


def test_min_success_ends_the_job_and_its_other_pods():
    run = tell(job(task("a", script=OK), task("b"), minSuccess=2))
    assert (run.phase, sorted(run.pods)) == ("Completed", ["j-a-0", "j-a-1"])
    assert "running" not in run.job_status


def test_a_job_of_no_pods_stays_running():
    assert tell(job(task(replicas=0))).phase == "Running"


@pytest.mark.parametrize(
    ("action", "phases"),
    [
        ("AbortJob", ["Aborting", "Aborted"]),
        ("TerminateJob", ["Terminating", "Terminated"]),
        ("CompleteJob", ["Completing", "Completed"]),
    ],
)
def test_a_job_is_stopped_once_its_unfinished_pods_are_gone(action, phases):
    slow = task("slow", script={"grace": "20s"})
    run = tell(job(task("bad", 1, script=BAD), slow, policies=[on("PodFailed", action)]))
    assert run.phases[2:] == [(60, phases[0]), (80, phases[1])]
    assert run.pods == {"j-bad-0": "Failed"}
    assert run.job_status["state"]["message"] == "PodFailed: pod j-bad-0"


def test_max_retry_counts_runs_and_the_last_runs_pods_are_kept():
    run = tell(job(task("bad", 1, script=BAD), task(), policies=[on("*", "RestartJob")]))
    assert [second for second, phase in run.phases if phase == "Restarting"] == [60, 120, 180]
    assert (run.phase, run.job_status["retryCount"]) == ("Failed", 3)
    assert (run.pods, run.retries) == ({"j-bad-0": "Failed"}, {"j-bad-0": 2})


def test_a_restart_replaces_pods_that_had_succeeded():
    body = job(task("done", 1, script=OK), task(), policies=[on("PodEvicted", "RestartJob")])
    run = tell(body, deeds={"5m": deleting("j-worker-1")})
    assert run.retries == {"j-done-0": 1, "j-worker-0": 1, "j-worker-1": 1}


@pytest.mark.parametrize(
    ("action", "restarted"),
    [
        ("RestartPod", {"j-worker-2"}),
        ("RestartPartition", {"j-worker-2", "j-worker-3"}),
        ("RestartTask", {f"j-worker-{index}" for index in range(4)}),
        ("RestartJob", {"j-ps-0", *(f"j-worker-{index}" for index in range(4))}),
    ],
)
@pytest.mark.parametrize("deed", [deleting("j-worker-2"), reporting("j-worker-2", phase="Failed")])
def test_a_restart_takes_its_scope_and_one_retry(action, restarted, deed):
    workers = task(replicas=4, partitionPolicy={"totalPartitions": 2, "partitionSize": 2})
    policy = {"events": ["PodEvicted", "PodFailed"], "action": action}
    run = tell(job(task("ps", 1), workers, policies=[policy]), deeds={"1m": deed})
    assert {name for name, retries in run.retries.items() if retries} == restarted
    assert (run.phase, run.job_status["retryCount"], run.job_status["running"]) == ("Running", 1, 5)


def test_pods_that_fail_together_spend_one_retry():
    run = tell(job(task(replicas=5, script=BAD), policies=[on(3, "RestartPod")]), until="90s")
    assert (run.phase, run.job_status["retryCount"]) == ("Running", 1)


@pytest.mark.parametrize(("code", "phase"), [(3, "Terminated"), (4, "Aborted")])
def test_a_tasks_policy_comes_before_the_jobs_if_its_exit_code_matches(code, phase):
    bad = task(script=BAD, policies=[on(code, "TerminateJob")])
    assert tell(job(bad, policies=[on("PodFailed", "AbortJob")])).phase == phase


def test_without_a_policy_a_deleted_pod_is_just_replaced():
    body = job(policies=[on("PodFailed", "AbortJob")])
    run = tell(body, deeds={"1m": deleting("j-worker-0")})
    assert (run.phase, run.retries) == ("Running", {"j-worker-0": 0, "j-worker-1": 0})


def test_preemption_is_an_eviction():
    urgent = sim(pod("urgent", cpu=2, schedulerName="volcano", priorityClassName="high"), at="1m")
    policies = [on("PodFailed", "TerminateJob"), on("PodEvicted", "AbortJob")]
    bodies = node("n", cpu=2), priority_class("high", 5), job(policies=policies), urgent
    run = tell(*bodies, shares=Shares(preempt_by_priority=True))
    assert (run.phase, run.pods) == ("Aborted", {"urgent": "Running"})


def test_a_task_that_completes_completes_the_job():
    lead = task("lead", script=OK, policies=[on("TaskCompleted", "CompleteJob")])
    run = tell(job(lead, task()))
    assert (run.phase, sorted(run.pods)) == ("Completed", ["j-lead-0", "j-lead-1"])


def test_a_task_fails_when_its_containers_have_restarted_max_retry_times():
    def restarts(name, count):
        return reporting(name, containerStatuses=[{"name": "main", "restartCount": count}])

    deeds = {"1m": restarts("j-worker-0", 2), "2m": restarts("j-worker-1", 1)}
    run = tell(job(policies=[on("TaskFailed", "TerminateJob")]), deeds=deeds)
    assert run.phases[-1] == (120, "Terminated")


@pytest.mark.parametrize(("cpu", "last"), [(100, (600, "Aborted")), (1, (0, "Running"))])
def test_a_pod_may_be_pending_for_its_timeout(cpu, last):
    policies = [on("PodPending", "AbortJob", timeout="10m")]
    run = tell(job(task(), task("extra", 1, cpu=cpu), minAvailable=2, policies=policies))
    assert run.phases[-1] == last


@pytest.mark.parametrize(
    ("policy", "at_s"),
    [(on("PodEvicted", "AbortJob", timeout="1m"), 180), (on("Unknown", "AbortJob"), 122)],
)
@pytest.mark.parametrize("cordoned", [True, False])
def test_a_lost_pod_counts_only_if_its_successor_cannot_run(policy, at_s, cordoned):
    nodes = node("n"), sim(node("n", unschedulable=cordoned), at="1m")
    run = tell(*nodes, job(policies=[policy]), deeds={"2m": deleting("j-worker-0")})
    assert run.phases[-1] == ((at_s, "Aborted") if cordoned else (120, "Running"))


def test_resumes_do_not_spend_retries_as_in_volcano_issue_3067():
    turns = [command(("AbortJob", "ResumeJob")[n % 2], f"{n + 1}m") for n in range(8)]
    run = tell(job(), *turns)
    assert [phase for _, phase in run.phases].count("Aborted") == 4
    assert (run.phase, run.job_status["running"]) == ("Running", 2)
    assert "retryCount" not in run.job_status
    assert not run.all("Command")


def test_a_resumed_job_keeps_what_succeeded_and_tries_again_what_failed():
    tasks = task("done", 1, script={"run": "1s"}), task("bad", 1, script=BAD), task()
    body = job(*tasks, policies=[on("PodFailed", "AbortJob")])
    run = tell(body, command("ResumeJob", "5m"), until="330s")
    assert run.phase == "Running"
    assert (run.pods["j-done-0"], run.pods["j-bad-0"]) == ("Succeeded", "Running")


def test_a_restart_that_waits_for_its_old_pods_can_be_aborted():
    orders = command("RestartJob", "1m"), command("AbortJob", "2m")
    run = tell(job(task(script={"grace": "1h"})), *orders)
    assert run.phases[2:] == [(60, "Restarting"), (120, "Aborting"), (3660, "Aborted")]


def test_a_command_that_does_not_apply_is_dropped_and_not_kept_for_later():
    idle = command("ResumeJob", "1m"), command("Dance", "1m"), command("RestartPod", "1m")
    run = tell(job(), *idle, command("AbortJob", "2m"), command("RestartJob", "3m", "nobody"))
    assert (run.phase, run.all("Command")) == ("Aborted", {})


@pytest.mark.parametrize(("until", "left"), [("69s", 3), ("70s", 0)])
def test_a_finished_job_is_deleted_after_its_ttl(until, left):
    run = tell(job(task(script=OK), ttlSecondsAfterFinished=10), until=until)
    assert len(run.all("Job") | run.all("Pod")) == left


def test_scaling_adds_and_removes_the_last_pods_and_restarts_nothing():
    def sized(replicas, at):
        policies = [on("PodEvicted", "RestartJob")]
        spec = {"minAvailable": replicas, "plugins": {"svc": []}, "policies": policies}
        return sim(job(task(replicas=replicas), **spec), at=at)

    run = tell(sized(2, "0s"), sized(4, "1m"), sized(1, "2m"), until="90s")
    [group] = run.all("PodGroup").values()
    assert (len(run.nodes), group["spec"]["minMember"]) == (4, 4)
    assert run.all("ConfigMap")["j-svc"]["data"]["VC_WORKER_NUM"] == "4"
    run.until("1h").verified()
    assert (run.phase, run.retries) == ("Running", {"j-worker-0": 0})


def test_volumes_are_claimed_and_mounted():
    wanted = {"accessModes": ["ReadWriteOnce"]}
    volumes = [
        {"mountPath": "/new", "volumeClaim": wanted},
        {"mountPath": "/old", "volumeClaimName": "data"},
    ]
    claim = sim(manifest("v1", "PersistentVolumeClaim", "data", spec={}), at="1m")
    run = tell(job(volumes=volumes), claim, until="30s")
    assert not run.pods
    assert "there is no PersistentVolumeClaim data" in run.warnings()

    name = run.until("5m").all("Job")["j"]["spec"]["volumes"][0]["volumeClaimName"]
    assert name.startswith("j-pvc-")
    assert run.all("PersistentVolumeClaim")[name]["spec"] == wanted
    sources = run.all("Pod")["j-worker-0"]["spec"]["volumes"]
    claims = {each["name"]: each["persistentVolumeClaim"]["claimName"] for each in sources}
    mounts = run.container("j-worker-0")["volumeMounts"]
    assert {m["mountPath"]: claims[m["name"]] for m in mounts} == {"/new": name, "/old": "data"}
    assert run.job_status["controlledResources"]["volume-pvc-data"] == "data"
    assert "PersistentVolumeClaim data is not bound" in run.why("j-worker-0")


def test_a_job_whose_pods_are_always_refused_is_terminated():
    run = tell(job(task(pod={"priorityClassName": "missing"})))
    assert run.phase == "Terminated"
    assert "missing" in run.warnings()[0]


def test_deleting_a_job_leaves_nothing_and_frees_its_name():
    body = job(plugins={"ssh": [], "svc": []}, policies=[on("PodEvicted", "RestartJob")])
    run = tell(sim(body, delete_at="1m"), sim(body, at="2m"), until="90s")
    assert not any(map(run.all, ("Pod", "PodGroup", "Secret", "Service", "ConfigMap")))
    assert not run.state.cluster("default").batch_jobs.runs
    assert run.until("1h").verified().phase == "Running"


def test_beside_volcano_only_the_jobs_that_name_reckon_are_run():
    jobs = job(schedulerName="volcano", name="theirs"), job(name="ours")
    assert sorted(tell(*jobs, scheduler_names=("reckon",)).nodes) == [
        "ours-worker-0",
        "ours-worker-1",
    ]


def test_an_exported_job_goes_on_with_the_pods_that_it_has():
    first = tell(job(task(script={"run": "1h"}), policies=[on("*", "RestartJob")]), until="1m")
    second = tell(*first.world.objects(), until="10m")
    assert second.all("Pod").keys() == first.all("Pod").keys()
    assert (second.phase, second.phases, second.decisions(BatchPodsCreated)) == ("Running", [], [])
