"""The simulated API server, as the `Client` that the connector expects."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from reckon.connectors.client import (
    EXPIRED,
    UNREACHABLE,
    ApiError,
    Change,
    Json,
    Keep,
    Listing,
    NotServed,
    whole,
)
from reckon.connectors.kinds import POD, Kind
from reckon.connectors.simulated.api.served import SERVED, served_kind, versions_of
from reckon.connectors.simulated.api.server import ApiServer, check_uid
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.versions import from_model, to_model

# For each kind. A watch cannot begin before these, but one that has begun misses nothing.
REMEMBERED_CHANGES = 1000


@dataclass
class _Feed:
    history: deque[tuple[int, Change]] = field(default_factory=deque)
    forgotten_version: int = 0
    watchers: list[asyncio.Queue[Change | None]] = field(default_factory=list)


class SimulatedClient:
    def __init__(self, server: ApiServer) -> None:
        self._server = server
        self._feeds = {kind: _Feed() for kind in SERVED}
        self._offered: dict[Kind, tuple[str, ...]] = {}
        self.reachable = True
        server.store.listen(SERVED, self._publish)

    def cut_off(self) -> None:
        """Watches end and requests fail, while the cluster itself goes on."""
        self.reachable = False
        for watcher in (each for feed in self._feeds.values() for each in feed.watchers):
            watcher.put_nowait(None)

    def bring_back(self) -> None:
        self.reachable = True

    def serve(self, kind: Kind, *api_versions: str) -> None:
        """From now on only in these versions, the favourite first. As in an upgrade, the kind's
        watches end and its objects stay."""
        self._offered[kind] = api_versions
        for watcher in self._feeds[kind].watchers:
            watcher.put_nowait(None)

    async def discover(self, kind: Kind) -> Kind | None:
        self._check_reachable()
        _, offered = self._versions(kind)
        if kind.api_version in offered:
            return kind
        return kind._replace(api_version=offered[0]) if offered else None

    async def list(self, kind: Kind, *, keep: Keep = whole) -> Listing:
        items = self._server.store.all(await self._reach(kind))
        kept = [keep(from_model(kind, each)) for each in items]
        return Listing(kept, str(self._server.store.version))

    async def watch(self, kind: Kind, version: str) -> AsyncIterator[Change]:
        feed = self._feeds[await self._reach(kind)]
        after = int(version)
        if after < feed.forgotten_version:
            raise ApiError(EXPIRED, f"too old resource version: {after}")
        changes: asyncio.Queue[Change | None] = asyncio.Queue()
        for at, change in feed.history:
            if at > after:
                changes.put_nowait(change)
        feed.watchers.append(changes)
        try:
            while made := await changes.get():
                yield Change(made.type, from_model(kind, made.object))
        finally:
            feed.watchers.remove(changes)

    async def get(self, kind: Kind, namespace: str, name: str) -> Json:
        return from_model(kind, self._server.get(await self._reach(kind), namespace, name))

    async def create(self, kind: Kind, namespace: str, body: Json) -> Json:
        kept = await self._reach(kind)
        return from_model(kind, self._server.create(kept, namespace, to_model(kind, body)))

    async def patch(
        self,
        kind: Kind,
        namespace: str,
        name: str,
        body: Json,
        *,
        subresource: str = "",
        strategic: bool = False,
    ) -> Json:
        kept = await self._reach(kind)
        current = self._server.get(kept, namespace, name)
        patched = self._server.patch(kept, current, to_model(kind, body), subresource, strategic)
        return from_model(kind, patched)

    async def delete(self, kind: Kind, namespace: str, name: str, uid: str) -> None:
        current = self._server.get(await self._reach(kind), namespace, name)
        check_uid(current, uid)
        self._server.delete(current)

    async def bind(self, namespace: str, name: str, binding: Json) -> None:
        self._server.bind(await self.get(POD, namespace, name), binding)

    def _publish(self, write: Write) -> None:
        feed = self._feeds[write.kind]
        verb = "DELETED" if write.new is None else "MODIFIED" if write.old else "ADDED"
        change = Change(verb, write.latest)
        feed.history.append((self._server.store.version, change))
        if len(feed.history) > REMEMBERED_CHANGES:
            feed.forgotten_version = feed.history.popleft()[0]
        for watcher in feed.watchers:
            watcher.put_nowait(change)

    def _versions(self, kind: Kind) -> tuple[Kind | None, tuple[str, ...]]:
        found = served_kind(kind.api_version, kind.name)
        return found, self._offered.get(found, versions_of(found)) if found else ()

    def _check_reachable(self) -> None:
        if not self.reachable:
            raise ApiError(UNREACHABLE, "the cluster is cut off")

    async def _reach(self, kind: Kind) -> Kind:
        """A request takes no time, but as on a network, other tasks run while it travels."""
        await asyncio.sleep(0)
        self._check_reachable()
        found, offered = self._versions(kind)
        if found is None or kind.api_version not in offered:
            raise NotServed(f"{kind.plural} in {kind.api_version} are not served")
        return found
