"""Members are never listed at quite the same moment."""

import pytest

from reckon.events.decisions import Dispatched
from tests.federation.hubs import job, member
from tests.scenario import sim, stage
from tests.snapshots.exactness import check_restores


def with_slow_start(*jobs):
    """The cheaper member's connector starts, and cannot list it yet."""
    return stage(member("dear", 8, cost=2), member("cheap", 8), *jobs).cut_off("cheap")


def dispatches(run):
    found = run.decisions(Dispatched)
    return [(second, each.origin.ref.name, each.cluster) for second, each in found]


def test_a_job_waits_for_a_better_member_that_is_only_a_moment_behind():
    run = with_slow_start(job("train")).bring_back("cheap", at="1s").until("5s")

    [(second, _, cluster)] = dispatches(run)
    assert (cluster, second < 3) == ("cheap", True)


@pytest.mark.slow
def test_a_member_that_never_gets_listed_is_waited_for_once_and_only_by_who_could_use_it():
    picky = job("picky", gpus=1, cluster_selector="reckon.dev/cluster=dear")
    run = with_slow_start(job("train"), picky, sim(job("later", gpus=1), at="13s"))

    run.until("5s").until("12s").until("14s")  # Each starts the connectors again.

    assert dispatches(run) == [(0, "picky", "dear"), (10, "train", "dear"), (13, "later", "dear")]
    check_restores(run.store)
