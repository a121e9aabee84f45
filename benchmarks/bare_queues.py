"""Queues and tickets for the bare engine. Workloads are dealt out to the queues in turn."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from benchmarks.bare_engine import GIB, members, shapes
from reckon.events.observations import Grouping, GroupSeen, Membership, Observation, PodSeen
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
from reckon.events.values import Owner, Resources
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


def queued(gangs: Iterable[Observation]) -> Iterator[Observation]:
    """The same gangs, in the share queues."""
    for each in gangs:
        yield replace(each, queue=name(each.created_ms)) if isinstance(each, GroupSeen) else each


def tickets(count: int, prefix: str) -> Iterator[WorkloadSeen]:
    """Quota alone, each for a whole node's GPUs."""
    for index, asked in enumerate(shapes(count, gpus=8)):
        yield _ticket(f"{prefix}-{index}", index, 1, asked)


def jobs(pods: int, size: int) -> Iterator[tuple[WorkloadSeen, list[PodSeen]]]:
    """Tickets that must fit on nodes, each with the pods that its job makes once it is admitted."""
    for index, asked in enumerate(shapes(pods // size)):
        uid = f"g-{index}"
        owner = Owner("batch/v1", "Job", uid, f"job-{uid}")
        own = members(Membership(Grouping.TICKET, uid, "main"), size, asked, index)
        yield replace(_ticket(uid, index, size, asked), owner=owner), list(own)


def _ticket(uid: str, index: int, pods: int, asked: dict[str, int]) -> WorkloadSeen:
    size = PodSize((ContainerSize(ContainerRole.MAIN, Resources(asked)),))
    return WorkloadSeen(uid, "bench", uid, index, 1, name(index), (PodSet("main", pods, size),))
