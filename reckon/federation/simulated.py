"""A hub's `reckon run` and each member's `reckon connect`, on one virtual clock.

As across machines, they share nothing but the log. Only they do not poll it, or time would never
run out: each is nudged when another has appended.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import NoReturn

from reckon.apart import ConnectorAlone
from reckon.connectors.client import Client
from reckon.connectors.simulated.clock import SettlingLast
from reckon.connectors.simulated.world import World
from reckon.connectors.ssh_keys import stand_in_keys
from reckon.events.log import DECIDED, OBSERVED, Store
from reckon.events.settings import Settings
from reckon.failover.guard import Guarded
from reckon.projections.state import State
from reckon.service import Service


class Federation:
    """A process goes by its cluster's name. The hub's is the scheduler too."""

    state: State  # Of the latest scheduler.

    def __init__(self, world: World, store: Store, settings: Settings, hub: str) -> None:
        self._world = world
        self._store = _Overheard(store, self._appended)
        self._settings = settings
        self._hub = hub
        self._service: Service | None = None
        self._members: dict[str, ConnectorAlone] = {}
        self._processes: dict[str, asyncio.Task[NoReturn]] = {}
        self._pulses: Counter[str] = Counter()
        self._audible: set[str] = set()  # When last asked.

    async def run(self, *, down: frozenset[str] = frozenset()) -> None:
        """Until it is cancelled. Members come first, so that the first round knows them all."""
        try:
            async with asyncio.TaskGroup() as self._tasks:
                for name in (*self._world.members, self._hub):
                    if name not in down:
                        self.start(name)
                await asyncio.Event().wait()
        except ExceptionGroup as failures:
            failure = failures.exceptions[0]
            raise failure from failure.__cause__

    def start(self, name: str) -> None:
        life = self._schedule() if name == self._hub else self._connect(name)
        self._processes[name] = self._tasks.create_task(life)

    def kill(self, name: str) -> None:
        """With no time to finish anything."""
        self._processes.pop(name).cancel()
        if name == self._hub:
            self._service = None
        self._members.pop(name, None)
        self.listen()

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings
        if self._service:
            self._service.reconfigure(settings)

    def listen(self) -> None:
        """Call when a member has been cut off or brought back."""
        self._tasks.create_task(self._listen())

    def beat(self, cluster: str) -> None:
        self._pulses[cluster] += 1

    def pulse(self, cluster: str) -> int:
        """Beats on a timer would never let time run out, so they come when they are asked for."""
        audible = self._is_audible(cluster)
        if audible or cluster in self._audible:
            self.beat(cluster)
        (self._audible.add if audible else self._audible.discard)(cluster)
        return self._pulses[cluster]

    async def _listen(self) -> None:
        self._nudge()
        if not all(map(self._is_audible, self._world.members)):
            await self._world.clock.sleep(self._settings.silence_ms)
            self._nudge()

    def _is_audible(self, name: str) -> bool:
        return name in self._members and self._world.members[name].client.reachable

    def _nudge(self) -> None:
        if self._service:
            self._service.connector.nudge()

    async def _schedule(self) -> NoReturn:
        client = self._while_alive(self._hub, self._world.client)
        clock = SettlingLast(self._world.clock)
        service = self._service = Service(
            client, clock, self._store, self._settings, self._hub, 0, stand_in_keys, pulses=self
        )
        self.state = service.scheduler.state
        self.listen()
        await service.run()

    async def _connect(self, name: str) -> NoReturn:
        world = self._world
        member = self._members[name] = ConnectorAlone(
            self._while_alive(name, world.members[name].client),
            world.clock,
            self._store,
            name,
            new_keys=stand_in_keys,
            hub=world.client,
            polls=False,
        )
        await member.run()

    def _while_alive(self, name: str, client: Client) -> Client:
        """A cancellation takes a while to reach every task, and a death does not."""
        process = self._processes[name]
        return Guarded(client, lambda: self._processes.get(name) is process)

    def _appended(self, stream: str) -> None:
        if stream == DECIDED:
            for member in self._members.values():
                member.nudge()
        elif stream.removeprefix(OBSERVED) in self._members:
            self._nudge()


class _Overheard:
    def __init__(self, store: Store, appended: Callable[[str], None]) -> None:
        self._store = store
        self._appended = appended
        self.read, self.trim = store.read, store.trim
        self.streams, self.check = store.streams, store.check

    def append(self, stream: str, stored: bytes) -> int:
        offset = self._store.append(stream, stored)
        self._appended(stream)
        return offset
