"""The scheduler's resident memory while two million pods come and go."""

import mmap
import multiprocessing
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from benchmarks import bare_queues
from benchmarks.bare_engine import GIB, nodes
from benchmarks.trial import Result, Skipped, Trial
from reckon.collector import collect_rarely
from reckon.events.decisions import Placed
from reckon.events.log import OBSERVED, Writer
from reckon.events.observations import (
    Applied,
    Gone,
    Grouping,
    GroupSeen,
    Listed,
    Membership,
    Minimum,
    Observation,
    PodPhase,
    PodSeen,
)
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.events.values import Labels, Resources
from reckon.projections.cluster import Cluster
from reckon.scheduler import Scheduler

NODES, GANG, GANGS_A_ROUND, ROUNDS_LIVED = 100, 20, 20, 5
PODS, SAMPLES = 2_000_000, 20
# Of the second half's highest sample over the first's. Caches fill and are emptied, and the
# collector lets garbage gather for some 500,000 pods, so a shorter stretch may miss a peak.
MOST_GROWTH = 1.05
STATM = Path("/proc/self/statm")
METHOD = (
    "Memory is that of a new process with the scheduler, its log on disk and its snapshots. The\n"
    "observations are made up, so there is no connector. Each gang has a new name, label and size."
)


def measure(trial: Trial) -> Result:
    if not STATM.exists():
        raise Skipped(f"there is no {STATM} to tell resident memory")
    rounds = trial.scaled(PODS // (SAMPLES * GANG * GANGS_A_ROUND))
    # What earlier scenarios have freed would hide any growth.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        rows = pool.submit(_churn, rounds).result()
    sizes = [row["resident MiB"] for row in rows.values()]
    early, late = max(sizes[: SAMPLES // 2]), max(sizes[SAMPLES // 2 :])
    if trial.scale >= 1 and late > MOST_GROWTH * early:
        raise RuntimeError(f"memory grew; in MiB: {', '.join(f'{each:.0f}' for each in sizes)}")
    return Result(f"pods that come and go on {NODES} nodes", rows, METHOD)


def _churn(rounds_a_sample: int) -> dict[str, dict[str, float]]:
    collect_rarely()
    with TemporaryDirectory() as folder, SqliteStore(Path(folder, "log"), writable=True) as store:
        scheduler, observed = Scheduler(store, Settings()), Writer(store, OBSERVED + "bench")
        observed.append([*nodes(NODES), *bare_queues.share_queues(), Listed("")])
        cluster, living, rows, placed = scheduler.state.cluster("bench"), deque(), {}, 0
        for number in range(1, SAMPLES * rounds_a_sample + 1):
            living.append(list(_gangs(number)))
            ending = living.popleft() if len(living) > ROUNDS_LIVED else ()
            observed.append([*_answers(cluster), *(Gone(e.uid) for e in ending), *living[-1]])
            decisions = scheduler.round(1_000 * number).decisions
            placed += sum(len(each.placements) for each in decisions if isinstance(each, Placed))
            if placed != number * GANG * GANGS_A_ROUND:
                raise RuntimeError(f"round {number} has left pods waiting")
            if number % rounds_a_sample == 0:
                rows[f"after {placed:,} pods"] = {
                    "resident MiB": int(STATM.read_text().split()[1]) * mmap.PAGESIZE / 2**20,
                    "live pods": len(cluster.pods),
                    "log MiB": sum(each.stat().st_size for each in Path(folder).iterdir()) / 2**20,
                    "snapshots": scheduler.snapshots.written,
                }
    return rows


def _gangs(round: int) -> Iterator[GroupSeen | PodSeen]:
    for number in range(round * GANGS_A_ROUND, (round + 1) * GANGS_A_ROUND):
        name, queue = f"gang-{number}", bare_queues.name(number)
        yield GroupSeen(name, queue, name, 1_000 * round, Minimum(GANG), queue=queue)
        requests = Resources(cpu=1_000, memory=GIB + 4_096 * number, pods=1)
        pod = PodSeen("", queue, "", 1_000 * round, "reckon", requests, Labels(app=name))
        pod = replace(pod, membership=Membership(Grouping.NAMED, name))
        yield from (replace(pod, uid=f"{name}-{n}", name=f"{name}-{n}") for n in range(GANG))


def _answers(cluster: Cluster) -> Iterator[Observation]:
    for id, decision, *_ in cluster.open:
        if isinstance(decision, Placed):
            for each in decision.placements:
                yield replace(cluster.objects[each.pod.uid], node=each.node, phase=PodPhase.RUNNING)
        else:
            yield Applied(id)
