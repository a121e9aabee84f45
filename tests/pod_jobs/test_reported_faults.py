"""Faults that Kueue's users have reported, and what Kueue leaves behind."""

from reckon.connectors.jobs import names
from reckon.connectors.pod_jobs import marks
from reckon.events.pod_jobs import PodTicketRequested, SurplusDeleted
from tests.jobs.objects import cluster, holding, used_cpu, workload
from tests.pod_jobs.objects import URGENT, delete, member, patch, pod, replicated, running
from tests.scenario import meta, play, sim


def test_15148_a_pod_that_is_stuck_terminating_gets_no_new_workload():
    run = play(cluster(), pod(grace="10d"), until="1m")
    patch(run, "Pod", "p", metadata={"finalizers": [marks.MANAGED]})
    delete(run, "Pod", "p")
    delete(run, "Workload", workload(run, "p")["metadata"]["name"])
    run.until("1h").until("2h")
    assert not run.all("Workload")
    assert len(run.decisions(PodTicketRequested)) == 1
    assert "finalizers" not in run.all("Pod")["p"]["metadata"]


def test_13830_an_evicted_stateful_set_gets_its_pods_back():
    run = play(
        cluster(), replicated("StatefulSet", 3), pod("u", 4, URGENT, at="2m", run="5m"), until="1m"
    )
    for name in running(run):
        patch(run, "Pod", name, metadata={"finalizers": [marks.MANAGED]})
    assert running(run.until("3m")) == {"u"}
    assert holding(workload(run, "s"))["Evicted"] == "Preempted"
    assert running(run.until("1h")) == {"s-0", "s-1", "s-2"}


def test_13830_the_replacements_of_an_evicted_serving_group_are_not_surplus():
    inner = member("-", 3, notes={marks.SERVING: "true"}, grace="20s")
    serving = replicated("Deployment", 3, inner=inner)
    run = play(cluster(), serving, pod("u", 4, URGENT, at="2m", run="5m"), until="3m")
    assert running(run) == {"u"}
    assert (len(running(run.until("1h"))), used_cpu(run)) == (3, 3)
    assert not run.decisions(SurplusDeleted)


def test_kueues_finalizer_comes_off_pods_that_end_or_are_deleted_and_no_other_finalizer_does():
    def guarded(name, *others, **script):
        body = pod(name, spec={"schedulerName": "reckon"}, **script)
        return meta(body, finalizers=[marks.MANAGED, *others], labels={})

    pods = guarded("runs"), guarded("ends", "example.com/x", run="1m"), guarded("x", delete_at="1m")
    run = play(cluster(), *pods, webhooks=False)
    left = {name: each["metadata"]["finalizers"] for name, each in run.all("Pod").items()}
    assert left == {"runs": [marks.MANAGED], "ends": ["example.com/x"]}


def test_a_copy_of_a_pod_that_has_run_waits_for_a_workload_of_its_own():
    marked = {marks.MANAGED: "true", names.POD_SET: "main"}
    run = play(cluster(), sim(pod(labels=marked, notes={names.WORKLOAD: "old"}), at="1s"))
    assert (running(run), used_cpu(run)) == ({"p"}, 1)
