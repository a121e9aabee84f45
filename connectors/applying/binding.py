"""Carrying out one placement decision: prepare every pod, then bind them all.

A bind cannot be undone, so all that can fail is done before the first one, and a failure until
then abandons the whole gang. From the first bind on, each pod is seen through by itself.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from reckon.connectors.applying import vgpu
from reckon.connectors.applying.checks import (
    check_gang,
    check_guest,
    check_placement,
    check_scope,
    is_bound,
)
from reckon.connectors.applying.claims import Claims
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.group_claims import GroupClaims
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.slots import serving
from reckon.connectors.applying.volumes import Volumes, VolumesFailed
from reckon.connectors.client import NOT_FOUND, ApiError, Json
from reckon.connectors.clock import wait_for
from reckon.connectors.dialects import dra, volcano
from reckon.connectors.kinds import POD
from reckon.connectors.retry import LONGEST_WAIT_MS
from reckon.connectors.watching.gaps import PLACED
from reckon.events.decisions import Placed, Placement
from reckon.events.devices import ClaimSeen
from reckon.events.observations import Failed, PodSeen, Superseded
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.devices.binding import deadline_ms
from reckon.projections.open_decisions import Open

logger = logging.getLogger(__name__)


class DevicesFailed(Exception):
    """A device's driver could not get it ready."""


Failure = Stale | DevicesFailed | VolumesFailed | ApiError | ValueError
Failures = dict[str, Failure]
"""By the UID of the pod."""
_FAILURES = (Stale, DevicesFailed, VolumesFailed, ApiError, ValueError)


