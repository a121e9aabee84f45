"""The probes, over HTTP, while the daemon's loop runs or is stuck."""

import asyncio
from contextlib import nullcontext

import pytest

from reckon.connectors.clock import WallClock
from reckon.daemon import Daemon
from reckon.events.settings import Settings
from reckon.metrics import monitor
from reckon.web.exposure import parse_exposure
from reckon.web.listener import listening
from reckon.web.pipe import Pipe
from tests.lab import eventually
from tests.web.served import Page


@pytest.mark.parametrize("webhooks", [False, True])
def test_without_a_log_it_is_healthy_until_its_loop_is_stuck(webhooks, monkeypatch):
    monkeypatch.setattr(monitor, "BEAT_SECONDS", 0.01)
    watcher = monitor.Monitor()
    watcher.attend(Daemon(None, WallClock(), nullcontext, None, Settings(), "default"), WallClock())

    async def main(page):
        async def becomes(path, status):
            await asyncio.to_thread(eventually, lambda: page.send(path).status == status)

        stop = asyncio.Event()
        assert page.send("/readyz").status == 503
        beating = asyncio.create_task(watcher.run(stop, webhooks=webhooks))
        await asyncio.to_thread(eventually, lambda: "reckon_log_up 0" in page.send("/metrics").text)
        await becomes("/healthz", 200)
        await becomes("/readyz", 200 if webhooks else 503)

        monkeypatch.setattr(monitor, "STUCK_SECONDS", 0.05)
        monkeypatch.setattr(monitor, "READING_SECONDS", 0.05)
        eventually(lambda: page.send("/healthz").status == 503)  # This blocks the loop.
        assert "reckon_log_up 0.0" in page.send("/metrics").text
        await becomes("/healthz", 200)

        stop.set()
        await becomes("/readyz", 503)
        beating.cancel()

    with listening(parse_exposure("127.0.0.1:0"), Pipe("unused"), None, watcher.routes()) as url:
        asyncio.run(main(Page(f"The page is at {url}")))
