"""The claim through which DRA serves a pod's extended resources.

A grant says only which devices the pod gets for each resource. The kubelet hands devices to
containers by request, so here they are divided into one request for each long-lived container.
An init container borrows the requests of containers that have not started yet; so the pod takes
just what its effective request says, as it would from a device plugin.
"""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects import wire
from reckon.connectors.dialects.dra.allocations import allocation_json
from reckon.connectors.dialects.dra.claims import EXTENDED_ANNOTATION, FINALIZER
from reckon.connectors.dialects.quantity import Quantity, in_units
from reckon.connectors.dialects.wire import Meta, Wire
from reckon.events.devices import AllocatedDevice, ClaimGrant, ExtendedRequest


class ExtendedClaim(msgspec.Struct, frozen=True):
    """The claim to create, its `status.allocation`, and `extendedResourceClaimStatus`, which is
    None if no container gets a device."""

    claim: Json
    allocation: Json
    pod_status: Json | None


class _Resources(Wire):
    requests: dict[str, Quantity] | None = None
    limits: dict[str, Quantity] | None = None


class _Container(Wire):
    name: str
    restart_policy: str | None = None
    resources: _Resources | None = None

    def asked(self) -> dict[str, int]:
        resources = self.resources or _Resources()
        found = (resources.limits or {}) | (resources.requests or {})
        return {name: in_units(name, found[name].nanos) for name in sorted(found)}


class _PodSpec(Wire):
    containers: list[_Container]
    init_containers: list[_Container] | None = None
    overhead: dict[str, Quantity] | None = None


class _Pod(Wire):
    metadata: Meta
    spec: _PodSpec


class _Part(msgspec.Struct):
    """One request of the claim. `starts` is the position of the container that keeps it."""

    name: str
    count: int
    starts: int
    containers: list[str]


def extended_claim(
    grant: ClaimGrant, pod: Json, classes: Mapping[str, Json], now_ms: int, one_each: bool = False
) -> ExtendedClaim:
    """Raises `ValueError` if the grant cannot be divided among the pod's containers.

    With `one_each`, a container has only one request for a resource, as Kubernetes 1.34 demands.
    """
    found = wire.read(pod, _Pod)
    parts = [
        (asked, part) for asked in grant.extended for part in _divide(asked, found.spec, one_each)
    ]
    requests = [
        {
            "name": part.name,
            "exactly": {
                "deviceClassName": asked.device_class,
                "allocationMode": "ExactCount",
                "count": part.count,
            },
        }
        for asked, part in parts
    ]
    mappings = [
        {"containerName": container, "resourceName": asked.resource, "requestName": part.name}
        for asked, part in parts
        for container in part.containers
    ]
    claim = _claim(grant, found.metadata, requests)
    allocation = allocation_json(_by_part(grant, parts), claim, classes, now_ms)
    status = {"resourceClaimName": grant.name, "requestMappings": mappings} if mappings else None
    return ExtendedClaim(claim, allocation, status)


def _divide(asked: ExtendedRequest, spec: _PodSpec, one_each: bool) -> list[_Part]:
    first = spec.init_containers or []
    everyone = [*first, *spec.containers]
    kept: list[_Part] = []
    borrowing: list[_Part] = []
    for index, container in enumerate(everyone):
        amounts = container.asked()
        if count := amounts.get(asked.resource):
            name = f"container-{index}-request-{list(amounts).index(asked.resource)}"
            part = _Part(name, count, index, [container.name])
            brief = index < len(first) and container.restart_policy != "Always"
            (borrowing if brief else kept).append(part)
    overhead = _overhead(asked, spec)
    spare = asked.count - sum(part.count for part in (*kept, *overhead))
    if spare < 0 or (spare and not borrowing):
        raise ValueError(f"the pod no longer asks for {asked.count} of {asked.resource}")
    if spare:
        kept.append(_Part(max(borrowing, key=lambda p: p.count).name, spare, len(everyone), []))
    for borrower in borrowing:
        _lend([part for part in kept if part.starts > borrower.starts], borrower, asked)
        if one_each:
            _join(kept, borrower.containers[0], {each.name for each in borrowing}, asked)
    return kept + overhead


def _overhead(asked: ExtendedRequest, spec: _PodSpec) -> list[_Part]:
    """The runtime's share is set aside for the pod, and given to none of its containers."""
    amounts = spec.overhead or {}
    if asked.resource not in amounts:
        return []
    count = in_units(asked.resource, amounts[asked.resource].nanos)
    name = f"overhead-request-{sorted(amounts).index(asked.resource)}"
    return [_Part(name, count, 0, [])] if count else []


def _join(parts: list[_Part], borrower: str, spare_names: set[str], asked: ExtendedRequest) -> None:
    """Make one request of those lent to a container.

    A lender then sees the pod's spare devices too. It must never see another lender's.
    """
    first, *others = lent = [part for part in parts if borrower in part.containers]
    if sum(part.name not in spare_names for part in lent) > 1:
        raise ValueError(
            f"this Kubernetes cannot lend the init container {borrower} the {asked.resource} of"
            " several containers: ask for no more than one of them does, or use a ResourceClaim"
        )
    for part in others:
        parts.remove(part)
        first.name = part.name if first.name in spare_names else first.name
        first.count += part.count
        first.containers += [name for name in part.containers if name not in first.containers]


def _lend(idle: list[_Part], borrower: _Part, asked: ExtendedRequest) -> None:
    """Lend as few requests as will do: Kubernetes 1.34 maps only one to a container's resource."""
    missing = borrower.count
    idle = sorted(idle, key=lambda part: part.count)
    while missing > 0:
        if not idle:
            raise ValueError(f"the pod no longer asks for {asked.count} of {asked.resource}")
        part = next((part for part in idle if part.count >= missing), idle[-1])
        idle.remove(part)
        part.containers += borrower.containers
        missing -= part.count


def _by_part(grant: ClaimGrant, parts: list[tuple[ExtendedRequest, _Part]]) -> ClaimGrant:
    """The grant with the claim's request names in place of resource names."""
    devices: list[AllocatedDevice] = []
    for asked in grant.extended:
        names = [part.name for of, part in parts if of == asked for _ in range(part.count)]
        mine = [d for d in grant.allocation.devices if d.request == asked.resource]
        devices += (replace(d, request=name) for d, name in zip(mine, names, strict=True))
    classes = tuple(
        replace(use, requests=tuple(p.name for of, p in parts if of.device_class == use.name))
        for use in grant.classes
    )
    allocation = replace(grant.allocation, devices=tuple(devices))
    return replace(grant, allocation=allocation, classes=classes)


def _claim(grant: ClaimGrant, pod: Meta, requests: list[Json]) -> Json:
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": pod.uid}
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaim",
        "metadata": {
            "name": grant.name,
            "namespace": grant.namespace,
            "annotations": {EXTENDED_ANNOTATION: "true"},
            "finalizers": [FINALIZER],
            "ownerReferences": [{**owner, "controller": True}],
        },
        "spec": {"devices": {"requests": requests}},
    }
