"""What a waiting pod needs of storage, or why it cannot be placed anywhere yet."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from reckon.events.observations import PodSeen
from reckon.events.reasons import Cause, Reason
from reckon.events.volumes import (
    ANYWHERE,
    ONE_POD,
    Attachable,
    Disk,
    Mounts,
    PodVolumes,
    Vicinity,
    VolumeChoice,
    VolumeClaimSeen,
    VolumeRequest,
    VolumeSeen,
)
from reckon.projections.volumes.matching import can_hold, is_kept_for

if TYPE_CHECKING:
    from reckon.projections.volumes.state import Storage


class Wanted(NamedTuple):
    """One of its claims."""

    name: str
    uid: str
    shared: bool  # Other pods name it too.
    exclusive: bool
    attachable: Attachable | None
    reach: Vicinity = ANYWHERE
    request: VolumeRequest | None = None  # While it is not bound.
    kept: VolumeSeen | None = None  # A volume that has been set aside for it.
    node: str = ""  # The one that a provisioner has been asked to serve.
    title: str = ""  # For one that does not exist yet.

    def __str__(self) -> str:
        return self.title or f"PersistentVolumeClaim {self.name}"


class VolumeNeed(NamedTuple):
    namespace: str
    claims: tuple[Wanted, ...]
    disks: tuple[Disk, ...]
    shape: Hashable

    @property
    def independent(self) -> bool:
        """Whether it is not up to this pod where others will find their volume."""
        return not any(each.shared and each.request and not each.kept for each in self.claims)

    def mounts(self, choices: tuple[VolumeChoice, ...]) -> Mounts:
        names = tuple(each.name for each in self.claims)
        return Mounts(self.namespace, names, self.disks, choices)


def of_pod(storage: Storage, pod: PodSeen, workload: str) -> VolumeNeed | Reason | None:
    if pod.volumes is None:
        return None
    owners = dict.fromkeys(pod.volumes.claims, "")
    owners |= {f"{pod.name}-{each.name}": pod.uid for each in pod.volumes.ephemeral}
    claims = (
        _wanted(storage, pod.namespace, name, storage.is_shared((pod.namespace, name)), owner)
        for name, owner in owners.items()
    )
    return _need(storage, pod.namespace, claims, pod.volumes.disks, workload)


def of_stand_in(
    storage: Storage, namespace: str, volumes: PodVolumes | None, uid: str, workload: str
) -> VolumeNeed | Reason | None:
    """For a pod that is still to be made. A volume that is bound at once may turn up anywhere."""
    if volumes is None:
        return None
    claims = [_wanted(storage, namespace, name, True, "") for name in volumes.claims]
    for volume in volumes.ephemeral:
        name, request = f"{uid}/{volume.name}", volume.request
        if request.storage_class is None:
            request = replace(request, storage_class=storage.catalog.default_class)
        if _waits(storage, request):
            attachable = storage.usage.to_come((namespace, name), request.storage_class)
            title = f"ephemeral volume {volume.name}"
            claims.append(
                Wanted(name, name, False, False, attachable, request=request, title=title)
            )
    return _need(storage, namespace, claims, volumes.disks, workload)


def _need(
    storage: Storage,
    namespace: str,
    found: Iterable[Wanted | str],
    disks: tuple[Disk, ...],
    workload: str,
) -> VolumeNeed | Reason:
    if denied := ", ".join(sorted(storage.catalog.denials)):
        return Reason(Cause.CLAIM_NOT_READY, f"It has volumes, and Reckon may not list {denied}.")
    claims = []
    for each in found:
        if isinstance(each, str):
            return Reason(Cause.CLAIM_NOT_READY, each)
        claims.append(each)
    # Reasons name claims, so one workload cannot answer for another that has claims of its own.
    owner = "" if all(each.shared for each in claims) else workload
    shape = namespace, owner, tuple(map(_likeness, claims)), disks
    return VolumeNeed(namespace, tuple(claims), disks, shape)


def _likeness(claim: Wanted) -> Wanted:
    if claim.shared:
        return claim
    attachable = claim.attachable and replace(claim.attachable, handle="")
    return claim._replace(name="", uid="", attachable=attachable)


def _wanted(storage: Storage, namespace: str, name: str, shared: bool, owner: str) -> Wanted | str:
    catalog, key = storage.catalog, (namespace, name)
    claim = catalog.claims.get(key)
    if claim is None:
        return f"PersistentVolumeClaim {name} does not exist{' yet' if owner else ''}."
    if fault := _fault(storage, claim, owner):
        return f"PersistentVolumeClaim {name} {fault}."
    request = claim.request
    found = Wanted(name, claim.uid, shared, ONE_POD in request.modes, storage.usage.attachable(key))
    if claim.bound:
        return found._replace(reach=catalog.volumes[claim.volume].reach)
    set_aside = catalog.kept_for.get(key, {}).values()
    fitting = (each for each in set_aside if is_kept_for(each, claim) and can_hold(each, request))
    kept = min(fitting, key=lambda each: each.name, default=None)
    return found._replace(request=request, kept=kept, node=claim.selected_node)


def _fault(storage: Storage, claim: VolumeClaimSeen, owner: str) -> str:
    class_name = claim.request.storage_class
    if claim.deleting:
        return "is being deleted"
    if owner and claim.owner_uid != owner:
        return "has the name of the pod's ephemeral volume, and was not made for this pod"
    if claim.lost or (claim.bound and claim.volume not in storage.catalog.volumes):
        return f"is bound to PersistentVolume {claim.volume}, which does not exist"
    if claim.bound or (not claim.volume and _waits(storage, claim.request)):
        return ""
    if class_name and not claim.volume and class_name not in storage.catalog.classes:
        return f"is not bound, and its StorageClass {class_name} does not exist"
    return "is not bound yet"


def _waits(storage: Storage, request: VolumeRequest) -> bool:
    of_class = storage.catalog.classes.get(request.storage_class or "")
    return of_class is not None and of_class.waits
