"""Keeping `run` out of a live rival's way: when it starts, on a reload, and while it runs."""

import logging
from collections.abc import Callable
from typing import NoReturn

from reckon.connectors.client import CONFLICT, FORBIDDEN, ApiError, Client
from reckon.connectors.clock import Clock, WallClock
from reckon.connectors.dialects.selectors import selector_text
from reckon.connectors.retry import persist
from reckon.doctor.findings import Verdict
from reckon.doctor.rivals import Sighting, live
from reckon.events.settings import Settings
from reckon.metrics.sheet import Sheet

logger = logging.getLogger(__name__)

ATTEMPTS = 5
LOOK_MS = 120_000  # Each look lists all Deployments.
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


class Lookout:
    """For a rival that comes later, as when a GitOps tool puts it back.

    It only raises the alarm. Which of the two is to stop is for a person to say, and anybody who
    may make a Deployment can pass for a rival.
    """

    def __init__(self, client: Client, clock: Clock, settings: Callable[[], Settings]) -> None:
        self._client = client
        self._clock = clock
        self._settings = settings
        self._found: list[str] = []

    async def run(self) -> NoReturn:
        while True:
            await self._clock.sleep(LOOK_MS)
            try:
                found = await _look(self._client, self._settings(), None)
            except ApiError as error:  # An outage, or a lack of rights, has been told of already.
                logger.debug("cannot look for rivals: %s", error)
                continue
            for each in (each for each in found if each not in self._found):
                logger.error("%s Until then, `reckon pause all` keeps Reckon out of its way.", each)
            if self._found and not found:
                logger.info("no rival overlaps any more")
            self._found = found

    def read(self, sheet: Sheet) -> None:
        sheet.gauge("reckon_rivals", "Live rivals that overlap its scope.", len(self._found))


async def _look(client: Client, settings: Settings, earlier: Settings | None) -> list[str]:
    async def is_new(sighting: Sighting) -> bool:
        return earlier is None or not await sighting.rival.harm(client, earlier)

    return [
        f"{each}: {harm}. Fix: {each.rival.fix}."
        for each in await live(client)
        if each.rival.verdict is Verdict.FAIL
        and (harm := await each.rival.harm(client, settings))
        and await is_new(each)
    ]


async def _overlaps(client: Client, settings: Settings, earlier: Settings | None) -> str:
    try:
        found = await persist(WallClock(), lambda _: _look(client, settings, earlier), ATTEMPTS)
    except ApiError as error:
        if error.status != FORBIDDEN:
            raise
        logger.warning("may not look for Volcano or Kueue, and goes on regardless: %s", error)
        return ""
    return "\n".join([*found, _WAYS_OUT]) if found else ""
