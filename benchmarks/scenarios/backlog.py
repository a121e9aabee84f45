"""What one finished pod costs on a full cluster, with 5,000 and with 50,000 workloads waiting."""

from statistics import median

from benchmarks import bare_queues
from benchmarks.bare_engine import METHOD, BareEngine, gangs, nodes
from benchmarks.trial import Result, Trial
from reckon.events.decisions import Placed, QuotaGranted
from reckon.events.observations import Gone
from reckon.events.settings import Settings, Shares

MOST_RATIO = 2
SAMPLES = 25
PREEMPTING = Settings(shares=Shares(preempt_by_priority=True, reclaim=True))


def measure(trial: Trial) -> Result:
    count, sizes = trial.scaled(1_000), (trial.scaled(5_000), trial.scaled(50_000))
    rows = {}
    for name, filled in (
        ("no queues", _in_no_queue),
        ("Volcano's queues", _in_share_queues),
        ("Kueue's queues", _in_quota_queues),
    ):
        few_ms, many_ms = _costs_ms([filled(count, waiting) for waiting in sizes], count)
        # A smaller backlog lacks some of the shapes, and each shape has its cost.
        if trial.scale >= 1 and many_ms > MOST_RATIO * few_ms:
            raise RuntimeError(f"{name}: the cost goes from {few_ms:.2f} to {many_ms:.2f} ms")
        costs = {f"ms, {sizes[0]:,} waiting": few_ms, f"ms, {sizes[1]:,} waiting": many_ms}
        rows[name] = costs | {"ratio": many_ms / few_ms}
    title = f"one finished pod or Workload on {count:,} full nodes; queues may preempt"
    return Result(title, rows, METHOD)


def _in_no_queue(count: int, waiting: int) -> BareEngine:
    engine = BareEngine()
    engine.carry_out([*nodes(count), *gangs(count, 1, gpus=8, prefix="running")])
    engine.carry_out(gangs(waiting, 1, gpus=8))
    return engine


def _in_share_queues(count: int, waiting: int) -> BareEngine:
    engine = BareEngine(PREEMPTING)
    engine.run([*nodes(count), *bare_queues.share_queues()])
    engine.carry_out(bare_queues.queued(gangs(count, 1, gpus=8, prefix="running")))
    engine.carry_out(bare_queues.queued(gangs(waiting, 1, gpus=8)))
    return engine


def _in_quota_queues(count: int, waiting: int) -> BareEngine:
    engine = BareEngine()
    engine.run([*nodes(count), *bare_queues.quota_queues(count)])
    engine.carry_out(bare_queues.tickets(count, "running"))
    engine.carry_out(bare_queues.tickets(waiting, "g"))
    return engine


def _costs_ms(engines: list[BareEngine], count: int) -> list[float]:
    """They take turns, so that a slow spell of the machine hits them alike."""
    names = (f"running-{index}" for index in range(min(count, SAMPLES)))
    samples = [[_finish(engine, name) for engine in engines] for name in names]
    return [1000 * median(seconds) for seconds in zip(*samples, strict=True)]


def _finish(engine: BareEngine, name: str) -> float:
    decisions, seconds = engine.carry_out([Gone(name), Gone(f"{name}-0")])
    if sum(isinstance(each, Placed | QuotaGranted) for each in decisions) != 1:
        raise RuntimeError("what was freed did not go to exactly one workload")
    return seconds
