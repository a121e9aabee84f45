"""Kueue's cases, with the victims let go so that they queue again. Two of them loop in Kueue."""

import pytest

from reckon.events.decisions import Evicted
from reckon.events.settings import Quotas
from tests.properties.playing import EXHAUSTIVE
from tests.quota.test_kueue_cases import RULES, cases
from tests.scenario import play, sim

# In the last, fair sharing evicts what its owner may then reclaim.
PRONE_TO_LOOP = ("random-a/18", "random-a/51", "random-a/114")


@pytest.mark.parametrize("file", ["table.jsonl", "random.jsonl"])
def test_evictions_come_to_an_end(shared, file):
    preempting = [case for case in cases(shared, file) if case["expect"]["preempted"]]
    chosen = cases(shared, file) if EXHAUSTIVE else preempting[::12]
    chosen += [case for case in cases(shared, file) if case["name"] in PRONE_TO_LOOP]
    assert [case["name"] for case in chosen if last_eviction_s(case) > 600] == []


def last_eviction_s(case):
    fair, rules = case["fairSharing"], ()
    if fair is not None:
        rules = tuple(RULES[name] for name in fair.get("preemptionStrategies") or RULES)
    objects = [sim(o, grace="30s") if o["kind"] == "Workload" else o for o in case["objects"]]
    run = play(objects, until="15m", quotas=Quotas(fair_rules=rules))
    return max((second for second, _ in run.decisions(Evicted)), default=0)
