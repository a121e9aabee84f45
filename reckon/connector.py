"""A cluster's connector: it logs what it sees there, and carries out the open decisions."""

import asyncio
import logging
from collections.abc import Callable

from reckon.connectors.applying.applier import Applier
from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.client import Client
from reckon.connectors.clock import Clock, wait_for
from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.ssh_keys import KeySource
from reckon.connectors.watching.gaps import Parted, Sentry
from reckon.connectors.watching.mirror import Mirror
from reckon.connectors.watching.watcher import Watcher
from reckon.events.log import Writer
from reckon.events.observations import Listing, Observation
from reckon.events.settings import Settings
from reckon.projections.cluster import Cluster

logger = logging.getLogger(__name__)

EVENTS_PER_RECORD = 2_000
CONFIRMATION_MS = 100  # About how long a bind takes to come back through the watch.
AT_ONCE = 0

# Brings the state up to date with the log, and says when to call it again at the latest.
Advance = Callable[[], int | None]


class _Outdated(Exception):
    """It ends the watches, which would run for ever."""


class Connector:
    def __init__(
        self,
        client: Client,
        clock: Clock,
        observed: Writer,
        patience_ms: int,
        new_keys: KeySource,
        hub: Client | None = None,
    ) -> None:
        """A member of a federation reads the jobs that it is sent from `hub`."""
        self._client = client
        self._hub = hub
        self._clock = clock
        self._observed = observed
        self._patience_ms = patience_ms
        self._new_keys = new_keys
        self._finishing = False
        self._gateway: Gateway | None = None

    def announce(self) -> int:
        """Log that the cluster has moved on, and is to be listed. Returns the record's sequence."""
        self._observed.append([Listing(tuple(dialect.kind.key for dialect in DIALECTS))])
        return self._observed.sequence

    async def run(
        self, cluster: Cluster, advance: Advance, versions: dict[str, str | None] | None = None
    ) -> None:
        """`cluster` must be folded up to the announcement. Its pods were read at `versions`.

        Returns only when new settings change which jobs enter the log, or the log turns out to
        have a gap. Announce and run again.
        """
        mirror = Mirror(cluster.objects, cluster.now.settings)
        mirror.sentry, mirror.recalled = Sentry(cluster), versions or {}
        gateway = Gateway(self._client, self._clock, mirror, self._new_keys, self._hub)
        self._gateway = gateway
        try:
            async with asyncio.TaskGroup() as tasks:
                for dialect in DIALECTS:
                    watcher = Watcher(self._client, self._clock, mirror, dialect.kind)
                    tasks.create_task(watcher.run())
                applier = Applier(gateway, cluster, tasks, self._patience_ms)
                await self._turns(cluster, gateway, applier, advance)
                raise _Outdated
        except ExceptionGroup as failures:
            if isinstance(failure := failures.exceptions[0], Parted):
                logger.error("the log has a gap, since %s; listing again", failure.gap.evidence)
                mirror.tell(failure.gap)
            elif not isinstance(failure, _Outdated):
                raise failure from failure.__cause__
        self._record(mirror)

    def logged_version(self, uid: str) -> str | None:
        """The resourceVersion of a pod as the log has it, if that is known."""
        return self._gateway.mirror.logged_version(uid) if self._gateway else None

    def nudge(self) -> None:
        """Have `advance` called soon."""
        if self._gateway:
            self._gateway.mirror.news.set()

    async def finish(self) -> None:
        """Start nothing new, and return when the urgent writes under way are done and logged."""
        self._finishing = True
        if self._gateway:
            await self._gateway.lull(CONFIRMATION_MS)

    async def _turns(
        self, cluster: Cluster, gateway: Gateway, applier: Applier, advance: Advance
    ) -> None:
        mirror, listed, scope = gateway.mirror, False, _scope(cluster.now.settings)
        while True:
            await self._clock.settle(mirror.hurry)
            mirror.news.clear()
            events = self._record(mirror)
            due_ms = advance()
            mirror.adopt(events, cluster.objects)
            del events  # The wait below may be long, and they may be a whole listing.
            if _scope(cluster.now.settings) != scope:
                return
            if not self._finishing:
                applier.dispatch()
            if cluster.listed and not listed:
                nodes, pods = cluster.nodes.present.sum(), len(cluster.pods)
                logger.info("scheduling: %d nodes and %d pods are listed", nodes, pods)
            listed = cluster.listed
            if due_ms != AT_ONCE:
                await wait_for(self._clock, mirror.news, due_ms)
                await gateway.make_way()  # What a round decided now would only queue behind them.

    def _record(self, mirror: Mirror) -> list[Observation]:
        events = mirror.drain()
        for start in range(0, len(events), EVENTS_PER_RECORD):
            self._observed.append(events[start : start + EVENTS_PER_RECORD])
        return events


def _scope(settings: Settings) -> object:
    """All that a mirror reads of the settings."""
    return settings.webhooks, settings.jobs, settings.scope.admits
