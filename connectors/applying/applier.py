"""Starting each open decision once, in the right order.

Placements, admissions and evictions start at once. Queues' status keeps a pace of its own.
Everything else queues for a few workers, of which only one goes on while urgent writes are under
way: group status first, since operators wait for it, and Events last.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

from reckon.connectors.applying.binding import Binding
from reckon.connectors.applying.claims import Claims
from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.slots import serving
from reckon.connectors.applying.writer import Writer
from reckon.connectors.dialects.groups.names import locate
from reckon.events.decisions import (
    DevicesCounted,
    GroupRequested,
    Placed,
    Purpose,
    QueueCommanded,
    QueueReported,
    Released,
    Reported,
    Waiting,
)
from reckon.events.notices import NoticeEnded
from reckon.events.observations import DecisionId
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.open_decisions import Open
from reckon.projections.workloads import FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS

WORKERS = 12
QUEUE_WRITERS = 4
COMMANDS = ""  # The one lane of all commands. No workload has this key.


class Applier:
    def __init__(
        self, gateway: Gateway, cluster: Cluster, tasks: asyncio.TaskGroup, patience_ms: int
    ) -> None:
        """A pod is told why it waits only after `patience_ms`: most waits end sooner.

        A queue's status is written at most once in that time.
        """
        self._gateway = gateway
        self._cluster = cluster
        self._tasks = tasks
        self._patience_ms = patience_ms
        self._work = asyncio.Event()
        self._poster = EventPoster(gateway, self._work)
        self._claims = Claims(gateway)
        self._writer = Writer(gateway, self._poster, cluster)
        self._started = DecisionId(0, 0)
        self._chores: deque[Open] = deque()
        self._conditions: deque[Open] = deque()
        self._gangs: dict[str, deque[Open]] = defaultdict(deque)  # Placements that wait their turn
        self._leading: dict[str, Open] = {}  # behind one that is to complete their gang.
        self._group_reads: dict[Ref, asyncio.Future[object]] = {}
        self._lanes: dict[str, asyncio.Task[None]] = {}  # The last urgent write, by workload.
        self._reporting: set[str] = set()
        self._queue_writers = asyncio.Semaphore(QUEUE_WRITERS)
        for worker in range(WORKERS):
            tasks.create_task(self._serve(yielding=worker > 0))

    def dispatch(self) -> None:
        """Call after each round."""
        if not self._cluster.listed:
            return
        self._group_reads = {}  # A read confirms only the decisions made before it.
        waiting = []
        for entry in self._cluster.open.after(self._started):
            self._started, decision = entry.id, entry.decision
            match decision:
                case Placed() if decision.minimum and decision.minimum.count > 1:
                    self._gangs[decision.workload].append(entry)
                case Placed():
                    self._place(entry, decision)
                case Waiting():
                    waiting.append(entry)
                case Reported() | GroupRequested():
                    self._chores.append(entry)
                    self._work.set()
                case QueueReported():
                    if decision.queue.uid not in self._reporting:
                        self._reporting.add(decision.queue.uid)
                        self._tasks.create_task(self._report_queue(decision.queue.uid))
                case QueueCommanded():
                    self._start_in_lane(COMMANDS, entry)
                case DevicesCounted():
                    pass
                case NoticeEnded():
                    self._start_in_lane(decision.workload, entry)
                case Step():
                    self._start_in_lane(decision.subject, entry)
                case _:
                    self._start_in_lane(decision.workload, entry)
        self._advance_gangs()
        if waiting:
            self._tasks.create_task(self._queue_conditions(waiting))

    def _advance_gangs(self) -> None:
        """A later placement counts on the earlier ones having met the gang's minimum."""
        self._leading = {key: entry for key, entry in self._leading.items() if entry.parts}
        for key, queue in list(self._gangs.items()):
            while queue and key not in self._leading:
                entry = queue.popleft()
                assert isinstance(entry.decision, Placed)
                self._place(entry, entry.decision)
                if entry.decision.purpose is not Purpose.SURPLUS and entry.parts:
                    self._leading[key] = entry
            if not queue:
                del self._gangs[key]

    def _place(self, entry: Open, decision: Placed) -> None:
        binding = Binding(self._gateway, self._claims, self._poster, self._cluster, entry)
        self._tasks.create_task(binding.run(partial(self._read_group, decision.group)))

    async def _read_group(self, group: Ref | None) -> None:
        if group is not None:
            if group not in self._group_reads:
                read = self._gateway.urgently(lambda _: self._gateway.read(*locate(group)))
                self._group_reads[group] = asyncio.ensure_future(read)
            await self._group_reads[group]

    def _start_in_lane(self, key: str, entry: Open) -> None:
        """A ticket is granted, evicted and returned in the order in which that was decided."""
        earlier = self._lanes.get(key)

        async def run() -> None:
            serving.set(entry.id)
            if earlier:
                await earlier
            if entry.parts:
                await self._apply(entry)
            if self._lanes[key] is task:
                del self._lanes[key]

        task = self._lanes[key] = self._tasks.create_task(run())

    async def _report_queue(self, uid: str) -> None:
        """Write the newest report and rest, for as long as there are new ones."""
        written = None
        while True:
            async with self._queue_writers:
                entry = self._cluster.open.concerning(QueueReported, uid)
                if entry is None or entry is written:
                    self._reporting.remove(uid)
                    return
                refused = await self._writer.apply(entry)
            written = None if refused else entry
            if refused:
                await self._back_off(refused)
            elif self._patience_ms:
                await self._gateway.clock.sleep(self._patience_ms)

    async def _do_chore(self, entry: Open) -> None:
        decision = entry.decision
        if isinstance(decision, Waiting) and decision.ticket and decision.workload in self._lanes:
            self._start_in_lane(decision.workload, entry)  # Its quota may be on its way back.
        else:
            await self._apply(entry)

    async def _apply(self, entry: Open) -> None:
        if refused := await self._writer.apply(entry):
            self._tasks.create_task(self._repeat(refused))

    async def _repeat(self, entry: Open) -> None:
        await self._back_off(entry)
        if isinstance(entry.decision, Released):
            self._start_in_lane(entry.decision.workload, entry)
        else:
            self._conditions.append(entry)  # Behind the chores that have not failed.
            self._work.set()

    async def _back_off(self, entry: Open) -> None:
        """For as long as the decision is old, so each wait is twice the last."""
        age_ms = self._gateway.clock.now_ms() - entry.time_ms
        await self._gateway.clock.sleep(min(max(FIRST_BACKOFF_MS, age_ms), LONGEST_BACKOFF_MS))

    async def _queue_conditions(self, entries: list[Open]) -> None:
        if self._patience_ms:
            await self._gateway.clock.sleep(self._patience_ms)
        self._conditions += entries
        self._work.set()

    async def _serve(self, yielding: bool) -> NoReturn:
        while True:
            await self._work.wait()
            if yielding:
                await self._gateway.calm.wait()
            if job := self._next_job():
                await job()
            else:
                self._work.clear()

    def _next_job(self) -> Callable[[], Awaitable[None]] | None:
        for queue in (self._chores, self._conditions):
            while queue:
                if (entry := queue.popleft()).parts:
                    return partial(self._do_chore, entry)
        return self._poster.write_one if self._poster.waiting else None
