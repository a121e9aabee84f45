"""Evicting: at once, or after a notice that the scheduler brings to its end."""

from contextlib import suppress

from reckon.connectors.applying.eviction_requests import EvictionRequests
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.groups import Groups
from reckon.connectors.applying.pods import Pods
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.tickets import Tickets
from reckon.connectors.client import ApiError
from reckon.events.decisions import Evicted
from reckon.events.jobs import JobSeen
from reckon.events.notices import NoticeEnd, NoticeEnded
from reckon.events.observations import Applied, Failed, Superseded
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.open_decisions import Open, notice_subject

_WITHDRAWN = "its notice was withdrawn, since nobody waits for its room any more, or a brake stands"


class Evictions:
    def __init__(self, gateway: Gateway, poster: EventPoster, cluster: Cluster) -> None:
        self._mirror = gateway.mirror
        self._poster = poster
        self._cluster = cluster
        self._groups = Groups(gateway)
        self._pods = Pods(gateway, poster, cluster)
        self._requests = EvictionRequests(gateway, poster)
        self._tickets = Tickets(gateway, cluster)

    async def give_notice(self, entry: Open) -> bool:
        """Returns whether the decision is a notice, and stands. It then stays open. If the notice
        cannot be given, the pods are to go at once."""
        if not (isinstance(eviction := entry.decision, Evicted) and eviction.asked):
            return False
        if self._cluster.open.concerning(Step, notice_subject(entry.id)):
            return True  # After a restart: its end has been decided, and comes next.
        return await self._requests.make(eviction)

    async def end_notice(self, end: NoticeEnded) -> None:
        """It tells the eviction's outcome. That of the step is for the caller."""
        entry = self._cluster.open.get(end.eviction)
        if entry is None or not isinstance(eviction := entry.decision, Evicted):
            return
        if end.ending is NoticeEnd.WITHDRAWN:
            await self._withdraw(entry, eviction)
            return
        try:
            await self.evict(entry, eviction)
        except ApiError as refusal:
            self._mirror.tell(Failed(entry.id, str(refusal)))
        else:
            self._mirror.tell(Applied(entry.id))

    async def evict(self, entry: Open, eviction: Evicted) -> None:
        with suppress(ApiError):  # A request that is left goes with its pod.
            await self._requests.withdraw(eviction)
        if eviction.of_copy:
            return  # Its copy is recalled once this is confirmed, and takes its pods with it.
        if eviction.ticket and self._has_job(eviction.ticket):
            # Deleted by us, they would count as failures. Its lifecycle takes it from here.
            await self._pods.single_out(entry, eviction)
            await self._tickets.evict(entry, eviction)
            return
        workload = self._cluster.workloads.get(eviction.workload)
        if eviction.whole and workload and workload.group:
            await self._groups.disrupt(workload.group, eviction)
        await self._tickets.evict(entry, eviction)
        await self._pods.evict(entry, eviction)

    async def _withdraw(self, entry: Open, eviction: Evicted) -> None:
        """Part by part, since an eviction that comes to nothing as a whole is a setback."""
        await self._requests.withdraw(eviction)
        if eviction.whole and not await self._requests.all_stay(eviction):
            raise Stale("a pod of its gang has stopped already")
        for part in sorted(entry.parts):
            self._mirror.tell(Superseded(entry.id, _WITHDRAWN, part))
        for pod in eviction.asked:
            self._poster.post(pod, "EvictionWithdrawn", f"It runs on: {_WITHDRAWN}.", warning=False)

    def _has_job(self, ticket: Ref) -> bool:
        seen = self._mirror.get(ticket.uid, WorkloadSeen)
        job = self._mirror.get(seen.owner.uid, JobSeen) if seen and seen.owner else None
        return job is not None and job.ending is None
