"""Faults that were reported against other schedulers, through the whole product."""

from reckon.events.decisions import Placed
from tests.devices.scene import device, way
from tests.dra.interruptions import start, writes
from tests.dra.objects import (
    claim,
    device_class,
    held,
    machine,
    pool,
    template,
    traces,
    user,
    users,
)
from tests.scenario import node, play, pod, sim

GPU = device_class()
CARD = {"card": {"slices": 4}}
SHAREABLE = device("a", {"card": {"slices": 3}}, {"bandwidth": 4}, id="a")
OVERLAPPING = device("b", {"card": {"slices": 3}}, id="b")
FIRST = [claim("a", way(1, "a.id == 'a'", {"bandwidth": 1})), sim(user("first", "a"), run="1h")]
SECOND = [claim("b", way(1, "a.id == 'b'")), sim(user("second", "b"), at="2m")]


def test_kubernetes_136269_a_burst_never_gives_one_device_to_two_claims():
    burst = [user(f"p{i}", template="one") for i in range(20)]
    nodes = [*machine("n1", 8), *machine("n2", 8)]
    run = play(GPU, nodes, template("one"), burst, round_size=3)
    assert len({its[0] for its in held(run).values()}) == len(held(run)) == len(run.nodes) == 16


def test_kubernetes_139034_a_shared_partition_keeps_its_counters():
    run = play(GPU, node("n1"), pool([SHAREABLE, OVERLAPPING], CARD), FIRST, SECOND, until="5m")
    assert "overlapping partitions are in use" in run.why("second")


def test_kubernetes_134100_counters_are_charged_once_for_a_shared_device():
    share = template("share", way(takes={"bandwidth": 1}))
    pods = [user("p", template="share"), sim(user("q", template="share"), at="1m")]
    run = play(GPU, node("n1"), pool([SHAREABLE], CARD), share, pods)
    assert held(run) == {"p": ["n1/a"], "q": ["n1/a"]}


def test_kubernetes_140802_a_partition_that_is_no_longer_published_is_charged_until_released():
    slices = [
        pool([SHAREABLE, OVERLAPPING], CARD),
        sim(pool([OVERLAPPING], CARD, generation=2), at="1m"),
    ]
    run = play(GPU, node("n1"), slices, FIRST, SECOND, until="90s")
    assert "overlapping partitions are in use" in run.until("59m").why("second")
    assert held(run.until("1h")) == {"second": ["n1/b"]}


def test_kubernetes_131730_one_device_too_many_is_refused_without_a_search():
    run = play(GPU, machine("n1", 31), claim("c", way(32)), user("p", "c"))
    assert "too few matching devices" in run.why("p")


def test_kubernetes_137647_a_gangs_shared_claim_is_allocated_once_and_reserved_for_all():
    run = start(GPU, machine("n1", 2), claim("shared"), users("g", 3, claim="shared"))
    made = writes(run)
    assert held(run.until("1m")) == {f"g-{i}": ["n1/gpu-0"] for i in range(3)}
    assert made == ["finalizer", "allocate", "reserve", "reserve", "bind", "bind", "bind"]


def test_kai_1217_a_gangs_failed_attempts_leave_nothing_in_its_way():
    nodes = [each for i in range(18) for each in machine(f"n{i}", 8)]
    busy = [sim(pod(f"busy-{i}", cpu=64, nodeName=f"n{i}"), run=f"{i + 1}m") for i in range(5)]
    objects = GPU, nodes, busy, template("all", way(8)), users("g", 16, template="all")
    assert traces(play(*objects, until="150s")) == []
    ((second, decision),) = play(*objects).decisions(Placed)
    assert (second, len(decision.placements)) == (180, 16)


def test_volcano_5119_a_claim_is_reserved_before_its_pod_is_bound():
    run = start(GPU, machine("n1", 1), template("one"), user("p", template="one"))
    made = writes(run)
    assert run.until("1m").nodes == {"p": "n1"}
    assert made == ["finalizer", "allocate", "bind"]
