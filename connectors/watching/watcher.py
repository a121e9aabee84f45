"""Keeping the mirror up to date with one kind, and saying in the log when it is not."""

import asyncio
import logging
from typing import NoReturn

from reckon.connectors.client import (
    EXPIRED,
    FORBIDDEN,
    NOT_FOUND,
    ApiError,
    Client,
    Listing,
    NotServed,
)
from reckon.connectors.clock import Clock, wait_for
from reckon.connectors.dialects.catalog import BY_KIND_KEY
from reckon.connectors.kinds import POD_GROUP, Kind
from reckon.connectors.translator import Translator
from reckon.connectors.versions import best_served, readable
from reckon.connectors.watching.mirror import Mirror, is_older
from reckon.events import observations

logger = logging.getLogger(__name__)

DISCOVERY_INTERVAL_MS = 5_000
FIRST_PAUSE_MS = 100
LONGEST_PAUSE_MS = 5_000
ABSENCE_MS = 30_000  # Before the objects of a kind that is no longer served count as gone.


class Watcher:
    def __init__(self, client: Client, clock: Clock, mirror: Mirror, kind: Kind) -> None:
        """The log must already say that the kind is being listed."""
        self._client = Translator(client)
        self._clock = clock
        self._mirror = mirror
        self._kind = kind
        self._current = False
        self._complaint = ""
        self._missed_ms: int | None = None

    async def run(self) -> NoReturn:
        pause_ms = FIRST_PAUSE_MS
        while True:
            began_ms = self._clock.now_ms()
            try:
                await self._follow(*await self._list())
            except ApiError as error:
                self._refused(error)
                if self._clock.now_ms() - began_ms > LONGEST_PAUSE_MS:
                    pause_ms = FIRST_PAUSE_MS
                await self._clock.sleep(max(pause_ms, error.retry_after_ms))
                pause_ms = min(2 * pause_ms, LONGEST_PAUSE_MS)

    async def _list(self) -> tuple[Kind, str]:
        """Waits for as long as the cluster does not serve the kind, which then has no objects."""
        while True:
            self._mirror.expect_listing(self._kind)
            try:
                served, listing = await self._find()
            except ApiError as error:
                if error.status == FORBIDDEN:
                    self._mirror.denied(self._kind, True)
                raise
            if served:
                self._complaint, self._missed_ms = "", None
                self._mirror.serves(served)
            elif self._mirror.uids(self._kind):
                self._doubt_absence()
            self._mirror.listed(self._kind, listing)
            self._mirror.denied(self._kind, False)
            self._set_current(True)
            if served:
                return served, listing.version
            if self._kind == POD_GROUP:
                self._complain(
                    "Volcano's PodGroup CRD is missing, so there are none of its gangs."
                    " `reckon install` creates it; shadow mode does not need it"
                )
            await self._await_arrival()

    def _doubt_absence(self) -> None:
        """In mid-upgrade, API servers that disagree can make a kind seem to have gone."""
        now_ms = self._clock.now_ms()
        self._missed_ms = now_ms if self._missed_ms is None else self._missed_ms
        if now_ms - self._missed_ms < ABSENCE_MS:
            raise NotServed("the cluster no longer serves them")

    async def _await_arrival(self) -> None:
        """Kinds of one group come together, and must not be acted on while only some are seen."""
        woken, absent = asyncio.Event(), self._mirror.absent[self._kind.group]

        def look_again() -> None:
            self._set_current(False)
            woken.set()

        absent.append(look_again)
        try:
            # Most clusters lack many kinds for good, so waiting for one is a bare question,
            # and all ask theirs at the same moments.
            while True:
                due_ms = (self._clock.now_ms() // DISCOVERY_INTERVAL_MS + 1) * DISCOVERY_INTERVAL_MS
                await wait_for(self._clock, woken, due_ms)
                if not self._current or await self._discover():
                    break
        finally:
            absent.remove(look_again)
        if self._current:
            self._set_current(False)
            for sibling in absent:
                sibling()

    async def _find(self) -> tuple[Kind | None, Listing]:
        # Listing comes before discovery, which leaves out CRDs while an API server starts.
        for kind in dict.fromkeys((self._kind, self._mirror.served(self._kind))):
            try:
                return kind, await self._client.list(kind, keep=self._mirror.sighter(kind))
            except ApiError as error:
                # Rights are checked first, but nobody needs them for a kind that does not exist.
                unheard_of = error.status == FORBIDDEN and not self._mirror.uids(kind)
                if error.status != NOT_FOUND and not unheard_of:
                    raise
        if served := await self._discover():
            return served, await self._client.list(served, keep=self._mirror.sighter(served))
        return None, Listing([], "")

    async def _discover(self) -> Kind | None:
        """The kind in the best version that the cluster serves and that we can read."""
        served = await best_served(self._client, self._kind)
        if served is None or served.api_version in readable(self._kind):
            return served
        complaint = f"{served.plural} of {served.api_version} are not supported"
        if not BY_KIND_KEY[self._kind.key].dispensable and self._mirror.uids(self._kind):
            raise NotServed(f"{complaint}, and nothing is scheduled blind: upgrade Reckon")
        self._complain(complaint)
        return None

    def _refused(self, error: ApiError) -> None:
        plural = self._kind.plural
        if BY_KIND_KEY[self._kind.key].dispensable and error.status == FORBIDDEN:
            self._set_current(True)
            self._complain(f"no right to watch {plural}, so they go unseen: {error}")
            return
        # Silence must not look like calm: nothing is decided until it is listed again.
        self._set_current(False)
        if error.status == FORBIDDEN:
            self._complain(f"cannot watch {plural}, and schedules nothing until it may: {error}")
        elif error.status != EXPIRED:
            self._complain(f"cannot watch {plural}, and will retry: {error}")

    async def _follow(self, served: Kind, version: str) -> NoReturn:
        while True:
            began_ms = self._clock.now_ms()
            async for change in self._client.watch(served, version):
                metadata = change.object["metadata"]
                if is_older(metadata["resourceVersion"], version):
                    continue  # A repeat, which would make a bound pod look unbound again.
                version = metadata["resourceVersion"]
                if change.type == "DELETED":
                    self._mirror.watched(served, change.object)  # It may have finished, too.
                    self._mirror.deleted(served, metadata["uid"])
                elif change.type != "BOOKMARK":
                    self._mirror.watched(served, change.object)
            if self._clock.now_ms() - began_ms < FIRST_PAUSE_MS:
                await self._clock.sleep(FIRST_PAUSE_MS)

    def _set_current(self, current: bool) -> None:
        if current != self._current:
            self._current, name = current, self._kind.key
            listing = observations.Listing((name,))
            self._mirror.tell(observations.Listed(name) if current else listing)

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            self._complaint = complaint
            logger.warning("%s", complaint)
