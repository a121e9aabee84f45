"""Applying and releasing brakes. It takes only the API server, so it works while Reckon is down."""

from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError, Client
from reckon.connectors.dialects.brake import brake_body, normalize_brake
from reckon.connectors.kinds import BRAKE
from reckon.events.incidents import BrakeSeen, Pause

__all__ = ["brake_body", "release", "set_brake", "standing"]


async def set_brake(client: Client, name: str, pause: Pause, reason: str) -> None:
    """Create it, or change the one of that name. Any other stands as it is."""
    body = brake_body(name, pause, reason)
    try:
        await client.create(BRAKE, "", body)
    except ApiError as error:
        if error.status != CONFLICT:
            raise
        await client.patch(BRAKE, "", name, {"spec": body["spec"]})


async def standing(client: Client) -> list[BrakeSeen]:
    """By name. A cluster without the CRD has none."""
    try:
        listing = await client.list(BRAKE)
    except ApiError as error:
        if error.status != NOT_FOUND:
            raise
        return []
    return sorted(map(normalize_brake, listing.items), key=lambda brake: brake.name)


async def release(client: Client, brake: BrakeSeen) -> None:
    try:
        await client.delete(BRAKE, "", brake.name, brake.uid)
    except ApiError as error:
        if error.status != NOT_FOUND:
            raise
