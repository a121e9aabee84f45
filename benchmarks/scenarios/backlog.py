"""What one finished pod costs on a full cluster, and with ten times the nodes or waiting work."""

from statistics import median

from benchmarks import bare_queues
from benchmarks.bare_engine import METHOD, BareEngine, gangs, nodes
from benchmarks.targets import at_most
from benchmarks.trial import Result, Trial
from reckon.events.decisions import Placed, QuotaGranted
from reckon.events.observations import Gone
from reckon.events.settings import Settings, Shares

SAMPLES = 25
PREEMPTING = Settings(shares=Shares(preempt_by_priority=True, reclaim=True))


def measure(trial: Trial) -> Result:
    count, waiting = trial.scaled(200), trial.scaled(1_500)
    sizes = (count, waiting), (10 * count, waiting), (count, 10 * waiting)
    rows, targets = {}, []
    for name, filled in (
        ("no queues", _in_no_queue),
        ("Volcano's queues", _in_share_queues),
        ("Kueue's queues", _in_quota_queues),
    ):
        base_ms, *tenfold_ms = _costs_ms([filled(*size) for size in sizes], min(count, waiting))
        rows[name] = {"ms": base_ms}
        for what, cost_ms in zip(("nodes", "waiting"), tenfold_ms, strict=True):
            ratio = rows[name][f"ratio, 10x {what}"] = cost_ms / base_ms
            target = f"cost at ten times the {what}, {name}"
            targets.append(at_most(target, ratio, "x", required=2, aim=1))
    title = f"one finished pod or Workload on {count:,} full nodes, with {waiting:,} waiting"
    return Result(title, rows, METHOD, targets)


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
