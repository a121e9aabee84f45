"""Keeps this node's pool of ResourceSlices equal to the inventory.

A slice is never edited. Any difference is mended by creating the whole pool under a higher
generation, which makes schedulers disregard the older slices, and then deleting those.
"""

import logging
from collections.abc import Iterable

from reckon.connectors.client import CONFLICT, INVALID, NOT_FOUND, ApiError, Client, Json
from reckon.connectors.driver.inventory import Inventory
from reckon.connectors.driver.slices import GATES, dropped_fields, layouts
from reckon.connectors.kinds import NODE, RESOURCE_SLICE

logger = logging.getLogger(__name__)

LONGEST_NAME_STEM = 57  # The server keeps 58 characters of a `generateName`.


class Publisher:
    """Methods raise `ApiError`, and may be called again whatever became of their writes."""

    def __init__(self, client: Client, node: str, inventory: Inventory) -> None:
        selector = f"spec.nodeName={node},spec.driver={inventory.driver}"
        self.own_slices = RESOURCE_SLICE._replace(selector=selector)
        self._client = client
        self._node = node
        self._inventory = inventory
        self._generation = 0
        self._published: set[tuple[str, int]] = set()

    async def publish(self, inventory: Inventory) -> None:
        """If the server refuses this inventory, the one before it stays published."""
        await self._replace(await self._list(), inventory)

    async def repair(self, watched: Iterable[Json]) -> None:
        """Publish again if a slice was deleted, edited or added."""
        if self._intact(watched):
            return
        found = await self._list()  # The watch may only be behind our own writes.
        if not self._intact(found):
            await self._replace(found, self._inventory)

    def _intact(self, slices: Iterable[Json]) -> bool:
        return set(map(_revision, slices)) == self._published

    async def _list(self) -> list[Json]:
        return (await self._client.list(self.own_slices)).items

    async def _replace(self, old: list[Json], inventory: Inventory) -> None:
        # Read each time: slices that name an earlier Node of this name would be collected.
        node = await self._client.get(NODE, "", self._node)
        seen = [found["spec"]["pool"]["generation"] for found in old]
        self._generation = max([self._generation, *seen]) + 1
        created = await self._create_pool(node["metadata"]["uid"], inventory)
        self._inventory = inventory
        self._published = set(map(_revision, created))
        await self._delete(old)
        logger.info(
            "published generation %d: devices %d, slices %d",
            self._generation,
            len(inventory.devices),
            len(created),
        )

    async def _create_pool(self, node_uid: str, inventory: Inventory) -> list[Json]:
        refusals = []
        for contents in layouts(inventory):
            bodies = [self._slice(node_uid, contents, n) for n in range(len(contents))]
            try:
                return await self._create_all(bodies)
            except ApiError as error:
                if error.status != INVALID:
                    raise
                refusals.append(str(error))
        raise ApiError(INVALID, "; and with the counters in slices apart: ".join(refusals))

    async def _create_all(self, bodies: list[Json]) -> list[Json]:
        created: list[Json] = []
        try:
            for body in bodies:
                created.append(await self._client.create(RESOURCE_SLICE, "", body))
        except ApiError:
            await self._delete(created)  # Half a generation would hide the whole one before it.
            raise
        for field in sorted(set(dropped_fields(bodies, created))):
            logger.warning(
                "the API server dropped `%s` from the slices, so schedulers will not heed it: "
                "turn on its feature gate %s, if this Kubernetes has it",
                field,
                GATES[field],
            )
        return created

    def _slice(self, node_uid: str, contents: list[Json], position: int) -> Json:
        driver = self._inventory.driver
        # Allocators try slices in the order of their names.
        stem = f"{position:03}-{driver}-{self._node}"[:LONGEST_NAME_STEM].rstrip(".")
        owner = {"apiVersion": "v1", "kind": "Node", "name": self._node, "uid": node_uid}
        pool = {
            "name": self._node,
            "generation": self._generation,
            "resourceSliceCount": len(contents),
        }
        return {
            "apiVersion": RESOURCE_SLICE.api_version,
            "kind": RESOURCE_SLICE.name,
            "metadata": {
                "generateName": f"{stem}-",
                "ownerReferences": [owner | {"controller": True}],
            },
            "spec": {"driver": driver, "nodeName": self._node, "pool": pool} | contents[position],
        }

    async def _delete(self, slices: list[Json]) -> None:
        for metadata in (found["metadata"] for found in slices):
            try:
                await self._client.delete(RESOURCE_SLICE, "", metadata["name"], metadata["uid"])
            except ApiError as error:
                if error.status not in (NOT_FOUND, CONFLICT):
                    raise


def _revision(found: Json) -> tuple[str, int]:
    """The server raises `metadata.generation` whenever the spec is edited."""
    return found["metadata"]["uid"], found["metadata"]["generation"]
