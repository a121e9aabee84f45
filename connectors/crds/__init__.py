"""Our definitions of the custom resources that Reckon serves, and their installation."""

import asyncio
from collections.abc import AsyncIterator
from importlib.resources import files

import yaml

from reckon.connectors.client import CONFLICT, NOT_FOUND, UNREACHABLE, ApiError, Client, Json
from reckon.connectors.clock import Clock
from reckon.connectors.kinds import CRD, QUEUE, Kind
from reckon.events.queues import DEFAULT_QUEUE, ROOT_QUEUE

ESTABLISH_MS = 30_000
POLL_MS = 100
STANDING_QUEUES: dict[str, Json] = {
    ROOT_QUEUE: {"weight": 1, "reclaimable": False},
    DEFAULT_QUEUE: {"weight": 1, "reclaimable": True, "parent": ROOT_QUEUE},
}


def definitions() -> list[Json]:
    """A file holds one, or several under `definitions` so that they can share anchors."""
    paths = (each for each in files(__name__).iterdir() if each.name.endswith(".yaml"))
    documents = (yaml.safe_load(path.read_text("utf-8")) for path in sorted(paths, key=str))
    header = {"apiVersion": CRD.api_version, "kind": CRD.name}
    return [header | each for found in documents for each in found.get("definitions", [found])]


def kind_of(definition: Json) -> Kind:
    spec, names = definition["spec"], definition["spec"]["names"]
    version = f"{spec['group']}/{spec['versions'][0]['name']}"
    return Kind(version, names["kind"], names["plural"], spec["scope"] == "Namespaced")


def standing_queue(name: str) -> Json:
    header = {"apiVersion": QUEUE.api_version, "kind": QUEUE.name}
    return header | {"metadata": {"name": name}, "spec": STANDING_QUEUES[name]}


async def install(
    client: Client, clock: Clock, *, queues: bool = True
) -> AsyncIterator[tuple[str, bool]]:
    """Create what is missing. Yields each name, once usable, and whether it is new."""
    wanted = definitions()
    created = [await _create(client, CRD, definition) for definition in wanted]
    for definition, is_new in zip(wanted, created, strict=True):
        await _until_served(client, clock, definition)
        yield definition["metadata"]["name"], is_new
    if not queues:
        return
    # Together, since the API server holds each write to a new kind for two seconds.
    creations = (_create(client, QUEUE, standing_queue(name)) for name in STANDING_QUEUES)
    for name, is_new in zip(STANDING_QUEUES, await asyncio.gather(*creations), strict=True):
        yield f"queue/{name}", is_new


async def _create(client: Client, kind: Kind, body: Json) -> bool:
    try:
        await client.get(kind, "", body["metadata"]["name"])
        return False
    except ApiError as error:
        if error.status != NOT_FOUND:
            raise
    try:
        await client.create(kind, "", body)
    except ApiError as error:
        if error.status != CONFLICT:
            raise
        return False
    return True


async def _until_served(client: Client, clock: Clock, definition: Json) -> None:
    """In any version: somebody else's definition may be older than ours."""
    kind = kind_of(definition)
    deadline_ms = clock.now_ms() + ESTABLISH_MS
    while not await client.discover(kind):
        if clock.now_ms() > deadline_ms:
            raise ApiError(UNREACHABLE, f"the CRD for {kind.plural} is there, but is not served")
        await clock.sleep(POLL_MS)
