"""The simulation's first seeds, and what makes it worth trusting. `make soak` plays more."""

import os
import re
import subprocess
import sys
from collections import Counter
from functools import cache

import pytest

from tests.faults.dice import Fault, Moment
from tests.faults.federated.outages import Occasion
from tests.faults.federated.run import FederatedRun
from tests.faults.planted import PLANTS
from tests.faults.run import Run, play

pytestmark = pytest.mark.slow

SEEDS = range(200)
FEDERATED_SEEDS = range(5)  # Each costs as much as several of the others.
LONGEST_SEARCH = 100


@cache
def outcomes():
    return [play(seed)._replace(trace=[]) for seed in SEEDS]


@pytest.mark.xdist_group("faults")
def test_the_invariants_hold_under_faults_and_all_work_gets_done():
    reports = [each.report() for each in outcomes() if each.problem]
    assert not reports, "\n".join(reports)


@pytest.mark.xdist_group("faults")
def test_every_kind_of_fault_fired_and_brought_about_what_it_is_for():
    fired = sum((each.fired for each in outcomes()), Counter())
    assert [kind.name for kind in (*Fault, *Moment) if fired[kind] < 3] == []


def test_no_federated_job_runs_twice_or_is_lost_when_clusters_are_cut_off():
    played = [FederatedRun(seed).play() for seed in FEDERATED_SEEDS]
    reports = [each.report("--federated") for each in played if each.problem]
    assert not reports, "\n".join(reports)
    fired = sum((each.fired for each in played), Counter())
    assert fired[Occasion.OUTAGE_IN_DISPATCH]
    assert fired[Occasion.OUTAGE_IN_RUN]


@pytest.mark.parametrize("name", PLANTS)
def test_a_planted_fault_is_caught(name):
    plant = PLANTS[name]
    run = FederatedRun if plant.federated else Run
    with plant.patch:
        played = (run(seed, plant.provoked_by).play() for seed in range(LONGEST_SEARCH))
        caught = next((each for each in played if re.search(plant.symptom, each.problem)), None)
    assert caught is not None
    assert run(caught.seed, plant.provoked_by).play().problem == ""


@pytest.mark.xdist_group("faults")
def test_a_seed_plays_alike_in_another_process_with_other_hashes():
    stormiest = max(outcomes(), key=lambda each: len(each.fired))
    command = [sys.executable, "-m", "tests.faults", "--seed", str(stormiest.seed)]
    hashes = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    told = subprocess.run(
        command, env=os.environ | {"PYTHONHASHSEED": hashes}, capture_output=True, text=True
    )
    assert f"digest {stormiest.digest}" in told.stdout, told.stderr
