"""One seed: replicas of the real daemon under faults, then healing, and then the reckoning."""

import asyncio
import heapq
import random
import traceback
from collections import Counter
from contextlib import suppress
from contextvars import Context
from functools import partial
from hashlib import sha256
from inspect import isawaitable
from itertools import count
from typing import NamedTuple

from reckon.audit.verification import verify
from reckon.connectors.cluster_names import DEFAULT_CLUSTER
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import World
from reckon.daemon import Daemon, Part
from reckon.failover.lease import LeaseElection, Terms, lease_name
from tests.faults.broker import Broker, Connection
from tests.faults.dice import Dice, Moment
from tests.faults.instruments import IN_STORIES, instruments
from tests.faults.machine import Machine
from tests.faults.network import Link
from tests.faults.site import Site
from tests.faults.story import story

TERMS = Terms("default", 30)
FAULTY_MS = 150_000
LOOK_MS = 10_000
PATIENCE_MS = 1_800_000  # Several of the longest backoffs.
QUIET_MS = 40_000
MOST_RECORDS = 3_000
TOGETHER = [Part.BOTH], [Part.BOTH], [Part.BOTH] * 2, [Part.BOTH] * 2
APART = [Part.SCHEDULER, Part.CONNECTOR], [Part.SCHEDULER, Part.CONNECTOR] * 2


class Outcome(NamedTuple):
    seed: int
    problem: str
    fired: Counter
    digest: str  # Of the whole log and all that happened.
    trace: list[str]

    def report(self, *options):
        again = " ".join([f"--seed {self.seed}", *options])
        return f'seed {self.seed}: {self.problem}\n  To see it again: make soak ARGS="{again}"'


