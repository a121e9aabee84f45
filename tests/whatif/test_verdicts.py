"""What checks, autoscalers, kubelets and users did to a ticket is replayed too."""

import pytest

from reckon.audit.moment import LATEST, state_at
from reckon.events.decisions import Evicted
from reckon.events.settings import Backoff, PodsReady, Settings
from reckon.events.sqlite import SqliteStore
from reckon.whatif.changes import Changes
from reckon.whatif.report import whatif
from tests.jobs import objects as kueue
from tests.jobs.test_elastic import elastic
from tests.quota.objects import flavor, job, team, ticket
from tests.scenario import node, play, sim
from tests.tickets import answers
from tests.tickets.answers import autoscaler, pods_ready, says

BRISK = PodsReady(60_000, 30_000, backoff=Backoff(10_000, 10_000, 1))
CHECKED = [*answers.setup("budget"), sim(ticket("w", "q"), run="1h")]
OPERATED = [node("n"), flavor(), *team("q", {"cpu": 1}), *job("w", "q")]
PROVISIONED = [*answers.provisioning(), ticket("w", "q", owned=True)]
WIDE = ticket("w", "q", 2)
STORIES = {
    "retry": [*CHECKED, says("1m", "Retry", requeueAfterSeconds=90), says("5m", "Ready")],
    "rejected": [*CHECKED, says("1m", "Ready"), says("5m", "Rejected")],
    "no node yet": [
        *PROVISIONED,
        autoscaler("1m", "Failed"),
        autoscaler("5m", "Provisioned", "w-nodes-2"),
    ],
    "late pod": [*OPERATED[:-1], sim(OPERATED[-1], at="30s")],
    "pods given back": [
        flavor(),
        *team("q", {"cpu": 2}),
        WIDE,
        sim(ticket("next", "q"), at="1m"),
        sim(WIDE | {"status": {"reclaimablePods": [{"name": "main", "count": 1}]}}, at="5m"),
    ],
    "never ready": [*OPERATED, pods_ready("0s", "WaitForStart")],
}


def facts_reproduced(run):
    report = whatif(run.store)
    assert report.match.first_difference == ""
    assert report.unchanged == report.recorded
    return report.match.facts


@pytest.mark.parametrize("name", STORIES)
def test_what_others_said_of_a_ticket_is_reproduced(name):
    assert facts_reproduced(play(STORIES[name], until="2h", pods_ready=BRISK)) >= 2


def test_pods_that_are_slow_to_start_are_evicted_again_unless_given_longer():
    slow = sim(kueue.job(), start="2m", run="10m")
    run = play(kueue.cluster(), slow, pods_ready=BRISK)
    assert [second for second, _ in run.decisions(Evicted)] == [60, 130]
    facts_reproduced(run)
    patient = Changes(settings=Settings(pods_ready=PodsReady(600_000)))
    assert whatif(run.store, changes=patient).changed.total.evictions == 0


def test_an_elastic_jobs_new_pods_wait_for_its_next_slice():
    run = play(kueue.cluster(), elastic(2), elastic(9, at="1m"), until="10m")
    kept = SqliteStore(None, writable=True)
    assert whatif(run.store, keep=kept).match.exact
    pods = state_at(kept, LATEST).clusters["default"].pods.values()
    assert sum(bool(each.seen.gates) for each in pods) == 7


def test_a_job_that_its_user_switches_off_and_on_is_reproduced():
    run = play(kueue.cluster(), kueue.job(), sim(node("late"), at="1h"), until="5m")
    for active, until in (False, "9m"), (True, "2h"):
        (made,) = run.all("Workload").values()
        run.world._server.amend(made, {"spec": {"active": active}})
        run.until(until)
    assert facts_reproduced(run) == 8


def test_pods_are_not_said_to_be_unready_for_an_eviction_that_the_replay_lacks():
    queue = team("q", {"cpu": 1}, preemption={"withinClusterQueue": "LowerPriority"})
    urgent = sim(ticket("urgent", "q", priority=9), at="5m", delete_at="1h")
    reports = pods_ready("1s", "Started"), pods_ready("301s", "WaitForStart")
    objects = node("n"), flavor(), queue, ticket("w", "q", owned=True), urgent, *reports
    store = play(*objects, until="1h", pods_ready=BRISK).store
    report = whatif(store, changes=Changes(quotas=["q:cpu=2"]))
    assert (report.recorded.total.evictions, report.changed.total.evictions) == (1, 0)


def test_a_try_that_only_the_record_had_cut_short_still_passes_its_check():
    preempting = {"preemption": {"withinClusterQueue": "LowerPriority"}}
    urgent = sim(ticket("urgent", "q", priority=9), at="1m", delete_at="10m")
    story = sim(ticket("w", "q"), run="1h"), urgent, says("15m", "Ready")
    run = play(answers.setup("budget", **preempting), *story)
    roomy = Changes(quotas=["q:cpu=2"])
    report = whatif(run.store, changes=roomy)
    assert (report.recorded.total.evictions, report.changed.total.evictions) == (1, 0)
    assert report.changed.total.hours == report.recorded.total.hours == {"cpu": 1}


def test_an_operators_job_that_had_no_pods_is_given_none():
    run = play(node("n"), flavor(), team("q", {"cpu": 1}), ticket("w", "q", owned=True))
    assert facts_reproduced(run) == 1
