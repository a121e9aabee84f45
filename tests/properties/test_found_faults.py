"""Faults of eviction that random trees or reading have found, each in its smallest form."""

import pytest

from reckon.connectors.kinds import RESOURCE_CLAIM
from reckon.events.decisions import Evicted, Held, Placed, QuotaGranted, Waiting
from reckon.events.settings import Settings, Shares
from tests.dra.objects import claim, device_class, held, machine, template, user
from tests.properties.tickets import KUEUE_BASICS, quota_queue, sized
from tests.scenario import Run, gang, group, node, play, pod, priority_class, sim, workload
from tests.simulated.queues import queue

PREEMPT = Shares(preempt_by_priority=True)
HIGH = priority_class("high", 5)
URGENT = {"priorityClassName": "high"}
LATER = {"at": "1m"}


def evicted(run):
    return sorted(ref.name for _, eviction in run.decisions(Evicted) for ref in eviction.pods)


def test_a_gang_is_shrunk_by_the_pods_that_are_in_the_way_and_not_killed():
    nodes = [node(name, cpu=2, labels={"name": name}) for name in "ab"]
    urgent = sim(pod("urgent", cpu=2, nodeSelector={"name": "a"}, **URGENT), at="1m")
    run = play(HIGH, nodes, gang("low", 4, minimum=2), urgent, shares=PREEMPT)
    assert run.nodes == {"low-2": "b", "low-3": "b", "urgent": "a"}


def test_a_victims_replacement_does_not_keep_their_claim_from_the_preemptor():
    member = user("low", claim="shared", group="low", restartPolicy="Always")
    low = [group("low", 1), workload("Deployment", sim(member, grace="30s"), "low", replicas=1)]
    urgent = sim(user("urgent", template="one", **URGENT), at="1m")
    gpus = [*machine("n", 1), device_class(), claim("shared"), template("one")]
    run = play(HIGH, gpus, low, urgent, until="1h", shares=PREEMPT)
    assert (list(held(run)), len(evicted(run))) == (["urgent"], 1)


class LateClaims:
    """A client that hears of a claim's deallocation a minute late."""

    def __init__(self, world):
        self._client, self._clock = world.client, world.clock

    def __getattr__(self, method):
        return getattr(self._client, method)

    async def watch(self, kind, version):
        async for change in self._client.watch(kind, version):
            if kind == RESOURCE_CLAIM and change.object["metadata"]["name"] == "slow":
                await self._clock.sleep(0 if change.object["status"].get("allocation") else 60_000)
            yield change


def test_a_claim_that_outlasts_its_pod_is_waited_for_and_nobody_is_evicted():
    gpus = [*machine("n", 2), device_class(), claim("slow"), template("one"), claim("free")]
    pods = sim(user("ends", claim="slow"), run="1m"), user("low", template="one")
    urgent = sim(user("urgent", claim="free", **URGENT), at="90s")
    run = Run([HIGH, *gpus, *pods, urgent], Settings(shares=PREEMPT))
    run.world.client = LateClaims(run.world)
    run.until("1h")
    assert (sorted(held(run)), evicted(run)) == (["low", "urgent"], [])
    assert [second for second, _ in run.decisions(Held)] == [90]


def test_a_reservation_that_has_just_been_taken_up_is_not_there_to_backfill():
    first = sim(pod("first", cpu=4, **URGENT), run="5m")
    waiting = sim(pod("urgent", cpu=4, **URGENT), at="1m"), sim(pod("low", cpu=4), at="1m")
    shares = Shares(preempt_by_priority=True, patience_ms=60_000)
    run = play(HIGH, node("n", cpu=4), first, *waiting, shares=shares)
    assert run.nodes == {"first": "n", "urgent": "n"}


def test_a_preemptor_starts_when_its_own_victim_has_gone_though_a_later_one_still_waits():
    lows = sim(pod("a", cpu=2), grace="30s", at="1s"), sim(pod("b", cpu=2), grace="5m")
    urgent = [sim(pod(f"u{n}", cpu=2, **URGENT), at=f"{60 + 10 * n}s") for n in range(2)]
    run = play(HIGH, node("n", cpu=4), *lows, urgent, shares=PREEMPT)
    assert [second for second, _ in run.decisions(Placed)] == [0, 1, 90, 370]


def test_a_ticket_is_admitted_when_its_own_victim_has_gone_though_a_later_one_still_waits():
    lows = sim(sized("a", 2), grace="30s", at="1s"), sim(sized("b", 2), grace="5m")
    urgent = [sim(sized(f"u{n}", 2, priority=1), at=f"{60 + 10 * n}s") for n in range(2)]
    run = play(KUEUE_BASICS, quota_queue(), *lows, urgent)
    assert [second for second, _ in run.decisions(QuotaGranted)] == [0, 1, 90, 370]


@pytest.mark.parametrize("round_size", [1, 500])
def test_a_round_that_ends_early_does_not_lose_its_last_call(round_size):
    gangs = [[queue(name), *gang(name, 4, spec={"queue": name}, script=LATER)] for name in "ab"]
    hopeless = [
        gang(f"{name}-late", 1, spec={"queue": name}, script=LATER, gpus=1) for name in "ab"
    ]
    run = play(node("n", cpu=4), *gangs, *hopeless, round_size=round_size)
    assert len(run.nodes) == 4


def test_the_surplus_of_a_running_gang_is_told_once_why_it_waits():
    gone = sim(queue("q"), delete_at="1m")
    run = play(node("n", cpu=1), gone, gang("g", 2, minimum=1, spec={"queue": "q"}))
    assert "Queue q does not exist" in run.why("g-1")
    assert [second for second, _ in run.decisions(Waiting)] == [0, 60]


def test_a_running_gang_grows_into_freed_room_while_the_head_of_its_strict_queue_waits():
    elastic = gang("elastic", 2, minimum=1, spec={"queue": "q"})
    head = gang("head", 3, spec={"queue": "q"} | URGENT, script=LATER)
    other = sim(pod("other", nodeName="n"), run="5m")
    run = play(HIGH, node("n", cpu=2), queue("q", dequeueStrategy="fifo"), other, elastic, head)
    assert "elastic-1" in run.nodes
