"""The mix is bounded and follows a drift, and nothing that is remembered changes an answer."""

import random

import pytest

from benchmarks import alibaba
from benchmarks.bare_engine import GIB, BareEngine
from reckon.engine.decide import decide
from reckon.engine.memo import Memo
from reckon.engine.packing.outlook import outlooks
from reckon.engine.packing.packer import Packer
from reckon.events.observations import NodeSeen, PodSeen
from reckon.events.settings import Policy, Strategy
from reckon.events.values import LARGEST, Labels, Resources
from reckon.projections import mix
from reckon.projections.devices import Devices
from reckon.projections.nodes import Nodes
from tests.scenario import GPU, play
from tests.snapshots.exactness import stored_and_restored
from tests.vgpu import objects as vgpu


def seen(name, cpu, gpus=0, memory=GIB, **more):
    asked = {"cpu": cpu, "memory": memory} | ({GPU: gpus} if gpus else {})
    return PodSeen(name, "team", name, 0, "reckon", Resources(asked), **more)


def host(name, cpu, gpus, memory=256 * GIB):
    return NodeSeen(name, name, Labels(), Resources({"cpu": cpu, "memory": memory, GPU: gpus}))


def placed(events):
    decisions, _ = BareEngine().run(events)
    return [p for each in decisions for p in getattr(each, "placements", ())]


def test_the_mix_follows_a_drift():
    counted = mix.Mix(Nodes(), Devices())
    for cpu, pods in ((4_000, 20_000), (12_000, 16_000)):
        for pod in [seen("p", cpu, 1)] * pods:
            counted.count(pod, "node")
    assert outlooks(counted.learned)[0].appetite["cpu"] > 11_000


def test_the_mix_is_bounded_and_keeps_what_is_common():
    counted = mix.Mix(Nodes(), Devices())
    for number in range(4 * mix.LESSON - 1):
        counted.count(seen("p", 8_000 if number % 10 == 0 else 10_000 + number, 1), "node")
    assert len(counted.learned.habits) == mix.MOST_HABITS
    assert len(counted.recent) < mix.LESSON
    assert counted.learned.habits[0].habit.cpu == 8_000


def test_a_share_of_a_vgpu_card_counts_by_its_fullest_capacity():
    pod = vgpu.pod("p", number=1, memory=4_000, cores=10)
    run = play(vgpu.node("n", vgpu.card("GPU-1", memory=16_000)), pod, vgpu=Policy.PACK)
    (cluster,) = run.state.clusters.values()
    (learned,) = cluster.mix.learned.habits
    assert (learned.habit.count, learned.habit.portion) == (1, 250)


def test_pods_that_follow_their_like_go_where_scoring_each_would_put_them(monkeypatch):
    rng = random.Random(1)
    nodes = [host(f"n{n}", rng.choice([32_000, 64_000]), rng.choice([2, 8])) for n in range(12)]
    events = [*nodes, seen("first", 6_000, 1, node="n0")]
    for run in range(30):
        cpu, gpus = rng.choice([1_000, 3_000, 9_000]), rng.choice([0, 0, 1])
        events += [seen(f"r{run:02}-{n}", cpu, gpus) for n in range(4)]
    followed = placed(events)
    monkeypatch.setattr(Packer, "followers", lambda *_: 0)
    assert placed(events) == followed
    monkeypatch.setattr(Packer, "followers", lambda *each: each[-1])
    assert placed(events) != followed


def test_absurd_amounts_overflow_nothing():
    nodes = host("vast", LARGEST, 1_000, LARGEST), host("odd", 8_000, LARGEST), host("a", 8_000, 1)
    giants = [seen(f"g{n}", 2**50, n or LARGEST, 2**50, node="vast") for n in range(2)]
    (placement,) = placed([*nodes, *giants, seen("p", 8_000, 2)])
    assert placement.node == "odd"


def small_trace():
    machines = [alibaba.Machine(c * 1_000, 64 * GIB, g) for c, g in [(64, 4), (16, 2), (96, 2)] * 2]
    asks = [(12, 0, 0), (10, 1, 1_000), (3, 1, 810), (8, 1, 470), (4, 1, 160), (20, 2, 1_000)]
    return alibaba.Trace(machines, [alibaba.Request(c * 1_000, GIB, *gpu) for c, *gpu in asks])


@pytest.mark.slow
def test_a_scheduler_restored_before_any_pod_decides_the_same(monkeypatch):
    run = BareEngine.run

    def beside_a_restored_one(engine, events):
        restored = stored_and_restored(engine.state)
        restored.begin(0, None, [("bench", event) for event in events])
        expected = decide(restored, Memo()).decisions
        decisions, seconds = run(engine, events)
        assert decisions[: len(expected)] == expected
        return decisions, seconds

    monkeypatch.setattr(BareEngine, "run", beside_a_restored_one)
    assert alibaba.churn(small_trace(), Strategy.LEAST_WASTE, 1, load=1).allocated > 50
