"""The life that every kind of job has, told once for the simulated and for a real API server.

The story plays the user and the job's controller. There are no pods.
"""

import asyncio
import json
from contextlib import suppress

from reckon.connectors.client import NOT_FOUND, ApiError
from reckon.connectors.jobs import names
from reckon.connectors.kinds import EVENT, LOCAL_QUEUE, WORKLOAD
from reckon.events.settings import Settings
from reckon.service import Service
from tests.jobs import objects
from tests.jobs.objects import holding
from tests.jobs.samples import sample_of
from tests.scenario import meta

SETTINGS = Settings(webhooks=True)
POLL_MS = 50
DEADLINE_MS = 60_000
_FLAVOR_LABEL = json.dumps(objects.ZONE)[1:-1]


def queues():
    """Quota that needs no nodes. Its LocalQueue is the story's to create."""
    flavor = meta(objects.flavor(), annotations={"reckon.dev/require-fit": "never"})
    return [flavor, objects.cluster_queue(cpu=1000)]


class Story:
    def __init__(self, client, clock, adapter, name="j"):
        self._client, self._clock, self._adapter, self._name = client, clock, adapter, name
        self._sample = sample_of(adapter)
        self._queue = f"{name}-queue"
        self.job = self.workload = None

    async def tell(self):
        await self.is_held_and_mirrored()
        await self.starts_on_its_flavor()
        await self.is_restored_when_evicted()
        await self.is_stopped_when_its_workload_is_deleted()
        if self._sample.succeeded:
            await self.finishes(self._sample.succeeded, "Succeeded")

    async def is_held_and_mirrored(self):
        body = meta(self._sample.job, name=self._name, labels={names.QUEUE: self._queue})
        self._adapter.set_suspended(body := json.loads(json.dumps(body)), True)
        self.job = await self._client.create(self._adapter.kind, "default", body)
        await self.until("it has a Workload", lambda: self.workload)
        metadata, spec, uid = self.workload["metadata"], self.workload["spec"], self._uid
        assert metadata["labels"] == {names.JOB_UID: uid}
        assert [(o["uid"], o["controller"]) for o in metadata["ownerReferences"]] == [(uid, True)]
        assert [(p["name"], p["count"]) for p in spec["podSets"]] == [*self._sample.counts.items()]
        assert (spec["queueName"], spec["priority"]) == (self._queue, 0)
        assert self._suspended

    async def starts_on_its_flavor(self):
        await self._client.create(LOCAL_QUEUE, "default", objects.local_queue(self._queue))
        await self._runs()

    async def is_restored_when_evicted(self):
        pod_sets = self.workload["spec"]["podSets"]
        await self.activate(False)
        await self.until("it is suspended", lambda: self._suspended)
        assert "QuotaReserved" in holding(self.workload)
        await self.mark(self._sample.idle)
        await self.has_given_all_back()
        await self.activate(True)
        await self._runs()
        assert self.workload["spec"]["podSets"] == pod_sets

    async def is_stopped_when_its_workload_is_deleted(self):
        old = self.workload["metadata"]
        await self._client.delete(WORKLOAD, "default", old["name"], old["uid"])
        await self.until("it is suspended", lambda: self._suspended)
        await self.mark(self._sample.idle)
        await self.until("it has another Workload", lambda: self.workload)
        assert _FLAVOR_LABEL not in json.dumps(self.workload["spec"])
        await self._runs()

    async def finishes(self, status, reason):
        await self.mark(status)
        await self.until("it has finished", lambda: "Finished" in holding(self.workload))
        assert holding(self.workload)["Finished"] == reason

    async def has_given_all_back(self):
        await self.until("its quota is back", lambda: "QuotaReserved" not in holding(self.workload))
        await self.until("it is restored", lambda: self._count(_FLAVOR_LABEL) == 0)
        assert self._count(names.WORKLOAD) == self._count(objects.SPOT["key"]) == 0
        assert self._suspended

    async def activate(self, active):
        patch = {"spec": {"active": active}}
        await self._client.patch(WORKLOAD, "default", self._workload_name, patch)

    async def mark(self, status):
        kind, patch = self._adapter.kind, {"status": status}
        await self._client.patch(kind, "default", self._name, patch, subresource="status")

    async def until(self, what, check):
        for _ in range(DEADLINE_MS // POLL_MS):
            self.job = await self._client.get(self._adapter.kind, "default", self._name)
            try:
                self.workload = await self._client.get(WORKLOAD, "default", self._workload_name)
            except ApiError as error:
                if error.status != NOT_FOUND:
                    raise
                self.workload = None
            if check():
                return
            await self._clock.sleep(POLL_MS)
        raise AssertionError(f"never so: {what}\n{self.job}\n{self.workload}")

    async def _runs(self):
        await self.until("it is started", lambda: not self._suspended)
        assert "Admitted" in holding(self.workload)
        for added in (_FLAVOR_LABEL, objects.SPOT["key"], names.POD_SET, self._workload_name):
            assert self._count(added) >= len(self._sample.counts), added
        await self.mark(self._sample.running)
        await self.until("it is ready", lambda: "PodsReady" in holding(self.workload))
        assert holding(self.workload)["PodsReady"] == "Started"

    def _count(self, text):
        return json.dumps(self.job["spec"]).count(text)

    @property
    def _suspended(self):
        return self._adapter.is_suspended(self.job)

    @property
    def _uid(self):
        return self.job["metadata"]["uid"]

    @property
    def _workload_name(self):
        return names.workload_name(self._adapter.kind, self._name, self._uid)


class OneWrite:
    """A client whose process is killed as soon as one of its writes has taken effect."""

    def __init__(self, client):
        self._client = client
        self.killed = asyncio.Event()

    def __getattr__(self, method):
        send = getattr(self._client, method)
        if method not in ("create", "patch", "delete", "bind"):
            return send

        async def write(kind, *arguments, **options):
            if not self.killed.is_set():
                answer = await send(kind, *arguments, **options)
                if kind == EVENT or getattr(kind, "name", "").endswith("Queue"):
                    return answer
                self.killed.set()
            return await asyncio.Future()

        return write


async def serve(client, clock, store, crashing=False, settings=SETTINGS):
    while crashing:
        doomed = OneWrite(client)
        await alongside(Service(doomed, clock, store, settings).run(), doomed.killed.wait())
    await Service(client, clock, store, settings).run()


async def alongside(service, story):
    """Returns when the story is over, and raises what either of them raises."""
    tasks = [asyncio.ensure_future(each) for each in (service, story)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            if task.cancel():
                with suppress(asyncio.CancelledError):
                    await task
