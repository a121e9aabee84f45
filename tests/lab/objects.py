"""The smallest manifests that a real API server accepts and a real scheduler places."""

from typing import Any

from tests.lab.api import Json

GPU = "nvidia.com/gpu"
DRIVER = "gpu.example.com"
GROUP_NAME = "scheduling.k8s.io/group-name"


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
    template: str = "",
    scheduler: str = "reckon",
    metadata: Json | None = None,
    **spec: object,
) -> Json:
    """`claim` names a ResourceClaim, or `template` its template. Other keywords go in the spec."""
    resources: Json = {"requests": {"cpu": cpu, "memory": memory}}
    if gpus:
        resources["limits"] = {GPU: str(gpus)}
    if claim or template:
        source = {"resourceClaimName": claim} if claim else {"resourceClaimTemplateName": template}
        resources["claims"] = [{"name": "gpu"}]
        spec["resourceClaims"] = [{"name": "gpu", **source}]
    container = {"name": "main", "image": "busybox", "resources": resources}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, **(metadata or {})},
        "spec": {"schedulerName": scheduler, "containers": [container], **spec},
    }


def pod_group(name: str, minimum: int, **spec: object) -> Json:
    return {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": {"name": name},
        "spec": {"minMember": minimum, **spec},
    }


def members(group: str, count: int, **each: Any) -> list[Json]:
    """The pods `<group>-0` and so on. Keywords are those of `pod`."""
    joined = {"annotations": {GROUP_NAME: group}}
    return [pod(f"{group}-{index}", metadata=joined, **each) for index in range(count)]


def gang(name: str, size: int, **each: Any) -> list[Json]:
    """A PodGroup and the pods that it needs."""
    return [pod_group(name, size), *members(name, size, **each)]


def deployment(name: str, replicas: int, annotations: Json, **each: Any) -> Json:
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod(name, **each)["spec"]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    }


def job(name: str, pods: int, annotations: Json, **each: Any) -> Json:
    template = {"spec": pod(name, restartPolicy="Never", **each)["spec"]}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"parallelism": pods, "completions": pods, "template": template},
    }


def namespace(name: str) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def device_class(driver: str = DRIVER) -> Json:
    """All of a driver's devices, under the driver's name."""
    selector = {"cel": {"expression": f'device.driver == "{driver}"'}}
    return _dra("DeviceClass", driver, {"selectors": [selector]})


def resource_slice(node_name: str, devices: int = 8, driver: str = DRIVER, **each: object) -> Json:
    """Other keywords go into each device."""
    listed = [
        {
            "name": f"gpu-{index}",
            "attributes": {"index": {"int": index}, "model": {"string": "a100"}},
            "capacity": {"memory": {"value": "80Gi"}},
            **each,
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


def priority_class(name: str, value: int) -> Json:
    header = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return header | {"metadata": {"name": name}, "value": value}
