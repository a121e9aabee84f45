"""The log's store, in memory, and each process's unreliable way to it."""

import asyncio
from collections import Counter, defaultdict
from functools import partial

from reckon.audit.moment import LATEST
from reckon.connectors.clock import wait_for
from reckon.events.errors import Unavailable
from reckon.events.snapshots import INDEX
from reckon.snapshots.pruning import prune
from tests.faults.dice import Fault

LATEST_MS = 60_000
OUTCOMES = Fault.APPEND_LOST, Fault.APPEND_UNANSWERED, Fault.APPEND_LATE, Fault.APPEND_DOUBLED


class Broker:
    def __init__(self, clock):
        self.records = defaultdict(list)
        self._trimmed = Counter()  # They stay in `records`, for the oracle.
        self.pulses = Counter()
        self._clock = clock
        self._dozing = []
        self._size, self._sizes_seen = 0, {}

    def append(self, stream, stored):
        self.records[stream].append(stored)
        self._size += 1
        for event in self._dozing:
            event.set()
        return len(self.records[stream])

    def read(self, stream, after):
        after = max(after, self._trimmed[stream])
        return enumerate(self.records.get(stream, [])[after:], after + 1)

    def trim(self, stream, before):
        self._trimmed[stream] = max(self._trimmed[stream], before - 1)

    def streams(self):
        return sorted(self.records)

    def check(self):
        """Lists have no structure that could be unsound."""

    async def growth(self, reader, longest_ms):
        """Until there are records that were not there when `reader` last asked."""
        if self._sizes_seen.get(reader) == self._size:
            self._dozing.append(grown := asyncio.Event())
            try:
                await wait_for(self._clock, grown, self._clock.now_ms() + longest_ms)
            finally:
                self._dozing.remove(grown)
        self._sizes_seen[reader] = self._size


class Connection:
    """The `OpenStore` of one process."""

    def __init__(self, machine, site):
        self._machine, self._site, self._run = machine, site, machine.run
        self._broker, self._dice = machine.run.log, machine.run.dice
        self.streams = self._broker.streams

    def __enter__(self):
        self._machine.alive()
        return self

    def __exit__(self, *_):
        pass

    def __str__(self):
        return "the simulated log"

    def append(self, stream, stored):
        self._machine.step()
        self._reach()
        fault, land = self._dice.which(*OUTCOMES), partial(self._broker.append, stream, stored)
        if fault:
            self._run.note(self._machine.name, f"appends to {stream}: {fault.name}")
        offset = None if fault in (Fault.APPEND_LOST, Fault.APPEND_LATE) else land()
        if fault in (Fault.APPEND_LATE, Fault.APPEND_DOUBLED):
            self._run.later(self._dice.span_ms(LATEST_MS), land)
        if fault not in (None, Fault.APPEND_DOUBLED):
            raise Unavailable("the broker did not answer")
        if stream == INDEX and self._dice.strikes(Fault.LOG_PRUNED):
            self._run.later(self._dice.span_ms(LATEST_MS), self._prune)
        self._machine.step()
        return offset

    def beat(self, cluster):
        self._reach()
        self._broker.pulses[cluster] += 1

    def pulse(self, cluster):
        return self._broker.pulses[cluster]

    def _reach(self):
        self._machine.alive()
        if not self._site.reaches_log:
            raise Unavailable("the broker cannot be reached")

    def _prune(self):
        self._run.note("an operator", f"prunes {prune(self._broker, LATEST).rounds} rounds")

    def read(self, stream, after):
        self._reach()
        if self._dice.strikes(Fault.LOG_UNREADABLE):
            self._run.note(self._machine.name, f"cannot read {stream}")
            raise Unavailable("the broker did not answer")
        return self._broker.read(stream, after)
