"""The HTTPS server, with the upkeep of its certificates and of its registration.

It listens before it registers, and needs only a Secret to listen. So what it registers can never
keep it from starting.
"""

import asyncio
import errno
import logging
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from aiohttp import web

from reckon.connectors import kinds
from reckon.connectors.client import ApiError, Client
from reckon.connectors.clock import Clock, wait_for
from reckon.connectors.input_error import InputError
from reckon.connectors.retry import persist
from reckon.connectors.webhooks.address import Address
from reckon.connectors.webhooks.answers import Answers
from reckon.connectors.webhooks.context import Watched
from reckon.connectors.webhooks.hook import Hook
from reckon.connectors.webhooks.mounted import Mounted
from reckon.connectors.webhooks.registrar import Registrar, find, withdraw_visibility
from reckon.connectors.webhooks.registration import endpoints
from reckon.connectors.webhooks.review import Unwatched
from reckon.connectors.webhooks.scope import CAPTURING_QUEUE
from reckon.connectors.webhooks.tls import Tls
from reckon.connectors.webhooks.visibility import PROXY_SETTINGS, Lines, Visibility, read_proxy
from reckon.events.queues import LocalQueueSeen
from reckon.events.settings import Settings

logger = logging.getLogger(__name__)

UPKEEP_MS = 5_000
UPTAKE_MS = 200  # About how long an API server takes to act on a new registration.
EXPECTATION_MS = 30_000  # How long a LocalQueue that was let in may take to appear.
ATTEMPTS = 10


class Server:
    def __init__(
        self,
        client: Client,
        clock: Clock,
        tasks: asyncio.TaskGroup,
        address: Address,
        settings: Settings,
        hooks: Sequence[Hook],
        lines: Lines | None = None,
    ) -> None:
        """With `lines`, it serves the visibility API too."""
        self._client, self._clock, self._address, self._settings = client, clock, address, settings
        self._registrar = Registrar(client, clock, address)
        self._mounted = Mounted(address.certs) if address.certs else None
        self._watched = Watched(client, clock, tasks)
        self._endpoints = list(endpoints(hooks))
        self._visibility = Visibility(client, lines) if lines else None
        self._tls = Tls(asks_clients=lines is not None)
        app = web.Application()
        self._answers = Answers(self._watched, settings, self._capture)
        app.add_routes(self._answers.routes(self._endpoints))
        app.add_routes([web.get("/healthz", _healthy)])
        app.add_routes(self._visibility.routes() if self._visibility else ())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
        self._one_at_a_time = asyncio.Lock()
        self._leading = self._listening = self._registered = False
        self._expected_ms: dict[str, int] = {}
        self._captured: set[str] = set()

    async def start(self) -> None:
        await self._runner.setup()
        await self._bring_up()

    async def lead(self) -> None:
        """Have the API server call this process, even if it has been calling another."""
        self._leading = True
        await self._bring_up()
        if self._visibility is None:  # An earlier run may have been killed with it on.
            await self._hide()
        await self._clock.sleep(UPTAKE_MS)

    def stand_by(self) -> None:
        self._leading = False

    def reconfigure(self, settings: Settings) -> None:
        """The registration follows at the next upkeep."""
        self._settings = self._answers.settings = settings

    async def keep_up(self) -> NoReturn:
        due_ms, complaint = self._clock.now_ms() + UPKEEP_MS, ""
        while True:
            await wait_for(self._clock, self._watched.news, due_ms)
            if self._clock.now_ms() < due_ms and self._capturing() == self._captured:
                continue
            due_ms = self._clock.now_ms() + UPKEEP_MS
            try:
                await self._refresh()
                complaint = ""
            except ApiError as error:
                if complaint != (complaint := str(error)):
                    logger.warning("cannot keep the webhooks up to date, and will retry: %s", error)

    async def stop(self) -> None:
        """The webhooks stay registered, so that no job slips past its queue during a restart."""
        if self._visibility and self._registered and (self._leading or not self._address.service):
            await self._hide()
        await self._runner.cleanup()

    async def _hide(self) -> None:
        """An aggregated API that nobody answers holds up the deletion of namespaces."""
        with suppress(ApiError, TimeoutError):
            await asyncio.wait_for(withdraw_visibility(self._client), UPKEEP_MS / 1000)

    async def _bring_up(self) -> None:
        with suppress(TimeoutError):  # Its watcher says why.
            await asyncio.wait_for(self._watched.until_listed(LocalQueueSeen), UPKEEP_MS / 1000)
        try:
            await persist(self._clock, self._refresh, ATTEMPTS)
        except ApiError as error:
            raise ApiError(error.status, f"cannot set up the webhooks: {error}") from error

    async def _refresh(self, _: bool = False) -> None:
        async with self._one_at_a_time:
            self._captured = self._capturing()
            issued = self._mounted.certificates() if self._mounted else None
            certificates = issued or await self._registrar.certificates()
            self._tls.load(certificates, await self._proxy_authorities())
            await self._listen()
            self._registered = self._listening and (
                self._leading or not await self._registrar.taken()
            )
            if self._registered:
                bundle = certificates.bundle
                await self._registrar.convert(bundle, self._settings.scope)
                await self._registrar.admit(self._endpoints, self._settings, bundle, self._captured)
                if self._visibility:
                    await self._registrar.aggregate(bundle)

    async def _proxy_authorities(self) -> str:
        if self._visibility is None:
            return ""
        found = await find(self._client, kinds.CONFIG_MAP, *PROXY_SETTINGS)
        proxy = self._visibility.proxy = read_proxy(found.get("data", {}) if found else {})
        if not (proxy.authorities or self._listening):
            raise InputError("--visibility: this API server has no --requestheader-client-ca-file")
        return proxy.authorities

    async def _listen(self) -> None:
        """A standby may find the leader on its port, and takes the port when that one has gone."""
        if self._listening:
            return
        host, port = self._address.host, self._address.port
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            bound = socket.create_server((host, port), family=family)
        except OSError as error:
            if error.errno == errno.EADDRINUSE and not self._leading:
                return
            raise InputError(f"--webhooks {self._address}: {error.strerror}") from error
        await web.SockSite(self._runner, bound, ssl_context=self._tls.listening).start()
        self._listening = True
        logger.info("answering webhooks at %s", self._address)

    def _capturing(self) -> set[str]:
        """The namespaces whose unlabelled jobs go to a LocalQueue."""
        now_ms = self._clock.now_ms()
        try:
            queues = self._watched.named(LocalQueueSeen)
        except Unwatched:
            queues = {}
        present = {namespace for namespace, name in queues if name == CAPTURING_QUEUE}
        expected = self._expected_ms.items()
        self._expected_ms = {n: ms for n, ms in expected if ms > now_ms and n not in present}
        return present | self._expected_ms.keys()

    async def _capture(self, namespace: str) -> None:
        """Before the queue exists, so that not even the very next job is missed."""
        self._expected_ms[namespace] = self._clock.now_ms() + EXPECTATION_MS
        with suppress(ApiError):  # Upkeep tries again.
            await self._refresh()
            await self._clock.sleep(UPTAKE_MS)


async def _healthy(_: web.Request) -> web.Response:
    return web.Response(text="ok")
