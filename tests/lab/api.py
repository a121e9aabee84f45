"""A small synchronous client for the API server. Objects are plain JSON.

A kind is named as in a manifest ("Pod"), with its group where two share a name
("Job.batch.volcano.sh"). The namespace is "default" unless given.
"""

from __future__ import annotations

import json
import select
import socket
import ssl
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from tests.lab.process import LOOPBACK
from tests.lab.waiting import eventually

Json = dict[str, Any]

CONCURRENT_REQUESTS = 16
DISCOVERY = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")  # The second, for Kubernetes 1.29.
)
CONNECTION_ERRORS = (OSError, HTTPException)


class Refused(AssertionError):
    """The server answered with an error. Being an assertion, `eventually` waits it out."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Resource(NamedTuple):
    api_version: str
    plural: str
    namespaced: bool


class Watch:
    """Watch events until the server ends them or `close` is called, from any thread."""

    def __init__(self, connection: HTTPSConnection, response: HTTPResponse) -> None:
        self._connection = connection
        self._response = response

    def __iter__(self) -> Iterator[Json]:
        return map(json.loads, self.lines())

    def lines(self) -> Iterator[bytes]:
        """The events undecoded, for a reader that must stay cheap."""
        try:
            with suppress(*CONNECTION_ERRORS):
                yield from (line for line in self._response if line.endswith(b"\n"))
        finally:
            self._connection.close()

    def close(self) -> None:
        if (stream := self._connection.sock) is not None:
            with suppress(OSError):
                # The plain socket's method: the TLS one would pull its state from under a reader.
                socket.socket.shutdown(stream, socket.SHUT_RDWR)


class Api:
    def __init__(self, port: int, token: str, authority: Path) -> None:
        self._port = port
        self._token = token
        self._tls = ssl.create_default_context(cafile=authority)
        self._idle: deque[HTTPSConnection] = deque()
        self._resources: dict[str, Resource] = {}

    def create(self, body: Json) -> Json:
        group = body["apiVersion"].rpartition("/")[0]
        resource = self._resource(f"{body['kind']}.{group}")
        namespace = body["metadata"].get("namespace", "default")
        path = _path(resource._replace(api_version=body["apiVersion"]), namespace)
        return self.request("POST", path, body)

    def create_all(self, bodies: Iterable[Json]) -> list[Json]:
        """Create concurrently, so in no particular order."""
        return concurrently(self.create, bodies)

    def get(self, kind: str, name: str, namespace: str = "default") -> Json:
        return self.request("GET", self.path(kind, namespace, name))

    def find(self, kind: str, name: str, namespace: str = "default") -> Json | None:
        try:
            return self.get(kind, name, namespace)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def list(self, kind: str, namespace: str = "", **query: object) -> list[Json]:
        """In all namespaces unless one is given. `query` is labelSelector and the like."""
        return self.request("GET", f"{self.path(kind, namespace)}?{urlencode(query)}")["items"]

    def watch(
        self, kind: str, namespace: str = "", accept: str = "application/json", **query: object
    ) -> Watch:
        """Without a resourceVersion, it begins with an ADDED for everything that exists."""
        connection = HTTPSConnection(LOOPBACK, self._port, context=self._tls)
        query = {"watch": "true", "resourceVersion": "0", **query}
        path = f"{self.path(kind, namespace)}?{urlencode(query)}"
        return Watch(connection, self._send(connection, "GET", path, None, {"Accept": accept}))

    def patch(
        self, kind: str, name: str, body: Json, namespace: str = "default", subresource: str = ""
    ) -> Json:
        """A JSON merge patch."""
        path = self.path(kind, namespace, name, subresource)
        return self.request("PATCH", path, body, {"Content-Type": "application/merge-patch+json"})

    def delete(self, kind: str, name: str, namespace: str = "default", now: bool = False) -> None:
        """A bound pod stays until a kubelet lets it go, unless `now`."""
        options = {"propagationPolicy": "Background", "gracePeriodSeconds": 0 if now else None}
        self.request("DELETE", self.path(kind, namespace, name), options)

    def path(self, kind: str, namespace: str = "", *rest: str) -> str:
        return _path(self._resource(kind), namespace, *rest)

    def request(
        self, method: str, path: str, body: Json | None = None, headers: Json | None = None
    ) -> Json:
        return json.loads(self.raw(method, path, body, headers))

    def raw(
        self, method: str, path: str, body: Json | None = None, headers: Json | None = None
    ) -> bytes:
        connection = self._connection()
        answer = self._send(connection, method, path, body, headers or {}).read()
        self._idle.append(connection)
        return answer

    def forget(self) -> None:
        """Drop idle connections and what discovery said."""
        self._resources = {}
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _connection(self) -> HTTPSConnection:
        with suppress(IndexError):
            while True:
                connection = self._idle.pop()
                if _still_open(connection):
                    return connection
                connection.close()
        return HTTPSConnection(LOOPBACK, self._port, context=self._tls, timeout=120)

    def _send(
        self, connection: HTTPSConnection, method: str, path: str, body: Json | None, headers: Json
    ) -> HTTPResponse:
        usual = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            encoded = None if body is None else json.dumps(body).encode()
            connection.request(method, path, encoded, {**usual, "User-Agent": "lab", **headers})
            response = connection.getresponse()
            if response.status >= 300:
                raise Refused(response.status, f"{method} {path}: {response.read().decode()}")
        except BaseException:
            connection.close()
            raise
        return response

    def _resource(self, kind: str) -> Resource:
        # A new CRD takes a moment to appear in discovery.
        return self._resources.get(kind) or eventually(lambda: self._discover()[kind], 20)

    def _discover(self) -> dict[str, Resource]:
        found: dict[str, Resource] = {}
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": DISCOVERY})["items"]:
                for name, resource in _resources_of(group):
                    found.setdefault(name, resource)  # Preferred groups and versions come first.
        self._resources = found
        return found


def concurrently(call: Callable[[Json], Any], objects: Iterable[Json]) -> list[Any]:
    with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
        return list(pool.map(call, objects))


def _still_open(connection: HTTPSConnection) -> bool:
    """An idle connection has nothing to read, unless the server has closed it."""
    if connection.sock is None:
        return False
    poll = select.poll()
    poll.register(connection.sock, select.POLLIN)
    return not poll.poll(0)


def _resources_of(group: Json) -> Iterator[tuple[str, Resource]]:
    name = group["metadata"].get("name", "")
    for version in group["versions"]:
        api_version = f"{name}/{version['version']}".lstrip("/")
        for served in version.get("resources", ()):
            resource = Resource(api_version, served["resource"], served["scope"] == "Namespaced")
            kind = served["responseKind"]["kind"]
            yield kind, resource
            yield f"{kind}.{name}", resource


def _path(resource: Resource, namespace: str, *rest: str) -> str:
    root = "apis" if "/" in resource.api_version else "api"
    scope = ("namespaces", namespace) if resource.namespaced and namespace else ()
    parts = (root, resource.api_version, *scope, resource.plural, *rest)
    return "/" + "/".join(part for part in parts if part)
