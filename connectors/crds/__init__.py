"""Our definitions of the custom resources that Reckon serves, and their installation."""

from collections.abc import AsyncIterator
from importlib.resources import files

import yaml

from reckon.connectors.client import CONFLICT, NOT_FOUND, UNREACHABLE, ApiError, Client, Json
from reckon.connectors.clock import Clock
from reckon.connectors.kinds import CRD, Kind

ESTABLISH_MS = 30_000
POLL_MS = 100


def definitions() -> list[Json]:
    found = (each for each in files(__name__).iterdir() if each.name.endswith(".yaml"))
    return [yaml.safe_load(each.read_text("utf-8")) for each in sorted(found, key=str)]


async def install(client: Client, clock: Clock) -> AsyncIterator[tuple[str, bool]]:
    """Create those that are missing. Yields each name, once usable, and whether it is new."""
    for definition in definitions():
        created = await _create(client, definition)
        await _until_served(client, clock, definition)
        yield definition["metadata"]["name"], created


async def _create(client: Client, definition: Json) -> bool:
    try:
        await client.get(CRD, "", definition["metadata"]["name"])
        return False
    except ApiError as error:
        if error.status != NOT_FOUND:
            raise
    try:
        await client.create(CRD, "", definition)
    except ApiError as error:
        if error.status != CONFLICT:
            raise
        return False
    return True


async def _until_served(client: Client, clock: Clock, definition: Json) -> None:
    spec, names = definition["spec"], definition["spec"]["names"]
    version = f"{spec['group']}/{spec['versions'][0]['name']}"
    kind = Kind(version, names["kind"], names["plural"], spec["scope"] == "Namespaced")
    deadline_ms = clock.now_ms() + ESTABLISH_MS
    while await client.discover(kind) != kind:
        if clock.now_ms() > deadline_ms:
            raise ApiError(UNREACHABLE, f"the CRD for {kind.plural} does not serve {version}")
        await clock.sleep(POLL_MS)
