"""PodGroups: publishing their status, and creating those that pods get unasked."""

from contextlib import suppress
from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.wording import eviction_message
from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError
from reckon.connectors.dialects import volcano
from reckon.connectors.dialects.groups import native, plugins
from reckon.connectors.dialects.groups.names import locate
from reckon.connectors.dialects.status import Status
from reckon.connectors.kinds import NATIVE_POD_GROUP, POD, POD_GROUP
from reckon.events.decisions import Evicted, GroupRequested, Reported
from reckon.events.observations import GroupSeen
from reckon.events.values import Ref
from reckon.projections.open_decisions import Open


class Groups:
    """Each method is one attempt, for `persist`."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._mirror = gateway.mirror

    async def report(self, entry: Open, report: Reported, repeat: bool) -> None:
        kind, ref = locate(report.group)

        def edit(status: Status) -> None:
            seen = self._mirror.get(ref.uid, GroupSeen)
            if not (entry.parts and seen):
                raise Stale("a newer status is on its way")
            if kind == NATIVE_POD_GROUP:
                native.report(status, report)
            else:
                plugins.report(status, report, seen.minimum.count)

        if kind == POD_GROUP:
            await self._report_to_volcano(entry, report, repeat)
        else:
            await self._gateway.edit_status(kind, ref, edit, repeat)

    async def disrupt(self, group: GroupSeen, eviction: Evicted) -> None:
        """Unlike the rest, it is no single attempt. An eviction goes ahead without it."""
        kind, ref = locate(Ref(group.uid, group.namespace, group.name))
        if kind == NATIVE_POD_GROUP:
            edit = partial(native.disrupt, message=eviction_message(eviction))
            with suppress(Stale, ApiError):
                await self._gateway.urgently(partial(self._gateway.edit_status, kind, ref, edit))

    async def _report_to_volcano(self, entry: Open, report: Reported, repeat: bool) -> None:
        if repeat:
            await self._gateway.read(POD_GROUP, report.group)
        if not entry.parts:
            raise Stale("a newer status is on its way")
        # Volcano's CRD has no status subresource. One that has it ignores this first write.
        for subresource in ("", "status"):
            found, _ = self._mirror.statuses.get(report.group.uid, ({}, 0))
            body = {"status": volcano.group_status(report, str(entry.id.round), found)}
            group = await self._gateway.update(
                POD_GROUP, report.group, body, subresource=subresource
            )
            if volcano.normalize_group({**group, "spec": {}}).progress == report.progress:
                return
        raise ValueError("the API server does not keep the PodGroup's status")

    async def form(self, request: GroupRequested, _: bool) -> None:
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
