"""The decisions that are not placements: conditions, group status, automatic groups, releases."""

import logging
from contextlib import suppress
from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.notices import Notices
from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError, Json
from reckon.connectors.dialects import volcano
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import POD, POD_GROUP
from reckon.connectors.retry import persist
from reckon.events.decisions import GroupRequested, Released, Reported, Waiting
from reckon.events.observations import Applied, Failed, PodSeen, Superseded
from reckon.events.reasons import Cause, describe
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.open_decisions import Open

logger = logging.getLogger(__name__)

# Autoscalers add nodes for `Unschedulable`, so it is kept for what more nodes might cure.
_CONDITION_REASONS = {
    Cause.NO_GROUP: "WaitingForPodGroup",
    Cause.TOO_FEW_PODS: "WaitingForGang",
    Cause.GATED: "WaitingForGang",
    Cause.OTHER_SCHEDULER: "WaitingForGang",
    Cause.TOO_LARGE: "Unsupported",
    Cause.UNSUPPORTED: "Unsupported",
    Cause.BACKING_OFF: "SchedulerError",
}


class StatusWriter:
    def __init__(self, gateway: Gateway, notices: Notices, cluster: Cluster) -> None:
        self._gateway = gateway
        self._mirror = gateway.mirror
        self._notices = notices
        self._cluster = cluster

    async def apply(self, entry: Open) -> None:
        decision = entry.decision
        try:
            match decision:
                case Waiting():
                    await self._mark_waiting(entry, decision)
                case Reported():
                    await persist(self._gateway.clock, partial(self._report, entry, decision))
                case GroupRequested():
                    await persist(self._gateway.clock, partial(self._form_group, decision))
                case Released():
                    await self._release(entry, decision)
        except Stale as stale:
            self._mirror.tell(Superseded(entry.id, str(stale)))
        except (ApiError, ValueError) as error:
            logger.warning("%s in round %d: %s", type(decision).__name__, entry.id.round, error)
            self._mirror.tell(Failed(entry.id, str(error)))
        else:
            self._mirror.tell(Applied(entry.id))

    async def _mark_waiting(self, entry: Open, waiting: Waiting) -> None:
        reason = _CONDITION_REASONS.get(waiting.reason.cause, "Unschedulable")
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
                self._notices.post(ref, "FailedScheduling", message, warning=True)

        for ref in waiting.pods:
            with suppress(Stale):
                await persist(self._gateway.clock, partial(attempt, ref))

    async def _report(self, entry: Open, report: Reported, repeat: bool) -> None:
        if repeat:
            await self._gateway.read(POD_GROUP, report.group)
        if not entry.parts:
            raise Stale("a newer status is on its way")
        body = {"status": volcano.group_status(report, str(entry.id.round))}
        # Volcano's CRD has no status subresource. One that has it ignores this first write.
        for subresource in ("", "status"):
            group = await self._gateway.update(
                POD_GROUP, report.group, body, subresource=subresource
            )
            if volcano.normalize_group({**group, "spec": {}}).progress == report.progress:
                return
        raise ValueError("the API server does not keep the PodGroup's status")

    async def _form_group(self, request: GroupRequested, _: bool) -> None:
        gateway, namespace = self._gateway, request.pod.namespace
        minimum = await self._declared_minimum(request)
        if minimum is None:
            return
        pod = await gateway.read(POD, request.pod)
        if pod is None:
            raise Stale("the pod is gone")
        if minimum == 1 and pod["spec"].get("schedulerName") != volcano.SCHEDULER:
            return  # Only Volcano's users expect a group for pods that need none.
        try:
            await gateway.create(
                POD_GROUP, namespace, volcano.automatic_group(request, pod, minimum)
            )
        except ApiError as error:
            if error.status == CONFLICT:
                self._mirror.answered(
                    POD_GROUP, await gateway.client.get(POD_GROUP, namespace, request.name)
                )
            elif error.status == NOT_FOUND and minimum > 1:
                raise ValueError("its gang needs the PodGroup CRD: `reckon install`") from error
            elif error.passing or minimum > 1:
                raise

    async def _declared_minimum(self, request: GroupRequested) -> int | None:
        """None if the pod's controller is gone, since a group that it owned would go too."""
        owner = request.controller
        kind = volcano.GANG_OWNERS.get((owner.api_version, owner.kind)) if owner else None
        if owner is None or kind is None:
            return 1
        found = await self._gateway.find(kind, request.pod.namespace, owner.name)
        metadata = found["metadata"] if found else {}
        if metadata.get("uid") != owner.uid or "deletionTimestamp" in metadata:
            return None
        text = metadata.get("annotations", {}).get(volcano.GROUP_MINIMUM, "1")
        minimum = volcano.whole_number(text)
        if minimum is None or minimum < 0:
            raise ValueError(
                f"{owner.kind} {owner.name} has {volcano.GROUP_MINIMUM}: {text[:40]!r},"
                " which is not a count of pods"
            )
        return max(1, minimum)

    async def _release(self, entry: Open, release: Released) -> None:
        why = f"Its gang has been below its minimum for {release.partial_ms // 1000}s"
        message = f"{why}, so its pods are deleted to free their room and start together again."
        condition = self._condition("DisruptionTarget", "True", "PreemptionByScheduler", message)

        async def evict(ref: Ref, repeat: bool) -> None:
            if repeat:
                await self._gateway.read(POD, ref)
            pod = self._mirror.get(ref.uid, PodSeen)
            if pod and not pod.terminating and entry.parts:
                body = {"status": condition}
                await self._gateway.update(POD, ref, body, subresource="status", strategic=True)
                await self._gateway.client.delete(POD, ref.namespace, ref.name, ref.uid)
                self._notices.post(ref, "GangReleased", message, warning=True)

        for ref in release.bare:
            advice = f"{why}. No controller would recreate this pod, so it is left running."
            self._notices.post(ref, "GangIncomplete", advice, warning=True)
        for ref in release.deleted:
            with suppress(Stale):
                await persist(self._gateway.clock, partial(evict, ref))

    def _condition(self, kind: str, status: str, reason: str, message: str) -> Json:
        now = timestamp(self._gateway.clock.now_ms())
        condition = {"type": kind, "status": status, "reason": reason, "message": message}
        return {"conditions": [condition | {"lastTransitionTime": now}]}
