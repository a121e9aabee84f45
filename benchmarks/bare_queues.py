"""Queues and tickets for the bare engine. Workloads are dealt out to the queues in turn."""

import random
from collections.abc import Iterator

from benchmarks.bare_engine import GIB
from reckon.events.observations import Observation
from reckon.events.queues import (
    FlavorQuotas,
    FlavorSeen,
    LocalQueueSeen,
    Preempt,
    Preemption,
    Quota,
    QuotaQueueSeen,
    ResourceGroup,
    ShareQueueSeen,
)
from reckon.events.values import Resources
from reckon.events.workloads import ContainerRole, ContainerSize, PodSet, PodSize, WorkloadSeen

QUEUES = 10


def name(index: int) -> str:
    return f"queue-{index % QUEUES}"


def share_queues() -> Iterator[ShareQueueSeen]:
    return (ShareQueueSeen(name(index), name(index)) for index in range(QUEUES))


def quota_queues(nodes: int) -> Iterator[Observation]:
    """One cohort, whose quota is that of so many nodes."""
    yield FlavorSeen("any", "any")
    policy = Preemption(within=Preempt.LOWER, reclaim=Preempt.ANY)
    for index, queue in enumerate(map(name, range(QUEUES))):
        own = len(range(index, nodes, QUEUES))
        amounts = {"cpu": 128_000 * own, "memory": 1024 * GIB * own, "nvidia.com/gpu": 8 * own}
        flavor = FlavorQuotas("any", tuple(Quota(*each) for each in amounts.items()))
        groups = (ResourceGroup(tuple(amounts), (flavor,)),)
        yield QuotaQueueSeen(queue, queue, 0, "all", groups, namespaces=(), preemption=policy)
        yield LocalQueueSeen(f"local-{queue}", "bench", queue, queue)


def tickets(count: int, prefix: str) -> Iterator[WorkloadSeen]:
    """Of 150 shapes, each with a whole node's GPUs."""
    rng = random.Random(1)
    for index in range(count):
        uid, shape = f"{prefix}-{index}", rng.randrange(150)
        asked = {"cpu": 500 * (1 + shape % 15), "memory": GIB * (1 + shape // 15)}
        container = ContainerSize(ContainerRole.MAIN, Resources(asked | {"nvidia.com/gpu": 8}))
        pod_sets = (PodSet("main", 1, PodSize((container,))),)
        yield WorkloadSeen(uid, "bench", uid, index, 1, name(index), pod_sets)
