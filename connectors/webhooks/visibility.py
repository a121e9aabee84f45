"""Kueue's visibility API: who waits in a queue, in order. The API server's aggregator proxies it.

The user named in a request's headers is believed only if the request came with the aggregator's
client certificate. The API server is then asked whether that user may see the queue.
"""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
from aiohttp import web

from reckon.connectors.client import FORBIDDEN, NOT_FOUND, UNAUTHORIZED, ApiError, Client, Json
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import ACCESS_REVIEW
from reckon.events.workloads import WorkloadSeen

GROUP = "visibility.kueue.x-k8s.io"
VERSIONS = ("v1beta2", "v1beta1")
DEFAULT_LIMIT = 1_000
LARGEST_LIMIT = 100_000
BAD_REQUEST = 400
UNAVAILABLE = 503
PROXY_SETTINGS = "kube-system", "extension-apiserver-authentication"
_SUMMARY = "PendingWorkloadsSummary"


class Waiting(NamedTuple):
    workload: WorkloadSeen
    priority: int


# The whole line of a ClusterQueue, or with a namespace of the one that a LocalQueue leads to.
# None if there is no such queue.
Lines = Callable[[str, str], Awaitable[Sequence[Waiting] | None]]


class Proxy(NamedTuple):
    """How the aggregator shows who it is, and for whom it asks."""

    authorities: str = ""
    names: Sequence[str] = ()  # With none, any name that the authorities have signed.
    user_headers: Sequence[str] = ()
    group_headers: Sequence[str] = ()
    extra_prefixes: Sequence[str] = ()


def read_proxy(data: Mapping[str, str]) -> Proxy:
    keys = ("allowed-names", "username-headers", "group-headers", "extra-headers-prefix")
    lists = (msgspec.json.decode(data.get(f"requestheader-{key}") or "[]") or () for key in keys)
    return Proxy(data.get("requestheader-client-ca-file", ""), *lists)


