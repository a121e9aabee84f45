"""`why` and `get` answer for every kind of job, with or without pods."""

from pathlib import Path

import pytest
import yaml

from reckon.audit.moment import Moment
from reckon.audit.views import VIEWS
from reckon.audit.why import sentences, why
from reckon.connectors.jobs import names
from reckon.connectors.jobs.catalog import ADAPTERS
from reckon.events.settings import Backoff, PodsReady
from tests.jobs import objects as kueue
from tests.jobs.samples import sample_of
from tests.pod_jobs.objects import leader_worker_set, member, replicated
from tests.quota.objects import flavor, team, ticket
from tests.scenario import meta, node, play, pod
from tests.tickets.answers import changed, pods_ready, says, setup
from tests.volcano_flows.makers import cron, flow, template
from tests.volcano_jobs.jobs import command, deleting, job, on, task, tell

W = ticket("w", "q", owned=True)


def told(run, reference):
    return "\n".join(sentences(why(run.store, reference, None, Moment())))


def row(run, kind, *fields):
    (item,) = VIEWS[kind].items(run.state.cluster("default"))
    return tuple(item[field] for field in fields)


@pytest.mark.parametrize("adapter", ADAPTERS, ids=lambda each: each.kind.name)
def test_a_held_job_of_any_kind_says_what_it_waits_for(adapter):
    sample, word = sample_of(adapter), adapter.kind.name.lower()
    body = meta(sample.job, labels={names.QUEUE: "lq"})
    run = play(kueue.cluster(cpu="1m"), list(sample.others), body, until="1m")
    answer = told(run, f"{word}/j")
    assert f"{adapter.kind.name} j is held: it stays suspended until its Workload" in answer
    assert "can never have more than 1m" in answer
    assert told(run, f"{adapter.kind.plural}.{adapter.kind.api_version.split('/')[0]}/j") == answer
    status, queue, reason = row(run, f"{word}s", "status", "queue", "reason")
    assert (status, queue, "can never have more than 1m" in reason) == ("Suspended", "cq", True)


def test_a_job_that_can_have_no_workload_says_why():
    run = play(kueue.cluster(), kueue.job(labels={names.PRIORITY_CLASS: "nope"}))
    cause = 'WorkloadPriorityClass "nope" not found.'
    assert f"Job j is held, and has no Workload.\n{cause}" in told(run, "job/j")
    assert row(run, "jobs", "status", "reason") == ("Suspended", cause)


def test_a_managed_job_that_runs_and_then_ends():
    run = play(kueue.cluster(), kueue.job(run="5m"), until="1m")
    assert "Job j was started, on the quota of Workload job-j-" in told(run, "job/j")
    assert row(run, "jobs", "status", "running") == ("Running", 2)
    assert "Job j has succeeded." in told(run.until("1h"), "job/j")
    assert row(run, "jobs", "status", "succeeded", "reason") == ("Succeeded", 2, "")


def test_a_job_set_that_names_no_queue_is_known_by_its_pods():
    run = play(node("n"), meta(pod("p"), labels={"jobset.sigs.k8s.io/jobset-name": "j"}))
    assert "p: Running." in told(run, "jobset/j")


@pytest.mark.parametrize(
    ("body", "reference"),
    [(leader_worker_set(), "lws/lws"), (replicated("StatefulSet", 2), "sts/s")],
)
def test_a_serving_set_tells_of_its_groups(body, reference):
    run = play(kueue.cluster(cpu="1m"), body, until="1m")
    assert "can never have more than 1m" in told(run, reference)
    assert row(run, "jobs", "status", "queue") == ("Pending", "cq")


def test_a_gated_pod_that_can_have_no_workload_says_why():
    run = play(kueue.cluster(), member("p", 1, labels={names.PRIORITY_CLASS: "nope"}))
    assert '"nope" not found' in told(run, "pod/p")


