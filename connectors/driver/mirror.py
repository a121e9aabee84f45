"""A local copy of the few objects of one kind that matter to this node."""

import logging
from collections.abc import Callable
from typing import NoReturn

from reckon.connectors.client import EXPIRED, ApiError, Client, Json
from reckon.connectors.clock import Clock
from reckon.connectors.kinds import Kind

logger = logging.getLogger(__name__)

RELIST_DELAY_MS = 2_000


class Mirror:
    def __init__(self, kind: Kind, wanted: Callable[[Json], object] = bool) -> None:
        self.objects: dict[str, Json] = {}
        self._kind = kind
        self._wanted = wanted

    async def follow(self, client: Client, clock: Clock) -> NoReturn:
        while True:
            try:
                await self._list_and_watch(client)
            except ApiError as error:
                if error.status != EXPIRED:
                    logger.warning("cannot watch %s: %s", self._kind.plural, error)
                await clock.sleep(max(RELIST_DELAY_MS, error.retry_after_ms))

    async def _list_and_watch(self, client: Client) -> NoReturn:
        items, version = await client.list(self._kind)
        self.objects = {item["metadata"]["uid"]: item for item in items if self._wanted(item)}
        del items  # It may be every claim of the cluster, and this call lasts.
        while True:
            async for change, found in client.watch(self._kind, version):
                version = found["metadata"]["resourceVersion"]
                if change == "BOOKMARK":
                    continue
                if change != "DELETED" and self._wanted(found):
                    self.objects[found["metadata"]["uid"]] = found
                else:
                    self.objects.pop(found["metadata"]["uid"], None)
