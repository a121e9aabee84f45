"""Carrying out a decision that is not a placement, and logging how it ended.

What the writes changed reaches the log first, so an outcome never runs ahead of the facts.

A refusal ends a decision that has a price, such as a grant, so that the scheduler can choose
again. For a status or a release there is no other choice: it stays open, and is repeated.
"""

import logging
from functools import partial

from reckon.connectors.applying.evictions import Evictions
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.groups import Groups
from reckon.connectors.applying.incidents import brake_against
from reckon.connectors.applying.pods import NotAllTold, Pods
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.queues import Queues
from reckon.connectors.applying.steps import WRITERS
from reckon.connectors.applying.tickets import Tickets
from reckon.connectors.client import ApiError
from reckon.connectors.retry import persist
from reckon.events.decisions import (
    Admitted,
    Evicted,
    GroupRequested,
    QueueCommanded,
    QueueReported,
    QuotaGranted,
    QuotaReturned,
    Released,
    Reported,
    Waiting,
)
from reckon.events.notices import NoticeEnded
from reckon.events.observations import Applied, Failed, Superseded
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster
from reckon.projections.open_decisions import Open

logger = logging.getLogger(__name__)

_REPEATED = (Waiting, Reported, QueueReported, Released)


class Writer:
    def __init__(self, gateway: Gateway, poster: EventPoster, cluster: Cluster) -> None:
        self._clock = gateway.clock
        self._mirror = gateway.mirror
        self._gateway = gateway
        self._poster = poster
        self._cluster = cluster
        self._now = cluster.now
        self._groups = Groups(gateway)
        self._evictions = Evictions(gateway, poster, cluster)
        self._pods = Pods(gateway, poster, cluster)
        self._queues = Queues(gateway)
        self._tickets = Tickets(gateway, cluster)

    async def apply(self, entry: Open) -> Open | None:
        """Returns what is to be tried again later."""
        if brake := brake_against(self._cluster, entry.decision):
            if isinstance(entry.decision, _REPEATED):
                return entry
            self._mirror.tell(Superseded(entry.id, f"Brake {brake.name} was applied meanwhile"))
            return None
        if await self._evictions.give_notice(entry):
            return None
        try:
            await self._write(entry)
        except Stale as stale:
            self._mirror.tell(Superseded(entry.id, str(stale)))
        except (ApiError, NotAllTold, ValueError) as error:
            kind = type(entry.decision).__name__
            logger.warning("%s in round %d: %s", kind, entry.id.round, error)
            if isinstance(error, NotAllTold):
                return entry._replace(decision=error.rest)
            if isinstance(error, ApiError) and isinstance(entry.decision, _REPEATED):
                return entry
            self._mirror.tell(Failed(entry.id, str(error)))
        else:
            self._mirror.tell(Applied(entry.id))
        return None

    async def _write(self, entry: Open) -> None:
        match decision := entry.decision:
            case Waiting():
                await self._tickets.mark_waiting(entry, decision)
                await self._pods.mark_waiting(entry, decision)
            case Reported():
                await persist(self._clock, partial(self._groups.report, entry, decision))
            case GroupRequested():
                await persist(self._clock, partial(self._groups.form, decision))
            case Released():
                await self._pods.release(entry, decision)
            case QuotaGranted():
                await self._tickets.grant(entry, decision)
            case Admitted():
                await self._tickets.admit(decision)
            case Evicted():
                await self._evictions.evict(entry, decision)
            case NoticeEnded():
                await self._evictions.end_notice(decision)
            case QuotaReturned():
                await self._tickets.requeue(entry, decision)
            case QueueReported():
                await self._queues.report(entry, decision)
            case QueueCommanded():
                await self._queues.obey(decision)
            case Step():
                write = WRITERS[type(decision)]
                await write(self._gateway, self._poster, self._now.settings, decision)
