"""Memory, first start and restart at 5,000 nodes, 40,000 devices and 150,000 pods."""

import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from benchmarks.contestants import reckon
from benchmarks.large import manifests
from benchmarks.large.history import Copy, History
from benchmarks.targets import at_most
from benchmarks.trial import Result, Trial
from reckon.collector import collect_rarely
from reckon.connectors.cluster_names import DEFAULT_CLUSTER
from reckon.events.log import OBSERVED, Reader
from reckon.events.observations import Seen
from reckon.events.snapshots import snapshots
from reckon.events.sqlite import SqliteStore
from tests.lab import Lab, eventually, objects
from tests.lab.process import Process

RECKON = sys.executable, "-m", "reckon"
PATIENCE_S = 1_800
TYPICAL_STALENESS = 0.5
RELABELLED_AT_ONCE = 1_000
NEW = "new"
METHOD = """\
`scale` starts the real `reckon run` twice on one API server: on an empty log, and on a long one
whose writer was cut off halfway between two snapshots. Each is timed until it has bound a new pod.
Pods are then relabelled until the second has written a snapshot. Memory is the kernel's high-water
mark for the whole process. The long log must end with just what the first start saw, and its rounds
since the last snapshot must pass `reckon verify`."""


class _Prepared(NamedTuple):
    pods: list[Copy]
    objects: Mapping[str, Seen]  # As the log has them in the end.
    events: int
    snapshot_round: int
    last_round: int


def measure(trial: Trial) -> Result:
    nodes = trial.scaled(5_000)
    with Lab() as lab:
        empty, long = lab.folder / "empty.db", lab.folder / "long.db"
        reckon("install", "--kubeconfig", lab.kubeconfig)
        prepared = _prepare(lab, long, nodes, trial.scaled(1_000_000))
        with _Start(lab, empty) as start:
            first = start.figures()
        _check_match(empty, prepared.objects)
        with _Start(lab, long) as start:
            tail = "--from", prepared.snapshot_round + 1, "--to", prepared.last_round
            verify = "verify", "--log", long, *tail
            with Process(lab.folder / "verify.log", *RECKON, *verify) as verifier:
                _relabel_until_snapshot(lab, long, prepared.pods, start.process)
                restart = start.figures()
                assert verifier.wait(PATIENCE_S) == 0, verifier.tail()
    peak_gib = max(first["peak MiB"], restart["peak MiB"]) / 1024
    targets = [
        at_most("peak memory", peak_gib, " GiB", required=2, aim=1),
        at_most("restart beside a first start", restart["s"] / first["s"], "x", required=1),
    ]
    rows = {"first start": first, "restart": restart}
    size = f"{nodes:,} nodes, {8 * nodes:,} devices, {len(prepared.pods):,} pods"
    return Result(f"{size}, {prepared.events:,} events logged", rows, METHOD, targets)


def _prepare(lab: Lab, log: Path, nodes: int, events: int) -> _Prepared:
    collect_rarely()
    with SqliteStore(log, writable=True) as store:
        history = History(lab, store, nodes)
        pods, state = history.write(events, TYPICAL_STALENESS), history.scheduler.state
        rounds = snapshots(store)[-1].round, state.round
    last = pods[-1].mould.served(pods[-1].texts)["metadata"]
    cached = f"{lab.api.path('Pod', last['namespace'], last['name'])}?resourceVersion=0"
    eventually(lambda: lab.api.request("GET", cached), PATIENCE_S)  # The server is idle again.
    return _Prepared(pods, state.cluster(DEFAULT_CLUSTER).objects, history.events, *rounds)


class _Start:
    """A process that has started and bound a new pod, for the length of a `with` block."""

    def __init__(self, lab: Lab, log: Path) -> None:
        self._api = lab.api
        self._api.create(objects.pod(NEW))
        began = time.monotonic()
        run = "run", "--kubeconfig", lab.kubeconfig, "--log", log
        self.process = Process(log.with_suffix(".log"), *RECKON, *run)
        while not self._api.get("Pod", NEW)["spec"].get("nodeName"):
            self.process.check()
            assert time.monotonic() - began < PATIENCE_S, f"no bind:\n{self.process.tail()}"
            time.sleep(0.1)
        self._at_bind = {"s": time.monotonic() - began, "MiB until then": self._peak_mib()}

    def __enter__(self) -> "_Start":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self._api.delete("Pod", NEW, now=True)

    def figures(self) -> dict[str, float]:
        return self._at_bind | {"peak MiB": self._peak_mib()}

    def _peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1024


def _check_match(first_log: Path, objects: Mapping[str, Seen]) -> None:
    """What a first start has seen in the cluster is what the long log ends with."""
    with SqliteStore(first_log, writable=False) as store:
        batches = Reader(store, OBSERVED + DEFAULT_CLUSTER).read()
        events = (event for batch in batches for event in batch.events())
        listed = {each.uid: each for each in events if isinstance(each, Seen) and each.name != NEW}
    for uid in listed.keys() | objects.keys():
        found, logged = listed.get(uid), objects.get(uid)
        assert found == logged, f"the cluster has {found}, and the long log {logged}"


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
