"""Persistent volumes: what pods mount, what claims ask for, and what storage there is.

A disk's identity is kept only as a digest, since all that matters is whether two are the same.
"""

from reckon.events.values import Labels, NodeTerm, Ref, Requirement, Resources, Value

ONE_POD = "ReadWriteOncePod"
MANY_NODES = ("ReadOnlyMany", "ReadWriteMany")


class Vicinity(Value, frozen=True):
    """The nodes from which some storage can be used."""

    terms: tuple[NodeTerm, ...] = ()  # Alternatives; none means any node.
    zones: tuple[Requirement, ...] = ()  # These bind only nodes that have a zone or a region.


ANYWHERE = Vicinity()


class Attachable(Value, frozen=True):
    """A volume, as it counts against a node's limit for its driver."""

    driver: str
    handle: str = ""
    plugin: str = ""  # An in-tree volume counts only where this plugin has moved to the driver.


class Disk(Value, frozen=True):
    """An in-tree volume that a pod names directly, with no claim."""

    source: str
    id: str
    exclusive: bool = False  # No other pod on the node may have it.
    hosts: tuple[str, ...] = ()  # If it has any, it is another's disk only with one in common.
    attachable: Attachable | None = None


class VolumeRequest(Value, frozen=True):
    storage_class: str | None = None  # None leaves it to the cluster's default.
    size: int = 0
    modes: tuple[str, ...] = ()
    block: bool = False
    selector: tuple[Requirement, ...] = ()
    attributes_class: str = ""


class EphemeralVolume(Value, frozen=True):
    """Kubernetes makes its claim, `<pod>-<name>`, which the pod owns."""

    name: str
    request: VolumeRequest


class PodVolumes(Value, frozen=True):
    """Those that bear on placement. Most pods have none, and then this record is left out."""

    claims: tuple[str, ...] = ()
    ephemeral: tuple[EphemeralVolume, ...] = ()
    disks: tuple[Disk, ...] = ()


class VolumeClaimSeen(Value, frozen=True):
    uid: str
    namespace: str
    name: str
    request: VolumeRequest
    volume: str = ""
    bound: bool = False  # Naming a volume is not enough: Kubernetes has to complete the binding.
    selected_node: str = ""  # A provisioner has been asked for a volume that this node reaches.
    owner_uid: str = ""
    lost: bool = False
    deleting: bool = False


class VolumeSeen(Value, frozen=True):
    uid: str
    name: str
    storage_class: str = ""
    size: int = 0
    modes: tuple[str, ...] = ()
    block: bool = False
    attributes_class: str = ""
    labels: Labels = Labels()
    reach: Vicinity = ANYWHERE
    attachable: Attachable | None = None
    claim: Ref | None = None  # Without a UID, it is kept for any claim of that name.
    available: bool = False
    deleting: bool = False


class StorageClassSeen(Value, frozen=True):
    uid: str
    name: str
    created_ms: int = 0
    provisioner: Attachable | None = None  # None if its volumes are all made by hand.
    waits: bool = False  # Its claims are bound only once a pod has been given a node.
    reach: Vicinity = ANYWHERE  # Where it may provision.
    default: bool = False


class StorageDriverSeen(Value, frozen=True):
    uid: str
    name: str
    tracks_capacity: bool = False


class NodeDriver(Value, frozen=True):
    name: str
    topology_keys: tuple[str, ...] = ()


class StorageNodeSeen(Value, frozen=True):
    """The storage drivers on the node of this name."""

    uid: str
    name: str
    drivers: tuple[NodeDriver, ...] = ()
    limits: Resources = Resources()  # On attached volumes, by driver.
    migrated: tuple[str, ...] = ()  # In-tree plugins.


class StorageCapacitySeen(Value, frozen=True):
    uid: str
    namespace: str
    name: str
    storage_class: str
    reach: Vicinity
    capacity: int | None = None
    largest: int | None = None  # Of one volume.


class AttachmentSeen(Value, frozen=True):
    """It counts against the node's limit even when no pod uses the volume any more."""

    uid: str
    name: str
    node: str
    driver: str
    volume: str


class StorageDenialSeen(Value, frozen=True):
    """The connector may not list this kind, so pods with volumes cannot be judged."""

    uid: str
    name: str


class VolumeChoice(Value, frozen=True):
    """How an unbound claim comes by a volume: this one, or else a new one for that node."""

    claim: Ref
    request: VolumeRequest
    volume: str = ""
    volume_uid: str = ""
    node: str = ""


class Mounts(Value, frozen=True):
    """What a pod takes of storage on its node, or what a seat keeps for one."""

    namespace: str
    claims: tuple[str, ...] = ()
    disks: tuple[Disk, ...] = ()
    choices: tuple[VolumeChoice, ...] = ()


StorageObservation = (
    VolumeClaimSeen
    | VolumeSeen
    | StorageClassSeen
    | StorageDriverSeen
    | StorageNodeSeen
    | StorageCapacitySeen
    | AttachmentSeen
    | StorageDenialSeen
)
