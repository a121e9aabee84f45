"""A client that stops writing the moment that its process may no longer lead.

A process that wakes from a pause runs its waiting writes before it hears of anything else. One
that is already on its way cannot be held back, and is made harmless by its preconditions.
"""

import asyncio
from collections.abc import Callable

from reckon.connectors.client import Client, Json
from reckon.connectors.kinds import Kind


class Guarded:
    def __init__(self, client: Client, allowed: Callable[[], bool]) -> None:
        self._client = client
        self._allowed = allowed
        self.discover, self.list = client.discover, client.list
        self.watch, self.get = client.watch, client.get

    async def create(self, kind: Kind, namespace: str, body: Json) -> Json:
        await self._pass()
        return await self._client.create(kind, namespace, body)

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
        await self._pass()
        return await self._client.patch(
            kind, namespace, name, body, subresource=subresource, strategic=strategic
        )

    async def delete(self, kind: Kind, namespace: str, name: str, uid: str) -> None:
        await self._pass()
        await self._client.delete(kind, namespace, name, uid)

    async def bind(self, namespace: str, name: str, binding: Json) -> None:
        await self._pass()
        await self._client.bind(namespace, name, binding)

    async def _pass(self) -> None:
        if not self._allowed():
            # Until the end of the term cancels it. An error would be logged as the cluster's.
            await asyncio.Event().wait()
