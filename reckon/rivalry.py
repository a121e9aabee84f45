"""Keeping `run` out of a live rival's way: when it starts, and when its scope is reloaded."""

import logging

from reckon.connectors.client import CONFLICT, FORBIDDEN, ApiError, Client
from reckon.connectors.clock import WallClock
from reckon.connectors.dialects.selectors import selector_text
from reckon.connectors.retry import persist
from reckon.doctor.findings import Verdict
from reckon.doctor.rivals import Sighting, live
from reckon.events.settings import Settings

logger = logging.getLogger(__name__)

ATTEMPTS = 5
_WAYS_OUT = (
    "To try Reckon beside it, use --shadow, or run a canary with scope.namespaceSelector,"
    " scope.nodeSelector and scope.duties in --config. If the two cannot meet, use --allow-rivals."
)


async def refuse_overlap(client: Client, settings: Settings) -> None:
    """Raises `ApiError`, before anything has been written."""
    if found := await _overlaps(client, settings, None):
        raise ApiError(CONFLICT, found)


async def vet(client: Client, old: Settings, new: Settings) -> str:
    """Only a new overlap counts: a rival that came later must not stop the scope from narrowing."""
    if (old.scope, old.scheduler_names) == (new.scope, new.scheduler_names):
        return ""
    try:
        return await _overlaps(client, new, old)
    except ApiError as error:
        return f"cannot look for rivals: {error}"


def note_scope(settings: Settings) -> None:
    if not (scope := settings.scope).whole:
        namespaces, nodes = (selector_text(s) or "all" for s in (scope.namespaces, scope.nodes))
        duties = ", ".join(scope.duties)
        logger.info("scope: namespaces %s; nodes %s; duties %s", namespaces, nodes, duties)


async def _overlaps(client: Client, settings: Settings, earlier: Settings | None) -> str:
    async def is_new(sighting: Sighting) -> bool:
        return earlier is None or not await sighting.rival.harm(client, earlier)

    async def look(_: bool) -> list[str]:
        return [
            f"{each}: {harm}. Fix: {each.rival.fix}."
            for each in await live(client)
            if each.rival.verdict is Verdict.FAIL
            and (harm := await each.rival.harm(client, settings))
            and await is_new(each)
        ]

    try:
        found = await persist(WallClock(), look, ATTEMPTS)
    except ApiError as error:
        if error.status != FORBIDDEN:
            raise
        logger.warning("may not look for Volcano or Kueue, and goes on regardless: %s", error)
        return ""
    return "\n".join([*found, _WAYS_OUT]) if found else ""
