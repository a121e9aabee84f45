"""A job moves only once its first copy is known to have stopped, or on somebody's word."""

import pytest
from msgspec.structs import replace

from reckon.engine.federation.recalls import departures
from reckon.engine.invariants import violations
from reckon.events.decisions import Dispatched, Evicted, Vacated
from reckon.events.federation import CopyStarted, Proof, Recall
from reckon.events.incidents import Gap, GapCause
from reckon.events.settings import PodsReady
from reckon.events.sqlite import SqliteStore
from reckon.replay import Replay
from tests.federation.hubs import edited, is_complete, job, member, proofs, recalls, where
from tests.incidents.objects import do, resume
from tests.quota.objects import at, flavor, team, usage
from tests.scenario import GPU, HUB, sim, stage
from tests.snapshots.exactness import check_restores

SITES = [flavor(), *team("ml", {GPU: 4}), *member("east", 8), *member("west", 8)]


def copy_is(suspended):
    return "east", lambda w: w.kind.name == "Job" and w.latest["spec"].get("suspend") is suspended


def test_silence_freezes_a_member_and_its_quota_stays_charged():
    work = job("a", local="ml"), at("2m", job("b", local="ml"), job("free"))
    run = stage(SITES, *work).kill("east", at="1m").until("2h")

    assert where(run) == {"a": {"east": 1}, "free": {"west": 1}}
    assert usage(run, "ml") == {GPU: "4"}
    assert recalls(run) == []


def test_pods_that_cannot_be_seen_to_be_ready_are_not_evicted_for_it():
    run = stage(SITES, job("a", local="ml"), pods_ready=PodsReady(start_ms=300_000))
    run.kill("east", when=copy_is(suspended=False)).start("east", at="1h")

    assert run.until("59m").decisions(Evicted) == []


def test_what_finished_during_the_silence_is_not_run_again():
    run = stage(SITES, job("a", local="ml", run="5m"))
    run.kill("east", at="1m").start("east", at="1h")

    assert not is_complete(run.until("59m"), "a")
    assert is_complete(run.until("2h"), "a")
    assert len(run.decisions(CopyStarted)) == 1


def test_a_job_that_was_never_started_there_moves_at_once():
    run = stage(SITES, job("a", local="ml"))
    run.kill("east", when=copy_is(suspended=True)).start("east", at="10m")

    assert where(run.until("5m")) == {"a": {"west": 1}}
    assert proofs(run) == [("east", Proof.NEVER_STARTED)]
    assert list(run.all("Job", "east")) == ["a"]
    assert run.until("11m").all("Job", "east") == {}


def test_a_start_of_unknown_outcome_keeps_the_job_where_it_is():
    run = stage(SITES, job("a")).kill("east", when=copy_is(suspended=False)).start("east", at="1h")

    assert run.until("59m").all("Job", "west") == {}
    assert where(run.until("61m")) == {"a": {"east": 1}}


def test_a_job_that_is_being_stopped_does_not_start_elsewhere_until_it_has():
    run = stage(SITES, job("a", local="ml"), edited("east", "70s", evict=True))
    run.kill("east", at="1m").start("east", at="1h")

    assert where(run.until("59m")) == {"a": {"east": 1}}
    assert where(run.until("61m")) == {"a": {"west": 1}}
    assert proofs(run) == [("east", Proof.STOPPED)]


def test_a_deleted_job_is_charged_until_its_copy_is_seen_to_have_gone():
    work = sim(job("a", local="ml"), delete_at="2m"), at("3m", job("b", local="ml"))
    run = stage(SITES, *work).kill("east", at="1m").start("east", at="1h")

    assert where(run.until("59m")) == {"a": {"east": 1}}
    assert list(where(run.until("61m"))) == ["b"]


@pytest.mark.slow
def test_a_fence_moves_the_work_and_the_stale_copy_is_stopped_on_return():
    run = stage(SITES, job("a", local="ml"), edited("east", "10m", fenced=True))
    run.kill("east", at="1m").start("east", at="1h")

    assert where(run.until("11m"))["a"]["west"] == 1
    assert (recalls(run), proofs(run)) == ([("a", Recall.FENCED)], [("east", Proof.FENCED)])
    assert where(run.until("61m")) == {"a": {"west": 1}}
    check_restores(run.store)


def test_only_a_job_that_opts_in_moves_after_a_timeout_and_it_may_run_twice():
    run = stage(SITES, job("bold", move_after="10m"), job("safe"))
    run.kill("east", at="1m").start("east", at="1h")

    assert where(run.until("11m")) == {"bold": {"east": 1}, "safe": {"east": 1}}
    assert where(run.until("13m")) == {"bold": {"east": 1, "west": 1}, "safe": {"east": 1}}
    assert where(run.until("61m")) == {"bold": {"west": 1}, "safe": {"east": 1}}


def test_while_the_hub_is_down_running_work_is_untouched():
    run = stage(SITES, job("a", local="ml")).kill(HUB, at="1m").start(HUB, at="1h")

    assert where(run.until("59m")) == where(run.until("2h")) == {"a": {"east": 1}}
    assert recalls(run) == []


def test_after_a_lost_log_a_job_waits_for_the_member_that_it_was_in():
    run = stage(SITES, job("a")).until("1m")
    run.store = SqliteStore(None, writable=True)
    run.kill("east").start("east", at="1h")

    assert where(run.until("59m")) == {"a": {"east": 1}}
    assert run.decisions(Dispatched) == []


def test_after_a_lost_log_a_job_in_a_local_queue_runs_again():
    run = stage(SITES, job("a", local="ml", run="10m")).until("1m")
    run.store = SqliteStore(None, writable=True)

    do(run.until("2m"), lambda _: resume(run.world.members["east"].client))

    assert is_complete(run.until("20m"), "a")
    assert len(run.decisions(CopyStarted)) == 1


def test_after_a_gap_in_the_log_no_copy_is_taken_for_never_started():
    run = stage(SITES, job("a")).kill("east", when=copy_is(suspended=True)).until("10s")
    state, gap = run.state, Gap(GapCause.LOST_LOG, "it was restored")

    state.begin(state.now.time_ms, None, [(HUB, gap)], silent=["east"])

    assert len(state.federation.guests) == 1
    assert list(departures(state.federation)) == []


def test_verify_would_see_a_job_started_twice():
    run = stage(SITES, job("a")).kill("east", at="1m").until("5m")
    replay = Replay(run.store)
    for recorded in replay.rounds():
        replay.fold(recorded)
    [(_, first)], [(_, start)] = run.decisions(Dispatched), run.decisions(CopyStarted)

    def problem(*decisions):
        return next(violations(replay.state, decisions))

    assert "has not left east" in problem(replace(first, cluster="west"))
    assert "for a job that is not there" in problem(replace(start, cluster="west"))
    assert "which is silent" in problem(start)
    for proof in Proof:
        assert "without proof" in problem(Vacated("east", first.workload, first.origin, proof))
