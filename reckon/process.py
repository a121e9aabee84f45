"""What makes a daemon a real process: signals, its kind of election, and files that change."""

import asyncio
import signal
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from reckon.cli.options import check_name
from reckon.configuration.reloading import POLL_MS, Reloader
from reckon.connectors.client import Client
from reckon.connectors.clock import WallClock
from reckon.connectors.kubernetes import connect
from reckon.daemon import Daemon, Part
from reckon.events.log import OpenStore
from reckon.events.sqlite import SqliteStore
from reckon.failover.aside import Aside
from reckon.failover.candidacy import Candidacy, FileLocks, Unopposed
from reckon.failover.lease import LeaseElection, Terms, lease_name
from reckon.failover.presence import Presence
from reckon.federation.contexts import Contexts
from reckon.log_location import open_log
from reckon.metrics.monitor import Monitor
from reckon.metrics.vitals import read_configuration
from reckon.racing import all_of, first_of
from reckon.rivalry import Lookout

if TYPE_CHECKING:
    from reckon.read_model.address import Address

PATIENCE_S = 10.0  # With a broker, before a term is given up,
LAST_PATIENCE_S = 1.0  # and once the process has been told to stop.


class Process:
    """Make it on the main thread, in the running loop."""

    def __init__(
        self,
        client: Client,
        log: str,
        configuration: Reloader,
        cluster: str,
        part: Part,
        kubeconfig: Path | None,
        terms: Terms,
        monitor: Monitor | None = None,
        hub: Client | None = None,
    ) -> None:
        self.configuration = configuration
        self.stop = asyncio.Event()  # Set by SIGTERM or SIGINT.
        self._clock = WallClock()
        self._part = part
        self._client = client
        self._members: Contexts | None = None
        self._lookout: Lookout | None = None
        self._terms = terms
        self._monitor = monitor
        self._patience_s = PATIENCE_S
        opened = partial(open_log, log, writable=True, patience_s=lambda: self._patience_s)
        self.daemon = Daemon(
            monitor.counted(client) if monitor else client,
            self._clock,
            opened,
            partial(self._elect, partial(connect, kubeconfig)),
            configuration.settings,
            cluster,
            part,
            self._reach,
            hub,
        )
        if monitor:
            monitor.attend(self.daemon, self._clock)
            monitor.sources.append(partial(read_configuration, files=configuration))

    def publish(self, log: str, redis: "Address") -> None:
        """Keep the read model there, whenever it leads."""
        from reckon.read_model.keeper import Keeper

        self.daemon.companions.append(keeper := Keeper(self.daemon, log, redis))
        if self._monitor:
            self._monitor.sources.append(keeper.read)

    def look_out_for_rivals(self) -> None:
        self._lookout = Lookout(self._client, self._clock, lambda: self.daemon.settings)
        if self._monitor:
            self._monitor.sources.append(self._lookout.read)

    def connect_members(self, kubeconfig: Path) -> None:
        """Be the connector of each member that has a context of its name there."""

        async def serve(name: str, stop: asyncio.Event) -> None:
            check_name("the name", name)  # An object's name may have more than a stream's.
            hub, dial = self.daemon, partial(connect, kubeconfig, name)
            async with dial() as client:
                means = client, self._clock, hub.open_log, partial(self._elect, dial)
                member = Daemon(
                    *means, hub.settings, name, Part.CONNECTOR, self._reach, self._client
                )
                await member.run(stop)

        self._members = Contexts(self.daemon, self._clock, serve)

    async def run(self, *, persist: bool = False) -> None:
        for each in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(each, self.stop.set)
            signal.signal(each, self._hurry)  # The loop still hears of it, by its wake-up socket.
        if self._part is Part.CONNECTOR:
            beside = [self._follow_settings()]
        else:
            beside = [self.configuration.run(self._clock, self.daemon.reconfigure)]
        if self._monitor:
            beside.append(self._monitor.run(self.stop, webhooks=persist))
        if self._lookout:
            beside.append(self._lookout.run())
        members = [self._members.run(self.stop)] if self._members else []
        await first_of(all_of(self.daemon.run(self.stop, persist=persist), *members), *beside)

    async def _follow_settings(self) -> NoReturn:
        """A connector has no files: its webhooks go by the settings in the scheduler's rounds."""
        while True:
            state = self.daemon.state
            if state and state.round and state.now.settings != self.daemon.settings:
                self.daemon.reconfigure(state.now.settings)
            await self._clock.sleep(POLL_MS)

    async def _reach(self) -> None:
        def open_and_close() -> None:
            with self.daemon.open_log():
                pass

        await asyncio.to_thread(open_and_close)

    def _hurry(self, *_: object) -> None:
        """Unlike the loop's handlers, this runs even while a call waits for the broker."""
        self._patience_s = LAST_PATIENCE_S

    def _elect(
        self,
        dial: Callable[[], AbstractAsyncContextManager[Client]],
        store: OpenStore,
        streams: Sequence[str],
    ) -> Candidacy:
        if isinstance(store, SqliteStore):
            return FileLocks(store, self._clock, streams)
        if self._part is Part.SHADOW:
            return Unopposed()
        names, own = [lease_name(store.identity, stream) for stream in streams], self._presence

        def stand(client: Client) -> LeaseElection:
            return LeaseElection(client, self._clock, self._terms, names, own.identity, own.is_gone)

        return Aside(dial, stand)

    @cached_property
    def _presence(self) -> Presence:
        return Presence()
