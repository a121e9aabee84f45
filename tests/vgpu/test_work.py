"""Shares of cards in gangs, queues, evictions and crashes."""

from itertools import count

import pytest

from reckon.events.decisions import Evicted, Placed
from reckon.events.settings import Policy
from tests.dra.interruptions import killed_after, start
from tests.quota.objects import PREEMPT, PRIORITIES, RECLAIM, at, queue, queued
from tests.scenario import play, sim
from tests.vgpu.objects import amounts, assigned, card, container, node, pod

ON = {"vgpu": Policy.PACK}
TWO = node("n", card("A"), card("B"))
HALVES = [{"memory": 8000}, {"number": 1, "memory_percentage": 50}]


def sharing(name, size, asked, **more):
    return queued(name, size, containers=[container(**asked)], **more)


@pytest.mark.parametrize(("size", "placed"), [(2, 2), (3, 0)])
def test_a_gang_gets_all_its_cards_or_none(size, placed):
    assert len(play(TWO, sharing("g", size, {"memory": 9000}), **ON).nodes) == placed


def test_a_percentage_in_a_minimum_holds_up_no_group():
    minimum = {"minResources": amounts(number=2, memory_percentage=100)}
    assert len(play(TWO, sharing("g", 2, HALVES[1], spec=minimum), **ON).nodes) == 2


@pytest.mark.parametrize("asked", [*HALVES, {"number": 2, "memory": 4000}])
def test_a_queue_is_charged_for_the_memory_of_all_cards(asked):
    work = sharing("g", 4, asked, queue="q", minimum=1)
    later = at("1m", sharing("h", 1, asked, queue="q"))
    run = play(TWO, queue("q", capability=amounts(memory=20_000)), work, later, **ON)
    assert sorted(run.nodes) == ["g-0", "g-1"]


@pytest.mark.parametrize("asked", HALVES)
def test_a_preemptor_evicts_from_one_card_only(asked):
    script = {"grace": "1m"}
    low = [body for n in range(4) for body in sharing(f"low{n}", 1, asked, script=script)]
    high = at("1h", sharing("high", 1, {"number": 1}, priority="high"))
    run = play(TWO, PRIORITIES, low, high, shares=PREEMPT, **ON)
    cards = assigned(run)
    taken = cards.pop("high-0")[0]
    assert len(run.decisions(Evicted)) == 2
    assert [each[0] != taken for each in cards.values()] == [True, True]


@pytest.mark.parametrize("asked", HALVES)
def test_a_queue_reclaims_its_part_of_the_memory(asked):
    first, second = (sharing(name, 4, asked, queue=name, minimum=1) for name in "ab")
    run = play(TWO, queue("a"), queue("b"), first, at("1h", second), shares=RECLAIM, **ON)
    assert sorted(name[0] for name in run.nodes) == ["a", "a", "b", "b"]


def test_a_waiting_pod_gets_the_card_of_one_that_ends():
    run = play(node("n", card("A")), [sim(pod(name, number=1), run="1h") for name in "abc"], **ON)
    assert [second for second, _ in run.decisions(Placed)] == [0, 3600, 7200]


def test_a_node_takes_its_cards_with_it():
    late = sim(pod("late", memory=1), at="2h")
    assert "late" not in play(sim(TWO, delete_at="1h"), pod("p", memory=1), late, **ON).nodes


def test_a_scheduler_killed_after_any_write_gives_no_card_twice():
    for writes in count(1):
        late = sim(pod("late", memory=9000), at="1m")
        run = start(node("n", *map(card, "ABC")), sharing("g", 3, {"memory": 9000}), late, **ON)
        killed = killed_after(run, writes, "1h")
        assert sorted(assigned(run).values()) == [f"{uuid},NVIDIA,9000,0:" for uuid in "ABC"]
        if not killed:
            break
    assert writes > 3
