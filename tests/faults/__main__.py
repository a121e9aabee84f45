"""`make soak`: play many seeds, or tell one."""

import argparse
import os
import sys
import time
from collections import Counter
from contextlib import nullcontext
from multiprocessing import Pool
from typing import NamedTuple

from tests.faults.dice import Fault, Moment
from tests.faults.federated.outages import TROUBLES
from tests.faults.federated.run import FederatedRun
from tests.faults.planted import PLANTS
from tests.faults.run import Run

REPORT_EVERY = 100


class Game(NamedTuple):
    federated: bool
    plant: str | None

    def play(self, seed):
        with PLANTS[self.plant].patch if self.plant else nullcontext():
            return (FederatedRun if self.federated else Run)(seed).play()

    def report(self, outcome):
        options = ["--federated"] * self.federated + [f"--plant {self.plant}"] * bool(self.plant)
        return outcome.report(*options)


def main():
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed (0)")
    parser.add_argument("--count", type=_positive, default=10_000, help="how many (10000)")
    parser.add_argument("--workers", type=_positive, default=os.cpu_count(), help="(all cores)")
    parser.add_argument("--seed", type=int, help="play only this one, and print all that happens")
    parser.add_argument("--plant", choices=PLANTS, help="with this fault put into the product")
    parser.add_argument("--federated", action="store_true", help="stories of a hub and two members")
    options = parser.parse_args()
    game = Game(
        options.federated or bool(options.plant and PLANTS[options.plant].federated), options.plant
    )
    if options.seed is not None:
        return tell(options.seed, game)
    return soak(range(options.first, options.first + options.count), options.workers, game)


def tell(seed, game):
    outcome = game.play(seed)
    print(*outcome.trace, f"digest {outcome.digest}", sep="\n")
    print(game.report(outcome) if outcome.problem else f"seed {seed} passes")
    return bool(outcome.problem)


def soak(seeds, workers, game):
    began, failed, fired = time.monotonic(), [], Counter()
    with Pool(workers) as pool:
        for done, outcome in enumerate(pool.imap(game.play, seeds, chunksize=5), 1):
            fired += outcome.fired
            if outcome.problem:
                failed.append(outcome.seed)
                print(game.report(outcome), flush=True)
            if done % REPORT_EVERY == 0 or done == len(seeds):
                took = f"{time.monotonic() - began:.0f} s"
                print(f"{done} of {len(seeds)} seeds, {len(failed)} failed, {took}", flush=True)
    for kind in (*Fault, *Moment, *(TROUBLES if game.federated else ())):
        print(f"{fired[kind]:9} {kind.name.lower().replace('_', ' ')}")
    print(f"failed: {' '.join(map(str, failed))}" if failed else f"all {len(seeds)} seeds pass")
    return bool(failed)


def _positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
