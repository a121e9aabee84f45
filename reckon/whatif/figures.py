"""An outcome in figures, for each queue and for the whole cluster."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import ceil

import msgspec

from reckon.whatif.outcome import Amounts, Outcome, Work

NO_QUEUE = "(none)"
_HOUR_MS = 3_600_000
_PLAIN = ("cpu", "memory", "pods", "ephemeral-storage", "hugepages-")


class Figures(msgspec.Struct, rename="camel"):
    """A wait is all the time that a workload spent with nothing running, evictions included."""

    workloads: int
    still_waiting: int
    mean_wait_seconds: float
    p95_wait_seconds: float
    longest_wait_seconds: float
    evictions: int | None  # Unknown for another scheduler.
    hours: dict[str, float]  # By resource, in cores for cpu; devices go by their driver's name.
    utilization: dict[str, float]  # Those hours, as a part of all that the cluster had.
    served: float | None  # The part of its workloads' time that they spent running.


class Run(msgspec.Struct, rename="camel"):
    queues: dict[str, Figures]
    total: Figures
    fairness: float | None  # Jain's index of the queues' `served`: 1 when all are served alike.


def measure(outcome: Outcome, end_ms: int, *, evictions_known: bool = True) -> Run:
    by_queue: defaultdict[str, list[Work]] = defaultdict(list)
    for work in outcome.works.values():
        work.advance(end_ms)
        if work.waited_ms or work.ran_ms or work.waits or work.running:
            by_queue[work.queue or NO_QUEUE].append(work)
    capacity = outcome.capacity.read(end_ms)

    def figures(works: Sequence[Work]) -> Figures:
        return _figures(works, capacity, end_ms, evictions_known)

    queues = {name: figures(by_queue[name]) for name in sorted(by_queue)}
    total = figures([work for works in by_queue.values() for work in works])
    return Run(queues, total, _jain([q.served for q in queues.values() if q.served is not None]))


def _figures(
    works: Sequence[Work], capacity: Amounts, end_ms: int, evictions_known: bool
) -> Figures:
    waits_s = sorted(work.waited_ms / 1000 for work in works) or [0.0]
    used: Counter[str] = Counter()
    for work in works:
        used.update(work.use.read(end_ms))
    names = sorted(name for name, amount in used.items() if amount > 0 and name != "pods")
    ran_ms, waited_ms = sum(w.ran_ms for w in works), sum(w.waited_ms for w in works)
    return Figures(
        workloads=len(works),
        still_waiting=sum(work.waits for work in works),
        mean_wait_seconds=round(sum(waits_s) / len(waits_s), 3),
        p95_wait_seconds=waits_s[ceil(0.95 * len(waits_s)) - 1],
        longest_wait_seconds=waits_s[-1],
        evictions=sum(work.evictions for work in works) if evictions_known else None,
        hours={n: round(used[n] / _HOUR_MS / (1000 if n == "cpu" else 1), 3) for n in names},
        utilization={n: round(used[n] / capacity[n], 4) for n in names if capacity.get(n)},
        served=round(ran_ms / (ran_ms + waited_ms), 4) if ran_ms + waited_ms else None,
    )


def _jain(values: Sequence[float]) -> float | None:
    squares = sum(value**2 for value in values)
    return round(sum(values) ** 2 / (len(values) * squares), 4) if squares else None


def scarcest(runs: Iterable[Run]) -> str:
    """The most used of the accelerators, if there are any, and else of the rest."""
    totals = [run.total for run in runs]

    def rank(name: str) -> tuple[bool, float, bool]:
        used = max(each.utilization.get(name, 0) for each in totals)
        return not name.startswith(_PLAIN), used, name == "cpu"

    return max(sorted({name for each in totals for name in each.hours}), key=rank, default="cpu")
