"""Quota and eviction, on random trees of queues."""

import random

import pytest

from reckon.engine.decide import decide
from reckon.engine.invariants import violations
from reckon.engine.memo import Memo
from reckon.events.decisions import Admitted, Evicted, Held, Placed, QuotaGranted
from tests.properties import oracles
from tests.properties.playing import play, rounds, seeds
from tests.properties.trees import quota_tree, share_tree

LONGEST_MS = 6 * 3_600_000
MOVES = (Admitted, Placed, QuotaGranted, Evicted, Held)


@pytest.mark.slow
@pytest.mark.parametrize("tree", [share_tree, quota_tree])
@pytest.mark.parametrize("seed", seeds(6))
def test_the_cluster_is_shared_by_the_rules_and_comes_to_rest(tree, seed):
    rng, finite, faults = random.Random(seed), seed % 3 == 0, seed % 4 == 3
    world, store, scheduler = play(*tree(rng, finite), rng, faults, LONGEST_MS)
    assert world.clock.now_ms() < world.start_ms + LONGEST_MS // 2, "it never came to rest"
    assert scheduler.round(world.clock.now_ms()).decisions == []
    [cluster] = scheduler.state.clusters.values()
    assert len(cluster.open) == 0

    check_each_round(store)
    check_nobody_is_forgotten(store)
    if not faults:
        check_preemptors_start(store)
    if finite:
        assert [key for key, each in cluster.workloads.items() if each.active or each.hold] == []
        waiting = cluster.workloads.items()
        assert [key for key, each in waiting if oracles.could_run_alone(cluster, each)] == []


def check_each_round(store):
    """A scheduler that has only folded the log, and has no caches, decides the same."""
    for state, cluster, (round, decisions) in rounds(store):
        where, before = f"round {round.number}", oracles.fingerprint(state)
        assert list(violations(state, decisions)) == [], where
        assert decide(state, Memo()).decisions == decisions, where
        assert oracles.fingerprint(state) == before, where
        assert oracles.measured(oracles.booked(cluster)) == oracles.recounted(cluster), where
        assert not oracles.sparable(cluster, decisions), where


def check_nobody_is_forgotten(store):
    """Whenever the scheduler sees nothing to do, a fresh turn for everybody moves nobody.

    While pods are leaving, a plan that counts on them may wait until they have gone.
    """
    memo = Memo()
    for state, cluster, (round, decisions) in rounds(store):
        if not (decisions or len(cluster.open) or cluster.occupants.leaving):
            for key in list(cluster.workloads):
                cluster.agenda.touch(key)
            moves = [each for each in decide(state, memo).decisions if isinstance(each, MOVES)]
            assert moves == [], f"round {round.number}"


def check_preemptors_start(store):
    """The next thing decided for one is its start, unless it is deleted or the shares change."""
    preemptors = {}
    for _, cluster, (round, decisions) in rounds(store):
        limits = cluster.books.shares.caps, cluster.books.shares.whole
        preemptors = {
            key: then
            for key, then in preemptors.items()
            if key in cluster.holding and then == limits
        }
        for decision in decisions:
            if isinstance(decision, Placed | QuotaGranted):
                preemptors.pop(decision.workload, None)
            elif isinstance(decision, Held):
                assert decision.workload not in preemptors, f"round {round.number}"
        preemptors |= {d.by.workload: limits for d in decisions if isinstance(d, Evicted) and d.by}
    assert preemptors == {}
