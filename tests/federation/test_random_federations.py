"""Random work on members that drain, leave and fall silent. RECKON_SEEDS sets how many stories."""

import random

import pytest

from reckon.events.decisions import Evicted
from reckon.events.settings import Shares
from tests.federation.hubs import edited, is_complete, job, member, of_class, where
from tests.properties.playing import seeds
from tests.quota.objects import PRIORITIES, annotate, at, flavor, queue, queued, team
from tests.scenario import GPU, HUB, sim, stage, within
from tests.snapshots.exactness import check_restores

MEMBERS = "east", "north", "west"
POLICY = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}


def story(rng):
    def soon():
        return f"{rng.randrange(1, 400)}s"

    bodies = [*PRIORITIES, flavor(), annotate(queue("a"), {"reckon.dev/reserve-after": "2m"})]
    bodies += [queue("b", capability={GPU: 12})]
    for name in "ab":
        bodies += team(name, {GPU: 8}, cohort="all", preemption=POLICY)
    for name in MEMBERS:
        caps = [{"queue": "a", "resources": {GPU: 8}}] if rng.random() < 0.3 else []
        bodies += member(name, *[4] * rng.randint(2, 3), cost=rng.randrange(2), caps=caps)
        bodies += within(name, PRIORITIES)
        own = {"priority": rng.choice(["low", "high"]), "gpus": 4, "script": {"run": "2m"}}
        bodies += within(name, at(soon(), queued("own", 1, rng.choice("ab"), **own)))
    for index in range(8):
        more = {rng.choice(["local", "share"]): rng.choice("ab"), "run": f"{rng.randint(1, 4)}m"}
        more |= {"cluster_selector": "reckon.dev/cluster=west"} if rng.random() < 0.3 else {}
        level = of_class(rng.choice(["low", "mid", "high"]))
        body = job(f"j{index}", rng.randint(1, 2), rng.choice([2, 4]), pod=level, **more)
        bodies.append(sim(body, at=soon(), **({"delete_at": "401s"} if index == 0 else {})))
    bodies.append(edited("east", soon(), **{rng.choice(["drain", "evict"]): True}))
    if rng.random() < 0.5:
        [north] = (
            b for b in bodies if b["kind"] == "MemberCluster" and b["metadata"]["name"] == "north"
        )
        bodies[bodies.index(north)] = sim(north, delete_at=soon())
    shares = Shares(preempt_by_priority=True, reclaim=rng.random() < 0.5)
    run = stage(bodies, shares=shares, round_size=rng.choice([1, 500]))
    for name in rng.sample((HUB, *MEMBERS), 2):
        down_s = rng.randrange(1, 400)
        run.kill(name, at=f"{down_s}s").start(name, at=f"{down_s + rng.randrange(5, 300)}s")
    return run


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
def test_no_job_runs_twice_and_all_finish(seed):
    rng = random.Random(seed)
    run = story(rng)
    midway = where(run.until(f"{rng.randrange(100, 600)}s"))
    assert all(len(clusters) == 1 for name, clusters in midway.items() if name != "own")

    run.until("3h")

    assert [name for name in run.all("Job") if not is_complete(run, name)] == []
    assert [name for name in MEMBERS if run.all("Job", name)] == []
    assert len(run.decisions(Evicted)) < 40
    ledger = run.state.clusters[HUB].books.ledger
    assert not any(any(account.used.values()) for account in ledger.accounts.values())
    check_restores(run.store, about=5)
