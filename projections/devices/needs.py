"""What a pod needs of DRA, or why that cannot be known or met yet."""

from collections.abc import Hashable, Mapping

import msgspec

from reckon.events.devices import (
    MAX_RESULTS,
    ClaimSeen,
    ClaimSource,
    ClaimSpec,
    DeviceClassSeen,
    ExtendedRequest,
    PodClaim,
)
from reckon.events.vgpu import VGPU
from reckon.projections.devices.catalog import DeviceKey

IMPLICIT_PREFIX = "deviceclass.resource.kubernetes.io/"


class Need(msgspec.Struct, frozen=True):
    """Pods with equal `shape` fit in the same places, for the same reasons.

    A pod is not `independent` if placing it constrains other pods through a claim they share.
    It is `generic` if the shape holds only what was asked and shunned, and names no claim.
    `shared` has the UIDs of the claims that other pods name too.
    """

    namespace: str
    claims: tuple[ClaimSeen, ...]
    extended_requests: tuple[ExtendedRequest, ...]
    shape: Hashable
    independent: bool
    generic: bool
    shared: tuple[str, ...] = ()
    avoided: frozenset[DeviceKey] = frozenset()  # Its like keep failing to start with these.

    @property
    def extended(self) -> tuple[str, ...]:
        """The requested resources that DRA serves on a node that has none of them allocatable."""
        return tuple(request.resource for request in self.extended_requests)


class Unready(msgspec.Struct, frozen=True):
    """No node can do until the cluster changes as `text` says."""

    text: str


def usable_claim(reference: PodClaim, claim: ClaimSeen | None, pod_uid: str) -> ClaimSeen | Unready:
    if reference.source is ClaimSource.OBSOLETE:
        return Unready(too_old(reference))
    if reference.source is ClaimSource.AWAITED:
        return Unready(
            f"Its claim {reference.name} has not been created yet; check that"
            f" ResourceClaimTemplate {reference.template} exists in the pod's namespace."
        )
    if claim is None:
        return Unready(f"ResourceClaim {reference.claim} does not exist in the pod's namespace.")
    if claim.deleting:
        return Unready(f"ResourceClaim {claim.name} is being deleted.")
    if reference.source is ClaimSource.GENERATED and claim.owner_uid != pod_uid:
        return Unready(
            f"ResourceClaim {claim.name} comes from a template but is not owned by this pod."
        )
    return claim


def too_old(reference: PodClaim) -> str:
    return (
        f"Its claim {reference.name} is of resource.k8s.io/v1alpha2, which Reckon does not"
        " implement: DRA needs Kubernetes 1.31 or later."
    )


def behind_leftover(claim: ClaimSeen) -> Unready:
    """The connector removes the claim when it tells the pod this."""
    return Unready(f"ResourceClaim {claim.name}, left by an earlier attempt, is being removed.")


def spec_problem(spec: ClaimSpec, classes: Mapping[str, DeviceClassSeen]) -> str:
    """Why no node could allocate the claim, worded to follow its name; or nothing."""
    if spec.unsupported:
        return f"uses {', '.join(spec.unsupported)}, which Reckon does not implement"
    fewest = 0
    for request in spec.requests:
        for alternative in request.alternatives:
            if alternative.device_class not in classes:
                return f"asks for DeviceClass {alternative.device_class}, which does not exist"
        fewest += min(alternative.count or 1 for alternative in request.alternatives)
    if fewest > MAX_RESULTS:
        return f"asks for {fewest} devices, and a claim can hold only {MAX_RESULTS}"
    return ""


def extended_classes(classes: Mapping[str, DeviceClassSeen]) -> dict[str, DeviceClassSeen]:
    """The class that serves each resource name: the newest, and then the first by name."""
    served = {IMPLICIT_PREFIX + name: each for name, each in classes.items() if name != VGPU}
    for each in sorted(classes.values(), key=lambda c: (-c.created_ms, c.name)):
        if each.extended_resource:
            served.setdefault(each.extended_resource, each)
    return served
