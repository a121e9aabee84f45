"""Measure Reckon. Run it on an idle machine: the servers and the scheduler share its cores."""

import argparse
import importlib
import os
import pkgutil
import sys
from pathlib import Path

from benchmarks import contestants, records, report, scenarios
from benchmarks.trial import Result, Skipped, Trial

SCENARIOS = {
    found.name: importlib.import_module(f"{scenarios.__name__}.{found.name}")
    for found in pkgutil.iter_modules(scenarios.__path__)
}


def main() -> None:
    options = _options()
    hardware = report.hardware()
    print(hardware, flush=True)
    measured: dict[str, records.Record] = {}
    for name in options.scenario or SCENARIOS:
        try:
            runs = [_measure(name, number, options) for number in range(options.repeat)]
        except Skipped as cause:
            print(f"\n{name}: skipped, because {cause}", flush=True)
            continue
        basis = f"median of {len(runs)} runs" if len(runs) > 1 else "one run"
        print(f"\n{name}: {runs[0].title} ({basis})\n{report.table(runs)}", flush=True)
        measured[name] = records.Record(hardware, options.scale, runs)
        if options.json:
            records.keep(options.json, name, measured[name])
    methods = dict.fromkeys(record.runs[0].method for record in measured.values())
    for text in filter(None, [*methods, report.verdicts(measured)]):
        print(f"\n{text}")


def _measure(name: str, number: int, options: argparse.Namespace) -> Result:
    print(f"Running {name}, {number + 1} of {options.repeat}", file=sys.stderr)
    trial = Trial(number, options.scale, tuple(options.scheduler or contestants.NAMES))
    return SCENARIOS[name].measure(trial)


def _options() -> argparse.Namespace:
    listed = (f"  {name:12}{module.__doc__.splitlines()[0]}" for name, module in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["scenarios:", *listed]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--scenario", action="append", choices=SCENARIOS, help="default: all")
    parser.add_argument(
        "--scheduler", action="append", choices=contestants.NAMES, help="default: all"
    )
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="medians of N runs")
    parser.add_argument("--scale", type=float, default=1, help="multiplies sizes, such as 0.1")
    parser.add_argument("--json", type=Path, metavar="FILE", help="merges the results into FILE")
    options = parser.parse_args()
    if options.repeat < 1 or not 0 < options.scale <= 100:
        parser.error("--repeat must be at least 1, and --scale above 0 and at most 100")
    if options.json:
        _check_file(parser, options.json)
    return options


def _check_file(parser: argparse.ArgumentParser, path: Path) -> None:
    """Now, and not once the measuring is done."""
    if not os.access(path.parent, os.W_OK):
        parser.error(f"--json: cannot write in {path.parent}")
    try:
        records.load(path)
    except (OSError, ValueError) as error:
        parser.error(f"--json: {error}")


if __name__ == "__main__":
    main()
