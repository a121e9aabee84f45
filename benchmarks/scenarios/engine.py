"""The engine alone places 100,000 pods of 150 shapes, in gangs of 8, on 5,000 nodes."""

from benchmarks.bare_engine import METHOD, BareEngine, gangs, nodes
from benchmarks.trial import Result, Trial
from reckon.events.decisions import Placed


def measure(trial: Trial) -> Result:
    rows = {}
    for share in (0.1, 1):
        count, pods = trial.scaled(int(5_000 * share)), 8 * trial.scaled(int(12_500 * share))
        decisions, seconds = BareEngine().run([*nodes(count), *gangs(pods, 8)])
        placed = sum(len(each.placements) for each in decisions if isinstance(each, Placed))
        if placed != pods:
            raise RuntimeError(f"only {placed} of {pods} pods were placed")
        rows[f"{count:,} nodes, {pods:,} pods"] = {"pods/s": pods / seconds}
    return Result("placing gangs", rows, METHOD)