class Binding:
    def __init__(
        self, gateway: Gateway, claims: Claims, poster: EventPoster, cluster: Cluster, entry: Open
    ) -> None:
        assert isinstance(entry.decision, Placed)
        self._gateway = gateway
        self._mirror = gateway.mirror
        self._claims = claims
        self._poster = poster
        self._cluster = cluster
        self._entry = entry
        self._decision = entry.decision
        self._volumes = Volumes(gateway, cluster, entry.time_ms)
        self._reserved: dict[Ref, Placement] = {}
        self._sharing = GroupClaims(gateway, claims, cluster, entry.decision)

    async def run(self, read_group: Callable[[], Awaitable[object]]) -> None:
        serving.set(self._entry.id)
        everyone = self._decision.placements
        left = [each for each in everyone if each.pod.uid in self._entry.parts]
        if any(is_bound(self._mirror, each) for each in everyone):
            left = [each for each in left if not is_bound(self._mirror, each)]
            failures = await self._for_each(left, self._reserve_and_bind)
        elif failures := await self._prepare(left, read_group):
            await self._give_up(left, failures)
            return
        else:
            failures = await self._for_each(left, self._bind)
        if failures:
            await self._give_up([each for each in left if each.pod.uid in failures], failures)

    async def _prepare(
        self, left: Sequence[Placement], read_group: Callable[[], Awaitable[object]]
    ) -> Failures:
        try:
            if len(left) < len(self._decision.placements):
                raise Stale("another pod of the gang dropped out")
            await read_group()  # Watches have no order across kinds: the group may be stale.
            self._check(left)
            if not any(each.claims or each.volumes for each in left):
                return {}
            return (
                await self._for_each(left, self._reserve)
                or await self._for_each(left, self._volumes.ask)  # Last: it may be for good.
                or await self._await_readiness(left)
            )
        except _FAILURES as failure:
            return {each.pod.uid: failure for each in left}

    def _check(self, left: Sequence[Placement]) -> None:
        check_guest(self._cluster, self._decision)
        check_gang(self._mirror, self._cluster, self._decision)
        for placement in left:
            check_placement(self._mirror, self._cluster, placement)
            check_scope(self._cluster, placement)

    async def _for_each(
        self, placements: Sequence[Placement], step: Callable[[Placement], Awaitable[None]]
    ) -> Failures:
        failures: Failures = {}

        async def guarded(placement: Placement) -> None:
            try:
                await step(placement)
            except _FAILURES as failure:
                failures[placement.pod.uid] = failure

        if len(placements) == 1:
            await guarded(placements[0])
        else:
            await asyncio.gather(*map(guarded, placements))
        return failures

    async def _reserve(self, placement: Placement) -> None:
        for grant in vgpu.real_claims(placement):
            group = self._sharing.holder(grant)
            self._reserved[await self._claims.reserve(placement.pod, grant, group)] = placement

    async def _reserve_and_bind(self, placement: Placement) -> None:
        await self._reserve(placement)
        await self._bind(placement)

    async def _await_readiness(self, left: Sequence[Placement]) -> Failures:
        """Wait for binding conditions and volumes. This holds no slot, so holds up nobody else."""
        refs = (*self._reserved, *(each.pod for each in left), self._decision.group)
        uids = [ref.uid for ref in refs if ref] + [each.node_uid for each in left]
        with self._mirror.following([*uids, *self._volumes.followed(left)]) as changed:
            while True:
                failures, deadlines_ms = self._look_at_devices()
                for each in left:
                    try:
                        deadlines_ms += filter(None, [self._volumes.due_ms(each)])
                    except VolumesFailed as failure:
                        failures.setdefault(each.pod.uid, failure)
                if failures:
                    return failures
                self._check(left)
                if not deadlines_ms:
                    return {}
                await wait_for(self._gateway.clock, changed, min(deadlines_ms))

    def _look_at_devices(self) -> tuple[Failures, list[int]]:
        """What has failed or timed out, and the deadline of each claim that is still awaited."""
        failures: Failures = {}
        deadlines_ms = []
        timeout_ms = self._cluster.now.settings.binding_timeout_ms
        for ref, placement in self._reserved.items():
            claim = self._mirror.get(ref.uid, ClaimSeen)
            if claim is None or claim.allocation is None:
                raise Stale(f"ResourceClaim {ref.name} has lost its allocation")
            if claim.deleting:
                raise Stale(f"ResourceClaim {ref.name} is being deleted")
            progress = dra.binding_progress(claim)
            if progress.state is dra.Binding.READY:
                continue
            last_ms = deadline_ms(claim, timeout_ms) or self._entry.time_ms + timeout_ms
            deadlines_ms.append(last_ms)
            failed = progress.state is dra.Binding.FAILED
            if failed or last_ms <= self._gateway.clock.now_ms():
                device, verb = progress.devices[0], "reports" if failed else "timed out awaiting"
                where = f"{device.driver}/{device.pool}/{device.device}"
                text = f"device {where} {verb} {progress.condition}"
                failures[placement.pod.uid] = DevicesFailed(text)
        return failures, deadlines_ms

    async def _bind(self, placement: Placement) -> None:
        await self._gateway.urgently(partial(self._post_binding, placement))
        pod = placement.pod
        message = f"Successfully assigned {pod.namespace}/{pod.name} to {placement.node}"
        self._poster.post(pod, "Scheduled", message, warning=False)
        if placement.claims:
            await self._await_sighting(pod)

    async def _await_sighting(self, ref: Ref) -> None:
        """A pod can be bound and deleted unseen, and then only `_give_up` frees its devices."""
        with self._mirror.following([ref.uid]) as changed:
            while (pod := self._mirror.get(ref.uid, PodSeen)) and not pod.node:
                await wait_for(self._gateway.clock, changed, None)
        if pod is None:
            raise Stale(f"pod {ref.name} was deleted")

    async def _post_binding(self, placement: Placement, repeat: bool) -> None:
        ref, gateway = placement.pod, self._gateway
        if repeat:
            await gateway.read(POD, ref)
        if is_bound(self._mirror, placement):
            return
        check_guest(self._cluster, self._decision)
        pod = check_placement(self._mirror, self._cluster, placement)
        metadata: Json = {"namespace": ref.namespace, "name": ref.name} | gateway.preconditions(ref)
        metadata |= volcano.group_annotation(pod, self._decision.group is not None)
        metadata["annotations"] = metadata.get("annotations", {}) | {PLACED: ref.uid}
        if pod.vgpu:
            metadata["annotations"] |= vgpu.handshake(placement, gateway.clock.now_ms())
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": metadata,
            "target": {"apiVersion": "v1", "kind": "Node", "name": placement.node},
        }
        try:
            await gateway.client.bind(ref.namespace, ref.name, binding)
        except ApiError as error:
            if error.status == NOT_FOUND and await gateway.read(POD, ref) is None:
                raise Stale(f"pod {ref.name} was deleted") from error
            raise

    async def _give_up(self, placements: Sequence[Placement], failures: Failures) -> None:
        """Their room is freed only once no bind and no allocation of theirs can land any more."""
        await asyncio.gather(*map(self._undo, placements))
        await self._sharing.withdraw(placements)
        await self._volumes.withdraw(placements)
        for placement in placements:
            uid, id = placement.pod.uid, self._entry.id
            failure = failures.get(uid) or Stale("another pod of the gang could not start")
            if is_bound(self._mirror, placement):
                continue
            logger.info("pod %s/%s: %s", placement.pod.namespace, placement.pod.name, failure)
            if isinstance(failure, Stale):
                self._mirror.tell(Superseded(id, str(failure), uid))
            else:
                at_fault = isinstance(failure, DevicesFailed), isinstance(failure, VolumesFailed)
                self._mirror.tell(Failed(id, str(failure), uid, *at_fault))

    async def _undo(self, placement: Placement) -> None:
        while True:
            try:
                if await self._gateway.urgently(partial(self._fence, placement)):
                    for grant in vgpu.real_claims(placement):
                        with suppress(Stale):
                            if not self._sharing.holder(grant):
                                await self._claims.withdraw(placement.pod, grant)
                return
            except ApiError as error:
                logger.warning("cannot undo the placement of %s: %s", placement.pod.name, error)
                await self._gateway.clock.sleep(LONGEST_WAIT_MS)

    async def _fence(self, placement: Placement, _: bool) -> bool:
        """Change the pod's resourceVersion, which any bind on its way has as a precondition.

        Returns False if it is too late for that, because the pod is bound.
        """
        ref = placement.pod
        await self._gateway.read(POD, ref)
        pod = self._mirror.get(ref.uid, PodSeen)
        if pod is None or pod.node:
            return pod is None
        body = self._gateway.fence(ref)
        if any(grant.extended for grant in placement.claims):
            body["status"] = {"extendedResourceClaimStatus": None}
        with suppress(Stale):
            await self._gateway.update(POD, ref, body, subresource="status")
        return True
