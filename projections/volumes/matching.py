"""Kubernetes' rules for which volume will do for a claim, and which disks exclude each other."""

from reckon.events.volumes import Disk, VolumeClaimSeen, VolumeRequest, VolumeSeen
from reckon.projections.matching import meets_all


def can_hold(volume: VolumeSeen, request: VolumeRequest) -> bool:
    """All that is asked of a volume that is kept for the claim."""
    return (
        volume.size >= request.size
        and volume.storage_class == (request.storage_class or "")
        and (volume.block, volume.attributes_class) == (request.block, request.attributes_class)
        and not volume.deleting
    )


def suits(volume: VolumeSeen, request: VolumeRequest) -> bool:
    return (
        can_hold(volume, request)
        and all(mode in volume.modes for mode in request.modes)
        and meets_all(volume.labels, request.selector)
    )


def is_kept_for(volume: VolumeSeen, claim: VolumeClaimSeen) -> bool:
    ref = volume.claim
    if ref is None or ref.uid not in ("", claim.uid):
        return False
    return (ref.namespace, ref.name) == (claim.namespace, claim.name)


def clash(one: Disk, other: Disk) -> bool:
    if (one.source, one.id) != (other.source, other.id) or not (one.exclusive or other.exclusive):
        return False
    return not (one.hosts and other.hosts and set(one.hosts).isdisjoint(other.hosts))
