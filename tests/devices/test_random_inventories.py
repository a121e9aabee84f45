"""On seeded random inventories the allocator agrees with brute force, and with itself."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from reckon.engine.devices import DeviceMemo, Granted, allocate, device_rows, search
from tests.devices.brute_force import Oracle, generate
from tests.devices.scene import Scene, claim

SEEDS = int(os.environ.get("RECKON_DEVICE_SEEDS", "1500"))


def answer_for(seed, memo, shuffle=False):
    slices, held, claims = generate(seed)
    objects = [*slices, claim("old", holding=held)]
    if shuffle:
        random.Random(seed).shuffle(objects)
    scene = Scene(*objects)
    return allocate(scene.devices, memo, scene.need(*claims), "pod", "n1", {}, {})


def test_an_allocation_is_valid_earliest_and_found_whenever_one_exists():
    memo, fitting = DeviceMemo(), 0
    for seed in range(SEEDS):
        oracle, answer = Oracle(*generate(seed)), answer_for(seed, memo)
        best = oracle.best_alternatives()
        assert isinstance(answer, Granted) == (best is not None), (seed, answer)
        if best is None:
            assert not answer.gave_up
            continue
        fitting += 1
        chosen = {}
        for grant in answer.claims:
            for given in grant.allocation.devices:
                chosen.setdefault((grant.name, given.request), []).append(given.device)
        assert list(chosen) == best, seed
        assert all(tuple(names) in oracle.device_sets(key) for key, names in chosen.items()), seed
        assert oracle.compatible(chosen), seed
    assert 0.2 < fitting / SEEDS < 0.8


def test_no_bound_refuses_a_state_that_can_be_completed(monkeypatch):
    """The first descent uses no bounds, and serves most pods; so check them on its way down."""
    branches, memo, checked = search._branches, DeviceMemo(), 0
    parents, verdicts = {}, {}

    def recording(state, budget):
        verdicts[id(state)] = state, search.possible(state.demands, state.tally, budget)
        for child in branches(state, budget):
            parents[id(child)] = child, state
            yield child

    monkeypatch.setattr(search, "_branches", recording)
    for seed in range(SEEDS):
        parents.clear()
        answer_for(seed, memo)
        for state in [child for child, _ in parents.values() if not child.demands]:
            while id(state) in parents:
                state, checked = parents[id(state)][1], checked + 1
                assert verdicts[id(state)][1], seed
    assert checked > SEEDS / 4


def test_neither_the_memo_nor_the_order_of_arrival_changes_an_answer():
    warm = DeviceMemo()
    for seed in range(200):
        assert answer_for(seed, warm) == answer_for(seed, DeviceMemo(), shuffle=True), seed


@pytest.mark.parametrize("seed", range(30))
def test_a_live_projection_equals_one_rebuilt_from_what_still_stands(seed):
    rng, (slices, _, _) = random.Random(seed), generate(seed)
    live, standing = Scene(*slices), {}
    for step in range(25):
        pod, claims = f"pod-{step}", generate(1000 * seed + step)[2]
        for each in claims:
            each["metadata"] |= {"name": pod + each["metadata"]["name"], "uid": f"{rng.random()}"}
        if isinstance(answer := live.ask(*claims, pod=pod), Granted):
            live.devices.hold(pod, answer.claims)
            standing[pod] = answer.claims
        if standing and rng.random() < 0.4:
            live.devices.release(gone := rng.choice(list(standing)), confirmed=False)
            del standing[gone]
        if rng.random() < 0.2:
            live.delete(part := rng.choice(slices))
            live.see(part)
        rebuilt = Scene(*slices, *(live.written(g) for grants in standing.values() for g in grants))
        assert device_rows(live.devices, live.memo) == device_rows(rebuilt.devices, rebuilt.memo)
        assert live.devices.fullness("n1") == rebuilt.devices.fullness("n1")


def test_answers_are_the_same_under_any_hash_seed():
    program = (
        "from tests.devices.test_random_inventories import *\n"
        "memo = DeviceMemo()\n"
        "print([answer_for(seed, memo) for seed in range(300)])"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program],
            cwd=Path(__file__).parents[2],
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
        )
        for hash_seed in ("1", "2")
    }
    assert len(outputs) == 1
