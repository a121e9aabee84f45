"""What one finished pod costs on a full cluster, with 5,000 and with 50,000 workloads waiting."""

from statistics import median

from benchmarks.bare_engine import METHOD, BareEngine, gangs, nodes
from benchmarks.trial import Result, Trial
from reckon.events.decisions import Placed
from reckon.events.observations import Gone


def measure(trial: Trial) -> Result:
    rows, count = {}, trial.scaled(1_000)
    for waiting in (trial.scaled(5_000), trial.scaled(50_000)):
        engine = BareEngine()
        engine.run([*nodes(count), *gangs(count, 1, gpus=8, prefix="running")])
        engine.run(gangs(waiting, 1, gpus=8))
        costs = []
        for index in range(min(count, 200)):
            decisions, seconds = engine.run([Gone(f"running-{index}"), Gone(f"running-{index}-0")])
            if sum(isinstance(each, Placed) for each in decisions) != 1:
                raise RuntimeError("the freed node did not go to exactly one workload")
            costs.append(seconds)
        rows[f"{waiting:,} waiting"] = {"ms": 1000 * median(costs)}
    return Result(f"one finished pod on {count:,} full nodes", rows, METHOD)
