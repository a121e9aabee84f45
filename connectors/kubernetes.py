"""The client for a real API server.

The `kubernetes` package supplies kubeconfig, credentials and TLS. Bodies stay raw JSON: its
generated models and methods cost several times a bare request.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
import yaml
from kubernetes.aio import config
from kubernetes.aio.client.configuration import Configuration
from kubernetes.aio.client.rest import RESTClientObject

from reckon.connectors import verbatim
from reckon.connectors.client import (
    FIELD_MANAGER,
    FORBIDDEN,
    INVALID,
    NOT_FOUND,
    SERVER_ERROR,
    UNAUTHORIZED,
    UNREACHABLE,
    ApiError,
    Change,
    Json,
    Keep,
    Listing,
    NotServed,
    whole,
)
from reckon.connectors.input_error import InputError
from reckon.connectors.kinds import POD, RESOURCE_CLAIM, Kind
from reckon.connectors.redaction import redact

PAGE_SIZE = 1_000
KEPT_AT_ONCE = 50
REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=70, sock_connect=10)
# The server ends each watch after this long, so a connection that outlives it is dead.
WATCH_SECONDS = 120
WATCH_TIMEOUT = aiohttp.ClientTimeout(total=WATCH_SECONDS + 15, sock_connect=10)
LARGEST_OBJECT_BYTES = 16 * 2**20
RENEW_SECONDS = 10
# A refusal goes into the log, and may quote part of an object, such as opaque parameters.
_BY_ADMISSION = (400, FORBIDDEN, INVALID, SERVER_ERROR)  # The usual codes of a refused write.
_BAD_KUBECONFIG = (
    config.ConfigException,
    yaml.YAMLError,
    OSError,
    ValueError,
    TypeError,
    AttributeError,
)


class _Page(msgspec.Struct):
    metadata: Json
    items: list[msgspec.Raw] | None


class KubernetesClient:
    def __init__(
        self, configuration: Configuration, kubeconfig: str, context: str | None = None
    ) -> None:
        self._context = context
        self._configuration = configuration
        self._kubeconfig = kubeconfig
        self._renewed = 0.0
        self._asking: asyncio.Task[Json] | None = None  # For the API groups.
        self._rest = RESTClientObject(configuration)

    @property
    def host(self) -> str:
        return str(self._configuration.host)

    async def close(self) -> None:
        if self._asking:
            self._asking.cancel()
        await self._rest.close()

    async def greet(self) -> None:
        """Fail now, and clearly, if the address, the certificate or the credentials are wrong."""
        try:
            await self._call("GET", "/api")
        except ApiError as error:
            raise ApiError(
                error.status, f"cannot use the cluster at {self.host}: {error}"
            ) from error

    async def version(self) -> str:
        """Of the API server, such as `v1.34.3`."""
        return str((await self._call("GET", "/version")).get("gitVersion", ""))

    async def metrics(self) -> str:
        """The API server's own, in Prometheus's text form."""
        with _unreachable_as_error():
            return await (await self._send("GET", "/metrics", None, REQUEST_TIMEOUT)).text()

    async def rehearse(self, kind: Kind, namespace: str, body: Json) -> None:
        """Create as a dry run: admission and webhooks are asked, and nothing is stored."""
        await self._call("POST", _path(kind, namespace), {"dryRun": "All"}, body)

    async def discover(self, kind: Kind) -> Kind | None:
        if not kind.group:
            return kind
        groups = (each for each in await self._groups() if each["name"] == kind.group)
        offered = [version["groupVersion"] for each in groups for version in each["versions"]]
        for api_version in sorted(offered, key=lambda offer: offer != kind.api_version):
            served = await self._find(f"/apis/{api_version}")
            if any(found["name"] == kind.plural for found in served.get("resources", ())):
                return kind._replace(api_version=api_version)
        return None

    async def list(self, kind: Kind, selector: str = "", *, keep: Keep = whole) -> Listing:
        """The server works on the next page while this one is read."""
        query = {"limit": PAGE_SIZE, "fieldSelector": selector or kind.selector}
        items, page = [], await self._page(kind, query)
        while token := page.metadata.get("continue"):
            ahead = asyncio.create_task(self._page(kind, query | {"continue": token}))
            try:
                items += await _kept(page, keep)
                page = await ahead
            finally:
                ahead.cancel()
        return Listing(items + await _kept(page, keep), page.metadata["resourceVersion"])

    async def watch(self, kind: Kind, version: str, selector: str = "") -> AsyncIterator[Change]:
        query = {
            "fieldSelector": selector or kind.selector,
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": WATCH_SECONDS,
        }
        with _unreachable_as_error():
            async with await self._send("GET", _path(kind), query, WATCH_TIMEOUT) as response:
                unfinished = b""
                async for chunk in response.content.iter_any():
                    *lines, unfinished = (unfinished + chunk).split(b"\n")
                    for line in lines:
                        yield _change(line)
                    if len(unfinished) > LARGEST_OBJECT_BYTES:
                        raise ApiError(UNREACHABLE, "the watch sent an endless line")

    async def get(self, kind: Kind, namespace: str, name: str) -> Json:
        return await self._call("GET", _path(kind, namespace, name))

    async def create(self, kind: Kind, namespace: str, body: Json) -> Json:
        return await self._call("POST", _path(kind, namespace), body=body)

    async def patch(
        self,
        kind: Kind,
        namespace: str,
        name: str,
        body: Json,
        *,
        subresource: str = "",
        strategic: bool = False,
    ) -> Json:
        form = "strategic-merge-patch+json" if strategic else "merge-patch+json"
        path = _path(kind, namespace, name, subresource)
        try:
            return await self._call("PATCH", path, body=body, form=form)
        except ApiError as error:
            immutable = error.status == INVALID and "immutable" in str(error)
            if not (immutable and kind.key == RESOURCE_CLAIM.key and verbatim.covers(body)):
                raise
        with _unreachable_as_error():
            own = _path(kind, namespace, name)
            got = await self._send("GET", own, None, REQUEST_TIMEOUT, accept=verbatim.FORM)
            claim = verbatim.patched(await got.read(), body, strategic)
        return await self._call("PUT", path, body=claim, form=verbatim.FORM)

    async def delete(self, kind: Kind, namespace: str, name: str, uid: str) -> None:
        # Left to its default, the deletion of a batch Job would leave its pods running.
        options = {"preconditions": {"uid": uid}, "propagationPolicy": "Background"}
        await self._call("DELETE", _path(kind, namespace, name), body=options)

    async def bind(self, namespace: str, name: str, binding: Json) -> None:
        await self._call("POST", _path(POD, namespace, name, "binding"), body=binding)

    async def _page(self, kind: Kind, query: Json) -> _Page:
        with _unreachable_as_error():
            response = await self._send("GET", _path(kind), query, REQUEST_TIMEOUT)
            return msgspec.json.decode(await response.read(), type=_Page)

    async def _groups(self) -> Sequence[Json]:
        """Those who ask at the same time share a request: most clusters lack a score of kinds,
        and each is asked after for ever."""
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._call("GET", "/apis"))
            # Its failure is no news if all who asked have been cancelled.
            self._asking.add_done_callback(lambda task: task.cancelled() or task.exception())
        return (await asyncio.shield(self._asking)).get("groups") or ()

    async def _find(self, path: str) -> Json:
        try:
            return await self._call("GET", path)
        except ApiError as error:
            if error.status == NOT_FOUND:
                return {}
            raise

    async def _call(
        self,
        method: str,
        path: str,
        query: Json | None = None,
        body: Json | bytes | None = None,
        form: str = "json",
    ) -> Json:
        with _unreachable_as_error():
            response = await self._send(method, path, query, REQUEST_TIMEOUT, body, form)
            return msgspec.json.decode(await response.read(), type=Json)

    async def _send(
        self,
        method: str,
        path: str,
        query: Json | None,
        limits: aiohttp.ClientTimeout,
        body: Json | bytes | None = None,
        form: str = "json",
        accept: str = "json",
    ) -> aiohttp.ClientResponse:
        headers = {
            "Accept": f"application/{accept}",
            "Content-Type": f"application/{form}",
            # The API server takes the field manager from the agent's name.
            "User-Agent": FIELD_MANAGER,
        }
        for setting in (await self._configuration.auth_settings()).values():
            if setting["value"]:
                headers[setting["key"]] = setting["value"]
        url = f"{self.host}{path}?{urlencode(query)}" if query else f"{self.host}{path}"
        sent = await self._rest.request(method, url, headers, body, _request_timeout=limits)
        response: aiohttp.ClientResponse = sent.response
        if response.status == UNAUTHORIZED:
            await self._renew_token()
        if response.status >= 300:
            answer, objects = await response.read(), [body] if isinstance(body, dict) else []
            if method in ("PATCH", "PUT", "DELETE") and response.status in _BY_ADMISSION:
                objects += await self._stored(path)
            raise _refusal(response, answer, objects)
        return response

    async def _stored(self, path: str) -> Sequence[Json]:
        """Admission sees the whole object, and may quote what the request did not hold."""
        try:
            return [await self._call("GET", path.removesuffix("/status"))]
        except ApiError:
            return []

    async def _renew_token(self) -> None:
        """A kubeconfig's credential plugin gives tokens that expire, and is only run on loading."""
        if self._kubeconfig and time.monotonic() > self._renewed + RENEW_SECONDS:
            self._renewed = time.monotonic()
            with suppress(*_BAD_KUBECONFIG):
                await _load(self._kubeconfig, self._context, self._configuration)


