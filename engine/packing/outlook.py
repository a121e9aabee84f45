"""What the request mix lets us expect of the pods to come, for each kind of device."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reckon.events.vgpu import VGPU
from reckon.projections.devices.catalog import WHOLE
from reckon.projections.mix import Habit, Learned, Weighed
from reckon.projections.nodes import COLUMN_LIMIT, Column

MOST_DEVICES = 1_024  # On a node. What there is more of is no accelerator.
PATIENCE = 100  # How many sharing pods a rest is expected to see before the cluster is full.


class Outlook(NamedTuple):
    kind: str
    demand: dict[Habit, int]  # Each habit's part of all the devices that are taken, in millionths.
    appetite: dict[str, int]  # The CPU and the memory that go with one device.
    fillable: Column  # For each rest of a device, how much of it shares can be expected to fill.
    grouped: Column  # For each number of idle devices, the thousandths that larger pods could use.


@lru_cache(maxsize=64)
def outlooks(learned: Learned) -> tuple[Outlook, ...]:
    by_kind: dict[str, list[Weighed]] = defaultdict(list)
    for each in learned.habits:
        if 0 < each.habit.count <= MOST_DEVICES:
            by_kind[each.habit.kind].append(each)
    return tuple(_outlook(kind, habits) for kind, habits in by_kind.items())


@lru_cache(maxsize=64)
def fillable_by_driver(learned: Learned) -> dict[str, list[int]]:
    """For the allocator. Among a node's vGPU cards, the configured policy chooses."""
    return {each.kind: each.fillable.tolist() for each in outlooks(learned) if each.kind != VGPU}


def _outlook(kind: str, habits: Sequence[Weighed]) -> Outlook:
    taken = {each.habit: each.weight * each.habit.count * each.habit.portion for each in habits}
    total = sum(taken.values())
    demand = {habit: amount * 10**6 // total for habit, amount in taken.items()}
    beside = {
        "cpu": sum(each.weight * each.habit.cpu for each in habits),
        "memory": sum(each.weight * each.habit.memory for each in habits),
    }
    appetite = {name: min(n * WHOLE // total, COLUMN_LIMIT) for name, n in beside.items()}
    return Outlook(kind, demand, appetite, _fillable(habits), _grouped(demand))


def _fillable(habits: Sequence[Weighed]) -> Column:
    """The mean of what each share that fits would fill, with what could follow it; discounted by
    the risk that none comes in time, which is the greater the rarer such shares are."""
    weights: Counter[int] = Counter()
    for each in habits:
        if each.habit.portion < WHOLE:
            weights[each.habit.portion] += each.weight * each.habit.count
    everyone, table = weights.total(), [0] * WHOLE + [WHOLE]
    fitting: list[tuple[int, int]] = []
    some = 0
    for rest in range(min(weights, default=WHOLE), WHOLE):
        if rest in weights:
            fitting.append((rest, weights[rest]))
            some += weights[rest]
        filled = sum([weight * (share + table[rest - share]) for share, weight in fitting])
        table[rest] = PATIENCE * filled // (everyone + (PATIENCE - 1) * some)
    return np.array(table, np.int64)


def _grouped(demand: dict[Habit, int]) -> Column:
    parts: Counter[int] = Counter()
    for habit, part in demand.items():
        if habit.count > 1 and habit.portion == WHOLE:
            parts[habit.count] += part
    idle = np.arange(MOST_DEVICES + 1)
    usable = np.zeros(len(idle), np.int64)
    for count, part in parts.items():
        usable += part * (idle - idle % count)
    return usable * WHOLE // 10**6
