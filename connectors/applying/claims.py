"""Writing a placement's grants into ResourceClaims, and taking them out again.

The claim is the scheduler's whole channel to a node's DRA driver: the allocation, its config and
the reservation. Each write is guarded by the claim's resourceVersion.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakValueDictionary

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.client import CONFLICT, INVALID, ApiError, Json
from reckon.connectors.dialects import dra
from reckon.connectors.dialects.groups import native
from reckon.connectors.dialects.groups.names import locate
from reckon.connectors.kinds import DEVICE_CLASS, POD, RESOURCE_CLAIM
from reckon.events.decisions import Placement
from reckon.events.devices import Allocation, ClaimGrant, ClaimSeen
from reckon.events.observations import PodSeen
from reckon.events.values import Ref


class Claims:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._classes: dict[str, Json] = {}
        self.abandoned: dict[str, Placement] = {}  # By pod: fenced, and perhaps not yet logged so.
        self._one_request_each = False  # Learned when the server refuses a container's second.
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        # The versions of our last writes, so that a group's claim is not fenced for each pod.
        self._written: deque[str] = deque(maxlen=256)

    async def reserve(self, pod: Ref, grant: ClaimGrant, group: Ref | None = None) -> Ref:
        """Leaves the claim allocated as granted, and reserved for the group if there is one, or
        else for the pod. Returns the claim."""
        if grant.extended:
            return await self._gateway.urgently(partial(self._create_extended, pod, grant))
        consumer = native.consumer(locate(group)[1]) if group else _consumer(pod)
        await self._in_turn(grant, partial(self._reserve, consumer, grant))
        return Ref(grant.uid, grant.namespace, grant.name)

    async def withdraw(self, pod: Ref, grant: ClaimGrant) -> None:
        """Undo any part of `reserve`. For a group's claim, the group stands in for the pod."""

        async def attempt(_: bool) -> None:
            if grant.extended:
                await self._delete_extended(pod, grant)
            else:
                await self._unreserve(pod, Ref(grant.uid, grant.namespace, grant.name), grant)

        await self._in_turn(grant, attempt)

    async def remove_leftover(self, pod: Ref, leftover: ClaimSeen) -> None:
        """An extended-resource claim that an earlier scheduler made for a pod it never bound."""
        gateway, ref = self._gateway, Ref(leftover.uid, leftover.namespace, leftover.name)

        async def attempt(_: bool) -> None:
            await gateway.read(POD, pod)
            seen = gateway.mirror.get(pod.uid, PodSeen)
            if seen and not seen.node and (claim := await gateway.read(RESOURCE_CLAIM, ref)):
                # First, because it is refused if the pod has been bound meanwhile.
                body = {"status": {"extendedResourceClaimStatus": None}}
                await gateway.update(POD, pod, body, subresource="status")
                await self._delete(claim)

        await gateway.urgently(attempt)

    async def _in_turn(self, grant: ClaimGrant, attempt: Callable[[bool], Awaitable[None]]) -> None:
        """Pods that share a claim take turns, rather than make each other's writes conflict."""
        async with self._locks.setdefault((grant.namespace, grant.name), asyncio.Lock()):
            await self._gateway.urgently(attempt)

    async def _reserve(self, consumer: Json, grant: ClaimGrant, repeat: bool) -> None:
        gateway, ref = self._gateway, Ref(grant.uid, grant.namespace, grant.name)
        claim = await gateway.read(RESOURCE_CLAIM, ref) if repeat else None
        seen = self._usable(ref)
        if seen.allocation is not None:
            if _devices(seen.allocation) != _devices(grant.allocation):
                raise Stale(f"ResourceClaim {ref.name} was allocated by someone else")
            if not _reserved(seen, consumer["uid"]):
                await self._write_status(ref, {"reservedFor": [consumer]})
            elif gateway.mirror.version(ref.uid) not in self._written:
                await self._fence(ref)  # An earlier connector's withdrawal may be on its way.
            return
        if grant.preallocated:
            raise Stale(f"ResourceClaim {ref.name} has lost its allocation")
        classes = await self._classes_of(grant)
        if not self._usable(ref).protected:  # Without it, nothing would ever release the devices.
            body = {"metadata": {"finalizers": [dra.FINALIZER]}}
            claim = await gateway.update(RESOURCE_CLAIM, ref, body, strategic=True)
        claim = claim or await gateway.read(RESOURCE_CLAIM, ref)
        seen = self._usable(ref)  # The claim controller drops the finalizer in a second write.
        if claim is None or seen.allocation is not None or not seen.protected:
            raise ApiError(CONFLICT, f"ResourceClaim {ref.name} changed while it was allocated")
        allocation = dra.allocation_json(grant, claim, classes, gateway.clock.now_ms())
        await self._write_status(ref, {"allocation": allocation, "reservedFor": [consumer]})

    async def _unreserve(self, pod: Ref, ref: Ref, grant: ClaimGrant) -> None:
        """By the claim controller's rule: the last consumer to leave frees the devices."""
        claim = await self._gateway.read(RESOURCE_CLAIM, ref)
        seen = self._gateway.mirror.get(ref.uid, ClaimSeen)
        if claim is None or seen is None:
            return
        if _reserved(seen, pod.uid):
            if len(seen.reserved_for) > 1 or not seen.protected:
                await self._write_status(
                    ref, {"reservedFor": [{"$patch": "delete", "uid": pod.uid}]}
                )
                return
            claim = await self._write_status(ref, _UNALLOCATED)
        elif seen.allocation is not None:
            await self._fence(ref)  # The reservation may be on its way.
            return
        elif grant.preallocated:
            return
        await self._drop_finalizer(ref, claim)

    async def _create_extended(self, pod: Ref, grant: ClaimGrant, _: bool) -> Ref:
        gateway = self._gateway
        classes = await self._classes_of(grant)
        found = await gateway.find(RESOURCE_CLAIM, grant.namespace, grant.name)
        pod_json = await gateway.read(POD, pod)
        if pod_json is None:
            raise Stale("the pod is gone")
        one_each = self._one_request_each
        wanted = dra.extended_claim(grant, pod_json, classes, gateway.clock.now_ms(), one_each)
        if found:
            gateway.mirror.answered(RESOURCE_CLAIM, found)
        same_requests = found and found["spec"]["devices"] == wanted.claim["spec"]["devices"]
        seen = dra.normalize_claim(found) if found else None
        allocation = seen.allocation if seen and same_requests else None
        if seen and allocation and _devices(allocation) == _devices(grant.allocation):
            ref = Ref(seen.uid, seen.namespace, seen.name)
            await self._fence(ref)
        else:
            if seen:  # Left by an attempt that was cut short.
                await self._delete_extended(pod, grant)
            created = await gateway.create(RESOURCE_CLAIM, grant.namespace, wanted.claim)
            ref = Ref(created["metadata"]["uid"], grant.namespace, grant.name)
            status = {"allocation": wanted.allocation, "reservedFor": [_consumer(pod)]}
            await self._write_status(ref, status)
        body: Json = {"status": {"extendedResourceClaimStatus": wanted.pod_status}}
        if seen:  # The status may be there already, and its removal on its way.
            body |= gateway.fence(pod)
        try:
            await gateway.update(POD, pod, body, subresource="status")
        except ApiError as error:
            if one_each or error.status != INVALID or "Duplicate value" not in str(error):
                raise
            self._one_request_each = True
            return await self._create_extended(pod, grant, True)
        return ref

    async def _delete_extended(self, pod: Ref, grant: ClaimGrant) -> None:
        claim = await self._gateway.find(RESOURCE_CLAIM, grant.namespace, grant.name)
        if claim is not None and dra.normalize_claim(claim).owner_uid == pod.uid:
            self._gateway.mirror.answered(RESOURCE_CLAIM, claim)
            await self._delete(claim)

    async def _delete(self, claim: Json) -> None:
        seen = dra.normalize_claim(claim)
        ref = Ref(seen.uid, seen.namespace, seen.name)
        if seen.allocation is not None:
            claim = await self._write_status(ref, _UNALLOCATED)
        await self._drop_finalizer(ref, claim)
        if not seen.deleting:
            await self._gateway.client.delete(RESOURCE_CLAIM, ref.namespace, ref.name, ref.uid)

    async def _classes_of(self, grant: ClaimGrant) -> dict[str, Json]:
        """Their config holds opaque parameters, which the log never sees."""
        classes = {}
        for use in grant.classes:
            if found := await self._class(Ref(use.uid, "", use.name)):
                classes[use.name] = found
        if changed := dra.changed_class(grant, classes):
            raise Stale(f"DeviceClass {changed} has changed")
        return classes

    async def _class(self, ref: Ref) -> Json | None:
        """In turn, so that a burst of pods reads it once."""
        async with self._locks.setdefault(("", ref.name), asyncio.Lock()):
            found, version = self._classes.get(ref.name), self._gateway.mirror.version(ref.uid)
            if found and found["metadata"]["resourceVersion"] == version:
                return found
            if found := await self._gateway.read(DEVICE_CLASS, ref):
                self._classes[ref.name] = found
            return found

    def _usable(self, ref: Ref) -> ClaimSeen:
        seen = self._gateway.mirror.get(ref.uid, ClaimSeen)
        if seen is None or seen.deleting:
            raise Stale(f"ResourceClaim {ref.name} is being deleted")
        return seen

    async def _write_status(self, ref: Ref, status: Json) -> Json:
        # Only a change to one reservation among others needs the dearer, strategic patch.
        strategic = "allocation" not in status
        written = await self._gateway.update(
            RESOURCE_CLAIM, ref, {"status": status}, subresource="status", strategic=strategic
        )
        self._written.append(written["metadata"]["resourceVersion"])
        return written

    async def _fence(self, ref: Ref) -> None:
        fenced = await self._gateway.update(RESOURCE_CLAIM, ref, self._gateway.fence(ref))
        self._written.append(fenced["metadata"]["resourceVersion"])

    async def _drop_finalizer(self, ref: Ref, claim: Json) -> None:
        finalizers = claim["metadata"].get("finalizers", ())
        if dra.FINALIZER in finalizers:
            others = [each for each in finalizers if each != dra.FINALIZER]
            body = {"metadata": {"finalizers": others or None}}
            await self._gateway.update(RESOURCE_CLAIM, ref, body)


_UNALLOCATED = {"allocation": None, "reservedFor": None, "devices": None}


def _consumer(pod: Ref) -> Json:
    return {"resource": "pods", "name": pod.name, "uid": pod.uid}


def _reserved(claim: ClaimSeen, uid: str) -> bool:
    return any(consumer.uid == uid for consumer in claim.reserved_for)


def _devices(allocation: Allocation) -> list[tuple[str, str, str, str]]:
    return sorted((d.driver, d.pool, d.device, d.share_id) for d in allocation.devices)
