"""Which jobs get a Workload, what it says, and what happens when the two part ways."""

import pytest
from msgspec.structs import replace

from reckon.connectors.jobs import names
from reckon.connectors.kinds import JOB, KUEUE
from reckon.events.jobs import JobSeen, JobStep, JobStopped
from reckon.events.settings import Integrations
from reckon.events.values import Operator, Requirement
from reckon.replay import Replay
from tests.jobs.objects import (
    SPOT,
    ZONE,
    cluster,
    delete,
    holding,
    job,
    local_queue,
    patch,
    pods_of,
    reasons,
    spec_of,
    template,
    urgent,
    urgent_class,
    used_cpu,
    workload,
    workloads,
)
from tests.scenario import meta, play, priority_class, sim
from tests.simulated.scenes import manifest

UID = "11111111-2222-3333-4444-555555555555"


def unlabelled(name="j", **metadata):
    return meta(job(name), labels={}, **metadata)


def logged_jobs(run):
    return {event.name for _, event in Replay(run.store).unread() if isinstance(event, JobSeen)}


def by_hand(name, count=2, **spec):
    pod_sets = [{"name": "main", "count": count, "template": template()}]
    return manifest(KUEUE, "Workload", name, spec={"queueName": "lq", "podSets": pod_sets} | spec)


def owned_by(body, name="j", uid=UID):
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid, "controller": True}
    return meta(body, ownerReferences=[owner])


def test_a_workload_has_the_name_that_kueue_would_give_it():
    # printf 'Job\nbatch\nj\n1' | sha1sum
    assert names.workload_name(JOB, "j", "1") == "job-j-6073d"
    assert len(names.workload_name(JOB, "j" * 300, "1")) == 253


@pytest.mark.parametrize(
    ("objects", "settings", "managed"),
    [
        ([], {}, {"labelled"}),
        ([local_queue("default")], {}, {"labelled", "plain"}),
        ([], {"jobs": Integrations(manage_all=True)}, {"labelled", "plain"}),
        ([], {"jobs": Integrations(frameworks=("pod",))}, set()),
        ([], {"jobs": Integrations(True, (Requirement("team", Operator.EXISTS),))}, set()),
        ([], {"webhooks": False}, set()),
    ],
)
def test_only_managed_jobs_are_held_or_logged(objects, settings, managed):
    jobs = job("labelled"), unlabelled("plain"), meta(job("system"), namespace="kube-system")
    run = play(cluster(cpu=0), objects, *jobs, until="1m", **settings)
    assert {name for name, each in run.all("Job").items() if each["spec"]["suspend"]} == managed
    assert logged_jobs(run) == managed
    assert len(run.all("Workload")) == len(managed)


def test_only_the_top_most_managed_owner_gets_a_workload():
    family = meta(job(), uid=UID), owned_by(meta(unlabelled("child"), uid="2"))
    under_unmanaged = meta(unlabelled("free"), uid="3"), owned_by(job("queued"), "free", "3")
    run = play(cluster(), owned_by(job("grandchild"), "child", "2"), *family, *under_unmanaged)
    assert logged_jobs(run) == {"j", "queued"}


def test_workload_priority_is_apart_from_pod_priority_and_follows_its_class():
    high = template(priorityClassName="high")
    classes = priority_class("high", 7), priority_class("usual", 3) | {"globalDefault": True}
    jobs = urgent("own", template=high), job("pods", template=high), job("neither")
    run = play(cluster(6), *classes, *jobs, sim(urgent_class(200), at="2m"), until="1m")

    def priority(name):
        spec = workload(run, name)["spec"]
        return spec["priority"], spec["priorityClassRef"]["name"]

    assert list(map(priority, ("own", "pods", "neither"))) == [
        (100, "urgent"),
        (7, "high"),
        (3, "usual"),
    ]
    assert {pod["spec"]["priority"] for pod in pods_of(run, "own").values()} == {7}
    run.until("3m")
    assert priority("own") == (200, "urgent")


def test_a_missing_workload_priority_class_has_no_fallback():
    waiting = job(labels={names.PRIORITY_CLASS: "late"})
    run = play(cluster(), waiting, sim(urgent_class(name="late"), at="1h"), until="1m")
    assert not workloads(run)
    assert reasons(run) == {"WorkloadPriorityClassNotFound"}
    assert len(pods_of(run.until("2h"))) == 2


def test_a_gate_holds_it_until_the_annotation_is_removed_and_labels_are_copied():
    labels = {"team": "a", "other": "b", names.MAX_RUN: "600"}
    gated = job(labels=labels, annotations={names.GATED_BY: "example.com/budget"})
    later = sim(job(labels=labels), at="2m")
    run = play(cluster(), gated, later, until="1m", jobs=Integrations(copied_labels=("team",)))
    assert workload(run)["metadata"]["labels"].keys() == {"team", names.JOB_UID}
    assert workload(run)["spec"]["maximumExecutionTimeSeconds"] == 600
    assert spec_of(run)["suspend"]
    assert len(pods_of(run.until("3m"))) == 2
    assert spec_of(run.until("1h"))["suspend"]


