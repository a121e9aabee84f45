"""Kueue's cases, with the victims let go so that they queue again. Two of them loop in Kueue."""

import pytest

from reckon.events.decisions import Evicted
from reckon.events.settings import Quotas
from tests.properties.playing import EXHAUSTIVE
from tests.quota.test_kueue_cases import RULES, cases
from tests.scenario import play, sim

LOOP_IN_KUEUE = ("random-a/18", "random-a/51")
STILL_LOOPS = "random-a/114"


@pytest.mark.parametrize("file", ["table.jsonl", "random.jsonl"])
def test_evictions_come_to_an_end(shared, file):
    preempting = [case for case in cases(shared, file) if case["expect"]["preempted"]]
    chosen = cases(shared, file) if EXHAUSTIVE else preempting[::12]
    chosen += [case for case in cases(shared, file) if case["name"] in LOOP_IN_KUEUE]
    others = (case for case in chosen if case["name"] != STILL_LOOPS)
    assert [case["name"] for case in others if last_eviction_s(case) > 600] == []


@pytest.mark.xfail(strict=True, reason="fair sharing evicts what its owner may then reclaim")
def test_fair_sharing_and_reclaim_do_not_undo_each_other(shared):
    [case] = (case for case in cases(shared, "random.jsonl") if case["name"] == STILL_LOOPS)
    assert last_eviction_s(case) <= 600


def last_eviction_s(case):
    fair, rules = case["fairSharing"], ()
    if fair is not None:
        rules = tuple(RULES[name] for name in fair.get("preemptionStrategies") or RULES)
    objects = [sim(o, grace="30s") if o["kind"] == "Workload" else o for o in case["objects"]]
    run = play(objects, until="15m", quotas=Quotas(fair_rules=rules))
    return max((second for second, _ in run.decisions(Evicted)), default=0)
