"""The real scheduler writes a long log, and the cluster that it ends with goes into etcd.

Observations are handed to the scheduler as a connector would hand them, since an API server would
take an hour over a million. They are what the real dialects make of copies of moulds.
"""

import random
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache
from itertools import count, cycle
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.large import manifests
from benchmarks.large.manifests import Shape, Sort
from benchmarks.large.moulds import OWN_UID, Mould
from reckon.connector import EVENTS_PER_RECORD
from reckon.connectors.cluster_names import DEFAULT_CLUSTER
from reckon.connectors.dialects import volcano
from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.dialects.wire import epoch_ms
from reckon.events.decisions import Decision, Placed, Placement, Reported
from reckon.events.log import OBSERVED, Store, Writer
from reckon.events.observations import (
    Applied,
    DecisionId,
    Gone,
    Listed,
    Observation,
    PodPhase,
    Seen,
)
from reckon.events.settings import Settings
from reckon.scheduler import Scheduler
from reckon.snapshots.versions import Source
from tests.lab import Json, Lab, objects, queues

TEAMS = [f"team-{number}" for number in range(10)]
SIZES = {Sort.TRAINING: [8], Sort.BATCH: [2, 4, 8, 16], Sort.NOTEBOOK: [1], Sort.SERVICE: [3, 9]}
PODS_PER_NODE = {Sort.SERVICE: 6, Sort.TRAINING: 8, Sort.BATCH: 13, Sort.NOTEBOOK: 2}
WAITING_PER_NODE = 1  # They come last, and find no device.
_BOUND_MS = epoch_ms(datetime.fromisoformat(manifests.THEN))
_NORMALIZE = {(each.kind.api_version, each.kind.name): each.normalize for each in DIALECTS}


class Copy(NamedTuple):
    mould: Mould
    texts: dict[str, str]


