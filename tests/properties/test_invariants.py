"""The design's invariants, on random stories. RECKON_SEEDS sets how many."""

import random

import pytest
from msgspec.structs import replace

from reckon.audit.verification import verify
from reckon.connectors.simulated.world import DEFAULT_UNTIL_MS
from reckon.engine.decide import decide
from reckon.engine.diagnosis import diagnose
from reckon.engine.memo import ClusterMemo, Memo
from reckon.events.settings import Settings, Shares
from reckon.replay import Replay
from tests.neighbours.random_rules import with_neighbours
from tests.properties import playing
from tests.properties.oracles import fingerprint
from tests.properties.playing import of_kind
from tests.properties.stories import story

SEEDS = playing.seeds(6)


def play(seed, faults):
    rng = random.Random(seed)
    bodies, settings = story(rng), Settings(round_size=rng.choice([2, 2_000]))
    if seed % 3 == 2:
        bodies = with_neighbours(random.Random(seed), bodies)
        settings = replace(settings, shares=Shares(preempt_by_priority=rng.random() < 0.5))
    return playing.play(bodies, settings, rng, faults)


@pytest.mark.slow
@pytest.mark.parametrize("faults", [False, True], ids=["calm", "faults"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_invariants_hold_and_everything_comes_to_rest(seed, faults):
    world, store, scheduler = play(seed, faults)
    found = verify(store)
    assert (found.problem, found.open_decisions) == ("", 0)
    assert world.clock.now_ms() < world.start_ms + DEFAULT_UNTIL_MS // 2, "it never came to rest"
    assert scheduler.round(world.clock.now_ms()).decisions == []

    [cluster] = scheduler.state.clusters.values()
    for workload in cluster.workloads.values():
        waiting = diagnose(cluster, ClusterMemo(), workload).pods
        assert set(waiting) == set(workload.pending.values()), f"{workload.key} could run"

    pods = {each["metadata"]["uid"]: each for each in of_kind(world.objects(), "Pod")}
    for claim in of_kind(world.objects(), "ResourceClaim"):
        status = claim.get("status", {})
        holders = [pods[each["uid"]] for each in status.get("reservedFor", ())]
        assert all("nodeName" in pod["spec"] for pod in holders)
        assert ("allocation" in status) == bool(holders)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_scheduler_rebuilt_at_any_round_decides_what_the_running_one_did(seed):
    """The running one has warm caches and has made trials. Neither may show."""
    _, store, _ = play(seed, faults=seed % 2)
    replay, rounds = Replay(store), []
    for recorded in replay.rounds():
        replay.begin(recorded.round)
        before = fingerprint(replay.state)
        assert decide(replay.state, Memo()).decisions == recorded.decisions
        assert fingerprint(replay.state) == before
        replay.state.conclude(*recorded)
        rounds += [recorded] if recorded.decisions else []

    for chosen in random.Random(seed).sample(rounds, min(2, len(rounds))):
        rebuilt = Replay(store)
        for recorded in rebuilt.rounds():
            if recorded.round == chosen.round:
                break
            rebuilt.fold(recorded)
        rebuilt.begin(chosen.round)
        assert decide(rebuilt.state, Memo()).decisions == chosen.decisions
