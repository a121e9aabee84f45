"""A client that counts its writes. The log knows only of those that were given up."""

from collections.abc import Awaitable, Callable
from typing import ParamSpec, TypeVar

from prometheus_client import CollectorRegistry, Counter

from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError, Client

P = ParamSpec("P")
T = TypeVar("T")

_ROUTINE = NOT_FOUND, CONFLICT  # The object has moved on, and the next decision will follow it.


class Counted:
    def __init__(self, client: Client, registry: CollectorRegistry) -> None:
        self._writes = Counter(
            "reckon_writes", "Writes to the API server.", ("verb",), registry=registry
        )
        self._failures = Counter(
            "reckon_write_failures",
            "Those that failed, but for 404 and 409. Code 0 is no answer.",
            ("verb", "code"),
            registry=registry,
        )
        self.discover = client.discover
        self.list = client.list
        self.watch = client.watch
        self.get = client.get
        self.create = self._counted("create", client.create)
        self.patch = self._counted("patch", client.patch)
        self.delete = self._counted("delete", client.delete)
        self.bind = self._counted("bind", client.bind)

    def _counted(self, verb: str, write: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
        writes = self._writes.labels(verb)

        async def counted(*arguments: P.args, **options: P.kwargs) -> T:
            writes.inc()
            try:
                return await write(*arguments, **options)
            except ApiError as error:
                if error.status not in _ROUTINE:
                    self._failures.labels(verb, error.status).inc()
                raise

        return counted
