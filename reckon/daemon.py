"""The life of `reckon run`: stand by, lead, and stop without leaving a gang half bound."""

import asyncio
import gc
import logging
import signal
from contextlib import suppress

from reckon.connectors.client import Client
from reckon.connectors.clock import WallClock
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.service import Service

logger = logging.getLogger(__name__)

STANDBY_POLL_MS = 200
PATIENCE_MS = 500
FINISH_SECONDS = 10


async def serve(client: Client, store: SqliteStore, settings: Settings, cluster: str) -> None:
    """Returns after SIGTERM or SIGINT."""
    clock, stop = WallClock(), asyncio.Event()
    for each in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    stopped = asyncio.create_task(stop.wait())

    if not store.try_lead():
        logger.info("standing by: another process is writing %s", store.path)
    while not store.try_lead():
        await clock.sleep(STANDBY_POLL_MS)
        if stop.is_set():
            return

    # State is large and long-lived, and at the default threshold is scanned over and over.
    gc.set_threshold(50_000, 20, 100)
    service = Service(client, clock, store, settings, cluster, PATIENCE_MS)
    names = ", ".join(settings.scheduler_names)
    logger.info("serving %s from round %d of %s", names, service.scheduler.state.round, store.path)
    running = asyncio.create_task(service.run())
    await asyncio.wait([running, stopped], return_when=asyncio.FIRST_COMPLETED)
    if not running.done():
        logger.info("stopping")
        with suppress(TimeoutError):
            await asyncio.wait_for(service.finish(), FINISH_SECONDS)
        running.cancel()
    with suppress(asyncio.CancelledError):
        await running
