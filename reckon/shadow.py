"""`run --shadow`: record a cluster that another scheduler runs, and advise. Nothing is applied.

There is no applier here, and the client cannot write.
"""

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import NoReturn

from reckon.audit.advice import tally
from reckon.connector import EVENTS_PER_RECORD
from reckon.connectors.client import Client
from reckon.connectors.clock import Clock, wait_for
from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.read_only import ReadOnly
from reckon.connectors.watching.mirror import Mirror
from reckon.connectors.watching.watcher import Watcher
from reckon.events.devices import ClaimSeen
from reckon.events.log import OBSERVED, Store, Writer
from reckon.events.observations import (
    Gone,
    GroupSeen,
    Listed,
    Listing,
    Observation,
    PodSeen,
    Seen,
)
from reckon.events.settings import Settings
from reckon.events.workloads import WorkloadSeen
from reckon.replay import Replay
from reckon.scheduler import Scheduler

logger = logging.getLogger(__name__)

SHADOWED = ("default-scheduler", "volcano", "reckon")
REPORT_INTERVAL_MS = 60_000
# Nobody waits for advice, and a round costs as much as all that stands. So let news gather.
PAUSE_MS = 250


class Shadow:
    def __init__(
        self,
        client: Client,
        clock: Clock,
        store: Store,
        settings: Settings,
        cluster: str,
        log: Replay | None = None,
    ) -> None:
        self.scheduler = Scheduler(store, settings, log, advisory=True)
        self._observed = Writer(store, OBSERVED + cluster, self.scheduler.log.reader_of(cluster))
        self._client = ReadOnly(client)
        self._clock = clock
        self._advise([Listing(tuple(dialect.kind.key for dialect in DIALECTS))])
        self._cluster = self.scheduler.state.cluster(cluster)
        self._mirror = Mirror(self._cluster.objects, settings)
        self._reported = ""
        self._report_due_ms = 0

    async def run(self) -> NoReturn:
        """Until it is cancelled, or the log fails."""
        try:
            async with asyncio.TaskGroup() as tasks:
                for dialect in DIALECTS:
                    watcher = Watcher(self._client, self._clock, self._mirror, dialect.kind)
                    tasks.create_task(watcher.run())
                await self._turns()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from failures.exceptions[0].__cause__
        raise AssertionError("unreachable")

    def reconfigure(self, settings: Settings) -> None:
        self.scheduler.settings = settings
        self._mirror.news.set()

    async def finish(self) -> None:
        self._catch_up()
        self._report()

    async def _turns(self) -> NoReturn:
        cluster, listed = self._cluster, False
        while True:
            await self._clock.settle()
            self._mirror.news.clear()
            self._catch_up()
            if cluster.listed and not listed:
                nodes, pods = cluster.nodes.present.sum(), len(cluster.pods)
                logger.info("shadowing: %d nodes and %d pods are listed", nodes, pods)
            listed = cluster.listed
            if self._clock.now_ms() >= self._report_due_ms:
                self._report()
            await self._clock.sleep(PAUSE_MS)
            due_ms = min(filter(None, (cluster.agenda.next_alarm_ms, self._report_due_ms)))
            if not self.scheduler.snapshots.under_way:  # Each round writes a little more of it.
                await wait_for(self._clock, self._mirror.news, due_ms)

    def _catch_up(self) -> None:
        for events in questions_first(self._mirror.drain(), self._cluster.objects):
            self._advise(events)

    def _advise(self, events: Sequence[Observation]) -> None:
        for start in range(0, len(events), EVENTS_PER_RECORD):
            self._observed.append(events[start : start + EVENTS_PER_RECORD])
        while self.scheduler.round(self._clock.now_ms()).decisions:
            pass

    def _report(self) -> None:
        now_ms = self._clock.now_ms()
        self._report_due_ms = now_ms + REPORT_INTERVAL_MS
        if self._cluster.listed and (line := tally(self._cluster, now_ms)) != self._reported:
            self._reported = line
            logger.info("advice: %s", line)


def questions_first(
    events: Sequence[Observation], logged: Mapping[str, Seen]
) -> Iterator[list[Observation]]:
    """The events in parts, each to have its rounds before the next is logged.

    The other scheduler often binds a pod so soon that both events come in one batch. Its answers
    are held back behind the rest, so that Reckon gives its own first. Each object's events keep
    their order, and none overtakes the deletion of one that is held, whose name it may reuse.
    """
    first: list[Observation] = []
    held: list[Observation] = []
    latest: dict[str, Seen] = {}
    answered: set[str] = set()
    for event in events:
        uid = getattr(event, "uid", "")
        if held and (isinstance(event, Listing | Listed) or _ends(event, answered)):
            yield from (first, held)
            first, held, answered = [], [], set()
        if isinstance(event, Seen):
            if _is_answer(latest.get(uid) or logged.get(uid), event):
                answered.add(uid)
            latest[uid] = event
        (held if uid in answered else first).append(event)
    yield first
    if held:
        yield held


def _ends(event: Observation, uids: set[str]) -> bool:
    return isinstance(event, Gone) and event.uid in uids


def _is_answer(before: Seen | None, after: Seen) -> bool:
    """Whether this is what a scheduler does: bind, evict, allocate or admit."""
    match before, after:
        case PodSeen() as old, PodSeen() as new:
            return old.node != new.node or old.terminating != new.terminating
        case ClaimSeen() as old_claim, ClaimSeen() as claim:
            return old_claim.allocation is None and claim.allocation is not None
        case WorkloadSeen() as old_ticket, WorkloadSeen() as ticket:
            evicted = old_ticket.evicted_ms is None and ticket.evicted_ms is not None
            return evicted or (old_ticket.admission is None and ticket.admission is not None)
        case GroupSeen() as old_group, GroupSeen() as group:
            return old_group.progress != group.progress
    return False
