"""Storage in a few words, as both the real and the simulated API server take it."""

from reckon.connectors.dialects.volumes.claims import BIND_COMPLETED

DRIVER = "disks.example.com"
HOST = "kubernetes.io/hostname"
ONCE, MANY, ONE_POD = "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"
BY_HAND = "kubernetes.io/no-provisioner"


def _storage(kind, name, annotations=None, **fields):
    metadata = {"name": name, "annotations": annotations or {}}
    return {"apiVersion": "storage.k8s.io/v1", "kind": kind, "metadata": metadata} | fields


def storage_class(name="fast", provisioner=DRIVER, zones=None, key="zone", waits=True, **script):
    """`script` has `sim` annotations."""
    notes = {f"reckon.dev/sim-{k.replace('_', '-')}": v for k, v in script.items()}
    mode = "WaitForFirstConsumer" if waits else "Immediate"
    body = _storage("StorageClass", name, notes, provisioner=provisioner, volumeBindingMode=mode)
    if zones:
        body["allowedTopologies"] = [{"matchLabelExpressions": [{"key": key, "values": [*zones]}]}]
    return body


def csi_node(node, limit=None, keys=("zone",), driver=DRIVER, annotations=None):
    own = {"name": driver, "nodeID": node, "topologyKeys": list(keys)}
    own |= {} if limit is None else {"allocatable": {"count": limit}}
    return _storage("CSINode", node, annotations, spec={"drivers": [own]})


def tracking(driver=DRIVER):
    return _storage("CSIDriver", driver, spec={"storageCapacity": True})


def capacity(name, size, where, of="fast", **more):
    topology = {"matchLabels": where}
    fields = {"storageClassName": of, "nodeTopology": topology, "capacity": size}
    return _storage("CSIStorageCapacity", name, **fields | more)


def attachment(volume_name, node, driver=DRIVER):
    spec = {"attacher": driver, "nodeName": node, "source": {"persistentVolumeName": volume_name}}
    return _storage("VolumeAttachment", f"{volume_name}-{node}", spec=spec)


def volume(name, where=None, size="10Gi", of="fast", mode=ONCE, driver=DRIVER, labels=None, **spec):
    """`where` has the labels of the nodes that reach it."""
    usual = {"capacity": {"storage": size}, "accessModes": [mode], "storageClassName": of}
    if driver:
        usual["csi"] = {"driver": driver, "volumeHandle": name}
    if where:
        wanted = [{"key": k, "operator": "In", "values": [v]} for k, v in where.items()]
        usual["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": wanted}]}}
    metadata = {"name": name, "labels": labels or {}}
    head = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata}
    return head | {"spec": usual | spec}


def asking(size="10Gi", of="fast", mode=ONCE, **spec):
    usual = {"accessModes": [mode], "resources": {"requests": {"storage": size}}}
    return usual | ({} if of is None else {"storageClassName": of}) | spec


def claim(name, size="10Gi", of="fast", mode=ONCE, namespace="default", annotations=None, **spec):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations or {}}
    head = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata}
    return head | {"spec": asking(size, of, mode, **spec)}


def bound(name, where=None, mode=ONCE, namespace="default", prefix="pv-", **more):
    """A claim and its volume."""
    ref, done = {"namespace": namespace, "name": name}, {BIND_COMPLETED: "yes"}
    return [
        volume(prefix + name, where, of="", mode=mode, claimRef=ref, **more),
        claim(name, "10Gi", "", mode, namespace, done, volumeName=prefix + name),
    ]


def mounts(*claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def scratch(name="scratch", **asked):
    return [{"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": asking(**asked)}}}]
