"""PersistentVolumes, StorageClasses, and what CSI drivers publish."""

from collections.abc import Iterator
from typing import Literal

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.volumes.claims import OLD_CLASS, AccessMode, VolumeMode
from reckon.connectors.dialects.volumes.sources import DRIVERS, digest, disk_of
from reckon.connectors.dialects.wire import (
    Amount,
    Count,
    LabelSelector,
    Meta,
    NodeSelector,
    Wire,
    epoch_ms,
    labels,
    read,
    stated,
)
from reckon.events.values import NodeTerm, Operator, Ref, Requirement, Resources
from reckon.events.volumes import (
    ANYWHERE,
    Attachable,
    AttachmentSeen,
    NodeDriver,
    StorageCapacitySeen,
    StorageClassSeen,
    StorageDriverSeen,
    StorageNodeSeen,
    Vicinity,
    VolumeSeen,
)
from reckon.projections.volumes.places import ZONE_LABELS

BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
MIGRATED = "storage.alpha.kubernetes.io/migrated-plugins"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
_STILL_IN_TREE = "kubernetes.io/portworx-volume"  # The others have moved on every node.
_OLD_DEFAULT_CLASS = "storageclass.beta.kubernetes.io/is-default-class"


class _Affinity(Wire):
    required: NodeSelector | None = None


class _Csi(Wire):
    driver: str
    volume_handle: str


class _ClaimRef(Wire):
    uid: str = ""
    namespace: str = ""
    name: str = ""


class _VolumeSpec(Wire):
    storage_class_name: str = ""
    capacity: dict[str, Amount] = field(default_factory=dict)
    access_modes: tuple[AccessMode, ...] = ()
    volume_mode: VolumeMode = "Filesystem"
    volume_attributes_class_name: str = ""
    node_affinity: _Affinity = field(default_factory=_Affinity)
    csi: _Csi | None = None
    claim_ref: _ClaimRef | None = None


class _VolumeStatus(Wire):
    phase: str = ""


class _Volume(Wire):
    metadata: Meta
    spec: _VolumeSpec
    status: _VolumeStatus = field(default_factory=_VolumeStatus)


def normalize_volume(obj: Json) -> VolumeSeen:
    volume = read(obj, _Volume)
    meta, spec, disk = volume.metadata, volume.spec, disk_of(obj["spec"])
    required, claim = spec.node_affinity.required, spec.claim_ref
    of_csi = spec.csi and Attachable(spec.csi.driver, digest(spec.csi.volume_handle))
    return VolumeSeen(
        uid=meta.uid,
        name=meta.name,
        storage_class=meta.annotations.get(OLD_CLASS, spec.storage_class_name),
        size=stated(spec.capacity).get("storage", 0),
        modes=tuple(sorted(set(spec.access_modes))),
        block=spec.volume_mode == "Block",
        attributes_class=spec.volume_attributes_class_name,
        labels=labels(meta.labels),
        reach=Vicinity(required.terms() if required else (), tuple(_zones(meta.labels))),
        attachable=of_csi or (disk.attachable if disk else None),
        claim=Ref(claim.uid, claim.namespace, claim.name) if claim else None,
        available=volume.status.phase == "Available",
        deleting=meta.deletion_timestamp is not None,
    )


def _zones(found: dict[str, str]) -> Iterator[Requirement]:
    """A regional disk lists its zones as `a__b`. Kubernetes passes over a list with a gap."""
    for key in ZONE_LABELS:
        if all(zones := found.get(key, "").split("__")):
            yield Requirement(key, Operator.IN, tuple(zones))


class _Values(Wire):
    key: str
    values: tuple[str, ...] = ()


class _TopologyTerm(Wire):
    match_label_expressions: tuple[_Values, ...] = ()

    def term(self) -> NodeTerm:
        wanted = self.match_label_expressions
        return NodeTerm(tuple(Requirement(each.key, Operator.IN, each.values) for each in wanted))


