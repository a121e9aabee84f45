"""Storage, and the volumes of a pod."""

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present, term_json
from reckon.connectors.dialects.volumes.claims import BIND_COMPLETED, SELECTED_NODE
from reckon.connectors.dialects.volumes.sources import RBD, SOURCES
from reckon.connectors.dialects.volumes.supply import DEFAULT_CLASS, MIGRATED, NO_PROVISIONER
from reckon.connectors.skeletons import fields
from reckon.connectors.skeletons.kin import Kin
from reckon.events.values import Owner
from reckon.events.volumes import (
    Attachable,
    AttachmentSeen,
    Disk,
    PodVolumes,
    StorageCapacitySeen,
    StorageClassSeen,
    StorageDriverSeen,
    StorageNodeSeen,
    VolumeClaimSeen,
    VolumeRequest,
    VolumeSeen,
)

_BY_PLUGIN = {source.plugin: name for name, source in SOURCES.items()}


def of_pod(volumes: PodVolumes | None) -> list[Json]:
    found = volumes or PodVolumes()
    claims = ({"persistentVolumeClaim": {"claimName": name}} for name in found.claims)
    sources = enumerate((*claims, *map(_disk, found.disks)))
    return [{"name": f"skeleton-{index}"} | source for index, source in sources] + [
        {"name": each.name, "ephemeral": {"volumeClaimTemplate": {"spec": _asked(each.request)}}}
        for each in found.ephemeral
    ]


def _disk(disk: Disk) -> Json:
    pool, _, id = disk.id.rpartition("/")
    of_ceph = {"pool": pool, "monitors": list(disk.hosts)} if disk.source == RBD else {}
    source = {SOURCES[disk.source].id_field: id, "readOnly": not disk.exclusive}
    return {disk.source: source | of_ceph}


def _asked(request: VolumeRequest) -> Json:
    return fields.given(storageClassName=request.storage_class) | present(
        accessModes=list(request.modes),
        resources={"requests": fields.quantities({"storage": request.size})},
        volumeMode=request.block and "Block",
        selector=fields.selector(request.selector),
        volumeAttributesClassName=request.attributes_class,
    )


def claim(seen: VolumeClaimSeen, kin: Kin) -> Json:
    owner = Owner("v1", "Pod", kin.name(seen.owner_uid), seen.owner_uid) if seen.owner_uid else None
    notes = {BIND_COMPLETED: seen.bound and "yes", SELECTED_NODE: seen.selected_node}
    return fields.manifest(
        kinds.VOLUME_CLAIM,
        seen,
        {"annotations": present(**notes), "ownerReferences": fields.owners(owner)},
        spec=_asked(seen.request) | present(volumeName=seen.volume),
        status={"phase": "Lost" if seen.lost else "Bound" if seen.bound else "Pending"},
    )


def volume(seen: VolumeSeen, _: Kin) -> Json:
    terms, ref = list(map(term_json, seen.reach.terms)), seen.claim
    spec = present(
        storageClassName=seen.storage_class,
        capacity=fields.quantities({"storage": seen.size}),
        accessModes=list(seen.modes),
        volumeMode=seen.block and "Block",
        volumeAttributesClassName=seen.attributes_class,
        nodeAffinity=terms and {"required": {"nodeSelectorTerms": terms}},
        claimRef=ref and present(namespace=ref.namespace, name=ref.name, uid=ref.uid),
    )
    return fields.manifest(
        kinds.VOLUME,
        seen,
        {"labels": dict(seen.labels)},
        spec=spec | _source(seen.attachable),
        status={"phase": "Available" if seen.available else "Bound" if ref else "Pending"},
    )


def _source(attachable: Attachable | None) -> Json:
    if attachable is None:
        return {"hostPath": {"path": "/skeleton"}}
    if not attachable.plugin:
        return {"csi": {"driver": attachable.driver, "volumeHandle": attachable.handle}}
    name = _BY_PLUGIN[attachable.plugin]
    return {name: {SOURCES[name].id_field: attachable.handle}}


def storage_class(seen: StorageClassSeen, _: Kin) -> Json:
    maker = seen.provisioner
    topologies = [
        {"matchLabelExpressions": [{"key": r.key, "values": list(r.values)} for r in term.labels]}
        for term in seen.reach.terms
    ]
    return fields.manifest(
        kinds.STORAGE_CLASS,
        seen,
        {"annotations": seen.default and {DEFAULT_CLASS: "true"}},
        provisioner=(maker.plugin or maker.driver) if maker else NO_PROVISIONER,
        volumeBindingMode="WaitForFirstConsumer" if seen.waits else "Immediate",
        allowedTopologies=topologies or None,
    )


def driver(seen: StorageDriverSeen, _: Kin) -> Json:
    return fields.manifest(kinds.CSI_DRIVER, seen, spec={"storageCapacity": seen.tracks_capacity})


def node(seen: StorageNodeSeen, _: Kin) -> Json:
    drivers = [
        present(name=each.name, nodeID=seen.name, topologyKeys=list(each.topology_keys))
        | ({"allocatable": {"count": seen.limits[each.name]}} if each.name in seen.limits else {})
        for each in seen.drivers
    ]
    notes = present(**{MIGRATED: ",".join(seen.migrated)})
    return fields.manifest(kinds.CSI_NODE, seen, {"annotations": notes}, spec={"drivers": drivers})


def capacity(seen: StorageCapacitySeen, _: Kin) -> Json:
    sizes = fields.given(capacity=seen.capacity, maximumVolumeSize=seen.largest)
    wanted = (each for term in seen.reach.terms for each in term.labels)
    return fields.manifest(
        kinds.STORAGE_CAPACITY,
        seen,
        storageClassName=seen.storage_class,
        nodeTopology=fields.selector(wanted),
        **fields.quantities(sizes),
    )


def attachment(seen: AttachmentSeen, _: Kin) -> Json:
    source = {"persistentVolumeName": seen.volume}
    spec = {"attacher": seen.driver, "nodeName": seen.node, "source": source}
    return fields.manifest(kinds.VOLUME_ATTACHMENT, seen, spec=spec)
