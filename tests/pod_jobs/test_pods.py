"""A plain pod's life, and the pods that are left alone."""

from reckon.connectors.jobs import names
from reckon.connectors.kinds import POD
from reckon.connectors.pod_jobs import marks
from reckon.events.decisions import QuotaGranted, QuotaReturned, Waiting
from reckon.events.settings import Integrations, PodsReady
from reckon.events.steps import Step
from tests import scenario
from tests.jobs.objects import SPOT, ZONE, cluster, holding, job, local_queue, reasons, workload
from tests.pod_jobs.objects import QUEUED, URGENT, delete, gated, pod, running, ticket
from tests.scenario import meta, play, sim


def test_a_pod_is_gated_until_there_is_quota_and_then_runs_on_its_flavor():
    run = play(cluster(), pod("first", 4, run="10m"), pod(at="1s", run="1m"), until="5m")
    waiting = run.all("Pod")["p"]["metadata"]
    assert (gated(run), running(run)) == ({"p"}, {"first"})
    assert (waiting["labels"][marks.MANAGED], len(waiting["annotations"][marks.ROLE])) == (
        "true",
        8,
    )
    assert "finalizers" not in waiting
    assert workload(run, "p")["metadata"]["name"] == names.workload_name(POD, "p", waiting["uid"])
    assert not run.all("PodGroup")

    run.until("10m30s")
    spec = run.all("Pod")["p"]["spec"]
    assert (spec["schedulerName"], spec["nodeSelector"], spec["nodeName"]) == ("reckon", ZONE, "n")
    assert SPOT in spec["tolerations"]
    assert holding(workload(run, "p")).keys() == {"QuotaReserved", "Admitted", "PodsReady"}

    run.until("1h")
    assert holding(workload(run, "p"))["Finished"] == "Succeeded"
    assert reasons(run, "p") >= {"CreatedWorkload", "Started", "FinishedWorkload"}


def test_a_pod_that_fails_gives_its_quota_to_the_next():
    run = play(cluster(), pod(cpu=4, run="1m", exit="1"), pod("next", 4, at="1s"))
    assert holding(workload(run, "p"))["Finished"] == "Failed"
    assert running(run) == {"next"}


def test_a_preempted_pod_is_deleted_and_its_workload_never_stands_in_line_again():
    run = play(
        cluster(), pod(cpu=4, grace="20s"), pod("u", 4, URGENT, at="1m", run="1m"), until="70s"
    )
    assert holding(run.all("Pod")["p"])[marks.STOPPED] == "WorkloadEvictedDueToPreempted"
    assert gated(run) == {"u"}

    run.until("1h")
    assert (list(run.all("Pod")), len(run.all("Workload"))) == (["u"], 1)
    assert [second for second, _ in run.decisions(QuotaGranted)] == [0, 80]
    assert not run.decisions(QuotaReturned)


def test_a_pod_of_another_scheduler_takes_quota_alone_and_is_deleted_for_a_preemptor():
    theirs = pod(cpu=4, spec={"schedulerName": "theirs"})
    run = play(cluster(), theirs, pod("u", 4, URGENT, at="1m"), until="30s")
    assert (gated(run), run.nodes) == (set(), {})
    assert "Admitted" in holding(workload(run, "p"))
    assert list(run.until("1h").all("Pod")) == ["u"]
    assert running(run) == {"u"}


def test_a_pod_that_is_never_ready_is_deleted_when_its_time_is_up():
    theirs = pod(spec={"schedulerName": "theirs"})
    run = play(cluster(), theirs, until="59s", pods_ready=PodsReady(60_000))
    assert run.all("Pod")
    assert not run.until("1h").all("Pod")


def test_deleting_the_workload_deletes_the_pod_whether_it_runs_or_waits():
    run = play(cluster(), pod(cpu=4), pod("waiting", at="1s"), until="1m")
    for name in list(run.all("Workload")):
        delete(run, "Workload", name)
    run.until("2m")
    assert (run.all("Pod"), run.all("Workload")) == ({}, {})


def test_a_waiting_pod_can_move_to_another_queue():
    moved = pod(labels={names.QUEUE: "absent"}), pod(at="1m")
    assert running(play(cluster(), *moved)) == {"p"}


def test_a_pod_waits_for_its_priority_class_and_for_its_admission_gate():
    late = sim(meta(cluster()[-1], name="late"), at="1m")
    held = pod("held", notes={names.GATED_BY: "example.com/gate"})
    objects = pod(labels={names.PRIORITY_CLASS: "late"}), late, held, pod("held", at="2m")
    run = play(cluster(), *objects, until="30s")
    assert (gated(run), reasons(run, "p")) == ({"p", "held"}, {"WorkloadPriorityClassNotFound"})
    assert running(run.until("1h")) == {"p", "held"}
    assert workload(run, "p")["spec"]["priority"] == 100


def test_a_pod_runs_on_a_prebuilt_workload_only_if_that_is_large_enough():
    pods = [pod(name, 2, {names.PREBUILT: name}) for name in ("large", "small")]
    run = play(cluster(), pods, sim(ticket("large", 2), at="1m"), ticket("small", 1))
    assert (running(run), gated(run)) == ({"large"}, {"small"})
    assert workload(run, "large")["metadata"]["name"] == "large"
    assert holding(run.all("Workload")["small"])["Finished"] == "OutOfSync"


def test_other_pods_are_left_alone_and_take_no_step():
    system = meta(pod("system", spec={"schedulerName": "reckon"}), namespace="kube-system")
    run = play(cluster(), scenario.pod("plain"), system)
    assert running(run) == {"plain", "system"}
    assert not [each for _, each in run.decisions(Step)]


def test_a_default_queue_takes_bare_pods_but_not_those_of_a_job_or_of_a_pod_group():
    labelled = job()
    labelled["spec"]["template"]["metadata"]["labels"] = QUEUED
    others = scenario.pod("bare"), labelled, job("plain", 1, queue=None), *scenario.gang("gang", 2)
    run = play(cluster(9), local_queue("default"), *(sim(each, at="1s") for each in others))
    owners = (each["metadata"]["ownerReferences"][0] for each in run.all("Workload").values())
    assert sorted(each["name"] for each in owners) == ["bare", "j", "plain"]
    assert len(running(run)) == 6


def test_pods_are_not_gated_when_the_integration_is_off():
    run = play(cluster(), pod(), jobs=Integrations(frameworks=("batch/job",)))
    assert (gated(run), run.all("Workload")) == (set(), {})


def test_the_role_hash_is_kueues():
    spec = {"containers": [{"resources": {"requests": {"cpu": "1"}}}]}
    assert marks.role_hash(spec) == "dc85db45"


def test_a_gated_pod_waits_in_its_workloads_queue_and_is_not_written_to():
    run = play(cluster(), pod(cpu=9))
    (waiting,) = (each for _, each in run.decisions(Waiting))
    assert (waiting.ticket.name, waiting.pods) == (workload(run, "p")["metadata"]["name"], ())
    assert run.condition("p")["reason"] == "SchedulingGated"