class Visibility:
    def __init__(self, client: Client, lines: Lines) -> None:
        self.proxy = Proxy()
        self._client = client
        self._lines = lines

    def routes(self) -> Iterator[web.RouteDef]:
        root = f"/apis/{GROUP}/{{version:{'|'.join(VERSIONS)}}}"
        queues = ("clusterqueues", "namespaces/{namespace}/localqueues")
        for path in ("/apis", f"/apis/{GROUP}", root):
            yield web.get(path, self._answering(self._discovery))
        for each in queues:
            yield web.get(
                f"{root}/{each}/{{name}}/pendingworkloads", self._answering(self._pending)
            )

    def _answering(
        self, respond: Callable[[web.Request, Json], Awaitable[Json]]
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            try:
                return web.json_response(await respond(request, self._user(request)))
            except ApiError as error:
                return _failure(error)

        return handle

    def _user(self, request: web.Request) -> Json:
        proxy, headers = self.proxy, request.headers
        # TLS has checked the certificate, if there is one, against the proxy's authorities.
        peer = request.get_extra_info("peercert") or {}
        names = [v for part in peer.get("subject", ()) for k, v in part if k == "commonName"]
        user = next(filter(None, map(headers.get, proxy.user_headers)), "")
        if not (peer and user) or (proxy.names and not {*names} & {*proxy.names}):
            raise ApiError(UNAUTHORIZED, "ask through the API server")
        extra: dict[str, list[str]] = {}
        for prefix in map(str.lower, proxy.extra_prefixes):
            for header, value in headers.items():
                if header.lower().startswith(prefix):
                    extra.setdefault(unquote(header.lower()[len(prefix) :]), []).append(value)
        groups = [group for header in proxy.group_headers for group in headers.getall(header, ())]
        return {"user": user, "groups": groups, "extra": extra}

    async def _discovery(self, request: web.Request, _: Json) -> Json:
        if version := request.match_info.get("version"):
            listed = {"groupVersion": f"{GROUP}/{version}", "resources": list(_resources())}
            return {"apiVersion": "v1", "kind": "APIResourceList"} | listed
        versions = [{"groupVersion": f"{GROUP}/{each}", "version": each} for each in VERSIONS]
        group = {"name": GROUP, "versions": versions, "preferredVersion": versions[0]}
        if request.path == "/apis":
            return {"apiVersion": "v1", "kind": "APIGroupList", "groups": [group]}
        return {"apiVersion": "v1", "kind": "APIGroup", **group}

    async def _pending(self, request: web.Request, user: Json) -> Json:
        version, name = request.match_info["version"], request.match_info["name"]
        namespace = request.match_info.get("namespace", "")
        resource = "localqueues" if namespace else "clusterqueues"
        asked = {"group": GROUP, "version": version, "resource": resource, "verb": "get"}
        asked |= {"subresource": "pendingworkloads", "namespace": namespace, "name": name}
        await self._authorize(user, asked)
        offset = _number(request, "offset")
        limit = min(_number(request, "limit") or DEFAULT_LIMIT, LARGEST_LIMIT)
        line = await self._lines(namespace, name)
        if line is None:
            raise ApiError(NOT_FOUND, f'{resource}.{GROUP} "{name}" not found')
        items = list(islice(_items(line, namespace, name), offset, offset + limit))
        return {
            "apiVersion": f"{GROUP}/{version}",
            "kind": _SUMMARY,
            "metadata": {},
            "items": items,
        }

    async def _authorize(self, user: Json, asked: Json) -> None:
        header = {"apiVersion": ACCESS_REVIEW.api_version, "kind": ACCESS_REVIEW.name}
        review = header | {"spec": user | {"resourceAttributes": asked}}
        try:
            verdict = await self._client.create(ACCESS_REVIEW, "", review)
        except ApiError as error:
            raise ApiError(UNAVAILABLE, f"cannot check the user's rights: {error}") from error
        if not verdict.get("status", {}).get("allowed"):
            what = f"{asked['resource']}/pendingworkloads"
            raise ApiError(FORBIDDEN, f'User "{user["user"]}" cannot get resource "{what}"')


def _items(line: Sequence[Waiting], namespace: str, name: str) -> Iterator[Json]:
    ahead: Counter[tuple[str, str]] = Counter()
    for position, (workload, priority) in enumerate(line):
        local = workload.namespace, workload.queue
        ahead[local] += 1
        if namespace and local != (namespace, name):
            continue
        metadata: Json = {"name": workload.name, "namespace": workload.namespace}
        metadata["creationTimestamp"] = timestamp(workload.created_ms)
        if owner := workload.owner:
            reference = {"apiVersion": owner.api_version, "kind": owner.kind}
            metadata["ownerReferences"] = [reference | {"name": owner.name, "uid": owner.uid}]
        yield {
            "metadata": metadata,
            "priority": priority,
            "localQueueName": workload.queue,
            "positionInClusterQueue": position,
            "positionInLocalQueue": ahead[local] - 1,
        }


def _resources() -> Iterator[Json]:
    """The queues have no verbs, so that nothing lists them to collect garbage."""
    for kind, namespaced in (("ClusterQueue", False), ("LocalQueue", True)):
        singular = kind.lower()
        queue = {"name": f"{singular}s", "singularName": singular, "namespaced": namespaced}
        yield queue | {"kind": kind, "verbs": []}
        part = {"name": f"{singular}s/pendingworkloads", "singularName": ""}
        yield queue | part | {"kind": _SUMMARY, "verbs": ["get"]}


def _number(request: web.Request, name: str) -> int:
    text = request.query.get(name, "0")
    if not re.fullmatch(r"-?[0-9]{1,18}", text):
        raise ApiError(BAD_REQUEST, f"{name} must be a whole number")
    return max(0, int(text))


def _failure(error: ApiError) -> web.Response:
    reasons = {400: "BadRequest", 401: "Unauthorized", 403: "Forbidden", 404: "NotFound"}
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": str(error)}
    reason = reasons.get(error.status, "ServiceUnavailable")
    return web.json_response(status | {"reason": reason, "code": error.status}, status=error.status)