def test_a_waiting_workload_is_updated_and_one_with_quota_is_replaced():
    run = play(cluster(), job(pods=9, completions=9), until="1m")
    first = workload(run)["metadata"]["uid"]
    patch(run, run.all("Job")["j"], spec={"parallelism": 2})
    assert workload(run.until("2m"))["metadata"]["uid"] == first
    assert len(pods_of(run)) == 2

    patch(run, run.all("Job")["j"], spec={"parallelism": 4})
    assert workload(run.until("3m"))["metadata"]["uid"] != first
    assert "nodeSelector" not in workload(run)["spec"]["podSets"][0]["template"]["spec"]
    assert len(pods_of(run)) == used_cpu(run) == 4


def test_a_job_that_is_resumed_without_admission_is_suspended_again():
    run = play(cluster(cpu=1), job(), until="1m")
    patch(run, run.all("Job")["j"], spec={"suspend": False})
    assert spec_of(run.until("2m"))["suspend"]
    assert not run.all("Pod")


def test_the_users_own_selector_and_toleration_survive_a_restore():
    own = template(nodeSelector=ZONE, tolerations=[SPOT])
    run = play(cluster(), job(template=own), until="1m")
    patch(run, workload(run), spec={"active": False})
    restored = spec_of(run.until("2m"))["template"]
    assert (restored["spec"]["nodeSelector"], restored["spec"]["tolerations"]) == (ZONE, [SPOT])
    assert not names.labels_of(restored) | names.annotations_of(restored)
    assert not names.annotations_of(run.all("Job")["j"])


@pytest.mark.parametrize(("zone", "ending"), [("a", None), ("b", "FailedToStart")])
def test_a_checks_updates_are_added_unless_they_conflict(zone, ending):
    check = manifest(KUEUE, "AdmissionCheck", "c", spec={"controllerName": "example.com/c"})
    check["status"] = {"conditions": [{"type": "Active", "status": "True"}]}
    strategy = {"admissionChecks": [{"name": "c"}]}
    run = play(cluster(admissionChecksStrategy=strategy), check, job(), until="1m")
    update = {"name": "main", "nodeSelector": {"zone": zone}, "annotations": {"ticket": "7"}}
    answer = {"name": "c", "state": "Ready", "podSetUpdates": [update]}
    patch(run, workload(run), status={"admissionChecks": [answer]})

    assert holding(workload(run.until("1h"))).get("Finished") == ending
    tickets = [pod["metadata"]["annotations"]["ticket"] for pod in run.all("Pod").values()]
    assert tickets == ([] if ending else ["7", "7"])


@pytest.mark.parametrize(("count", "ending"), [(2, None), (3, "OutOfSync")])
def test_a_prebuilt_workload_is_waited_for_and_must_fit_the_job(count, ending):
    own = job(labels={names.PREBUILT: "made"}, template=template(nodeSelector=ZONE))
    run = play(cluster(), own, sim(by_hand("made", count), at="1m"), until="1h")
    assert workload(run)["metadata"]["name"] == "made"
    assert holding(workload(run)).get("Finished") == ending
    assert len(pods_of(run)) == (0 if ending else 2)


def started_by_kueue():
    name = names.workload_name(JOB, "j", UID)
    injected = template(nodeSelector=ZONE, tolerations=[SPOT])
    injected["metadata"] = {
        "labels": {names.POD_SET: "main"},
        "annotations": {names.WORKLOAD: name},
    }
    assignment = {"name": "main", "count": 2, "flavors": {"cpu": "fa"}, "resourceUsage": {"cpu": 2}}
    status = {
        "admission": {"clusterQueue": "cq", "podSetAssignments": [assignment]},
        "conditions": [{"type": kind, "status": "True"} for kind in ("QuotaReserved", "Admitted")],
    }
    made = meta(by_hand(name, priority=0), uid="2", finalizers=["kueue.x-k8s.io/resource-in-use"])
    return [meta(job(template=injected), uid=UID), owned_by(made) | {"status": status}]


def test_a_job_that_kueue_started_runs_on_and_is_restored_from_its_workload():
    run = play(cluster(), started_by_kueue(), until="1m")
    assert len(pods_of(run)) == 2
    assert not run.decisions(JobStep)

    patch(run, workload(run), spec={"active": False})
    assert spec_of(run.until("2m"))["template"]["spec"].keys().isdisjoint(["nodeSelector"])


def test_a_workload_of_kueues_that_is_deleted_stays_until_its_job_is_restored():
    run = play(cluster(), started_by_kueue(), until="1m")
    delete(run, workload(run))
    assert workload(run.until("2m"))["metadata"]["uid"] != "2"
    assert "nodeSelector" not in workload(run)["spec"]["podSets"][0]["template"]["spec"]
    assert len(run.decisions(JobStopped)) == 1


def test_a_waiting_job_that_loses_its_label_loses_its_workload():
    run = play(cluster(cpu=1), job(), sim(unlabelled(), at="1m"))
    assert not workloads(run)


def test_a_running_job_that_the_configuration_lets_go_of_keeps_its_workload():
    run = play(cluster(), job(), until="1m")
    run.settings = replace(run.settings, jobs=Integrations(frameworks=()))
    assert "Admitted" in holding(workload(run.until("2m")))


def test_a_job_that_was_let_in_with_a_bad_label_can_still_be_stopped():
    run = play(cluster(cpu=1), meta(job(labels={names.MAX_RUN: "soon"}), uid=UID), until="1m")
    assert spec_of(run)["suspend"]
    assert not pods_of(run)