@asynccontextmanager
async def connect(
    kubeconfig: Path | None, context: str | None = None
) -> AsyncIterator[KubernetesClient]:
    """Find the cluster as kubectl does: the file given, KUBECONFIG, ~/.kube/config, the pod."""
    configuration = Configuration()
    configuration.connection_pool_maxsize = 0  # Callers bound their own concurrency.
    source = str(kubeconfig or os.environ.get("KUBECONFIG") or _default_kubeconfig())
    try:
        await _load(source, context, configuration)
        _resolve_proxy(configuration)
        client = KubernetesClient(configuration, source, context)
    except _BAD_KUBECONFIG as error:
        if not source:
            raise InputError("no cluster found: pass --kubeconfig or set KUBECONFIG") from error
        shapeless = isinstance(error, TypeError | AttributeError)
        cause = "it is empty or not a kubeconfig" if shapeless else error
        raise InputError(f"{source}: cannot use this kubeconfig: {cause}") from error
    try:
        yield client
    finally:
        await client.close()


async def _load(source: str, context: str | None, configuration: Configuration) -> None:
    if not source:
        config.load_incluster_config(client_configuration=configuration)
    elif any(map(os.path.exists, source.split(os.pathsep))):
        await config.load_kube_config(
            source, context, client_configuration=configuration, persist_config=False
        )
    else:
        raise ValueError("there is no such file")


