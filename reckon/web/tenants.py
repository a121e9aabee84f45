"""Whose a token is, and which namespaces they may see. The API server decides both."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from hashlib import sha256
from http import HTTPStatus
from typing import NamedTuple

from reckon.connectors.client import ApiError, Client, Json
from reckon.connectors.kinds import ACCESS_REVIEW, Kind
from reckon.web.messages import Refusal

TOKEN_REVIEW = Kind("authentication.k8s.io/v1", "TokenReview", "tokenreviews", False)
TRUSTED_SECONDS = 20
MOST_REMEMBERED = 1_024
REVIEWS_AT_ONCE = 8


class Viewer(NamedTuple):
    namespaces: frozenset[str] | None = None  # None for all.


class Tenants:
    """Whoever may list a namespace's pods sees that namespace."""

    def __init__(
        self,
        client: Client,
        namespaces: Callable[[], Awaitable[list[str]]],
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._client = client
        self._namespaces = namespaces
        self._now = now
        self._slots = asyncio.Semaphore(REVIEWS_AT_ONCE)
        # By the token's digest. A page asks several questions at once, and they share one review.
        self._known: dict[bytes, tuple[float, asyncio.Task[Viewer]]] = {}

    async def viewer(self, authorization: str) -> Viewer:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()) or not token.isascii():
            raise Refusal(HTTPStatus.UNAUTHORIZED, "send a Kubernetes token as a Bearer token")
        key = sha256(token.encode()).digest()
        until, review = self._known.get(key, (0.0, None))
        if review is None or until <= self._now():
            self._known.pop(key, None)
            if len(self._known) >= MOST_REMEMBERED:
                del self._known[next(iter(self._known))]
            review = asyncio.create_task(self._identify(token))
            self._known[key] = self._now() + TRUSTED_SECONDS, review
        try:
            return await asyncio.shield(review)
        except Refusal:
            self._known.pop(key, None)
            raise

    async def _identify(self, token: str) -> Viewer:
        verdict = await self._review(TOKEN_REVIEW, {"token": token})
        if not verdict.get("authenticated"):
            raise Refusal(HTTPStatus.UNAUTHORIZED, "the cluster does not accept this token")
        user = verdict["user"]
        if await self._may_list_pods(user, ""):
            return Viewer()
        names = await self._namespaces()
        allowed = await asyncio.gather(*(self._may_list_pods(user, each) for each in names))
        own = frozenset(name for name, yes in zip(names, allowed, strict=True) if yes)
        if not own:
            message = f"{user['username']} may not list pods in any namespace of this log"
            raise Refusal(HTTPStatus.FORBIDDEN, message)
        return Viewer(own)

    async def _may_list_pods(self, user: Json, namespace: str) -> bool:
        who = {field: user[field] for field in ("uid", "groups", "extra") if field in user}
        what = {"verb": "list", "resource": "pods", "namespace": namespace}
        asked = who | {"user": user["username"], "resourceAttributes": what}
        return bool((await self._review(ACCESS_REVIEW, asked)).get("allowed"))

    async def _review(self, kind: Kind, spec: Json) -> Json:
        body = {"apiVersion": kind.api_version, "kind": kind.name, "spec": spec}
        try:
            async with self._slots:
                return dict((await self._client.create(kind, "", body)).get("status", {}))
        except ApiError as error:
            # The asker may be anybody, so the API server's own words are not passed on.
            cause = "is not answering" if error.passing else f"refuses to create {kind.plural}"
            message = f"tokens cannot be checked: the API server {cause}"
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message) from error