class History:
    def __init__(self, lab: Lab, store: Store, node_count: int) -> None:
        self.scheduler = Scheduler(store, Settings())
        self._objects = self.scheduler.state.cluster(DEFAULT_CLUSTER).objects
        self._lab = lab
        self._nodes = [f"node-{number:06}" for number in range(node_count)]
        self._observed = Writer(store, OBSERVED + DEFAULT_CLUSTER)
        self._random = random.Random(1)
        self._numbers = count()
        self._mould = cache(self._make_mould)
        self._group_moulds: dict[object, Mould] = {}
        self._news: list[Observation] = []
        self._copies: dict[str, Copy] = {}  # The latest arrivals as they now are, by UID.
        self._shapes: dict[str, Shape] = {}  # Of the pods that wait.

    @property
    def events(self) -> int:
        return self.scheduler.log.folded

    def write(self, events: int, staleness: float) -> list[Copy]:
        """So many events, and then more until the last snapshot is so stale.

        Returns the pods that are there in the end.
        """
        self._found()
        for sort, pods in PODS_PER_NODE.items():
            self._submit(sort, pods * len(self._nodes))
        running, snapshots = self._copies, self.scheduler.snapshots
        with ThreadPoolExecutor(1) as aside:
            versions = aside.submit(self._store, running)
            # As the connector would have told them.
            snapshots.versions = Source(DEFAULT_CLUSTER, lambda uid: versions.result().get(uid))
            before = snapshots.written
            while self.events < events or snapshots.written == before:
                self._churn()
            while not staleness <= snapshots.staleness < staleness + 0.1:
                self._churn()
        self._copies = {}
        self._submit(Sort.TRAINING, WAITING_PER_NODE * len(self._nodes))
        self._store(self._copies)
        return list(_pods(running | self._copies).values())

    def _store(self, copies: dict[str, Copy]) -> dict[str, str]:
        """Returns the pods' resourceVersions."""
        self._lab.etcd.put_all(mould.stored(texts) for mould, texts in copies.values())
        revisions = self._lab.etcd.revisions(b"/registry/pods")
        return {uid: revisions[mould.key(texts)] for uid, (mould, texts) in _pods(copies).items()}

    def _churn(self) -> None:
        """Some more pods come, run, finish and go."""
        self._copies = {}
        self._submit(Sort.BATCH, max(2, len(self._nodes) // 4))
        ran = (self._objects[uid] for uid in _pods(self._copies))
        self._news += (replace(seen, phase=PodPhase.SUCCEEDED) for seen in ran)
        self._settle()
        self._news += map(Gone, self._copies)
        self._settle()

    def _found(self) -> None:
        """What there is little of goes through the API."""
        api = self._lab.api
        api.create_all(map(objects.namespace, [manifests.TEAM, *TEAMS]))
        api.create_all([objects.device_class(), *map(queues.queue, TEAMS)])
        machines = (manifests.node(name, number) for number, name in enumerate(self._nodes))
        made = api.create_all([*machines, *map(manifests.resource_slice, self._nodes)])
        for kind in "Namespace", "PriorityClass", "DeviceClass", "Queue":
            listing = api.request("GET", api.path(kind))
            made += (
                e | {"apiVersion": listing["apiVersion"], "kind": kind} for e in listing["items"]
            )
        self._news += [*map(_normalize, made), Listed("")]

    def _submit(self, sort: Sort, pods: int) -> None:
        rng, teams, nodes = self._random, cycle(TEAMS), cycle(self._nodes)
        while pods:
            size = min(pods, rng.choice(SIZES[sort]))
            shape = Shape(sort, 500 * rng.randint(1, 6), 2 * rng.randint(1, 6))
            job = {manifests.TEAM: next(teams), manifests.JOB_UID: self._uid()}
            job[manifests.JOB] = f"job-{next(self._numbers):07}"
            if sort.is_gang:
                self._see(self._group_mould(size, None), job | {OWN_UID: self._uid()})
            for index in range(size):
                uid = self._uid()
                texts = job | {manifests.INDEX: f"{index:04}", manifests.POD_UID: uid, OWN_UID: uid}
                if sort is Sort.SERVICE:
                    texts[manifests.NODE] = next(nodes)
                    self._see(self._mould(manifests.pod, shape, True), texts)
                else:
                    self._arrive(shape, texts)
            pods -= size
            if len(self._news) >= EVENTS_PER_RECORD or not pods:
                self._settle()

    def _arrive(self, shape: Shape, texts: dict[str, str]) -> None:
        self._shapes[texts[OWN_UID]] = shape
        mould = self._mould(manifests.pod, shape, False)
        if shape.sort is Sort.BATCH and int(texts[manifests.INDEX]):  # It is like the one before.
            uid, name = texts[OWN_UID], f"{texts[manifests.JOB]}-{texts[manifests.INDEX]}"
            self._copies[uid] = Copy(mould, texts)
            self._news.append(replace(self._news[-1], uid=uid, name=name))
            return
        self._see(mould, texts)
        if shape.sort is Sort.TRAINING:
            self._see(self._mould(manifests.claim, False), texts | {OWN_UID: self._uid()})

    def _settle(self) -> None:
        """Until the cluster has done all that the scheduler asks."""
        scheduler, decisions = self.scheduler, []
        while self._news or decisions or scheduler.snapshots.under_way:
            news, self._news = self._news, []
            for start in range(0, len(news), EVENTS_PER_RECORD):
                self._observed.append(news[start : start + EVENTS_PER_RECORD])
            decisions = scheduler.round(time.time_ns() // 10**6).decisions
            for index, decision in enumerate(decisions):
                self._carry_out(DecisionId(scheduler.state.round, index), decision)

    def _carry_out(self, id: DecisionId, decision: Decision) -> None:
        if isinstance(decision, Placed):
            for placement in decision.placements:
                self._bind(placement)
            return
        if isinstance(decision, Reported):
            group = self._objects[decision.group.uid]
            mould = self._group_mould(group.minimum.count, decision)
            self._see(mould, self._copies[group.uid].texts)
        self._news.append(Applied(id))

    def _bind(self, placement: Placement) -> None:
        uid = placement.pod.uid
        texts = self._copies[uid].texts | {manifests.NODE: placement.node}
        for grant in placement.claims:
            (given,) = grant.allocation.devices
            own = {manifests.DEVICE: given.device, OWN_UID: grant.uid}
            self._see(self._mould(manifests.claim, True), texts | own)
        self._copies[uid] = Copy(self._mould(manifests.pod, self._shapes.pop(uid), True), texts)
        bound = replace(self._objects[uid], node=placement.node, bound_ms=_BOUND_MS)
        self._news += bound, replace(bound, phase=PodPhase.RUNNING)

    def _see(self, mould: Mould, texts: dict[str, str]) -> None:
        self._copies[texts[OWN_UID]] = Copy(mould, texts)
        self._news.append(_normalize(mould.served(texts)))

    def _make_mould(self, manifest: Callable[..., Json], *arguments: object) -> Mould:
        return Mould(self._lab, manifest(*arguments))

    def _group_mould(self, size: int, report: Reported | None) -> Mould:
        key = size, report and (report.progress, report.reason and report.reason.cause)
        if key not in self._group_moulds:
            status = report and volcano.group_status(report, manifests.JOB_UID, {})
            self._group_moulds[key] = Mould(self._lab, manifests.group(size, status))
        return self._group_moulds[key]

    def _uid(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128)))


def _pods(copies: dict[str, Copy]) -> dict[str, Copy]:
    return {uid: each for uid, each in copies.items() if each.mould.kind == "Pod"}


def _normalize(body: Json) -> Seen:
    return _NORMALIZE[body["apiVersion"], body["kind"]](body)
