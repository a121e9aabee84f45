"""One process's way to an API server, on which anything may happen to a request or its answer."""

import asyncio
from contextlib import suppress
from contextvars import ContextVar
from functools import partial

from reckon.connectors.client import EXPIRED, INVALID, THROTTLED, UNREACHABLE, ApiError
from reckon.connectors.kinds import EVENT, LEASE, POD
from tests.faults.dice import Fault, Moment

LATEST_MS = 90_000
SLOWEST_MS = 8_000
OUTCOMES = Fault.WRITE_UNANSWERED, Fault.WRITE_LATE, Fault.WRITE_DOUBLED
MISHAPS = Fault.WATCH_LATE, Fault.WATCH_REPEATED, Fault.WATCH_CUT, Fault.RELIST

# While the server carries out a write: whose it is. Its own controllers' have no sender.
sender = ContextVar("sender", default=None)


class Link:
    def __init__(self, machine, client, lease_ms):
        self._machine, self._client, self._lease_ms = machine, client, lease_ms
        self._run, self._dice = machine.run, machine.run.dice
        self._overdue = set()  # Objects to which a write is still on its way.

    async def discover(self, kind):
        return await self._read(partial(self._client.discover, kind), weight=0.05)

    async def list(self, kind, **options):
        return await self._read(partial(self._client.list, kind, **options), weight=0.05)

    async def get(self, kind, namespace, name):
        request = partial(self._client.get, kind, namespace, name)
        return await self._read(request, weight=0.1 if kind == LEASE else 1)

    async def create(self, kind, namespace, body):
        request = partial(self._client.create, kind, namespace, body)
        return await self._write("create", kind, body["metadata"].get("name"), request)

    async def patch(self, kind, namespace, name, body, **options):
        request = partial(self._client.patch, kind, namespace, name, body, **options)
        return await self._write("patch", kind, name, request)

    async def delete(self, kind, namespace, name, uid):
        request = partial(self._client.delete, kind, namespace, name, uid)
        await self._write("delete", kind, name, request)

    async def bind(self, namespace, name, binding):
        await self._write("bind", POD, name, partial(self._client.bind, namespace, name, binding))

    async def watch(self, kind, version):
        delivered = []
        async for change in self._client.watch(kind, version):
            if fault := self._dice.which(*MISHAPS):
                self._run.note(self._machine.name, f"watches {kind.plural}: {fault.name}")
            if fault in (Fault.WATCH_LATE, Fault.RELIST):
                await self._run.clock.sleep(self._dice.span_ms(30_000))
            await self._machine.awake()
            if fault is Fault.WATCH_CUT:
                return
            if fault is Fault.RELIST:
                raise ApiError(self._dice.choice([EXPIRED, UNREACHABLE]), "the watch broke")
            delivered.append(change)
            yield change
            for again in delivered[-self._dice.randint(1, 6) :] if fault is MISHAPS[1] else ():
                await self._run.clock.sleep(self._dice.span_ms(1_000))
                await self._machine.awake()
                yield again

    async def _read(self, request, weight):
        await self._travel(weight)
        self._may_lose(weight)
        return await self._answer(request, weight)

    async def _answer(self, request, weight, written=False):
        answer = refusal = None
        try:
            answer = await request()
        except ApiError as error:
            refusal = error
        if written:
            self._machine.step(weight)
        await self._travel(weight)
        if refusal:
            raise refusal
        return answer

    async def _write(self, verb, kind, name, request):
        machine, dice = self._machine, self._dice
        weight = 0.1 if kind in (LEASE, EVENT) else 3 if verb == "bind" else 1
        target, told = (kind, name), f"{verb} {kind.name} {name}"
        await machine.awake()
        machine.step(weight)
        self._may_lose(weight)
        # A write that is given up while an earlier try is on its way is the hard case.
        if kind != LEASE and dice.strikes(Fault.WRITE_REFUSED, 8 if target in self._overdue else 1):
            self._run.note(machine.name, f"{told}: WRITE_REFUSED")
            raise ApiError(INVALID, "an admission policy denied the request")
        land = partial(self._land, told, request)
        await self._send(target, land, weight)
        fault = next((each for each in OUTCOMES if dice.strikes(each, weight)), None)
        if fault:
            self._run.note(machine.name, f"{told}: {fault.name}")
        if fault in (Fault.WRITE_LATE, Fault.WRITE_DOUBLED):
            self._straggle(target, land, dice.span_ms(LATEST_MS))
        if fault is Fault.WRITE_UNANSWERED:
            with suppress(ApiError):
                await land()
        if fault in (Fault.WRITE_LATE, Fault.WRITE_UNANSWERED):
            raise ApiError(dice.choice([UNREACHABLE, 500, 504]), "no answer came")
        return await self._answer(land, weight, written=True)

    async def _send(self, target, land, weight):
        """From here on the process cannot take the request back, not even by dying."""
        # A task group cancels its tasks in no fixed order, so nothing is drawn after that.
        terms, delay_ms, turn = self._run.terms, self._dice.span_ms(LATEST_MS), self._run.turn()
        try:
            self._machine.step(weight)
            self._machine.may_pause(self._lease_ms, 3 * weight)
            paused = self._machine.paused
            await self._travel(weight)
        except asyncio.CancelledError:
            self._straggle(target, land, delay_ms, turn)
            raise
        if paused and self._run.terms > terms and target[0] != LEASE:
            self._dice.fired[Moment.WRITE_OF_THE_DEPOSED] += 1

    def _straggle(self, target, land, delay_ms, turn=None):
        async def arrive():
            self._overdue.discard(target)
            self._dice.fired[Moment.WRITE_OF_THE_DEAD] += self._machine.dead
            with suppress(ApiError):
                await land(late=True)

        self._overdue.add(target)
        self._run.later(delay_ms, arrive, turn)

    async def _land(self, told, request, late=False):
        token, told = sender.set(self._machine.name), "late " * late + told
        try:
            answer = await request()
        except ApiError as error:
            self._run.note(self._machine.name, f"{told}: {error.status} {error}")
            raise
        finally:
            sender.reset(token)
        self._run.note(self._machine.name, f"{told}: done")
        return answer

    async def _travel(self, weight):
        if self._dice.strikes(Fault.REQUEST_SLOW, weight):
            await self._run.clock.sleep(self._dice.span_ms(SLOWEST_MS))
        await self._machine.awake()

    def _may_lose(self, weight):
        if self._dice.strikes(Fault.REQUEST_LOST, weight):
            raise ApiError(self._dice.choice([UNREACHABLE, THROTTLED, 503]), "it was lost")
