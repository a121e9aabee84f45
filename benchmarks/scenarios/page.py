"""The web page's questions, on 5,000 nodes of 8 DRA devices with 10,000 pods."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from benchmarks.bare_engine import gangs, nodes
from benchmarks.trial import Result, Trial
from reckon.events.devices import Device, DeviceClassSeen, Reach, SliceSeen
from reckon.events.observations import Observation
from reckon.events.sqlite import SqliteStore
from reckon.events.values import Resources
from reckon.web.messages import Question
from reckon.web.reader import LogReader
from tests.web.logs import Scribe

METHOD = "The page's figures are the reader's CPU time for one question, in the order of the rows."
BATCHES = 10
DEVICES = tuple(Device(f"gpu-{n}") for n in range(8))


def measure(trial: Trial) -> Result:
    count, rows = trial.scaled(5_000), {}
    with tempfile.TemporaryDirectory() as folder:
        reader = LogReader(str(write_log(Path(folder, "page.db"), count)))
        for title, topic, given in _questions():
            began = time.process_time()
            reply = reader.reply(Question(topic, given))
            seconds = time.process_time() - began
            if reply.status != 200 or (topic == "map" and json.loads(reply.body)["total"] != count):
                raise RuntimeError(f"{title}: {reply.body[:200]!r}")
            rows[title] = {"ms": 1_000 * seconds, "KB": len(reply.body) / 1_000}
    return Result(f"the page at {count:,} nodes", rows, METHOD)


def write_log(path: Path, count: int) -> Path:
    with SqliteStore(path, writable=True) as store:
        scribe = Scribe(store)
        scribe.round(*_cluster(count))
        for batch in range(BATCHES):
            scribe.round(*gangs(max(8, 2 * count // BATCHES), 8, gpus=3, prefix=f"run{batch}"))
    return path


def _cluster(count: int) -> Iterator[Observation]:
    yield DeviceClassSeen("class", "gpu", extended_resource="nvidia.com/gpu")
    for node in nodes(count):
        offered = {name: n for name, n in node.allocatable.items() if "/" not in name}
        yield replace(node, allocatable=Resources(offered))
        name = node.name
        yield SliceSeen(f"slice-{name}", name, "gpu", name, reach=Reach(node=name), devices=DEVICES)


def _questions() -> Iterator[tuple[str, str, dict[str, str]]]:
    yield "opening the log", "log", {}
    yield "the map", "map", {"limit": "5000"}
    yield "the map again", "map", {"limit": "5000"}
    yield "the timeline", "timeline", {"limit": "25"}
    yield "a search", "search", {"q": "run3-1", "limit": "12"}
    yield "a node's devices", "objects", {"kind": "devices", "where": "node=node-1"}
    yield "why", "why", {"object": "podgroup/run3-0"}
    yield "the map at an earlier round", "map", {"at": "6", "limit": "5000"}
    yield "the map a round later", "map", {"at": "7", "limit": "5000"}
