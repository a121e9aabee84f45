"""`make soak`: play many seeds, or tell one."""

import argparse
import os
import sys
import time
from collections import Counter
from contextlib import nullcontext
from functools import partial
from multiprocessing import Pool

from tests.faults.dice import Fault, Moment
from tests.faults.planted import PLANTS
from tests.faults.run import play

REPORT_EVERY = 100


def main():
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed (0)")
    parser.add_argument("--count", type=_positive, default=10_000, help="how many (10000)")
    parser.add_argument("--workers", type=_positive, default=os.cpu_count(), help="(all cores)")
    parser.add_argument("--seed", type=int, help="play only this one, and print all that happens")
    parser.add_argument("--plant", choices=PLANTS, help="with this fault put into the product")
    options = parser.parse_args()
    if options.seed is not None:
        return tell(options.seed, options.plant)
    seeds = range(options.first, options.first + options.count)
    return soak(seeds, options.workers, options.plant)


def tell(seed, plant):
    outcome = _play(plant, seed)
    print(*outcome.trace, f"digest {outcome.digest}", sep="\n")
    print(outcome.report(plant) if outcome.problem else f"seed {seed} passes")
    return bool(outcome.problem)


def soak(seeds, workers, plant):
    began, failed, fired = time.monotonic(), [], Counter()
    with Pool(workers) as pool:
        for done, outcome in enumerate(pool.imap(partial(_play, plant), seeds, chunksize=5), 1):
            fired += outcome.fired
            if outcome.problem:
                failed.append(outcome.seed)
                print(outcome.report(plant), flush=True)
            if done % REPORT_EVERY == 0 or done == len(seeds):
                took = f"{time.monotonic() - began:.0f} s"
                print(f"{done} of {len(seeds)} seeds, {len(failed)} failed, {took}", flush=True)
    for kind in (*Fault, *Moment):
        print(f"{fired[kind]:9} {kind.name.lower().replace('_', ' ')}")
    print(f"failed: {' '.join(map(str, failed))}" if failed else f"all {len(seeds)} seeds pass")
    return bool(failed)


def _play(plant, seed):
    with PLANTS[plant].patch if plant else nullcontext():
        return play(seed)


def _positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
