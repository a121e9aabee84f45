"""Memory, first start and restart at 5,000 nodes, 40,000 devices and 150,000 pods."""

import re
import sys
import time
from pathlib import Path

from benchmarks.contestants import reckon
from benchmarks.large import manifests
from benchmarks.large.history import Copy, History
from benchmarks.targets import at_most
from benchmarks.trial import Result, Trial
from reckon.collector import collect_rarely
from reckon.connectors.cluster_names import DEFAULT_CLUSTER
from reckon.events.log import OBSERVED, Reader
from reckon.events.observations import Gone, Seen
from reckon.events.snapshots import Position, snapshots
from reckon.events.sqlite import SqliteStore
from tests.lab import Lab, eventually, objects
from tests.lab.process import Process

RECKON = sys.executable, "-m", "reckon"
PATIENCE_S = 1_800
TYPICAL_STALENESS = 0.5
RELABELLED_AT_ONCE = 1_000
MOST_DIFFERENCES = 20  # The new pod, and whatever the API server makes for itself.
METHOD = """\
`scale` starts the real `reckon run` twice on one API server: on an empty log, and on a long one
whose writer was cut off halfway between two snapshots. Each is timed until it has bound a new pod.
Pods are then relabelled until the second has written a snapshot. Memory is the kernel's high-water
mark for the whole process. The long log must match the cluster, and pass `reckon verify`."""


def measure(trial: Trial) -> Result:
    nodes = trial.scaled(5_000)
    with Lab() as lab:
        log = lab.folder / "long.db"
        reckon("install", "--kubeconfig", lab.kubeconfig)
        pods, events, last_round, end = _prepare(lab, log, nodes, trial.scaled(1_000_000))
        with _Start(lab, lab.folder / "empty.db") as start:
            fresh = start.figures()
        with _Start(lab, log) as start:
            restart = start.figures()
            _check_match(log, end)
            verify = "verify", "--log", log, "--to", last_round
            with Process(lab.folder / "verify.log", *RECKON, *verify) as verifier:
                _relabel_until_snapshot(lab, log, pods, start.process)
                peak_mib = max(fresh["peak MiB"], start.peak_mib())
                assert verifier.wait(PATIENCE_S) == 0, verifier.tail()
    rows = {"first start": fresh, "restart": restart}
    rows["then a snapshot"] = restart | {"peak MiB": peak_mib}
    targets = [
        at_most("peak memory", peak_mib / 1024, " GiB", required=2, aim=1),
        at_most("restart beside a first start", restart["s"] / fresh["s"], "x", required=1),
    ]
    title = f"{nodes:,} nodes, {8 * nodes:,} devices, {len(pods):,} pods, {events:,} events logged"
    return Result(title, rows, METHOD, targets)


def _prepare(lab: Lab, log: Path, nodes: int, events: int) -> tuple[list[Copy], int, int, Position]:
    collect_rarely()
    with SqliteStore(log, writable=True) as store:
        history = History(lab, store, nodes)
        pods, scheduler = history.write(events, TYPICAL_STALENESS), history.scheduler
    end = scheduler.log.reader_of(DEFAULT_CLUSTER).position
    last = pods[-1].mould.served(pods[-1].texts)["metadata"]
    cached = f"{lab.api.path('Pod', last['namespace'], last['name'])}?resourceVersion=0"
    eventually(lambda: lab.api.request("GET", cached), PATIENCE_S)  # The server is idle again.
    return pods, history.events, scheduler.state.round, end


class _Start:
    """A process that has started and bound a new pod, for the length of a `with` block."""

    def __init__(self, lab: Lab, log: Path) -> None:
        self._api = lab.api
        self._api.create(objects.pod("new"))
        began = time.monotonic()
        run = "run", "--kubeconfig", lab.kubeconfig, "--log", log
        self.process = Process(log.with_suffix(".log"), *RECKON, *run)
        while not self._api.get("Pod", "new")["spec"].get("nodeName"):
            self.process.check()
            assert time.monotonic() - began < PATIENCE_S, f"no bind:\n{self.process.tail()}"
            time.sleep(0.1)
        self._seconds = time.monotonic() - began

    def __enter__(self) -> "_Start":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self._api.delete("Pod", "new", now=True)

    def figures(self) -> dict[str, float]:
        return {"s": self._seconds, "peak MiB": self.peak_mib()}

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1024


def _check_match(log: Path, end: Position) -> None:
    with SqliteStore(log, writable=False) as store:
        batches = Reader(store, OBSERVED + DEFAULT_CLUSTER, end).read()
        news = [e for batch in batches for e in batch.events() if isinstance(e, Seen | Gone)]
    assert len(news) <= MOST_DIFFERENCES, f"the log was wrong about {len(news)}, as in {news[-1]}"


def _relabel_until_snapshot(lab: Lab, log: Path, pods: list[Copy], process: Process) -> None:
    with SqliteStore(log, writable=False) as store:
        earlier, logged = snapshots(store), Reader(store, OBSERVED + DEFAULT_CLUSTER)
        for epoch in range(10):
            for start in range(0, len(pods), RELABELLED_AT_ONCE):
                logged.skip_to_end()
                label, some = {manifests.EPOCH: f"epoch-{epoch}"}, pods[start:][:RELABELLED_AT_ONCE]
                lab.etcd.put_all(mould.stored(texts | label) for mould, texts in some)
                last = some[-1].mould.served(some[-1].texts)["metadata"]["uid"]
                process.wait_until(lambda uid=last: _has_logged(logged, uid), PATIENCE_S)
                if snapshots(store) != earlier:
                    return
    raise AssertionError(f"no snapshot was written:\n{process.tail()}")


def _has_logged(reader: Reader, uid: str) -> bool:
    events = (event for batch in reader.read() for event in batch.events())
    return any(isinstance(event, Seen) and event.uid == uid for event in events)
