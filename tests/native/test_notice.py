"""With `evictionNotice`, a victim is asked to stop before it is made to."""

from itertools import count

import pytest

from reckon.audit.moment import Moment
from reckon.audit.past import removals_in
from reckon.audit.privacy import Veil
from reckon.audit.why import sentences, why
from reckon.connectors import kinds
from reckon.events.decisions import Evicted, Held, Placed
from reckon.events.notices import NoticeEnded
from reckon.web.chronicle import Chronicle
from reckon.web.outline import Outline
from reckon.whatif.report import whatif
from tests.dra.interruptions import killed_after, start
from tests.jobs import objects as jobs
from tests.native.objects import responding
from tests.quota.objects import PREEMPT, PRIORITIES
from tests.scenario import gang, node, pod, sim
from tests.snapshots.exactness import check_restores
from tests.volcano_jobs import jobs as volcano

HOUR_MS = 3_600_000


def scene(checkpoint=None, leaves=None, notice_ms=HOUR_MS, second=lambda pod: pod):
    """A gang of two, whose first pod has a responder, is preempted after a minute."""
    group, first, other = gang("low", 2, gpus=1)
    urgent = sim(pod("urgent", gpus=2, priorityClassName="high"), at="1m")
    return start(
        *(PRIORITIES, node("a", gpus=2), group, responding(first, checkpoint), second(other)),
        sim(urgent, delete_at=leaves) if leaves else urgent,
        shares=PREEMPT,
        eviction_notice_ms=notice_ms,
    )


def endings(run):
    return [(round(second), step.ending) for second, step in run.decisions(NoticeEnded)]


def story(run, reference):
    return "\n".join(sentences(why(run.store, reference, None, Moment())))


def test_the_gang_runs_on_until_its_checkpoint_is_written():
    run = scene("5m").until("3m")
    (request,) = run.all("EvictionRequest").values()
    assert request["spec"]["target"]["pod"]["name"] == "low-0"
    assert set(run.nodes) == {"low-0", "low-1"}
    assert "notice until" in story(run, "podgroup/low")
    assert (run.until("7m").nodes, endings(run)) == ({"urgent": "a"}, [(360, "heeded")])
    assert run.all("EvictionRequest") == {}
    check_restores(run.store)


def test_at_the_deadline_it_is_deleted_and_the_hold_has_lasted():
    run = scene().until("2h")  # The notice is six times the eviction timeout.
    assert (run.nodes, endings(run)) == ({"urgent": "a"}, [(3660, "expired")])
    assert len(run.decisions(Held)) == len(run.decisions(Evicted)) == 1


def test_when_the_preemptor_goes_the_victim_runs_on():
    run = scene("5m", leaves="2m").until("2h")
    assert (set(run.nodes), endings(run)) == ({"low-0", "low-1"}, [(120, "withdrawn")])
    assert (run.all("EvictionRequest"), run.status("low")["phase"]) == ({}, "Running")
    assert "evicted" not in story(run, "podgroup/low") + story(run, "pod/low-0")
    assert removals_in(run.store)[0] == []
    check_restores(run.store)


@pytest.mark.parametrize(("leaves", "evictions"), [("2m", 0), (None, 1)])
def test_the_page_and_whatif_count_only_a_notice_that_was_carried_out(leaves, evictions):
    run = scene("5m", leaves).until("2h")
    chronicle, outline = Chronicle(run.store, 1), Outline(run.store)
    chronicle.extend(run.state.round)
    outline.read_on(seconds=60)
    marks = outline.marks(run.state.now.time_ms, Veil())
    assert sum(len(lane["evictions"]) for lane in chronicle.items()) == evictions
    assert sum(mark["evictions"] for mark in marks) == evictions
    assert whatif(run.store).recorded.total.evictions == evictions


def test_a_gang_that_has_begun_to_go_is_not_reprieved():
    run = scene("10s", leaves="2m", second=responding).until("2h")
    assert (run.nodes, endings(run)) == ({}, [(3660, "expired")])


@pytest.mark.parametrize("served", [True, False])
def test_without_the_setting_or_the_api_it_is_evicted_at_once(served):
    run = scene("5m", notice_ms=0 if served else HOUR_MS)
    if not served:
        run.world.client.serve(kinds.EVICTION_REQUEST)
    assert run.until("70s").nodes == {"urgent": "a"}
    assert run.decisions(Placed)[-1][0] < 62


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "left"),
    [(("5m",), {"urgent"}), ((), {"urgent"}), (("5m", "2m"), {"low-0", "low-1"})],
)
def test_a_connector_may_be_killed_after_any_write(script, left):
    for writes in count(1):
        run = scene(*script).until("30s")
        if not killed_after(run, writes, "2h"):
            break
        assert (set(run.nodes), run.all("EvictionRequest")) == (left, {})
        assert len(run.decisions(Evicted)) == 1
    assert writes > 4


@pytest.mark.parametrize("leaves", [None, "2m"])
def test_a_job_keeps_its_quota_for_as_long_as_its_notice_runs(leaves):
    victim, urgent = jobs.job(), sim(jobs.urgent(pods=4), at="1m")
    victim["spec"]["template"] = responding(victim["spec"]["template"])
    run = start(
        jobs.cluster(preemption={"withinClusterQueue": "LowerPriority"}),
        *(victim, sim(urgent, delete_at=leaves) if leaves else urgent),
        eviction_notice_ms=HOUR_MS,
    ).until("110s")
    assert (len(run.all("EvictionRequest")), len(jobs.pods_of(run))) == (2, 2)
    assert "Evicted" not in jobs.holding(jobs.workload(run))
    assert "Job j has notice of eviction, and runs on its quota" in story(run, "job/j")
    run.until("2h")
    assert (len(jobs.pods_of(run)), len(jobs.pods_of(run, "urgent"))) == (
        (2, 0) if leaves else (0, 4)
    )
    assert ("Admitted" in jobs.holding(jobs.workload(run))) == bool(leaves)
    assert run.all("EvictionRequest") == {}


def test_a_volcano_job_is_not_restarted_by_a_notice_that_is_withdrawn():
    task = volcano.task()
    task["template"] = responding(task["template"])
    urgent = sim(pod("urgent", cpu=2, priorityClassName="high"), at="1m", delete_at="20m")
    run = start(
        *(PRIORITIES, node("a", cpu=2), urgent),
        volcano.job(task, policies=[volcano.on("PodEvicted", "RestartJob")]),
        shares=PREEMPT,
        eviction_notice_ms=HOUR_MS,
    ).until("2h")
    assert endings(run) == [(1200, "withdrawn")]
    assert (len(run.nodes), len(run.decisions(Placed))) == (2, 1)
    assert run.all("Job")["j"]["status"]["state"]["phase"] == "Running"