def test_a_workload_names_the_checks_that_it_waits_for():
    answers = says("1m", "Pending", message="asked the bank"), says("1m", "Ready", "licence")
    run = play(node("n"), setup("budget", "licence"), W, *answers)
    waits = "It has its quota, and waits for the admission check budget."
    assert "Check budget is pending: asked the bank." in told(run, "workload/w")
    assert "Check licence" not in told(run, "workload/w")
    assert row(run, "pending", "reason") == (waits,)


def test_a_workload_that_must_try_again_says_when_and_why():
    retry = says("1m", "Retry", message="no funds", requeueAfterSeconds=300)
    run = play(node("n"), setup("budget"), W, retry, until="2m")
    waits = (
        "It stays out of its queue until 2026-01-01T00:06:00Z,"
        " because an admission check asked for another try."
    )
    assert f"{waits}\nCheck budget asked for another try: no funds." in told(run, "workload/w")
    assert row(run, "pending", "reason") == (waits,)


def test_a_workload_whose_pods_are_late_has_a_deadline_a_delay_and_an_end():
    rules = PodsReady(60_000, backoff=Backoff(10_000, 10_000, 1))
    bodies = [node("n"), flavor(), *team("q", {"cpu": 1}), W, pods_ready("0s", "WaitForStart")]
    run = play(bodies, pods_ready=rules, until="30s")
    assert "unless all its pods are ready by 2026-01-01T00:01:00Z" in told(run, "workload/w")
    delay = "until 2026-01-01T00:01:10Z, because its pods were not ready in time (1 time so far)"
    assert delay in told(run.until("65s"), "workload/w")
    assert "in time, and it had no retries left." in told(run.until("1h"), "workload/w")


def test_a_deactivated_workload_says_who_did_it():
    no = says("1m", "Rejected", message="over budget")
    later = changed(W, "1h", active=True), changed(W, "2h", active=False)
    run = play(node("n"), setup("budget"), W, no, *later, until="30m")
    answer = told(run, "workload/w")
    assert (
        "because an admission check rejected it.\nCheck budget rejected it: over budget" in answer
    )
    answer = told(run.until("3h"), "workload/w")
    assert "once spec.active is set to true" in answer
    assert "rejected" not in answer


def test_a_volcano_job_has_no_pods_until_its_group_is_admitted():
    run = tell(job(task(cpu=50)))
    answer = told(run, "vcjob/j")
    assert "Volcano Job j is Pending" in answer
    assert "Its pods are made once its PodGroup is admitted." in answer
    assert "minResources asks for 100 cpu" in answer
    assert "minResources asks for 100 cpu" in row(run, "vcjobs", "reason")[0]
    for other in ("vj/j", "jobs.batch.volcano.sh/j", "job/j"):
        assert told(run, other).splitlines()[1:] == answer.splitlines()[1:]


def test_job_means_the_batch_job_where_both_have_the_name():
    run = play(kueue.cluster(), kueue.job(), job())
    assert "j-worker-0" not in told(run, "job/j")
    assert "Workload" not in told(run, "vcjob/j")


def test_a_volcano_job_says_what_restarted_it_and_what_stopped_it():
    body = job(policies=[on("PodEvicted", "RestartJob")])
    run = tell(body, command("AbortJob", "1h"), deeds={"1m": deleting("j-worker-1")}, until="30m")
    answer = told(run, "vcjob/j")
    assert "(2026-01-01T00:01:00Z). Cause: PodEvicted: pod j-worker-1." in answer
    assert "Its retryCount is 1, and it fails on reaching 3." in answer
    answer = told(run.until("2h"), "vcjob/j")
    assert "Cause: Command abortjob-1h." in answer
    assert "A ResumeJob command starts it again." in answer


def test_a_volcano_job_that_has_failed_says_why_and_when_it_goes():
    failing = task(script={"run": "1m", "exit": "1"})
    run = tell(job(failing, ttlSecondsAfterFinished=3600), until="5m")
    assert "0 of task worker succeeded, not 2.\nIt is deleted at 2026-01-01T01:01:00Z." in told(
        run, "vcjob/j"
    )
    assert row(run, "jobs", "status", "failed") == ("Failed", 2)


