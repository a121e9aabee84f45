"""Real Jobs, each of which could run alone, all finish: whatever evicts, reserves or backfills."""

import random

import pytest

from reckon.connectors.jobs import names
from reckon.events.decisions import Evicted, Held, Placed, QuotaGranted
from reckon.events.settings import Division, FairRule, Quotas, Shares
from tests.dra.objects import device_class, machine, template
from tests.jobs.objects import urgent_class
from tests.properties.playing import seeds
from tests.quota.objects import PRIORITIES, annotate, flavor, queue, team
from tests.scenario import group, meta, node, play, pod, sim, workload

DEVICES = "deviceclass/gpu"
CLAIMS = [{"name": "device", "resourceClaimTemplateName": "one"}]
LEVELS = {"low": 1, "mid": 5, "high": 10}


def cluster():
    nodes = ([node(name, cpu=4), machine(name, 2)[1]] for name in ("m", "n"))
    return [
        device_class(),
        template("one"),
        *PRIORITIES,
        *(each for pair in nodes for each in pair),
    ]


def patient(rng, body):
    return annotate(body, {"reckon.dev/reserve-after": "2m"}) if rng.random() < 0.6 else body


def some_job(rng, name, **member):
    cpu, minutes = rng.choice([1, 1, 2, 4]), rng.randint(2, 9)
    size = rng.randint(1, min(4, 8 // cpu))
    member |= {"resourceClaims": CLAIMS} if rng.random() < 0.3 else {}
    member |= {"activeDeadlineSeconds": 60 * minutes + 9} if rng.random() < 0.4 else {}
    model = sim(pod(name, cpu=cpu, **member), run=f"{minutes}m", grace=rng.choice(["0s", "40s"]))
    spec = {"parallelism": size, "completions": size * rng.choice([1, 1, 2])}
    return workload("Job", model, name, backoffLimit=10_000, **spec)


def in_cluster_queues(rng):
    bodies = [flavor(), *(urgent_class(value, name) for name, value in LEVELS.items())]
    for name in "ab":
        preemption = {
            "withinClusterQueue": rng.choice(["Never", "LowerPriority", "LowerPriority"]),
            "reclaimWithinCohort": rng.choice(["Never", "LowerPriority", "Any"]),
        }
        quotas = {"cpu": rng.choice([4, 8]), DEVICES: rng.choice([2, 4])}
        order = rng.choice(["StrictFIFO", *["BestEffortFIFO"] * 3])
        own = team(name, quotas, cohort="all", preemption=preemption, queueingStrategy=order)
        bodies += patient(rng, own[0]), own[1]
    for index in range(8):
        labels = {names.QUEUE: rng.choice("ab"), names.PRIORITY_CLASS: rng.choice(list(LEVELS))}
        body = meta(some_job(rng, f"j{index}"), labels=labels)
        bodies.append(sim(body, at=f"{rng.randint(0, 12)}m"))
    return bodies, {"quotas": Quotas(fair_rules=rng.choice([(), (), tuple(FairRule)]))}


def in_share_queues(rng):
    bodies = [
        patient(rng, queue(name, weight=rng.randint(1, 3), deserved={"cpu": rng.randint(2, 4)}))
        for name in "abc"
    ]
    for index in range(8):
        name, minute = f"j{index}", rng.randint(0, 12)
        body = some_job(rng, name, group=name)
        minimum = rng.choice([1, body["spec"]["parallelism"]])
        if body["spec"]["completions"] > body["spec"]["parallelism"]:
            minimum = 1  # Or an eviction could leave it with too few pods to make a gang.
        spec = {"queue": rng.choice("abc"), "priorityClassName": rng.choice(list(LEVELS))}
        bodies += (sim(each, at=f"{minute}m") for each in (group(name, minimum, **spec), body))
    shares = Shares(
        division=rng.choice([Division.BY_WEIGHT, Division.BY_WEIGHT, Division.AS_STATED]),
        preempt_by_priority=rng.random() < 0.7,
        reclaim=rng.random() < 0.5,
    )
    return bodies, {"shares": shares}


def given_up(run):
    """The preemptors that let go of what they had evicted for."""
    waiting = set()
    for _, decision in run.decisions((Evicted, Held, Placed, QuotaGranted)):
        if isinstance(decision, Evicted):
            waiting.add(decision.by.workload)
        elif not isinstance(decision, Held):
            waiting.discard(decision.workload)
        elif decision.workload in waiting and (decision.reservation or not decision.awaited):
            yield decision.workload


@pytest.mark.slow
@pytest.mark.parametrize("story", [in_cluster_queues, in_share_queues])
@pytest.mark.parametrize("seed", seeds(6))
def test_every_job_finishes_and_none_is_evicted_in_vain(story, seed):
    bodies, settings = story(random.Random(seed))
    run = play(cluster(), bodies, until="6h", **settings)
    assert [each.ground for _, each in run.decisions(Evicted) if each.by is None] == []
    assert list(given_up(run)) == []
    jobs = run.all("Job").items()
    assert [n for n, j in jobs if j["status"].get("succeeded") != j["spec"]["completions"]] == []
