"""A hub's brake holds for its members, and a member's only for itself."""

from reckon.events.incidents import Pause
from tests.federation.hubs import edited, job, member, of_class, where
from tests.incidents.objects import brake, said
from tests.quota.objects import PREEMPT, PRIORITIES, at, queued
from tests.scenario import play, within


def test_under_the_hubs_brake_a_member_evicts_nobody_and_is_not_drained():
    classes = [*PRIORITIES, *within("east", PRIORITIES), *within("west", PRIORITIES)]
    members = [*member("east", 4), *member("west", 4), edited("west", "20s", evict=True)]
    work = [job(name, pod=of_class("low")) for name in "ab"]
    direct = within("east", at("20s", queued("direct", 1, priority="high", gpus=4)))
    stop = brake(at="10s", delete_at="40s")
    run = play(classes, members, work, direct, stop, shares=PREEMPT, until="30s")
    assert where(run) == {"a": {"east": 1}, "b": {"west": 1}}
    assert "In the hub, evictions are paused by Brake operator" in said(run, "podgroup/direct")
    assert where(run.until("1m")) == {"direct": {"east": 1}}


def test_a_member_that_has_paused_all_gets_no_work_and_the_others_do():
    stop = within("east", brake(Pause.ALL))
    run = play(member("east", 4), member("west", 4), stop, job("a"), job("b"), until="10s")
    assert where(run) == {"a": {"west": 1}}