def test_a_minimum_that_counts_dependent_pods_is_pointed_out():
    body = job(task("a"), task("b", 1, dependsOn={"name": ["a"]}))
    answer = told(tell(body), "vcjob/j")
    assert "Task b gets its pods when task a has 2 pods ready (now 0)." in answer
    assert "Lower it to 2." in answer
    body["spec"]["minAvailable"] = 2
    assert row(tell(body), "jobs", "running") == (3,)


def test_a_policy_that_is_yet_to_act_is_announced():
    body = job(task(cpu=50), minAvailable=1, policies=[on("PodPending", "AbortJob", timeout="1h")])
    assert "AbortJob is due at 2026-01-01T01:00:00Z" in told(tell(body, until="1m"), "vcjob/j")


@pytest.mark.parametrize(
    ("body", "options", "cause"),
    [
        (job(minAvailable=9), {"webhooks": False}, "until it is mended: spec.minAvailable"),
        (job(schedulerName="volcano"), {"scheduler_names": ("reckon",)}, "Reckon does not serve"),
    ],
)
def test_a_volcano_job_that_is_left_alone_says_why(body, options, cause):
    run = tell(body, **options)
    assert cause in told(run, "vcjob/j")
    assert cause in row(run, "jobs", "reason")[0]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (cron(), "Its next run is due at 2026-01-01T00:30:00Z."),
        (cron(suspend=True), "CronJob c has no jobs.\nIt is suspended"),
        (cron("never"), "It makes no jobs. spec.schedule"),
    ],
)
def test_a_cron_job_says_when_it_runs_next(body, words):
    assert words in told(play(node("n"), body, until="25m", webhooks=False), "cronjob/c")


def test_a_flow_says_what_each_job_waits_for():
    run = play(node("n"), flow({"a": "", "b": "a"}), template("a", exit="1"), until="30s")
    answer = told(run, "jobflow/f")
    assert "JobTemplate b does not exist.\n  f-a: Running.\n  f-b: waits for f-a" in answer
    assert "f-a-t-0: Running." in answer
    assert "is named by JobFlow f.\nMade from it: f-a." in told(run, "jt/a")
    assert row(run.until("1h"), "jobflows", "status", "reason") == ("Failed", "Job f-a is Failed.")


def test_the_command_line_takes_kubectls_spellings(reckon):
    Path("in.yaml").write_text(yaml.safe_dump_all([node("n"), job(task(cpu=50)), cron()]))
    assert "vcjob   default   Pending" in reckon("simulate in.yaml --log b.db --until 1m").out
    for kind in ("jobs", "job/j", "vcjob j", "vj", "jobs.batch.volcano.sh"):
        (item,) = reckon(f"get {kind} --log b.db -o json").json()["items"]
        assert (item["name"], item["kind"], item["status"]) == ("j", "vcjob", "Pending")
    assert "2026-01-01T00:10:00Z" in reckon("get cronvj --log b.db").out
    assert reckon("get rayjobs --log b.db -o json").json()["items"] == []
    assert "known only while it has pods" in reckon("why rayjob/j --log b.db").err


def test_a_simulation_shows_the_refusals_that_the_log_leaves_out(reckon):
    wrong = template("a")
    wrong["spec"]["minAvailable"] = 5
    bodies = [node("n"), job(priorityClassName="nope"), flow({"a": ""}), wrong]
    Path("in.yaml").write_text(yaml.safe_dump_all(bodies))
    lines = reckon("simulate in.yaml --log b.db --until 1m").err.splitlines()
    for who, cause in (("Job default/j", "nope"), ("JobFlow default/f", "total replicas")):
        assert sum(who in line and cause in line for line in lines) == 1
    assert "it is terminated at 2026-01-01T00:30:00Z" in reckon("why vcjob/j --log b.db").out
    assert "Job f-a was refused" in reckon("get jobflows --log b.db").out


def test_a_job_that_names_no_queue_is_listed_by_its_pods(reckon, log):
    (item,) = reckon("get job/sweep --log a.db -o json --at 2026-01-01T00:30:00Z").json()["items"]
    assert (item["kind"], item["status"], item["pending"]) == ("job", "Pending", 3)
