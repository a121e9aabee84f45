"""The HTTP side of admission and conversion."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

import msgspec
from aiohttp import web

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.versions import converted
from reckon.connectors.jobs import names
from reckon.connectors.kinds import LOCAL_QUEUE
from reckon.connectors.manifests.limits import MIB
from reckon.connectors.webhooks.context import Inquiry, Miss, Watched
from reckon.connectors.webhooks.registration import CONVERSION_PATH, TIMEOUT_SECONDS, Endpoint
from reckon.connectors.webhooks.review import Review, Subject, Unwatched, answer, refused
from reckon.connectors.webhooks.scope import CAPTURING_QUEUE
from reckon.connectors.webhooks.visibility import UNAVAILABLE
from reckon.events.queues import LocalQueueSeen
from reckon.events.settings import Settings

T = TypeVar("T")

LARGEST_REVIEW_BYTES = 8 * MIB  # An object and the one before it, of 3 MiB at most.
LARGEST_CONVERSION_BYTES = 64 * MIB  # A page of a list.


class _Wanted(msgspec.Struct):
    uid: str
    objects: list[Json]
    version: str = msgspec.field(name="desiredAPIVersion")


class _Conversion(msgspec.Struct):
    request: _Wanted


class Answers:
    def __init__(
        self, watched: Watched, settings: Settings, capture: Callable[[str], Awaitable[None]]
    ) -> None:
        """`capture` is told of each namespace that is about to get a LocalQueue `default`."""
        self._watched = watched
        self.settings = settings
        self._capture = capture

    def routes(self, endpoints: Iterable[Endpoint]) -> Iterator[web.RouteDef]:
        yield web.post(CONVERSION_PATH, _convert)
        for endpoint in endpoints:
            yield web.post(endpoint.path, partial(self._admit, endpoint))

    async def _admit(self, endpoint: Endpoint, request: web.Request) -> web.Response:
        subject = (await _read(request, Review, LARGEST_REVIEW_BYTES)).request
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS - 2):
                response = await self._judge(endpoint, subject)
        except TimeoutError:
            response = refused(UNAVAILABLE, "Reckon cannot read the cluster yet; try again")
        if response["allowed"] and _makes_capturing_queue(endpoint, subject):
            await self._capture(subject.namespace)
        return _reply("admission.k8s.io/v1", "AdmissionReview", subject.uid, response)

    async def _judge(self, endpoint: Endpoint, subject: Subject) -> Json:
        """One `kubectl apply` makes a queue and then its job faster than a watch tells of it."""
        while True:
            inquiry = Inquiry(self._watched, self.settings)
            try:
                response = answer(endpoint.hook, endpoint.rule, subject, inquiry)
            except Unwatched as unwatched:
                await self._watched.until_listed(*unwatched.args)
                continue
            misses = inquiry.misses
            doubtful = [m for m in misses if not response["allowed"] or _is_odd(m, subject)]
            if not await self._watched.look_up(doubtful):
                return response


def _is_odd(miss: Miss, subject: Subject) -> bool:
    """Most clusters have no `default` this or that, and are not asked about it for each job."""
    event, (_, name) = miss
    unlabelled = names.QUEUE not in (subject.object["metadata"].get("labels") or ())
    return name != CAPTURING_QUEUE or (event is LocalQueueSeen and unlabelled)


def _makes_capturing_queue(endpoint: Endpoint, subject: Subject) -> bool:
    if endpoint.hook.kind != LOCAL_QUEUE or endpoint.rule is not endpoint.hook.check:
        return False
    named = subject.object["metadata"].get("name") == CAPTURING_QUEUE
    return named and subject.old_object is None and not subject.dry_run


async def _convert(request: web.Request) -> web.Response:
    wanted = (await _read(request, _Conversion, LARGEST_CONVERSION_BYTES)).request
    try:
        objects = [converted(each, wanted.version) for each in wanted.objects]
        response: Json = {"result": {"status": "Success"}, "convertedObjects": objects}
    except ValueError as error:
        response = {"result": {"status": "Failure", "message": str(error)}}
    return _reply("apiextensions.k8s.io/v1", "ConversionReview", wanted.uid, response)


async def _read(request: web.Request, shape: type[T], most_bytes: int) -> T:
    try:
        body = await request.clone(client_max_size=most_bytes).read()
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise web.HTTPBadRequest(text=f"not a review: {error}") from None


def _reply(api_version: str, kind: str, uid: str, response: Json) -> web.Response:
    review = {"apiVersion": api_version, "kind": kind, "response": {"uid": uid} | response}
    return web.Response(body=msgspec.json.encode(review), content_type="application/json")
