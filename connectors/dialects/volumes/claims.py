"""PersistentVolumeClaims, and the volumes of a pod."""

from typing import Literal

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.pod_wire import PodSpec
from reckon.connectors.dialects.volumes.sources import SOURCES, disk_of
from reckon.connectors.dialects.wire import (
    Amount,
    LabelSelector,
    Meta,
    TemplateMeta,
    Wire,
    read,
    stated,
    without_nulls,
)
from reckon.events.volumes import EphemeralVolume, PodVolumes, VolumeClaimSeen, VolumeRequest

SELECTED_NODE = "volume.kubernetes.io/selected-node"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
OLD_CLASS = "volume.beta.kubernetes.io/storage-class"  # It still overrides the field.

AccessMode = Literal["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]
VolumeMode = Literal["Filesystem", "Block"]
_PLACED = frozenset({"persistentVolumeClaim", "ephemeral", *SOURCES})


class _Resources(Wire):
    requests: dict[str, Amount] = field(default_factory=dict)


class _Spec(Wire):
    storage_class_name: str | None = None
    access_modes: tuple[AccessMode, ...] = ()
    resources: _Resources = field(default_factory=_Resources)
    volume_mode: VolumeMode = "Filesystem"
    selector: LabelSelector = field(default_factory=LabelSelector)
    volume_attributes_class_name: str = ""
    volume_name: str = ""


class _Status(Wire):
    phase: str = ""


class _Claim(Wire):
    metadata: Meta
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


class _Template(Wire):
    metadata: TemplateMeta = field(default_factory=TemplateMeta)
    spec: _Spec = field(default_factory=_Spec)


class _Ephemeral(Wire):
    volume_claim_template: _Template = field(default_factory=_Template)


class _Named(Wire):
    claim_name: str


class _Volume(Wire):
    name: str = ""
    persistent_volume_claim: _Named | None = None
    ephemeral: _Ephemeral | None = None


class _PodSpec(Wire):
    volumes: tuple[_Volume, ...]


class _Pod(Wire):
    spec: _PodSpec


def normalize_claim(obj: Json) -> VolumeClaimSeen:
    claim = read(obj, _Claim)
    meta, spec = claim.metadata, claim.spec
    return VolumeClaimSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        request=_request(spec, meta.annotations),
        volume=spec.volume_name,
        bound=bool(spec.volume_name) and BIND_COMPLETED in meta.annotations,
        selected_node=meta.annotations.get(SELECTED_NODE, "")[:253],
        owner_uid=meta.controller.uid if meta.controller else "",
        lost=claim.status.phase == "Lost",
        deleting=meta.deletion_timestamp is not None,
    )


def pod_volumes(spec: PodSpec) -> PodVolumes | None:
    # The others leave a gap, so that an error names the right index.
    placed: list[Json] = [{} if _PLACED.isdisjoint(v) else without_nulls(v) for v in spec.volumes]
    if not any(placed):
        return None
    claims, ephemeral = set(), []
    for volume in read({"spec": {"volumes": placed}}, _Pod).spec.volumes:
        if volume.persistent_volume_claim:
            claims.add(volume.persistent_volume_claim.claim_name)
        elif volume.ephemeral:
            template = volume.ephemeral.volume_claim_template
            request = _request(template.spec, template.metadata.annotations)
            ephemeral.append(EphemeralVolume(volume.name, request))
    disks = tuple(dict.fromkeys(filter(None, map(disk_of, placed))))
    found = PodVolumes(tuple(sorted(claims)), tuple(ephemeral), disks)
    return found if claims or ephemeral or disks else None


def _request(spec: _Spec, annotations: dict[str, str]) -> VolumeRequest:
    return VolumeRequest(
        storage_class=annotations.get(OLD_CLASS, spec.storage_class_name),
        size=stated(spec.resources.requests).get("storage", 0),
        modes=tuple(sorted(set(spec.access_modes))),
        block=spec.volume_mode == "Block",
        selector=spec.selector.requirements(),
        attributes_class=spec.volume_attributes_class_name,
    )