class Run:
    WATCHED = IN_STORIES

    def __init__(self, seed, favoured=()):
        self.seed, self.dice = seed, Dice(seed, favoured)
        self.world, self.settings, self.sites = self._stage(random.Random(seed))
        self.clock = self.world.clock
        self.log = Broker(self.clock)
        self.problem, self.trace = "", []
        self.terms = 0
        self._start_ms = self.clock.now_ms()
        self._machines = {}
        self._acknowledged = []
        self._awaited, self._due = set(), []
        self.turn = partial(next, count(1))
        self._over = self._rested = False
        for site in self.sites:
            site.join(self)

    def note(self, who, what):
        if self._over:
            return
        self.trace.append(f"{(self.clock.now_ms() - self._start_ms) / 1000:9.3f} {who} {what}")

    def fail(self, problem):
        """The first problem ends the run."""
        if not self.problem:
            self.problem = problem
            self.note("PROBLEM:", problem)
            self._main.cancel()

    def later(self, delay_ms, action, turn=None):
        """Actions that are due together are taken by their `turn`."""

        async def act():
            await self.clock.sleep(delay_ms)
            if isawaitable(result := heapq.heappop(self._due)[-1]()):
                await result

        if self._over:
            return
        heapq.heappush(self._due, (self.clock.now_ms() + delay_ms, turn or self.turn(), action))
        task = asyncio.create_task(self._reported(act), context=Context())  # It is nobody's.
        self._awaited.add(task)
        task.add_done_callback(self._awaited.discard)

    def play(self):
        with instruments(self.dice, self._acknowledge, self.WATCHED):
            with suppress(asyncio.CancelledError):
                self.clock.run(self._direct, self._start_ms + 10 * PATIENCE_MS)
            unended = "" if self._rested else "no progress: the run never ended"
            self.problem = self.problem or unended or next(self._audit(), "")
        stored = (record for stream in self.log.streams() for record in self.log.records[stream])
        digest = sha256(b"".join([*stored, "".join(self.trace).encode()])).hexdigest()
        return Outcome(self.seed, self.problem, +self.dice.fired, digest, self.trace)

    def _stage(self, rng):
        bodies, settings = story(rng)
        world = World([Document.of(body) for body in bodies], settings)
        return world, settings, [Site(DEFAULT_CLUSTER, world.hub, bodies)]

    def _replicas(self):
        """The name, the part and the site of each."""
        parts = self.dice.choice([*TOGETHER, *APART])
        self.dice.fired[Moment.APART] += Part.BOTH not in parts
        return [(f"{part.value}-{index}", part, self.sites[0]) for index, part in enumerate(parts)]

    async def _direct(self):
        self._main = asyncio.current_task()
        kept = (partial(self._keep, *each) for each in self._replicas())
        replicas = [asyncio.create_task(self._reported(each)) for each in kept]
        try:
            await self.clock.sleep(FAULTY_MS)
            self._heal()
            await self._come_to_rest()
            for site in self.sites:
                site.probe()
            await self._come_to_rest()
            self._rested = True
            self._main.cancel()
        finally:
            self._over = True
            for machine in self._machines.values():
                machine.dead = True
            for task in replicas:
                task.cancel()

    def _heal(self):
        self.note("everything", "heals")
        self.dice.heal()
        for machine in self._machines.values():
            machine.heal()

    async def _come_to_rest(self):
        """All work is done, no request is on its way, and the log has been idle for a while."""
        began_ms, size, grown_ms = self.clock.now_ms(), 0, 0
        while True:
            now_ms, before = self.clock.now_ms(), size
            if (size := sum(map(len, self.log.records.values()))) != before:
                grown_ms = now_ms
            for site in self.sites:
                site.give_up_the_hopeless()
            unrest = next((why for site in self.sites for why in site.unfinished()), "")
            if not unrest and (self._awaited or now_ms - grown_ms < QUIET_MS or self._busy()):
                unrest = "the log is not idle, or a decision is open"
            if not unrest:
                return
            if now_ms - began_ms > PATIENCE_MS:
                self.fail(f"no progress: {unrest}")
            await self.clock.sleep(LOOK_MS)

    def _busy(self):
        states = [machine.daemon.state for machine in self._machines.values()]
        return not all(states) or any(len(c.open) for s in states for c in s.clusters.values())

    async def _keep(self, name, part, site):
        """As a kubelet does: a process that ends is started again."""
        for life in count():
            await site.habitable.wait()
            machine = self._machines[name] = site.machines[name] = Machine(f"{name}.{life}", self)
            machine.daemon = self._daemon(machine, part, site)
            machine.task = asyncio.create_task(machine.daemon.run(machine.stop))
            try:
                await machine.task
            except asyncio.CancelledError:
                if not machine.dead or asyncio.current_task().cancelling():
                    raise
            machine.dead = True
            await self.clock.sleep(self.dice.span_ms(20_000))

    def _daemon(self, machine, part, site):
        link, hub, locks = (
            client and Link(machine, client, 1000 * TERMS.duration_s)
            for client in (site.client, site.hub_client, site.lease_client)
        )
        nearby = self.dice.random() < 0.5  # Then it can tell that a holder has died.

        def is_gone(holder):
            return nearby and all(m.dead or m.name != holder for m in self._machines.values())

        def elect(_, streams):
            names = [lease_name("log", stream) for stream in streams]
            return LeaseElection(locks or link, machine, TERMS, names, machine.name, is_gone)

        opened = partial(Connection, machine, site)
        daemon = Daemon(link, machine, opened, elect, self.settings, site.cluster, part, hub=hub)
        daemon.companions.append(_Witness(machine))
        return daemon

    async def _reported(self, work):
        try:
            await work()
        except Exception:
            self.fail(f"an exception:\n{traceback.format_exc()}")

    def _audit(self):
        fired, valid = self.dice.fired, set()
        for site in self.sites:
            site.minutes.catch_up()
            fired[Moment.PLACEMENT_UNDONE] += sum(bool(pod) for _, pod in site.minutes.called_off)
            for chain in site.minutes.chains:
                valid |= chain.valid
                fired[Moment.RECORD_FENCED] += chain.fenced
        if lost := [told for digest, told in self._acknowledged if digest not in valid]:
            yield f"an acknowledged record was lost: {lost[0]}"
        found = verify(self.log)
        if found.problem or found.open_decisions:
            yield f"verify: {found.problem or 'a decision is still open'}"
        yield from (f"a gap was found where there is none: {each.evidence}" for each in found.gaps)

    def _acknowledge(self, digest, told):
        self._acknowledged.append((digest, told))
        if len(self._acknowledged) > MOST_RECORDS:
            self.fail("no progress: the log grows without end")


class _Witness:
    def __init__(self, machine):
        self._machine = machine

    async def lead(self):
        run = self._machine.run
        run.note(self._machine.name, "leads")
        run.terms += 1
        run.dice.fired[Moment.TAKE_OVER] += self._machine.daemon.state.round > 2

    def stand_by(self):
        self._machine.run.note(self._machine.name, "stands by")


def play(seed, favoured=()):
    return Run(seed, favoured).play()
