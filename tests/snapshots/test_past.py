"""`why` says the same from a snapshot as from the whole log, with a past that does not grow."""

import pytest

from reckon.audit import past
from reckon.audit.moment import LATEST, replay_at
from reckon.audit.why import sentences, why
from reckon.events.snapshots import INDEX, snapshots
from reckon.replay import Replay
from tests.quota.objects import PREEMPT, PRIORITIES, queued
from tests.scenario import group, node, play, pod, sim, workload
from tests.snapshots.logs import clone

TIMES = 4


@pytest.fixture
def harassed(often, monkeypatch):
    """One urgent gang after another evicts the Job `victim`, runs, and is deleted."""
    monkeypatch.setattr(past, "KEPT_REMOVALS", 2)
    job = workload("Job", pod("-", gpus=8, group="victim"), "victim", backoffLimit=99)
    urgent = [
        sim(body, at=f"{hour}h", delete_at=f"{hour}h10m")
        for hour in range(1, TIMES + 1)
        for body in queued(f"urgent{hour}", 1, gpus=8, priority="high")
    ]
    later = [sim(pod(f"p{n}"), at=f"{TIMES + 1}h{n}m") for n in range(8)]
    victim = group("victim", 1, priorityClassName="low")
    return play(node("n", gpus=8), PRIORITIES, victim, job, urgent, later, shares=PREEMPT).store


@pytest.mark.slow
def test_why_is_the_same_with_snapshots_as_without(harassed):
    bare = clone(harassed)
    bare._db.execute("DELETE FROM records WHERE stream = ?", (INDEX,))
    assert len(snapshots(harassed)) > TIMES

    def told(store, reference):
        return list(sentences(why(store, reference, None, LATEST)))

    for reference in "podgroup/urgent1", "pod/urgent2-0", "pod/p0":
        assert told(harassed, reference) == told(bare, reference)
    assert "It evicted" in " ".join(told(harassed, "podgroup/urgent1"))
    [last] = [line for line in told(harassed, "podgroup/victim") if "the last of" in line]
    assert last.endswith(f"It is the last of {TIMES} times.")
    assert last in told(bare, "podgroup/victim")

    kept, whole = Replay.latest(harassed).past, replay_at(bare, LATEST).past
    assert (len(kept.removed), len(kept.victims)) == (2, 0)
    assert (len(whole.removed), len(whole.victims)) == (TIMES, TIMES)


def test_whoever_follows_a_log_for_ever_forgets_what_is_gone(procession, monkeypatch):
    monkeypatch.setattr(past, "FEWEST_TO_FORGET", 0)
    monkeypatch.setattr(past, "DECISIONS_PER_OBJECT", 0)
    replay = Replay(procession)
    for recorded in replay.rounds():
        replay.fold(recorded)
    assert [ref.name for ref in replay.past.placed] == ["stays", "p19"]
