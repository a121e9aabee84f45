"""The HTTP server's life. It has a thread and a loop of its own, to answer through a long round."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

from aiohttp import web

from reckon.connectors.input_error import InputError
from reckon.web.exposure import Exposure, is_loopback
from reckon.web.pipe import Pipe
from reckon.web.routes import application

logger = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 0.5

Started = Future[tuple[str, Callable[[], object]]]  # Its URL, and how to stop it.


@contextmanager
def listening(
    exposure: Exposure, pipe: Pipe, kubeconfig: Path | None, more: Sequence[web.RouteDef] = ()
) -> Iterator[str]:
    """Serves for as long as the block runs, and yields the page's URL."""
    started: Started = Future()

    def serve() -> None:
        try:
            asyncio.run(_serve(exposure, pipe, kubeconfig, more, started))
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=serve, name="listener", daemon=True)
    thread.start()
    url, stop = started.result()
    if not (exposure.tls or is_loopback(exposure.host)):
        logger.warning("tokens reach %s unencrypted; add --tls-cert and --tls-key", url)
    try:
        yield url
    finally:
        stop()
        thread.join()


async def _serve(
    exposure: Exposure,
    pipe: Pipe,
    kubeconfig: Path | None,
    more: Sequence[web.RouteDef],
    started: Started,
) -> None:
    async with AsyncExitStack() as stack:
        client = None
        stack.push_async_callback(pipe.close)
        if exposure.tokens:
            from reckon.connectors.kubernetes import connect  # Slow, and most pages need none.

            try:
                client = await stack.enter_async_context(connect(kubeconfig))
            except InputError as error:
                raise InputError(
                    f"tokens are demanded, and a cluster checks them: {error}"
                ) from error
        app = application(exposure, pipe, client, more)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(
                runner, exposure.host, exposure.port, ssl_context=exposure.tls
            ).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(
                f"cannot listen on {exposure.host}:{exposure.port}: {cause}"
            ) from error
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        url = exposure.url(runner.addresses[0][1])
        started.set_result((url, lambda: loop.call_soon_threadsafe(stop.set)))
        await stop.wait()
