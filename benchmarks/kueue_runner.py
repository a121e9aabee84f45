"""Playing a workload file of Kueue's scheduler performance test, in the part of its runner.

Workloads have no owner and no pods. Each is created on time, and is finished when it has been
admitted for its running time. All figures and checks come from one watch.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from reckon.connectors import kubernetes
from reckon.connectors.client import CONFLICT, ApiError, Client
from reckon.connectors.kinds import WORKLOAD
from tests.lab import Json, objects, queues
from tests.lab.queues import holds

PATIENCE_S = 120
FINISHED = {"type": "Finished", "status": "True", "reason": "Succeeded", "message": "Time is up"}


class Queue(NamedTuple):
    name: str  # Also that of its namespace and its LocalQueue.
    cohort: str
    spec: Json


@dataclass
class Life:
    queue: Queue
    template: Json
    latest: Json | None = None
    created: float = 0
    admitted: float = 0  # The last time.
    running: bool = False
    has_quota: bool = False
    finished: bool = False


def queues_of(config: Json) -> Iterator[Queue]:
    for cohorts in config["cohorts"]:
        for cohort in (f"{cohorts['className']}-{n}" for n in range(cohorts["count"])):
            for index, spec in enumerate(cohorts["queuesSets"]):
                for n in range(spec["count"]):
                    yield Queue(f"{spec['className']}-{index}-{n}-{cohort}", cohort, spec)


def manifests(queue: Queue) -> list[Json]:
    quota = {key: queue.spec[key] for key in ("nominalQuota", "borrowingLimit")}
    policy = {key: queue.spec[key] for key in ("reclaimWithinCohort", "withinClusterQueue")}
    return [
        objects.namespace(queue.name),
        queues.cluster_queue(
            queue.name, {"cpu": quota}, cohortName=queue.cohort, preemption=policy
        ),
        queues.local_queue(queue.name, queue.name),
    ]


class Runner:
    def __init__(self, played: list[Queue], scaled: Callable[[int], int]) -> None:
        self.lives: dict[tuple[str, str], Life] = {}
        self.admissions = self.evictions = 0
        self.began = self.ended = 0.0
        self._series = [
            (queue, index, each, scaled(each["count"]))
            for queue in played
            for index, each in enumerate(queue.spec["workloadsSets"])
        ]
        self._left = sum(count * len(each["workloads"]) for _, _, each, count in self._series)
        self._free: Counter[str] = Counter()
        for queue in played:
            self._free[queue.name] = queue.spec["nominalQuota"] + queue.spec["borrowingLimit"]
            self._free[queue.cohort] += queue.spec["nominalQuota"]

    async def play(self, kubeconfig: Path, check: Callable[[], None]) -> None:
        """Returns when all have finished. `check` may raise."""
        async with kubernetes.connect(kubeconfig) as client, asyncio.TaskGroup() as tasks:
            self._client: Client = client
            self._tasks = tasks
            following = tasks.create_task(self._follow((await client.list(WORKLOAD)).version))
            self.began = self.ended = time.monotonic()
            for series in self._series:
                tasks.create_task(self._create(*series))
            while self._left:
                check()
                assert time.monotonic() - self.ended < PATIENCE_S, f"{self._left} never finish"
                await asyncio.sleep(0.2)
            following.cancel()

    async def _create(self, queue: Queue, index: int, series: Json, count: int) -> None:
        for number, template in enumerate(series["workloads"] * count):
            await asyncio.sleep(series["creationIntervalMs"] / 1000)
            name, requests = f"{template['className']}-{index}-{number}", template["request"]
            container = {"name": "main", "resources": {"requests": {"cpu": requests}}}
            spec = {"containers": [container], "restartPolicy": "Never"}
            self.lives[queue.name, name] = Life(queue, template)
            body = queues.workload(name, queue.name, spec, priority=template["priority"])
            await self._client.create(WORKLOAD, queue.name, body)

    async def _follow(self, version: str) -> None:
        while True:
            try:
                async for change in self._client.watch(WORKLOAD, version):
                    version = change.object["metadata"]["resourceVersion"]
                    if change.type != "BOOKMARK":
                        self._see(change.object)
            except ApiError as error:
                if not error.passing:  # After a watch that has expired, nothing can be counted.
                    raise

    def _see(self, body: Json) -> None:
        life = self.lives[body["metadata"]["namespace"], body["metadata"]["name"]]
        now, finished = time.monotonic(), holds(body, "Finished")
        life.latest, life.created = body, life.created or now
        self._charge(life, holds(body, "QuotaReserved") and not finished)
        running = life.has_quota and holds(body, "Admitted") and not holds(body, "Evicted")
        if running and not life.running:
            life.admitted, self.admissions = now, self.admissions + 1
            self._tasks.create_task(self._finish(life, now))
        self.evictions += life.running and not (running or finished)
        if finished and not life.finished:
            self._left, self.ended = self._left - 1, now
        life.running, life.finished = running, finished

    def _charge(self, life: Life, has_quota: bool) -> None:
        for account in (life.queue.name, life.queue.cohort):
            self._free[account] -= (has_quota - life.has_quota) * life.template["request"]
            assert self._free[account] >= 0, f"{account} is over its quota"
        life.has_quota = has_quota

    async def _finish(self, life: Life, admitted: float) -> None:
        """Unless it is evicted first."""
        await asyncio.sleep(life.template["runtimeMs"] / 1000)
        while life.running and life.admitted == admitted:
            metadata, conditions = life.latest["metadata"], life.latest["status"]["conditions"]
            stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            body = {
                "metadata": {"resourceVersion": metadata["resourceVersion"]},
                "status": {"conditions": [*conditions, FINISHED | {"lastTransitionTime": stamp}]},
            }
            where = metadata["namespace"], metadata["name"]
            try:
                await self._client.patch(WORKLOAD, *where, body, subresource="status")
                return
            except ApiError as error:
                if error.status != CONFLICT:
                    raise
            await asyncio.sleep(0.05)
