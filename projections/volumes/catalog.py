"""The storage objects of a cluster, by name and by what scheduling asks of them."""

from collections import Counter
from collections.abc import Hashable
from typing import Any, TypeVar

from reckon.events.volumes import (
    AttachmentSeen,
    StorageCapacitySeen,
    StorageClassSeen,
    StorageDenialSeen,
    StorageDriverSeen,
    StorageNodeSeen,
    StorageObservation,
    VolumeClaimSeen,
    VolumeSeen,
)
from reckon.projections.volumes.places import ByPlace

K = TypeVar("K", bound=Hashable)
S = TypeVar("S", bound=StorageObservation)

ClaimKey = tuple[str, str]


class Catalog:
    def __init__(self) -> None:
        self.claims: dict[ClaimKey, VolumeClaimSeen] = {}
        self.volumes: dict[str, VolumeSeen] = {}
        self.classes: dict[str, StorageClassSeen] = {}
        self.drivers: dict[str, StorageDriverSeen] = {}
        self.nodes: dict[str, StorageNodeSeen] = {}
        self.denials: dict[str, StorageDenialSeen] = {}
        self.free: dict[str, ByPlace[VolumeSeen]] = {}  # By class, like the next.
        self.capacities: dict[str, ByPlace[StorageCapacitySeen]] = {}
        self.kept_for: dict[ClaimKey, dict[str, VolumeSeen]] = {}
        self.naming: dict[str, dict[str, VolumeClaimSeen]] = {}  # By the volume that they name.
        self.attached_to: dict[str, dict[str, AttachmentSeen]] = {}  # By node.
        self.attachments_of: dict[str, dict[str, AttachmentSeen]] = {}  # By volume.
        self.limited: Counter[str] = Counter()  # How many nodes have a limit, by driver.
        self._shelves: dict[type, dict[Any, Any]] = {
            VolumeClaimSeen: self.claims,
            VolumeSeen: self.volumes,
            StorageClassSeen: self.classes,
            StorageDriverSeen: self.drivers,
            StorageNodeSeen: self.nodes,
            StorageDenialSeen: self.denials,
            StorageCapacitySeen: {},
            AttachmentSeen: {},
        }

    @property
    def default_class(self) -> str:
        """Of several, the newest."""
        ranked = [(-each.created_ms, each.name) for each in self.classes.values() if each.default]
        return min(ranked)[1] if ranked else ""

    def tracks_capacity(self, of_class: StorageClassSeen) -> bool:
        maker = of_class.provisioner
        driver = maker and self.drivers.get(maker.plugin or maker.driver)
        return bool(driver and driver.tracks_capacity)

    def namesake(self, seen: S) -> S | None:
        """The object that has this one's name now."""
        return self._shelves[type(seen)].get(_key(seen))

    def add(self, seen: StorageObservation) -> None:
        self._shelves[type(seen)][_key(seen)] = seen
        self._index(seen, True)

    def remove(self, seen: StorageObservation) -> None:
        del self._shelves[type(seen)][_key(seen)]
        self._index(seen, False)

    def _index(self, seen: StorageObservation, present: bool) -> None:
        match seen:
            case VolumeSeen(claim=ref) if ref:
                _file(self.kept_for, (ref.namespace, ref.name), seen, present)
            case VolumeSeen() if is_free(seen):
                _place(self.free, seen, present)
            case StorageCapacitySeen():
                _place(self.capacities, seen, present)
            case VolumeClaimSeen() if seen.volume:
                _file(self.naming, seen.volume, seen, present)
            case AttachmentSeen():
                _file(self.attached_to, seen.node, seen, present)
                _file(self.attachments_of, seen.volume, seen, present)
            case StorageNodeSeen() if present:
                self.limited += Counter(seen.limits.keys())
            case StorageNodeSeen():
                self.limited -= Counter(seen.limits.keys())


def is_free(volume: VolumeSeen) -> bool:
    return volume.available and volume.claim is None and not volume.deleting


def _key(seen: StorageObservation) -> Hashable:
    if isinstance(seen, VolumeClaimSeen | StorageCapacitySeen):
        return seen.namespace, seen.name
    return seen.name


def _file(index: dict[K, dict[str, S]], key: K, seen: S, present: bool) -> None:
    if present:
        index.setdefault(key, {})[seen.uid] = seen
        return
    del index[key][seen.uid]
    if not index[key]:
        del index[key]


def _place(
    index: dict[str, ByPlace[Any]], seen: VolumeSeen | StorageCapacitySeen, present: bool
) -> None:
    if present:
        index.setdefault(seen.storage_class, ByPlace()).add(seen.reach, seen.uid, seen)
        return
    index[seen.storage_class].remove(seen.reach, seen.uid)
    if not index[seen.storage_class].pools:
        del index[seen.storage_class]