class _Class(Wire):
    metadata: Meta
    provisioner: str
    volume_binding_mode: Literal["Immediate", "WaitForFirstConsumer"] = "Immediate"
    allowed_topologies: tuple[_TopologyTerm, ...] = ()


def normalize_class(obj: Json) -> StorageClassSeen:
    found = read(obj, _Class)
    meta, name = found.metadata, found.provisioner
    provisioner = Attachable(DRIVERS[name], plugin=name) if name in DRIVERS else Attachable(name)
    return StorageClassSeen(
        uid=meta.uid,
        name=meta.name,
        created_ms=epoch_ms(meta.creation_timestamp),
        provisioner=None if name in ("", NO_PROVISIONER) else provisioner,
        waits=found.volume_binding_mode == "WaitForFirstConsumer",
        reach=Vicinity(tuple(each.term() for each in found.allowed_topologies)),
        default="true" in map(meta.annotations.get, (DEFAULT_CLASS, _OLD_DEFAULT_CLASS)),
    )


class _DriverSpec(Wire):
    storage_capacity: bool = False


class _Driver(Wire):
    metadata: Meta
    spec: _DriverSpec = field(default_factory=_DriverSpec)


def normalize_driver(obj: Json) -> StorageDriverSeen:
    found = read(obj, _Driver)
    return StorageDriverSeen(found.metadata.uid, found.metadata.name, found.spec.storage_capacity)


class _Allocatable(Wire):
    count: Count | None = None


class _NodeDriver(Wire):
    name: str
    topology_keys: tuple[str, ...] | None = None
    allocatable: _Allocatable = field(default_factory=_Allocatable)


class _NodeSpec(Wire):
    drivers: tuple[_NodeDriver, ...] | None = None


class _Node(Wire):
    metadata: Meta
    spec: _NodeSpec = field(default_factory=_NodeSpec)


def normalize_node(obj: Json) -> StorageNodeSeen:
    found = read(obj, _Node)
    drivers = sorted(found.spec.drivers or (), key=lambda each: each.name)
    counts = ((each.name, each.allocatable.count) for each in drivers)
    moved = found.metadata.annotations.get(MIGRATED, "").split(",")
    return StorageNodeSeen(
        uid=found.metadata.uid,
        name=found.metadata.name,
        drivers=tuple(NodeDriver(each.name, each.topology_keys or ()) for each in drivers),
        limits=Resources((name, count) for name, count in counts if count is not None),
        migrated=tuple(plugin for plugin in DRIVERS if plugin != _STILL_IN_TREE or plugin in moved),
    )


class _Capacity(Wire):
    metadata: Meta
    storage_class_name: str
    node_topology: LabelSelector | None = None
    capacity: Amount | None = None
    maximum_volume_size: Amount | None = None


def normalize_capacity(obj: Json) -> StorageCapacitySeen | None:
    found = read(obj, _Capacity)
    if found.node_topology is None:  # No node can use it.
        return None
    meta, wanted = found.metadata, found.node_topology.requirements()
    reach = Vicinity((NodeTerm(wanted),)) if wanted else ANYWHERE
    sizes = _bytes(found.capacity), _bytes(found.maximum_volume_size)
    name = found.storage_class_name
    return StorageCapacitySeen(meta.uid, meta.namespace, meta.name, name, reach, *sizes)


def _bytes(amount: Amount | None) -> int | None:
    return None if amount is None else stated({"storage": amount})["storage"]


class _AttachedSource(Wire):
    persistent_volume_name: str = ""


class _AttachmentSpec(Wire):
    attacher: str
    node_name: str
    source: _AttachedSource


class _Attachment(Wire):
    metadata: Meta
    spec: _AttachmentSpec


def normalize_attachment(obj: Json) -> AttachmentSeen | None:
    found = read(obj, _Attachment)
    meta, spec = found.metadata, found.spec
    if volume := spec.source.persistent_volume_name:
        return AttachmentSeen(meta.uid, meta.name, spec.node_name, spec.attacher, volume)
    return None
