"""The fold's short cut and the lazy copy, each against the plain way."""

import random

import pytest

from benchmarks.steady import Steady
from reckon.audit.remedies.lazy_copy import copier
from reckon.events.sqlite import SqliteStore
from reckon.projections import observed
from reckon.projections.snapshots import keep
from reckon.projections.state import State
from reckon.projections.workloads import Stage
from reckon.replay import Replay
from reckon.simulation import simulate
from tests.properties.playing import seeds
from tests.properties.trees import quota_tree, share_tree
from tests.scenario import Run
from tests.snapshots.exactness import differences


def steady(rng):
    stream = Steady(store := SqliteStore(None, writable=True), rng.randint(9, 10))
    for _ in range(12):
        stream.round()
    assert any(pod.stage is Stage.RUNNING for pod in stream.cluster.pods.values())
    return store


def simulated(tree):
    def log(rng):
        run = Run(*tree(rng, finite=True))
        simulate(run.world, run.store, run.settings)
        return run.store

    return log


LOGS = {"steady": steady, "shares": simulated(share_tree), "quotas": simulated(quota_tree)}


@pytest.fixture(
    scope="module", params=[(name, seed) for name in LOGS for seed in seeds(1)], ids=str
)
def rounds(request):
    name, seed = request.param
    replay = Replay(LOGS[name](random.Random(seed)))
    return [(*each, replay.pass_over(each.round)) for each in replay.rounds()]


def fold(state, rounds):
    for round, decisions, observations in rounds:
        state.begin(round.time_ms, round.settings, observations)
        state.conclude(round, decisions)
    return state


def test_a_pod_that_only_advances_is_folded_as_any_other_change_is(rounds, monkeypatch):
    quick, plain = State(), State()
    for round, decisions, observations in rounds:
        quick.begin(round.time_ms, round.settings, observations)
        with monkeypatch.context() as patched:
            patched.setattr(observed, "_only_advances", lambda *_: False)
            plain.begin(round.time_ms, round.settings, observations)
        assert not list(differences(quick, plain))
        for state in quick, plain:
            state.conclude(round, decisions)


def test_a_lazy_copy_goes_on_as_its_original_would_and_leaves_that_alone(rounds):
    half = len(rounds) // 2
    original, twin = fold(State(), rounds[:half]), fold(State(), rounds[:half])
    copy = copier(original)
    assert keep(fold(copy(), rounds[half:])) == keep(fold(State(), rounds))
    assert not list(differences(original, twin))
    assert keep(copy()) == keep(twin)
