"""Any moment of a log is the state that the running scheduler had then."""

import random

import pytest

from reckon.audit.entries import Selection, entries
from reckon.audit.moment import Moment, Stretch, replay_at, state_at, stretches
from reckon.audit.verification import verify
from reckon.events.settings import Settings
from reckon.events.snapshots import snapshots
from reckon.projections.snapshots import keep
from reckon.replay import Replay
from reckon.scheduler import Scheduler
from tests.properties import playing
from tests.properties.oracles import fingerprint
from tests.properties.stories import story


@pytest.fixture
def lived(monkeypatch):
    """What each running scheduler had after each round that it recorded."""
    states, one_round = {}, Scheduler.round

    def noted(scheduler, now_ms):
        before, verdict = scheduler.state.round, one_round(scheduler, now_ms)
        if scheduler.state.round != before:
            states[scheduler.state.round] = now_ms, picture(scheduler.state)
        return verdict

    monkeypatch.setattr(Scheduler, "round", noted)
    return states


def picture(state):
    taken, in_use, _, *rest = fingerprint(state)  # The columns' rows depend on history.
    return keep(state), taken, in_use, rest


@pytest.mark.slow
@pytest.mark.parametrize("with_snapshots", [False, True])
@pytest.mark.parametrize("seed", playing.seeds(2))
def test_a_moment_is_what_the_running_scheduler_had(seed, with_snapshots, lived, request):
    """With faults the scheduler is restarted often, and so runs on from its own snapshots."""
    if with_snapshots:
        request.getfixturevalue("often")
    rng = random.Random(seed)
    _, store, _ = playing.play(story(rng), Settings(), rng, faults=seed % 2)
    found = verify(store)
    assert (found.problem, found.snapshots) == ("", len(snapshots(store)))
    assert (found.snapshots > 3) == with_snapshots
    last_at = {time_ms: round for round, (time_ms, _) in lived.items()}
    for round in rng.sample(sorted(lived), 8):
        time_ms, had = lived[round]
        assert picture(state_at(store, Moment(round=round))) == had
        assert state_at(store, Moment(time_ms=time_ms)).round == last_at[time_ms]


def test_a_moment_folds_only_the_rounds_since_the_snapshot_before_it(procession, monkeypatch):
    at, folded, conclude = snapshots(procession)[-2].round, [], Replay.conclude

    def noting(replay, recorded):
        folded.append(recorded.round.number)
        conclude(replay, recorded)

    monkeypatch.setattr(Replay, "conclude", noting)
    state_at(procession, Moment(round=at + 2))
    assert folded == [at + 1, at + 2]


def test_a_replay_at_a_time_goes_on_with_the_very_next_round(procession):
    replay = replay_at(procession, Moment(time_ms=snapshots(procession)[1].time_ms + 1))
    assert next(replay.rounds()).round.number == replay.state.round + 1


def test_the_past_of_a_live_pod_is_kept_and_that_of_the_gone_is_not(procession):
    whole = replay_from_the_start(procession).past.placed
    kept = Replay.latest(procession).past.placed
    assert len(whole) == 21
    assert len(kept) <= 2
    [stays] = [ref for ref in kept if ref.name == "stays"]
    assert kept[stays][1:] == whole[stays][1:]
    assert kept[stays].round.number == whole[stays].round.number


def test_a_gone_pod_is_found_in_the_few_stretches_that_mention_it(procession):
    *mentioning, last = stretches(procession, ["p7"])
    assert last == Stretch(snapshots(procession)[-1].round, None)
    assert 1 <= len(mentioning) <= 2 < len(snapshots(procession))
    (placed,) = entries(procession, Selection(("Placed",), "pod/p7"))
    assert any(each.after < placed.round <= each.through for each in mentioning)
    gone = state_at(procession, Moment(round=mentioning[-1].through)).cluster("default")
    assert "p7" not in [each.seen.name for each in gone.pods.values()]
    assert stretches(procession, ["nobody"]) == [last]


def replay_from_the_start(store):
    replay = Replay(store)
    for recorded in replay.rounds():
        replay.fold(recorded)
    return replay
