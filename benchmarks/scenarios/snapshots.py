"""What a snapshot of 5,000 nodes and 100,000 pods costs to take, to store and to restore."""

import time
from itertools import pairwise

from benchmarks.bare_engine import gangs, nodes
from benchmarks.trial import Result, Trial
from reckon.events.log import OBSERVED, Writer
from reckon.events.observations import Listed
from reckon.events.settings import Settings
from reckon.events.snapshots import PARTS, snapshots
from reckon.events.sqlite import SqliteStore
from reckon.projections.snapshots import keep
from reckon.replay import Replay
from reckon.scheduler import Scheduler

METHOD = (
    "Snapshot figures are CPU time on a log in memory. Every pod is placed and none is confirmed,\n"
    "which is the most that a state remembers. Scheduling pauses to gather, and for each slice."
)


def measure(trial: Trial) -> Result:
    store, pods = SqliteStore(None, writable=True), trial.scaled(12_500) * 8
    scheduler = Scheduler(store, Settings())
    events = [*nodes(trial.scaled(5_000)), *gangs(pods, 8), Listed("")]
    Writer(store, OBSERVED + "bench").append(events)
    while scheduler.round(0).decisions or scheduler.snapshots.under_way:
        pass
    (log := Replay.latest(store)).decided.skip_to_end()
    written = max((offset for offset, _ in store.read(PARTS, 0)), default=0)

    marks = [time.process_time()]
    scheduler.snapshots.begin(log.decided.position)
    while scheduler.snapshots.under_way:
        marks.append(time.process_time())
        scheduler.snapshots.proceed()
    marks.append(time.process_time())
    restored = Replay(store, start=snapshots(store)[-1]).state
    restore_s = time.process_time() - marks[-1]

    if keep(restored) != keep(scheduler.state):
        raise RuntimeError("the restored state is not the one that was kept")
    gather_s, *slices_s = (end - start for start, end in pairwise(marks))
    figures = {
        "gather ms": 1e3 * gather_s,
        "longest slice ms": 1e3 * max(slices_s),
        "write s": sum(slices_s),
        "restore s": restore_s,
        "MB": sum(len(part) for _, part in store.read(PARTS, written)) / 1e6,
    }
    return Result("snapshots", {f"{pods:,} pods": figures}, METHOD)
