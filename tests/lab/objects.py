"""The smallest manifests that a real API server accepts and a real scheduler places."""

from tests.lab.api import Json

GPU = "nvidia.com/gpu"
DRIVER = "gpu.example.com"


def node(
    name: str, cpu: str = "32", memory: str = "256Gi", gpus: int = 0, labels: Json | None = None
) -> Json:
    room = {"cpu": cpu, "memory": memory, "pods": "110"} | ({GPU: str(gpus)} if gpus else {})
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "status": {
            "capacity": room,
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def pod(
    name: str,
    cpu: str = "1",
    memory: str = "1Gi",
    gpus: int = 0,
    *,
    claim: str = "",
    scheduler: str = "reckon",
    metadata: Json | None = None,
    **spec: object,
) -> Json:
    """`claim` names a ResourceClaim. Other keywords go into the spec, such as `nodeName`."""
    resources: Json = {"requests": {"cpu": cpu, "memory": memory}}
    if gpus:
        resources["limits"] = {GPU: str(gpus)}
    if claim:
        resources["claims"] = [{"name": "gpu"}]
        spec["resourceClaims"] = [{"name": "gpu", "resourceClaimName": claim}]
    container = {"name": "main", "image": "busybox", "resources": resources}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, **(metadata or {})},
        "spec": {"schedulerName": scheduler, "containers": [container], **spec},
    }


def namespace(name: str) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def device_class(driver: str = DRIVER) -> Json:
    """All of a driver's devices, under the driver's name."""
    selector = {"cel": {"expression": f'device.driver == "{driver}"'}}
    return _dra("DeviceClass", driver, {"selectors": [selector]})


def resource_slice(node_name: str, devices: int = 8, driver: str = DRIVER) -> Json:
    listed = [
        {
            "name": f"gpu-{index}",
            "attributes": {"index": {"int": index}, "model": {"string": "a100"}},
            "capacity": {"memory": {"value": "80Gi"}},
        }
        for index in range(devices)
    ]
    pool = {"name": node_name, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "nodeName": node_name, "pool": pool, "devices": listed}
    return _dra("ResourceSlice", f"{node_name}-{driver}", spec)


def resource_claim(name: str, count: int = 1, driver: str = DRIVER) -> Json:
    request = {"name": "gpu", "exactly": {"deviceClassName": driver, "count": count}}
    return _dra("ResourceClaim", name, {"devices": {"requests": [request]}})


def resource_claim_template(name: str, count: int = 1, driver: str = DRIVER) -> Json:
    claim = resource_claim(name, count, driver)
    return _dra("ResourceClaimTemplate", name, {"spec": claim["spec"]})


def _dra(kind: str, name: str, spec: Json) -> Json:
    metadata = {"name": name}
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}
