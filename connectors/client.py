"""The small interface through which Reckon meets a cluster, real or simulated.

Objects are plain JSON. Whoever receives one may keep it and must not change it.
"""

from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple, Protocol

from reckon.connectors.kinds import Kind

Json = dict[str, Any]
Keep = Callable[[Json], Any]

FIELD_MANAGER = "reckon"

UNREACHABLE = 0
UNAUTHORIZED = 401
FORBIDDEN = 403
NOT_FOUND = 404
CONFLICT = 409
EXPIRED = 410
INVALID = 422
THROTTLED = 429
SERVER_ERROR = 500


class ApiError(Exception):
    """A request that did not succeed. With `UNREACHABLE` or a 5xx, it may still take effect."""

    def __init__(self, status: int, message: str, retry_after_ms: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after_ms = retry_after_ms

    @property
    def passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in (UNREACHABLE, UNAUTHORIZED, THROTTLED) or self.status >= SERVER_ERROR


class NotServed(ApiError):
    """It is not an object that is missing, but its whole kind, in the version that was asked."""

    def __init__(self, message: str) -> None:
        super().__init__(NOT_FOUND, message)


def whole(obj: Json) -> Json:
    return obj


class Listing(NamedTuple):
    items: list[Any]  # The objects, or what `keep` made of them.
    version: str


class Change(NamedTuple):
    type: str  # ADDED, MODIFIED, DELETED or BOOKMARK
    object: Json


class Client(Protocol):
    """Every method raises `ApiError` and none retries. Cluster-scoped kinds take namespace ""."""

    async def discover(self, kind: Kind) -> Kind | None:
        """The kind in this version if it is served, else in the cluster's favourite, or None."""

    async def list(self, kind: Kind, *, keep: Keep = whole) -> Listing:
        """Every object of a kind, in all namespaces, as of one moment.

        Each goes through `keep` as it arrives, so that a long list need never be in memory.
        """

    def watch(self, kind: Kind, version: str) -> AsyncIterator[Change]:
        """The changes after `version`. It may end at any time; `EXPIRED` means list again."""

    async def get(self, kind: Kind, namespace: str, name: str) -> Json: ...

    async def create(self, kind: Kind, namespace: str, body: Json) -> Json: ...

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
        """A JSON merge patch, or a strategic one.

        `metadata.resourceVersion` in the body is a precondition (`CONFLICT`); so is
        `metadata.uid`, which an API server refuses as `CONFLICT` or `INVALID`.
        """

    async def delete(self, kind: Kind, namespace: str, name: str, uid: str) -> None:
        """Delete the object if it still has this UID (`CONFLICT` otherwise), then what it owns."""

    async def bind(self, namespace: str, name: str, binding: Json) -> None:
        """Post a Binding. Its UID and resourceVersion are preconditions on the pod."""
