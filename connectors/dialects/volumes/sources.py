"""The in-tree volume sources that bear on placement, and how each names its disk."""

import re
from hashlib import sha256
from typing import NamedTuple

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import Wire, read
from reckon.events.volumes import Attachable, Disk

_DIGEST = re.compile(r"[0-9a-f]{24}")


class Source(NamedTuple):
    id_field: str
    plugin: str = ""
    driver: str = ""  # Which has taken the plugin's place.
    conflicts: bool = False  # Two pods on a node can share a disk only if both just read it.


EBS, RBD = "awsElasticBlockStore", "rbd"
SOURCES = {
    EBS: Source("volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", conflicts=True),
    "azureDisk": Source("diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com"),
    "cinder": Source("volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org"),
    "gcePersistentDisk": Source(
        "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", conflicts=True
    ),
    "iscsi": Source("iqn", conflicts=True),
    "portworxVolume": Source("volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com"),
    RBD: Source("image", conflicts=True),
}
DRIVERS = {source.plugin: source.driver for source in SOURCES.values() if source.plugin}


class _Fields(Wire):
    volume_id: str = field(default="", name="volumeID")
    disk_uri: str = field(default="", name="diskURI")
    pd_name: str = ""
    iqn: str = ""
    image: str = ""
    pool: str = "rbd"
    monitors: tuple[str, ...] = ()
    read_only: bool = False


def digest(identity: str) -> str:
    """A digest stands for itself, so that a skeleton reads as its original did."""
    return identity if _DIGEST.fullmatch(identity) else sha256(identity.encode()).hexdigest()[:24]


def disk_of(volume: Json) -> Disk | None:
    """`volume` is one of a pod's, or the spec of a PersistentVolume."""
    name = next((key for key in volume if key in SOURCES and volume[key] is not None), None)
    if name is None:
        return None
    source, fields = SOURCES[name], read(volume[name], _Fields)
    id = digest(volume[name].get(source.id_field, ""))
    return Disk(
        source=name,
        id=f"{digest(fields.pool)}/{id}" if name == RBD else id,
        exclusive=source.conflicts and (name == EBS or not fields.read_only),
        hosts=tuple(sorted(map(digest, fields.monitors))),
        attachable=Attachable(source.driver, id, source.plugin) if source.plugin else None,
    )
