"""Kubernetes Events. They are a courtesy: bounded in number, written last, and lost in a crash."""

import asyncio
import logging
from collections import deque
from hashlib import sha256
from typing import NamedTuple

from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.client import CONFLICT, ApiError, Json
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import EVENT, POD, Kind
from reckon.connectors.retry import persist
from reckon.events.values import Ref

logger = logging.getLogger(__name__)

MOST_WAITING = 20_000
ATTEMPTS = 4
LONGEST_MESSAGE = 1024


class _Post(NamedTuple):
    kind: Kind
    about: Ref
    reason: str
    message: str
    warning: bool
    time_ms: int

    def event(self) -> Json:
        about, now = self.about, timestamp(self.time_ms)
        suffix = sha256(f"{about.uid} {self.reason} {self.message} {now}".encode()).hexdigest()[:16]
        subject = {"apiVersion": self.kind.api_version, "kind": self.kind.name, "uid": about.uid}
        return {
            "apiVersion": EVENT.api_version,
            "kind": EVENT.name,
            "metadata": {
                "namespace": about.namespace,
                "name": f"{about.name[:200].rstrip('.-')}.{suffix}",
            },
            "involvedObject": subject | {"namespace": about.namespace, "name": about.name},
            "type": "Warning" if self.warning else "Normal",
            "reason": self.reason,
            "message": self.message[:LONGEST_MESSAGE],
            "source": {"component": "reckon"},
            "reportingComponent": "reckon",
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }


class EventPoster:
    def __init__(self, gateway: Gateway, posted: asyncio.Event) -> None:
        self._gateway = gateway
        self._posted = posted
        self.waiting: deque[_Post] = deque(maxlen=MOST_WAITING)

    def post(
        self, about: Ref, reason: str, message: str, *, warning: bool, kind: Kind = POD
    ) -> None:
        now_ms = self._gateway.clock.now_ms()
        self.waiting.append(_Post(kind, about, reason, message, warning, now_ms))
        self._posted.set()

    async def write_one(self) -> None:
        event, client = self.waiting.popleft().event(), self._gateway.client

        async def attempt(_: bool) -> None:
            try:
                await client.create(EVENT, event["metadata"]["namespace"], event)
            except ApiError as error:
                if error.status != CONFLICT:  # An earlier attempt went through.
                    raise

        try:
            await persist(self._gateway.clock, attempt, ATTEMPTS)
        except ApiError as error:
            logger.debug("dropped the Event %s: %s", event["metadata"]["name"], error)
