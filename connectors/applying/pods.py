"""Pods that are not being bound: telling them why they wait, and evicting them."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from reckon.connectors.applying.claims import Claims
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.wording import eviction_message
from reckon.connectors.client import ApiError, Json
from reckon.connectors.dialects import volcano
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import POD
from reckon.connectors.pod_jobs import marks
from reckon.connectors.retry import persist
from reckon.events.decisions import Evicted, Released, Waiting
from reckon.events.observations import ENDED_PHASES, Failed, PodSeen, Superseded
from reckon.events.reasons import Cause, describe
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.open_decisions import Open

logger = logging.getLogger(__name__)

# Autoscalers add nodes for `Unschedulable`, so it is kept for what more nodes might cure.
_CONDITION_REASONS = {
    Cause.NO_GROUP: "WaitingForPodGroup",
    Cause.TOO_FEW_PODS: "WaitingForGang",
    Cause.TOO_FEW_SUBGROUPS: "WaitingForGang",
    Cause.SHORT_SUBGROUP: "WaitingForGang",
    Cause.GATED: "WaitingForGang",
    Cause.OTHER_SCHEDULER: "WaitingForGang",
    Cause.TOO_LARGE: "Unsupported",
    Cause.UNSUPPORTED: "Unsupported",
    Cause.BACKING_OFF: "SchedulerError",
    Cause.NO_QUOTA: "WaitingForQuota",
    Cause.NOT_GRANTED: "WaitingForQuota",
    Cause.OVER_LIMIT: "WaitingForQuota",
    Cause.NAMESPACE_QUOTA: "WaitingForQuota",
    Cause.NO_FLAVOR: "WaitingForQuota",
    Cause.NO_TICKET: "WaitingForQuota",
    Cause.MISCONFIGURED: "WaitingForQueue",
    Cause.STOPPED: "WaitingForQueue",
    Cause.BEHIND: "WaitingForQueue",
    Cause.PREEMPTING: "WaitingForPreemption",
    Cause.BRAKED: "WaitingForPreemption",
}


class NotAllTold(Exception):
    def __init__(self, refusal: ApiError, rest: Waiting) -> None:
        super().__init__(str(refusal))
        self.rest = rest


class Pods:
    def __init__(self, gateway: Gateway, poster: EventPoster, cluster: Cluster) -> None:
        self._gateway = gateway
        self._mirror = gateway.mirror
        self._poster = poster
        self._cluster = cluster

    async def mark_waiting(self, entry: Open, waiting: Waiting) -> None:
        otherwise = "WaitingForQuota" if waiting.reason.has_room else "Unschedulable"
        reason = _CONDITION_REASONS.get(waiting.reason.cause, otherwise)
        message = describe(waiting.reason)
        condition = self._condition("PodScheduled", "False", reason, message)
        workload = self._cluster.workloads.get(waiting.workload)
        has_group = workload is not None and workload.group is not None

        async def attempt(ref: Ref, repeat: bool) -> None:
            if repeat:
                await self._gateway.read(POD, ref)
            pod = self._mirror.get(ref.uid, PodSeen)
            if pod and not pod.node and ref.uid in entry.parts:
                body = {"metadata": volcano.group_annotation(pod, has_group), "status": condition}
                await self._gateway.update(POD, ref, body, subresource="status", strategic=True)
                self._poster.post(ref, "FailedScheduling", message, warning=True)

        refused: dict[Ref, ApiError] = {}
        for ref in waiting.pods:
            try:
                # One refusal bodes more, and sitting each of them out would hold up other work.
                await persist(self._gateway.clock, partial(attempt, ref), 1 if refused else 0)
                if waiting.reason.cause is Cause.CLAIM_NOT_READY:
                    for claim in self._cluster.devices.leftovers(ref.uid):
                        await Claims(self._gateway).remove_leftover(ref, claim)
            except Stale:
                continue
            except ApiError as refusal:
                refused[ref] = refusal
        if refused:
            rest = replace(waiting, pods=tuple(refused), ticket=None)
            raise NotAllTold(refused[rest.pods[0]], rest)

    async def evict(self, entry: Open, eviction: Evicted) -> None:
        """A pod that the API server will not let go fails by itself.

        Those that were refused before go first, so that a gang is not broken twice for nothing.
        """
        known = filter(None, (self._cluster.pods.get(ref.uid) for ref in eviction.pods))
        doubtful = dict.fromkeys(pod.ref for pod in known if pod.setback and eviction.whole)
        others = [ref for ref in eviction.pods if ref not in doubtful]
        if await self._evict_each(entry, eviction, list(doubtful)):
            await self._evict_each(entry, eviction, others)
        else:
            for ref in others:
                self._mirror.tell(Superseded(entry.id, "another pod of its gang stays", ref.uid))

    async def _evict_each(self, entry: Open, eviction: Evicted, pods: list[Ref]) -> bool:
        """Returns whether they all went."""
        reason, message = "Preempted" if eviction.by else "Evicted", eviction_message(eviction)
        refusals = await asyncio.gather(
            *(self._delete(entry, ref.uid, ref, reason, message) for ref in pods)
        )
        for ref, refusal in zip(pods, refusals, strict=True):
            if refusal:
                logger.warning("cannot evict pod %s/%s: %s", ref.namespace, ref.name, refusal)
                self._mirror.tell(Failed(entry.id, str(refusal), ref.uid))
        return not any(refusals)

    async def single_out(self, entry: Open, eviction: Evicted) -> None:
        """For a job that is to shrink. Its controller removes pods that are not ready first."""
        message = eviction_message(eviction)
        status = self._condition("Ready", "False", "PreemptionByScheduler", message)

        async def attempt(ref: Ref, repeat: bool) -> None:
            if repeat:
                await self._gateway.read(POD, ref)
            if ref.uid in entry.parts:
                body = {"status": status}
                await self._gateway.update(POD, ref, body, subresource="status", strategic=True)
                self._poster.post(ref, "Preempted", message, warning=True)

        for ref in () if eviction.whole else eviction.pods:
            with suppress(Stale):
                await self._gateway.urgently(partial(attempt, ref))

    async def release(self, entry: Open, release: Released) -> None:
        why = f"Its gang has been below its minimum for {release.partial_ms // 1000}s"
        message = f"{why}, so its pods are deleted to free their room and start together again."
        delete = partial(self._delete, entry, release.workload)
        refusals = await asyncio.gather(
            *(delete(ref, "GangReleased", message) for ref in release.deleted)
        )
        if refusal := next(filter(None, refusals), None):
            raise refusal
        for ref in release.bare:
            advice = f"{why}. No controller would recreate this pod, so it is left running."
            self._poster.post(ref, "GangIncomplete", advice, warning=True)

    async def _delete(
        self, entry: Open, part: str, ref: Ref, reason: str, message: str
    ) -> ApiError | None:
        """Returns the refusal, if there is one. Otherwise the mirror has seen the pod give way."""
        condition = self._condition("DisruptionTarget", "True", "PreemptionByScheduler", message)
        sent = False

        async def attempt(repeat: bool) -> None:
            nonlocal sent
            if repeat:
                await self._gateway.read(POD, ref)
            pod = self._mirror.get(ref.uid, PodSeen)
            if (
                pod
                and not pod.terminating
                and pod.phase not in ENDED_PHASES
                and part in entry.parts
            ):
                body = {"status": {"conditions": condition["conditions"] + self._stop(entry, pod)}}
                await self._gateway.update(POD, ref, body, subresource="status", strategic=True)
                sent = True
                await self._gateway.delete(POD, ref)

        try:
            with suppress(Stale):
                await self._gateway.urgently(attempt)
        except ApiError as refusal:
            return refusal
        if sent:
            self._poster.post(ref, reason, message, warning=True)
        return None

    def _stop(self, entry: Open, pod: PodSeen) -> list[Json]:
        """Kueue's own condition, for a pod that waited for its quota behind a gate."""
        ticket = entry.decision.ticket if isinstance(entry.decision, Evicted) else None
        if not (ticket and pod.queued and pod.queued.ticket):
            return []
        said = marks.eviction(self._mirror.statuses.get(ticket.uid, ({}, 0))[0])
        return list(self._condition(marks.STOPPED, "True", *said)["conditions"])

    def _condition(self, kind: str, status: str, reason: str, message: str) -> Json:
        now = timestamp(self._gateway.clock.now_ms())
        condition = {"type": kind, "status": status, "reason": reason, "message": message}
        return {"conditions": [condition | {"lastTransitionTime": now}]}
