"""The simulated API server, as the `Client` that the connector expects."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from reckon.connectors.client import EXPIRED, NOT_FOUND, ApiError, Change, Json, Listing
from reckon.connectors.kinds import POD, Kind
from reckon.connectors.simulated.api.served import SERVED, served_kind, versions_of
from reckon.connectors.simulated.api.server import ApiServer, check_uid
from reckon.connectors.simulated.api.store import Write

# For each kind. A watch cannot begin before these, but one that has begun misses nothing.
REMEMBERED_CHANGES = 1000


@dataclass
class _Feed:
    history: deque[tuple[int, Change]] = field(default_factory=deque)
    forgotten_version: int = 0
    watchers: list[asyncio.Queue[Change]] = field(default_factory=list)


class SimulatedClient:
    def __init__(self, server: ApiServer) -> None:
        self._server = server
        self._feeds = {kind: _Feed() for kind in SERVED}
        server.store.listen(SERVED, self._publish)

    async def discover(self, kind: Kind) -> Kind | None:
        found = served_kind(kind.api_version, kind.name)
        return kind if found and kind.api_version in versions_of(found) else found

    async def list(self, kind: Kind) -> Listing:
        items = self._server.store.all(await _reach(kind))
        return Listing(items, str(self._server.store.version))

    async def watch(self, kind: Kind, version: str) -> AsyncIterator[Change]:
        feed = self._feeds[await _reach(kind)]
        after = int(version)
        if after < feed.forgotten_version:
            raise ApiError(EXPIRED, f"too old resource version: {after}")
        changes: asyncio.Queue[Change] = asyncio.Queue()
        for at, change in feed.history:
            if at > after:
                changes.put_nowait(change)
        feed.watchers.append(changes)
        try:
            while True:
                yield await changes.get()
        finally:
            feed.watchers.remove(changes)

    async def get(self, kind: Kind, namespace: str, name: str) -> Json:
        return self._server.get(await _reach(kind), namespace, name)

    async def create(self, kind: Kind, namespace: str, body: Json) -> Json:
        return self._server.create(await _reach(kind), namespace, body)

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
        kind = await _reach(kind)
        current = self._server.get(kind, namespace, name)
        return self._server.patch(kind, current, body, subresource, strategic)

    async def delete(self, kind: Kind, namespace: str, name: str, uid: str) -> None:
        current = await self.get(kind, namespace, name)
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


async def _reach(kind: Kind) -> Kind:
    """A request takes no time, but as on a network, other tasks run while it travels."""
    await asyncio.sleep(0)
    found = served_kind(kind.api_version, kind.name)
    if found is None or kind.api_version not in versions_of(found):
        raise ApiError(NOT_FOUND, f"{kind.plural} in {kind.api_version} are not served")
    return found
