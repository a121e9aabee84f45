"""`whatif` rebuilds these groups and their claims from the log."""

import pytest

from reckon.whatif.report import whatif
from tests.dra.objects import device_class, machine, template
from tests.native.objects import native_group, native_pods, plugins_group, plugins_pods, responding
from tests.quota.objects import PREEMPT, PRIORITIES
from tests.scenario import gang, node, pod, sim
from tests.whatif.records import example, record
from tests.whatif.test_replay import check_exact

LINK = [{"name": "link", "resourceClaimTemplateName": "one"}]


@pytest.mark.slow
def test_the_example_is_reproduced():
    check_exact(*example("native"))


@pytest.mark.slow
def test_three_groups_of_one_name_take_turns_as_they_did():
    pods = (
        *native_pods("x", 2, "n", cpu=2, resourceClaims=LINK),
        *plugins_pods("x", 2, "p", cpu=2),
    )
    check_exact(
        *record(
            *(device_class(), machine("a", 1, cpu=4), template("one")),
            sim(native_group("x", 2, resourceClaims=LINK), at="1s", delete_at="1h"),
            sim(plugins_group("x", 2), at="2s", delete_at="1h"),
            [sim(each, at="3s", run="5m") for each in pods],
            gang("x", 2, cpu=2, script={"run": "5m"}),
        )
    )


@pytest.mark.slow
def test_a_pod_whose_notice_was_withdrawn_ends_when_it_did():
    victim = sim(responding(pod("low", cpu=2)), delete_at="1h")
    urgent = sim(pod("urgent", cpu=2, priorityClassName="high"), at="1m", delete_at="2m")
    settings = {"shares": PREEMPT, "eviction_notice_ms": 600_000}
    check_exact(*record(PRIORITIES, node("a", cpu=2), victim, urgent, **settings))


def test_a_groups_claim_counts_among_the_hours_of_its_queue():
    group = sim(native_group("g", 2, resourceClaims=LINK), delete_at="2h")
    pods = [sim(each, run="2h") for each in native_pods("g", 2, resourceClaims=LINK)]
    store, _ = record(device_class(), machine("a", 1), template("one"), group, pods)
    assert whatif(store).recorded.queues["default"].hours["gpu.example.com"] == 2
