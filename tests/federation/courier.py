"""The steps of dispatch, taken by hand between two API servers, real or simulated."""

import asyncio

from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.steps import WRITERS
from reckon.connectors.dispatch.catalog import PORTABLES
from reckon.connectors.dispatch.routing import copy_of
from reckon.connectors.watching.mirror import Mirror
from reckon.events.federation import (
    CopyCreated,
    CopyDeleted,
    CopyStarted,
    CopyStatus,
    StatusReturned,
)
from reckon.events.jobs import JobRef, PodSetStart
from reckon.events.settings import Settings
from reckon.events.values import Labels, Ref

TICKET = "guest"
POLL_MS, DEADLINE_MS = 50, 30_000


class Courier:
    """For the hub's job of one kind and name. Each step has a connector that has just started."""

    def __init__(self, hub, member, clock, kind, name="j", hub_namespace="default"):
        self._hub, self._member, self._clock = hub, member, clock
        self._kind, self._name, self._home = kind, name, hub_namespace
        self._attempt = 0

    async def original(self):
        return await self._hub.get(self._kind, self._home, self._name)

    async def copy(self):
        return await self._member.get(self._kind, "default", self._name)

    async def creation(self, **fields):
        self._attempt += 1
        origin = self._ref(await self.original(), "default")
        return CopyCreated("east", "", "hub", origin, self._attempt, TICKET, **fields)

    async def starting(self, **selector):
        copy = await self.copy()
        pod_sets = PORTABLES[self._kind.key].pod_sets(copy)
        starts = tuple(PodSetStart(each.name, each.count, Labels(selector)) for each in pod_sets)
        return CopyStarted("east", "", self._ref(copy), self._attempt, TICKET, "cq", starts)

    async def create(self):
        await self.take(await self.creation())
        return await self.copy()

    async def start(self, **selector):
        await self.take(await self.starting(**selector))
        return await self.copy()

    async def delete(self):
        await self.take(CopyDeleted("east", "", self._ref(await self.copy())))

    async def bring_back(self, status=None):
        """The copy's status, or this one. Returns what the hub's job then shows."""
        status = CopyStatus(copy_of(await self.copy()).status) if status is None else status
        step = StatusReturned("hub", "", self._ref(await self.original()), "east", status)
        await self._take(Gateway(self._hub, self._clock, Mirror({})), step)
        return (await self.original()).get("status", {})

    async def take(self, step, member=None):
        hub = _Relocated(self._hub, self._home)
        await self._take(Gateway(member or self._member, self._clock, Mirror({}), hub=hub), step)

    async def until(self, test):
        """Of the copy's status."""
        deadline_ms = self._clock.now_ms() + DEADLINE_MS
        while not test(status := (await self.copy()).get("status", {})):
            assert self._clock.now_ms() < deadline_ms, status
            await self._clock.sleep(POLL_MS)

    async def _take(self, gateway, step):
        await WRITERS[type(step)](gateway, EventPoster(gateway, asyncio.Event()), Settings(), step)

    def _ref(self, job, namespace=None):
        metadata = job["metadata"]
        ref = Ref(metadata["uid"], namespace or metadata["namespace"], self._name)
        return JobRef(self._kind.key, ref, metadata["generation"])


class _Relocated:
    """Shows one namespace as `default`, so that one real API server can play both parts."""

    def __init__(self, client, namespace):
        self._client, self._namespace = client, namespace

    def __getattr__(self, name):
        return getattr(self._client, name)

    async def get(self, kind, namespace, name):
        found = await self._client.get(kind, self._namespace, name)
        return found | {"metadata": found["metadata"] | {"namespace": namespace}}
