"""Requests to the API server, whose answers go into the log as observations."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from reckon.connectors.applying.slots import Slots
from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError, Client, Json, NotServed
from reckon.connectors.clock import Clock
from reckon.connectors.dialects.status import Status
from reckon.connectors.kinds import Kind
from reckon.connectors.read_only import ReadOnly
from reckon.connectors.retry import persist
from reckon.connectors.ssh_keys import KeySource, fresh_keys
from reckon.connectors.translator import Translator
from reckon.connectors.watching.mirror import Mirror
from reckon.events.values import Ref

T = TypeVar("T")

URGENT_REQUESTS = 128  # etcd syncs writes in batches. More than this made it no quicker.
WAY_STEP_MS, LONGEST_WAY_MS = 50, 200
# Set to an object's resourceVersion so as to change that, which voids the writes on their way.
FENCE = "reckon.dev/fenced-at"


class Stale(Exception):
    """The cluster is no longer as the decision assumed, and the log has been told how."""


class Gateway:
    def __init__(
        self,
        client: Client,
        clock: Clock,
        mirror: Mirror,
        new_keys: KeySource = fresh_keys,
        hub: Client | None = None,
    ) -> None:
        self.client: Client = Translator(client)
        self.hub: Client | None = Translator(ReadOnly(hub)) if hub else None
        self.clock = clock
        self.mirror = mirror
        self.new_keys = new_keys
        self._slots = Slots(URGENT_REQUESTS)
        self.calm = self._slots.calm  # Set while nothing urgent is under way.
        self._urgent = 0  # Unlike the slots, this counts those that wait to be repeated,
        self._ended = 0  # and this those that are over.

    async def urgently(self, attempt: Callable[[bool], Awaitable[T]]) -> T:
        """`persist` for the writes on a pod's way to its node, which others make room for."""

        async def in_slot(repeat: bool) -> T:
            async with self._slots:
                return await attempt(repeat)

        self._urgent += 1
        try:
            return await persist(self.clock, in_slot)
        finally:
            self._urgent -= 1
            self._ended += 1

    async def make_way(self) -> None:
        """Wait a little while urgent writes queue for their turn."""
        for _ in range(LONGEST_WAY_MS // WAY_STEP_MS):
            if self._slots.crowded:
                await self.clock.sleep(WAY_STEP_MS)

    async def lull(self, duration_ms: int) -> None:
        """Returns when there has been no urgent write for so long."""
        while True:
            ended = self._ended
            await self.clock.sleep(duration_ms)
            if not self._urgent and ended == self._ended:
                return

    async def read(self, kind: Kind, ref: Ref) -> Json | None:
        """The object as it is now, or None if it is gone, whoever has its name."""
        try:
            found = await self.client.get(kind, ref.namespace, ref.name)
        except NotServed as error:
            # The API may come back with all its objects, so it is for the watcher to give up.
            if self.mirror.version(ref.uid):
                raise ApiError(CONFLICT, f"{kind.plural} are no longer served") from error
            return None
        except ApiError as error:
            if error.status != NOT_FOUND:
                raise
            found = None
        if found is not None and found["metadata"]["uid"] == ref.uid:
            self.mirror.answered(kind, found)
            return found
        self.mirror.deleted(kind, ref.uid)
        return None

    async def find(self, kind: Kind, namespace: str, name: str) -> Json | None:
        try:
            return await self.client.get(kind, namespace, name)
        except ApiError as error:
            if error.status != NOT_FOUND:
                raise
        return None

    async def create(self, kind: Kind, namespace: str, body: Json) -> Json:
        created = await self.client.create(kind, namespace, body)
        self.mirror.answered(kind, created)
        return created

    async def update(
        self, kind: Kind, ref: Ref, body: Json, *, subresource: str = "", strategic: bool = False
    ) -> Json:
        """Patch the object, provided that it is still as the mirror has it."""
        metadata = body.get("metadata", {}) | self.preconditions(ref)
        try:
            patched = await self.client.patch(
                kind,
                ref.namespace,
                ref.name,
                body | {"metadata": metadata},
                subresource=subresource,
                strategic=strategic,
            )
        except ApiError as error:
            if error.status == NOT_FOUND and await self.read(kind, ref) is None:
                raise Stale(f"{kind.name} {ref.name} is gone") from error
            raise
        self.mirror.answered(kind, patched)
        return patched

    async def edit_status(
        self, kind: Kind, ref: Ref, edit: Callable[[Status], None], repeat: bool
    ) -> None:
        """One attempt to write what `edit` changes, if anything.

        It needs no read: the mirror has the status that goes with the version that it has.
        """
        kind = self.mirror.served(kind)
        if repeat:
            await self.read(kind, ref)
        if ref.uid not in self.mirror.statuses:
            raise Stale(f"{kind.name} {ref.name} is gone")
        status = Status(*self.mirror.statuses[ref.uid], self.clock.now_ms(), kind.api_version)
        edit(status)
        if patch := status.patch():
            await self.update(kind, ref, {"status": patch}, subresource="status")

    async def delete(self, kind: Kind, ref: Ref) -> None:
        """Afterwards the mirror has the object as gone, or as going."""
        try:
            await self.client.delete(kind, ref.namespace, ref.name, ref.uid)
        except ApiError as error:
            if error.status not in (NOT_FOUND, CONFLICT) or await self.read(kind, ref):
                raise
        if self.mirror.version(ref.uid):
            await self.read(kind, ref)

    def fence(self, ref: Ref) -> Json:
        """A patch that is sure to change the object's version."""
        return {"metadata": {"annotations": {FENCE: self.mirror.version(ref.uid)}}}

    def preconditions(self, ref: Ref) -> Json:
        version = self.mirror.version(ref.uid)
        if version is None:
            raise Stale(f"{ref.name} is gone")
        return {"uid": ref.uid, "resourceVersion": version}
