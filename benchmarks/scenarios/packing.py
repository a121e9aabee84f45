"""How much of 6,212 GPUs is allocated on Alibaba's trace, by the protocol of the FGD paper."""

import argparse
from functools import cache
from pathlib import Path
from statistics import mean, stdev

from benchmarks import alibaba
from benchmarks.targets import at_least, at_most
from benchmarks.trial import Result, Skipped, Trial
from reckon.events.settings import Settings, Strategy

SOURCE = Path(__file__).resolve().parents[3] / "shared" / "data" / "alibaba-gpu-2023"
SEEDS = range(42, 52)  # The paper's. The rule was tuned on 1 to 5.
PUBLISHED_BEST_FIT = 93.08
METHOD = """\
Packing plays Alibaba's default trace of 2023 on its 1,213 GPU nodes, through the fold and `decide`.
Pods are shuffled and drawn again up to 130% of the GPUs, and come one at a time. None departs, and
one that does not fit is dropped. GPUs are DRA devices with consumable capacity. The request mix is
learned as pods are placed. Best fit checks the harness against the paper. --scale takes fewer of
the seeds 42 to 51. `python -m benchmarks.scenarios.packing` has other traces, and departures."""


def measure(trial: Trial) -> Result:
    if not SOURCE.exists():
        raise Skipped(f"there is no {SOURCE}")
    return _measure(SEEDS[: trial.scaled(len(SEEDS))])


@cache  # Nothing is timed, so a repeat would give the same figures.
def _measure(seeds: range) -> Result:
    trace = alibaba.read(SOURCE, "default")
    default, baseline = Settings().placement, Strategy.BEST_FIT
    rows = {
        strategy.value: _figures([alibaba.fill(trace, strategy, seed) for seed in seeds])
        for strategy in (default, baseline)
    }
    error = abs(rows[baseline]["allocated %"] - PUBLISHED_BEST_FIT)
    targets = [
        at_least("GPUs allocated", rows[default]["allocated %"], "%", required=95.9, aim=96.3),
        at_most("best fit, off the published figure by", error, " points", required=0.2),
    ]
    return Result(f"GPUs allocated at 130% demand, {len(seeds)} seeds", rows, METHOD, targets)


def _figures(outcomes: list[alibaba.Outcome]) -> dict[str, float]:
    allocated = [each.allocated for each in outcomes]
    return {
        "allocated %": mean(allocated),
        "sd": stdev(allocated) if len(allocated) > 1 else 0,
        "multi-GPU pods placed %": mean(each.large_placed for each in outcomes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SOURCE, help="the folder of the CSV files")
    parser.add_argument("--trace", default="default", help="such as gpushare100 or multigpu50")
    parser.add_argument("--placement", type=Strategy, choices=Strategy, default="least-waste")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS, metavar="N")
    parser.add_argument("--load", type=float, help="pods depart; so much of the GPUs is wanted")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth node")
    options = parser.parse_args()
    if options.every < 1 or not (options.load is None or 0.1 <= options.load <= 10):
        parser.error("--every must be at least 1, and --load from 0.1 to 10")
    try:
        trace = alibaba.read(options.data, options.trace)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    trace, outcomes = trace._replace(machines=trace.machines[:: options.every]), []
    for seed in options.seeds:
        run = trace, options.placement, seed
        outcomes.append(alibaba.churn(*run, options.load) if options.load else alibaba.fill(*run))
        print(f"seed {seed}: {outcomes[-1].allocated:.2f}%", flush=True)
    print(", ".join(f"{name} {figure:.2f}" for name, figure in _figures(outcomes).items()))


if __name__ == "__main__":
    main()
