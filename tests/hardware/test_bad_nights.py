"""Random gangs on nodes that break, go and come. `RECKON_SEEDS=200` plays more."""

import os
import random

import pytest

from reckon.events.settings import Pinning, Shares
from tests.dra.objects import device_class, machine, template, user
from tests.hardware.objects import IN_A_RACK, broken, grouped_job, queued_job, volcano_job
from tests.quota.objects import PRIORITIES
from tests.scenario import GPU, meta, node, play, pod, sim
from tests.snapshots.exactness import check_restores
from tests.topology.objects import topology

SEEDS = int(os.environ.get("RECKON_SEEDS", "1"))
UNREACHABLE = [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]


def hardware(rng):
    for index in range(6):
        name, time = f"n{index}", f"{rng.randrange(20, 200)}s"
        labels = {"block": "b1", "rack": f"r{index % 2}", "kubernetes.io/hostname": name}
        host = node(name, 8, labels=labels)
        yield machine(name, 2)[1]
        yield from rng.choice(
            [
                [host],
                [host],
                [broken(host)],
                [sim(host, delete_at=time)],
                [sim(host, at=time)],
                [host, sim(broken(host), at=time)],
                [host, sim(node(name, 8, labels=labels, taints=UNREACHABLE), at=time)],
                [host, sim(node(name, 7, labels=labels), at=time)],
            ]
        )


def work(rng):
    def near():
        return rng.choice([None, IN_A_RACK])

    *queues, queued = queued_job(rng.randint(2, 3), notes=near(), tree="default")
    queues[1]["spec"]["preemption"] = {"withinClusterQueue": "LowerPriority"}
    like = rng.choice([pod("-", gpus=4), user("-", template="one")])
    [restarting] = volcano_job(grace=rng.choice([None, "20s"]))
    yield from (*queues, queued, meta(restarting, name="restarting"))
    yield from grouped_job(rng.randint(2, 4), sim(like, run="5m"), near(), name="grouped")
    for index in range(4):
        small = pod(f"p{index}", gpus=rng.choice([2, 8]), priorityClassName="high")
        yield sim(small, at=f"{rng.randrange(200)}s", run=f"{rng.randrange(10, 200)}s")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_invariants_hold_and_nothing_stays_kept(seed):
    rng = random.Random(seed)
    fixed = [*PRIORITIES, topology(), device_class(), template("one")]
    settings = {
        "shares": Shares(preempt_by_priority=rng.random() < 0.5),
        "node_wait_ms": rng.choice([0, 30_000]),
        "pinning": Pinning.ALWAYS,
        "pods_ready": None,
    }
    run = play(fixed, [*hardware(rng), *work(rng)], until="1d", **settings)
    check_restores(run.store, about=8)
    cluster = run.state.clusters["default"]
    assert (cluster.recovering, cluster.holding) == ({}, {})
    for each in cluster.nodes:
        assert each.seen.pinned == cluster.seating.holds_on(each.name)
        assert cluster.seating.in_use(each.name, GPU) <= 8
