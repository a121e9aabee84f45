"""The engine alone places 100,000 pods of 150 shapes, in gangs of 8 and queues, on 5,000 nodes."""

from collections.abc import Callable

from benchmarks import bare_queues
from benchmarks.bare_engine import METHOD, BareEngine, gangs, nodes
from benchmarks.targets import at_least, at_most
from benchmarks.trial import Result, Trial
from reckon.events.decisions import Decision, Placed

GANG = 8

Run = Callable[[int, int], tuple[list[Decision], float]]


def measure(trial: Trial) -> Result:
    small, full = ((trial.scaled(n), GANG * trial.scaled(n * 5 // 2)) for n in (500, 5_000))
    rows, targets = {}, []
    for name, run in (("Volcano's queues", _in_share_queues), ("Kueue's queues", _in_quota_queues)):
        few, many = _rate(run, *small), _rate(run, *full)
        rows[name] = {"pods/s": many, "pods/s at a tenth": few, "ratio of costs": few / many}
        targets += [
            at_least(f"pods placed, {name}", many, "/s", required=5_000, aim=20_000),
            at_most(f"cost at ten times the size, {name}", few / many, "x", required=2, aim=1),
        ]
    title = f"placing {full[1]:,} pods on {full[0]:,} nodes, and a tenth of both"
    return Result(title, rows, METHOD, targets)


def _rate(run: Run, count: int, pods: int) -> float:
    decisions, seconds = run(count, pods)
    placed = sum(len(each.placements) for each in decisions if isinstance(each, Placed))
    if placed != pods:
        raise RuntimeError(f"only {placed} of {pods} pods were placed")
    return pods / seconds


def _in_share_queues(count: int, pods: int) -> tuple[list[Decision], float]:
    work = bare_queues.queued(gangs(pods, GANG))
    return BareEngine().run([*nodes(count), *bare_queues.share_queues(), *work])


def _in_quota_queues(count: int, pods: int) -> tuple[list[Decision], float]:
    """Each job is admitted, with seats on real nodes. Then its pods come, and take them."""
    engine, (tickets, crews) = BareEngine(), zip(*bare_queues.jobs(pods, GANG), strict=True)
    _, admitting = engine.run([*nodes(count), *bare_queues.quota_queues(count), *tickets])
    decisions, placing = engine.run([*engine.answers(), *(pod for each in crews for pod in each)])
    return decisions, admitting + placing
