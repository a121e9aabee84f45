"""Logs to look at: a story of two tenants, and whatever events a test writes itself."""

from reckon.events.log import OBSERVED, Writer
from reckon.events.observations import Listed, NodeSeen, PodSeen
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.events.values import Labels, Resources
from reckon.scheduler import Scheduler
from tests.lab import objects
from tests.quota.objects import PRIORITIES, STATED, at, local_queue, queue, queued
from tests.scenario import GPU, Run, meta, node, pod, sim

START_MS = 1_767_225_600_000  # 2026-01-01, when a simulation starts too.
OURS, THEIRS = "orchard", "quarry"
THEIR_NAMES = (THEIRS, "granite", "basalt", "marble", "gravel", "west")


def write_story(path):
    """Ours borrows, is evicted at 00:10 by theirs, and a later gang of ours waits until 00:40.

    Theirs has a DRA device, a LocalQueue, and a pod that waits for ever, too.
    """
    queues = [queue(name, deserved={GPU: 8}) for name in ("east", "west")]
    nodes = [node("gpu-0", 8), node("gpu-1", 8), node("dra-0")]
    ours = [
        *queued("apple", 1, "east", priority="high", gpus=8),
        *at("1m", queued("pear", 2, "east", gpus=4)),
        *at("20m", queued("plum", 1, "east", gpus=8)),
        sim(pod("cherry"), run="2m", delete_at="5m"),
    ]
    device = {"resourceClaims": [{"name": "gpu", "resourceClaimName": "marble"}]}
    theirs = [
        *at("10m", queued("granite", 1, "west", gpus=8, script={"run": "30m"})),
        objects.resource_claim("marble"),
        pod("basalt", **device),
        pod("basalt-huge", cpu=1000),
        local_queue("gravel", "missing"),
    ]
    bodies = [*queues, *nodes, objects.device_class(), objects.resource_slice("dra-0", 2)]
    bodies += PRIORITIES
    bodies += [meta(each, namespace=OURS) for each in ours]
    bodies += [meta(each, namespace=THEIRS) for each in theirs]
    run = Run(bodies, Settings(shares=STATED))
    with SqliteStore(path, writable=True) as run.store:
        run.until("1h")
    return path


class Scribe:
    """No API server stands between it and the log, so it can write any name."""

    def __init__(self, store):
        self._scheduler = Scheduler(store, Settings())
        self._observed = Writer(store, OBSERVED + "default")
        self.round(Listed(""))

    def round(self, *events):
        self._observed.append(events)
        self._scheduler.round(START_MS + 1_000 * self._scheduler.state.round)


def seen_node(name, **fields):
    offered = Resources({"cpu": 8_000, "pods": 110, GPU: 8})
    return NodeSeen(f"uid-{name}", name, **{"labels": Labels(), "allocatable": offered} | fields)


def seen_pod(name, gpus=1, **fields):
    asked = Resources({"pods": 1, GPU: gpus})
    return PodSeen(f"uid-{name}", "default", name, START_MS, "reckon", asked, **fields)
