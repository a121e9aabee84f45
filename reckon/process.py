"""What makes a daemon a real process: signals, its kind of election, and files that change."""

import asyncio
import gc
import signal
from collections.abc import Sequence
from functools import partial

from reckon.cli.options import open_log
from reckon.configuration.reloading import Reloader
from reckon.connectors.client import Client
from reckon.connectors.clock import WallClock
from reckon.daemon import Daemon, Part, first_of
from reckon.events.log import OpenStore
from reckon.events.sqlite import SqliteStore
from reckon.failover.candidacy import Candidacy, FileLocks
from reckon.shadow import Unopposed


class Process:
    """Make it on the main thread, in the running loop."""

    def __init__(
        self, client: Client, log: str, configuration: Reloader, cluster: str, part: Part
    ) -> None:
        self.configuration = configuration
        self.stop = asyncio.Event()  # Set by SIGTERM or SIGINT.
        self._clock = WallClock()
        self._part = part
        opened = partial(open_log, log, writable=True)
        settings = configuration.settings
        self.daemon = Daemon(client, self._clock, opened, self._elect, settings, cluster, part)

    async def run(self, *, persist: bool = False) -> None:
        # State is large and long-lived, and at the default threshold is scanned over and over.
        gc.set_threshold(50_000, 20, 100)
        for each in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(each, self.stop.set)
        reloading = self.configuration.run(self._clock, self.daemon.reconfigure)
        await first_of(self.daemon.run(self.stop, persist=persist), reloading)

    def _elect(self, store: OpenStore, streams: Sequence[str]) -> Candidacy:
        if self._part is Part.SHADOW and not isinstance(store, SqliteStore):
            return Unopposed()
        assert isinstance(store, SqliteStore)
        return FileLocks(store, self._clock, streams)
