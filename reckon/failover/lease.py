"""An election by Kubernetes Leases, one for each stream that the winner writes.

No two clocks are compared. A candidate takes a Lease once it has seen it unchanged for its whole
duration; the holder gives up sooner than that after it sent its last good renewal.
"""

import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError, Client, Json
from reckon.connectors.clock import Clock
from reckon.connectors.kinds import LEASE
from reckon.failover.guard import Guarded
from reckon.racing import first_of

logger = logging.getLogger(__name__)

RESIGN_MS = 2_000


class Terms(NamedTuple):
    namespace: str
    duration_s: int

    @property
    def look_ms(self) -> int:
        return self.duration_s * 100

    @property
    def renew_ms(self) -> int:
        return self.duration_s * 200

    @property
    def mandate_ms(self) -> int:
        return self.duration_s * 800


def lease_name(log: str, stream: str) -> str:
    """Writers of different logs never wait for each other."""
    return f"reckon-{hashlib.sha256(log.encode()).hexdigest()[:12]}.{stream}"


class LeaseElection:
    def __init__(
        self,
        client: Client,
        clock: Clock,
        terms: Terms,
        names: Sequence[str],
        identity: str,
        is_gone: Callable[[str], bool] = lambda holder: False,
    ) -> None:
        """A holder that `is_gone` is not waited for."""
        self._client = client
        self._clock = clock
        self._terms = terms
        self._names = names
        self._identity = identity
        self._is_gone = is_gone
        self._leases: dict[str, Json] = {}  # As last seen.
        self._unchanged_ms = dict.fromkeys(names, 0)
        self._renewed_ms: int | None = None
        self._over = False
        self._said = ""

    def holds(self) -> bool:
        """Once a term has lapsed it is over, even if a renewal then succeeds."""
        if (renewed_ms := self._renewed_ms) is None:
            return False
        if abs(self._clock.now_ms() - renewed_ms) >= self._terms.mandate_ms:
            self._over = True
        return not self._over

    def guard(self, client: Client) -> Client:
        return Guarded(client, self.holds)

    async def win(self) -> None:
        while True:
            await first_of(self._stand(), self._clock.sleep(self._terms.mandate_ms))
            if self._renewed_ms is not None:
                return
            # Counted in sleeps, which no change of the time of day can shorten.
            await self._clock.sleep(self._terms.look_ms)
            for name in self._names:
                self._unchanged_ms[name] += self._terms.look_ms

    async def lose(self) -> None:
        await first_of(self._keep(), self._lapse())
        self._over = True
        logger.warning("the Lease %s is lost; standing by again", self._title(self._names[0]))

    async def resign(self) -> None:
        self._over = True
        await first_of(self._release(), self._clock.sleep(RESIGN_MS))

    async def _stand(self) -> None:
        try:
            for name in self._names:
                await self._read(name)
            if taken := next(filter(self._is_taken, self._names), None):
                holder, title = self._holder(taken), self._title(taken)
                self._say(logging.INFO, f"standing by: {holder!r} holds the Lease {title}")
                return
            began_ms = self._clock.now_ms()
            for name in self._names:
                await self._sign(name)
            self._renewed_ms = began_ms
        except ApiError as error:
            if error.status != CONFLICT:
                self._say(logging.WARNING, f"cannot take a Lease, and will retry: {error}")

    async def _keep(self) -> None:
        """Returns if a Lease turns out to be another's."""
        while True:
            await self._clock.sleep(self._terms.renew_ms)
            began_ms = self._clock.now_ms()
            try:
                for name in self._names:
                    if not await self._renew(name):
                        return
            except ApiError as error:
                self._say(logging.WARNING, f"cannot renew a Lease: {error}")
            else:
                if self.holds():
                    self._renewed_ms = began_ms

    async def _renew(self, name: str) -> bool:
        try:
            await self._sign(name)
        except ApiError as error:
            if error.status not in (CONFLICT, NOT_FOUND):
                raise
            await self._read(name)  # The change may be our own, whose answer was lost.
            if self._holder(name) != self._identity:
                return False
            await self._sign(name)
        return True

    async def _lapse(self) -> None:
        while self.holds():
            await self._clock.sleep(self._terms.look_ms)

    async def _release(self) -> None:
        for name in self._names if self._leases else ():
            with suppress(ApiError):
                await self._read(name)
                if self._holder(name) == self._identity:
                    await self._write(name, {"holderIdentity": ""})

    def _is_taken(self, name: str) -> bool:
        if (holder := self._holder(name)) in ("", self._identity):
            return False
        duration_s = self._spec(name).get("leaseDurationSeconds") or self._terms.duration_s
        return self._unchanged_ms[name] < duration_s * 1000 and not self._is_gone(holder)

    async def _read(self, name: str) -> None:
        earlier = self._spec(name)
        try:
            self._leases[name] = await self._client.get(LEASE, self._terms.namespace, name)
        except ApiError as error:
            if error.status != NOT_FOUND:
                raise
            self._leases[name] = {}
        if self._spec(name) != earlier:
            self._unchanged_ms[name] = 0

    async def _sign(self, name: str) -> None:
        moment = datetime.fromtimestamp(self._clock.now_ms() / 1000, UTC)
        now = moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec: Json = {"renewTime": now, "leaseDurationSeconds": self._terms.duration_s}
        if self._holder(name) != self._identity:
            changes = self._spec(name).get("leaseTransitions", -1) + 1
            spec |= {
                "holderIdentity": self._identity,
                "acquireTime": now,
                "leaseTransitions": changes,
            }
        await self._write(name, spec)

    async def _write(self, name: str, spec: Json) -> None:
        """Only if the Lease is still as it was last seen."""
        namespace = self._terms.namespace
        if seen := self._leases[name]:
            metadata = {"resourceVersion": seen["metadata"]["resourceVersion"]}
            patch = {"metadata": metadata, "spec": spec}
            self._leases[name] = await self._client.patch(LEASE, namespace, name, patch)
        else:
            metadata = {"name": name, "labels": {"app.kubernetes.io/managed-by": "reckon"}}
            body = {"apiVersion": LEASE.api_version, "kind": LEASE.name, "metadata": metadata}
            self._leases[name] = await self._client.create(LEASE, namespace, body | {"spec": spec})

    def _spec(self, name: str) -> Json:
        return self._leases.get(name, {}).get("spec") or {}

    def _holder(self, name: str) -> str:
        return self._spec(name).get("holderIdentity") or ""

    def _title(self, name: str) -> str:
        return f"{self._terms.namespace}/{name}"

    def _say(self, level: int, news: str) -> None:
        if news != self._said:
            self._said = news
            logger.log(level, "%s", news)
