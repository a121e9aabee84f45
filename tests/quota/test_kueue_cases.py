"""Quota decisions made by Kueue's own scheduler, compared with the victims still holding on."""

import json

import pytest

from reckon.events.decisions import Evicted, QuotaGranted
from reckon.events.settings import FairRule, Quotas
from tests.scenario import play, sim

RULES = {
    "LessThanOrEqualToFinalShare": FairRule.AT_MOST_FINAL,
    "LessThanInitialShare": FairRule.BELOW_INITIAL,
}
# docs/testing.md gives the reason for each.
FIRST_CYCLE_ONLY = {f"scheduler/{n}" for n in (12, 14, 15)} | {
    f"scheduler-fs/{n}" for n in (14, 18, 21)
}
UNFAIR_ONCE_SPARED = {"random-a/167"}


def cases(shared, name):
    return [json.loads(line) for line in (shared / "kueue-cases" / name).read_text().splitlines()]


def outcome(case):
    fair, rules = case["fairSharing"], ()
    if fair is not None:
        rules = tuple(RULES[name] for name in fair.get("preemptionStrategies") or RULES)
    objects = [sim(o, grace="1h") if o["kind"] == "Workload" else o for o in case["objects"]]
    run = play(objects, until="1m", quotas=Quotas(fair_rules=rules))
    admitted = {
        f"{grant.ticket.namespace}/{grant.ticket.name}": {
            "clusterQueue": grant.admission.queue,
            "podSets": {
                each.pod_set: {"count": each.count, "flavors": dict(each.flavors)}
                for each in grant.admission.assignments
            },
        }
        for _, grant in run.decisions(QuotaGranted)
    }
    evicted = {eviction.ticket.uid for _, eviction in run.decisions(Evicted)}
    preempted = {
        "{namespace}/{name}".format_map(found["metadata"]): condition["reason"]
        for found in run.world.objects()
        if found["metadata"]["uid"] in evicted
        for condition in found["status"]["conditions"]
        if condition["type"] == "Preempted"
    }
    return {"admitted": admitted, "preempted": preempted}


@pytest.mark.slow
@pytest.mark.parametrize(
    "file", ["table.jsonl", pytest.param("random.jsonl", marks=pytest.mark.long)]
)
def test_the_outcome_is_kueues(shared, file):
    everything = cases(shared, file)
    different = {case["name"] for case in everything if outcome(case) != case["expect"]}
    assert different == {case["name"] for case in everything} & (
        FIRST_CYCLE_ONLY | UNFAIR_ONCE_SPARED
    )


def test_what_kueue_admits_in_its_first_cycle_is_admitted(shared):
    for case in cases(shared, "table.jsonl"):
        if case["name"] in FIRST_CYCLE_ONLY:
            found = outcome(case)
            assert found["preempted"] == case["expect"]["preempted"]
            assert case["expect"]["admitted"].items() <= found["admitted"].items()
