"""The life of `reckon run`: stand by, lead, and stop without leaving a gang half bound."""

import asyncio
import gc
import logging
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress

from reckon.connectors.client import Client
from reckon.connectors.clock import WallClock
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.projections.cluster import Cluster
from reckon.service import Service

logger = logging.getLogger(__name__)

STANDBY_POLL_MS = 200
PATIENCE_MS = 500
FINISH_SECONDS = 10


def stop_signal() -> asyncio.Event:
    """It is set by SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for each in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    return stop


async def serve(
    client: Client,
    store: SqliteStore,
    settings: Settings,
    cluster: str,
    stop: asyncio.Event,
    on_lead: Callable[[Cluster], Awaitable[None]] | None = None,
) -> None:
    clock = WallClock()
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
    if on_lead:
        await on_lead(service.scheduler.state.cluster(cluster))
    running, stopped = asyncio.create_task(service.run()), asyncio.create_task(stop.wait())
    await asyncio.wait([running, stopped], return_when=asyncio.FIRST_COMPLETED)
    stopped.cancel()
    if not running.done():
        logger.info("stopping")
        with suppress(TimeoutError):
            await asyncio.wait_for(service.finish(), FINISH_SECONDS)
        running.cancel()
    with suppress(asyncio.CancelledError):
        await running
