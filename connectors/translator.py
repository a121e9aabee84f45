"""A client that makes every cluster look as if it served the versions that Reckon models."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from reckon.connectors.client import (
    CONFLICT,
    ApiError,
    Change,
    Client,
    Json,
    Keep,
    Listing,
    NotServed,
    whole,
)
from reckon.connectors.kinds import Kind
from reckon.connectors.versions import best_served, from_model, is_converted, readable, to_model

T = TypeVar("T")


class Translator:
    """It keeps to a version until that is no longer served, or the kind is listed again.

    A version that has gone never looks like an object that has gone: the request is made again
    in the new version or, where the caller chose the version, is a `CONFLICT`.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._spoken: dict[str, str] = {}  # The apiVersion, by the kind's key.

    async def discover(self, kind: Kind) -> Kind | None:
        if not is_converted(kind):
            return await self._client.discover(kind)
        served = await best_served(self._client, kind)
        return kind if served and served.api_version in readable(kind) else served

    async def list(self, kind: Kind, *, keep: Keep = whole) -> Listing:
        if not is_converted(kind):
            return await self._client.list(kind, keep=keep)

        async def request(served: Kind) -> Listing:
            listing = await self._client.list(served, keep=lambda obj: keep(to_model(served, obj)))
            self._spoken[kind.key] = served.api_version
            return listing

        return await self._negotiate(kind, request, afresh=True)

    def watch(self, kind: Kind, version: str) -> AsyncIterator[Change]:
        served = self._served(kind)
        changes = self._client.watch(served, version)
        if served == kind:
            return changes
        return (Change(verb, to_model(served, obj)) async for verb, obj in changes)

    async def get(self, kind: Kind, namespace: str, name: str) -> Json:
        async def request(served: Kind) -> Json:
            return to_model(served, await self._client.get(served, namespace, name))

        return await self._negotiate(kind, request)

    async def create(self, kind: Kind, namespace: str, body: Json) -> Json:
        async def request(served: Kind) -> Json:
            created = await self._client.create(served, namespace, from_model(served, body))
            return to_model(served, created)

        return await self._negotiate(kind, request)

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
        async def request(served: Kind) -> Json:
            spelt = from_model(served, body)
            patched = await self._client.patch(
                served, namespace, name, spelt, subresource=subresource, strategic=strategic
            )
            return to_model(served, patched)

        return await self._negotiate(kind, request)

    async def delete(self, kind: Kind, namespace: str, name: str, uid: str) -> None:
        await self._negotiate(kind, lambda to: self._client.delete(to, namespace, name, uid))

    async def bind(self, namespace: str, name: str, binding: Json) -> None:
        await self._client.bind(namespace, name, binding)

    def _served(self, kind: Kind) -> Kind:
        spoken = self._spoken.get(kind.key)
        return kind._replace(api_version=spoken) if spoken else kind

    async def _negotiate(
        self, kind: Kind, request: Callable[[Kind], Awaitable[T]], afresh: bool = False
    ) -> T:
        tried = kind if afresh else self._served(kind)
        try:
            return await request(tried)
        except NotServed as error:
            served = await best_served(self._client, kind)
            if not is_converted(kind) and served and served != tried:
                text = f"{kind.plural} are now served in {served.api_version}"
                raise ApiError(CONFLICT, text) from error
            if not (is_converted(kind) and served and served.api_version in readable(kind)):
                raise
        self._spoken[kind.key] = served.api_version
        try:
            return await request(served)
        except NotServed as error:  # In mid-upgrade, each request may reach another release.
            text = f"the API servers disagree on whether they serve {served.api_version}"
            raise ApiError(CONFLICT, text) from error