def _resolve_proxy(configuration: Configuration) -> None:
    """Once: aiohttp would read the environment for each request, at twice the request's cost."""
    configuration.client_session_kwargs = {"trust_env": False}
    server = urlsplit(configuration.host)
    local = server.hostname in ("localhost", "127.0.0.1", "::1")
    if not (configuration.proxy or local or proxy_bypass(server.netloc)):
        configuration.proxy = getproxies().get(server.scheme)


def _default_kubeconfig() -> str:
    path = Path.home() / ".kube" / "config"
    return str(path) if path.exists() else ""


def _path(kind: Kind, namespace: str = "", *rest: str) -> str:
    scope = ("namespaces", namespace) if namespace else ()
    parts = "/".join(quote(part, safe="") for part in (*scope, kind.plural, *rest) if part)
    return f"/{'apis' if kind.group else 'api'}/{kind.api_version}/{parts}"


async def _kept(page: _Page, keep: Keep) -> list[Any]:
    kept = []
    for count, item in enumerate(page.items or ()):
        if count % KEPT_AT_ONCE == 0:
            await asyncio.sleep(0)  # For the next page, and for probes.
        kept.append(keep(msgspec.json.decode(item)))
    return kept


def _change(line: bytes) -> Change:
    event = msgspec.json.decode(line)
    if event["type"] == "ERROR":
        raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
    return Change(event["type"], event["object"])


def _refusal(response: aiohttp.ClientResponse, body: bytes, objects: list[Json]) -> ApiError:
    try:
        status = msgspec.json.decode(body, type=Json)
        message = redact(str(status["message"]), objects)
    except (msgspec.DecodeError, KeyError):
        status, message = {}, f"{response.status} {response.reason}"
    if response.status == NOT_FOUND and not status.get("details"):  # They name a missing object.
        return NotServed(message)
    delay = response.headers.get("Retry-After", "")
    return ApiError(response.status, message, int(delay) * 1000 if delay.isdecimal() else 0)


@contextmanager
def _unreachable_as_error() -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientPayloadError as error:
        raise ApiError(UNREACHABLE, "the connection was cut") from error
    except (aiohttp.ClientError, OSError, msgspec.DecodeError) as error:
        raise ApiError(UNREACHABLE, str(error) or type(error).__name__) from error
