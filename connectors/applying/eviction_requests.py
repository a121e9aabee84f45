"""Asking pods to stop, with the EvictionRequest of `lifecycle.k8s.io`, and taking that back.

A request is named after its pod, so either can be repeated. None is watched: that a pod has gone
is all that counts, and the API may be served with no controller behind it.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.wording import eviction_message
from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError, Json
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import EVICTION_REQUEST, POD
from reckon.events.decisions import Evicted
from reckon.events.observations import PodSeen
from reckon.events.values import Ref

logger = logging.getLogger(__name__)

REQUESTER = "reckon.dev/scheduler"
DEADLINE = "reckon.dev/deadline"


class EvictionRequests:
    def __init__(self, gateway: Gateway, poster: EventPoster) -> None:
        self._gateway = gateway
        self._poster = poster

    async def make(self, eviction: Evicted) -> bool:
        """Returns whether every pod that is to be asked has been."""
        try:
            await self._for_each(eviction.asked, partial(self._create, eviction))
        except ApiError as refusal:
            logger.warning("cannot give %s notice of eviction: %s", eviction.workload, refusal)
            return False
        return True

    async def withdraw(self, eviction: Evicted) -> None:
        await self._for_each(eviction.asked, self._delete)

    async def all_stay(self, eviction: Evicted) -> bool:
        """Asked afresh, since a responder may have finished as its request was withdrawn."""
        gateway = self._gateway
        await self._for_each(eviction.asked, partial(gateway.read, POD))
        pods = (gateway.mirror.get(ref.uid, PodSeen) for ref in eviction.asked)
        return all(pod and not pod.terminating for pod in pods)

    async def _for_each(
        self, pods: Iterable[Ref], attempt: Callable[[Ref], Awaitable[object]]
    ) -> None:
        """Raises only once all have ended, so that none lands after the caller's next move."""

        async def persist(pod: Ref) -> None:
            await self._gateway.urgently(lambda _: attempt(pod))

        for ended in await asyncio.gather(*map(persist, pods), return_exceptions=True):
            if ended:
                raise ended

    async def _create(self, eviction: Evicted, pod: Ref) -> None:
        if self._gateway.mirror.get(pod.uid, PodSeen) is None:
            return
        try:
            await self._gateway.client.create(
                EVICTION_REQUEST, pod.namespace, _request(eviction, pod)
            )
        except ApiError as error:
            if error.status != CONFLICT:
                raise
        else:
            text = f"{eviction_message(eviction)} It has until {timestamp(eviction.deadline_ms)}."
            self._poster.post(pod, "EvictionRequested", text, warning=True)

    async def _delete(self, pod: Ref) -> None:
        gateway, name = self._gateway, _name(pod)
        if found := await gateway.find(EVICTION_REQUEST, pod.namespace, name):
            try:
                uid = found["metadata"]["uid"]
                await gateway.client.delete(EVICTION_REQUEST, pod.namespace, name, uid)
            except ApiError as error:
                if error.status != NOT_FOUND:
                    raise


def _name(pod: Ref) -> str:
    return f"reckon-{pod.uid}"


def _request(eviction: Evicted, pod: Ref) -> Json:
    target = {"name": pod.name, "uid": pod.uid}
    return {
        "apiVersion": EVICTION_REQUEST.api_version,
        "kind": EVICTION_REQUEST.name,
        "metadata": {
            "namespace": pod.namespace,
            "name": _name(pod),
            "annotations": {DEADLINE: timestamp(eviction.deadline_ms)},
            "ownerReferences": [{"apiVersion": POD.api_version, "kind": POD.name} | target],
        },
        "spec": {"target": {"pod": target}, "requester": REQUESTER, "intent": "Eviction"},
    }
