"""Brakes, a cluster in which a typo would evict a whole team, and what `why` says."""

from reckon.audit.moment import Moment
from reckon.audit.why import why
from reckon.connectors import brakes
from reckon.connectors.dialects.brake import brake_body
from reckon.events.decisions import Evicted
from reckon.events.incidents import Pause
from tests.quota.objects import cluster_queue, flavor, job, team
from tests.scenario import GPU, node, sim


def brake(pause=Pause.EVICTIONS, name="operator", reason="a bad night", **script):
    return sim(brake_body(name, pause, reason), **script)


def typo(jobs=20):
    """The queue `big` runs so many jobs, and has its quota set to zero after a minute.

    All that it has is then borrowed from `other`, whose own jobs come and reclaim it.
    """
    reclaims = {"cohort": "all", "preemption": {"reclaimWithinCohort": "Any"}}
    theirs = (each for n in range(jobs) for each in job(f"new{n}", "other", gpus=1, cpu=0))
    return [
        *(node("a", gpus=2 * jobs, allocatable={"pods": 2 * jobs}), flavor()),
        *team("big", {GPU: jobs, "cpu": 0}, cohort="all"),
        *team("other", {GPU: jobs, "cpu": 0}, **reclaims),
        *(each for n in range(jobs) for each in job(f"old{n}", "big", gpus=1, cpu=0)),
        sim(cluster_queue("big", {GPU: 0, "cpu": 0}, cohort="all"), at="1m"),
        *(sim(each, at="2m") for each in theirs),
    ]


def do(run, act):
    """Between two runs of the scheduler."""
    run.world.run(lambda: act(run.world.client), run.world.clock.now_ms() - run.world.start_ms)


async def resume(client):
    for each in await brakes.standing(client):
        await brakes.release(client, each)


def ended(run):
    """How many pods were evicted."""
    return sum(len(each.pods) for _, each in run.decisions(Evicted))


def said(run, reference):
    return str(why(run.store, reference, None, Moment()))
