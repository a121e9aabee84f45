"""The objects, with all that their controllers and kubelets would have written into them.

The constants in capitals stand where each copy of a mould has a text of its own.
"""

from enum import StrEnum
from typing import NamedTuple

from tests.lab import Json, objects

TEAM = "team-x"  # A namespace, and its queue.
JOB = "job-xxxxxxx"
INDEX = "idxx"
POD = f"{JOB}-{INDEX}"
NODE = "node-xxxxxx"
DEVICE = "gpu-x"
JOB_UID = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxjob"
POD_UID = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxpod"
EPOCH = "epoch-x"

THEN = "2026-01-01T00:00:00Z"
_IMAGE = "registry.example.com/research/trainer"
_DIGEST = "sha256:" + "5e" * 32


class Sort(StrEnum):
    TRAINING = "training"  # A gang, each of whose pods has a claim for one device.
    BATCH = "batch"  # A gang.
    NOTEBOOK = "notebook"  # One pod, in a queue.
    SERVICE = "service"  # Of a ReplicaSet, and bound by another scheduler.

    @property
    def is_gang(self) -> bool:
        return self in (Sort.TRAINING, Sort.BATCH)


class Shape(NamedTuple):
    sort: Sort
    cpu_milli: int
    memory_gib: int


def node(name: str, number: int) -> Json:
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "gpu-8x",
        "topology.kubernetes.io/region": "north",
        "topology.kubernetes.io/zone": f"north-{number % 3}",
        "example.com/rack": f"rack-{number // 20}",
    }
    body = objects.node(name, "128", "1Ti", labels=labels)
    body["status"]["images"] = [
        {"names": [f"{_IMAGE}-{n}@{_DIGEST}", f"{_IMAGE}-{n}:1.0"], "sizeBytes": 2**31}
        for n in range(10)
    ]
    return body


def resource_slice(node_name: str) -> Json:
    body = objects.resource_slice(node_name)
    for device in body["spec"]["devices"]:
        device["attributes"] |= {
            "uuid": {"string": f"GPU-{node_name}-{device['name']}"},
            "driverVersion": {"version": "570.86.15"},
        }
    return body


def group(size: int, status: Json | None) -> Json:
    body = objects.pod_group(JOB, size, queue=TEAM)
    body["metadata"] |= {"namespace": TEAM, "ownerReferences": _owned_by("batch/v1", "Job")}
    return body | ({"status": status} if status else {})


def claim(allocated: bool) -> Json:
    body = objects.resource_claim(f"{POD}-gpu")
    body["metadata"] |= {
        "namespace": TEAM,
        "annotations": {"resource.kubernetes.io/pod-claim-name": "gpu"},
        "ownerReferences": _owned_by("v1", "Pod", POD, POD_UID),
    }
    if allocated:
        result = {"request": "gpu", "driver": objects.DRIVER, "pool": NODE, "device": DEVICE}
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [NODE]}]}
        allocation = {
            "devices": {"results": [result]},
            "nodeSelector": {"nodeSelectorTerms": [term]},
        }
        consumer = {"resource": "pods", "name": POD, "uid": POD_UID}
        body["metadata"]["finalizers"] = ["resource.kubernetes.io/delete-protection"]
        body["status"] = {"allocation": allocation, "reservedFor": [consumer]}
    return body


def pod(shape: Shape, running: bool) -> Json:
    trains = shape.sort is Sort.TRAINING
    body = objects.pod(
        POD,
        f"{shape.cpu_milli}m",
        f"{shape.memory_gib}Gi",
        template="gpu" if trains else "",
        scheduler="default-scheduler" if shape.sort is Sort.SERVICE else "reckon",
        metadata=_pod_metadata(shape.sort),
        nodeSelector={"kubernetes.io/os": "linux"},
        volumes=[{"name": "scratch", "emptyDir": {}}, {"name": "c", "configMap": {"name": JOB}}],
    )
    main = body["spec"]["containers"][0]
    main |= {
        "image": f"{_IMAGE}:1.0",
        "command": ["python", "-m", "train", "--config", "/etc/job/config.yaml"],
        "env": [{"name": f"SETTING_{n}", "value": f"{JOB}-{n}"} for n in range(6)],
        "volumeMounts": [
            {"name": "scratch", "mountPath": "/scratch"},
            {"name": "c", "mountPath": "/etc/job"},
        ],
    }
    small = {"requests": {"cpu": "50m", "memory": "64Mi"}}
    body["spec"]["containers"].append({"name": "logs", "image": "fluent-bit", "resources": small})
    body["status"] = _running(body["spec"]["containers"]) if running else {"phase": "Pending"}
    if running:
        body["spec"]["nodeName"] = NODE
    if trains:
        made = {"name": "gpu", "resourceClaimName": f"{POD}-gpu"}
        body["status"]["resourceClaimStatuses"] = [made]
    return body


def _pod_metadata(sort: Sort) -> Json:
    labels = {"app.kubernetes.io/name": JOB, "team": TEAM, "sort": sort.value, "epoch": EPOCH}
    metadata = {"namespace": TEAM, "labels": labels}
    if sort is Sort.NOTEBOOK:
        return metadata | {"annotations": {"scheduling.volcano.sh/queue-name": TEAM}}
    if sort is Sort.SERVICE:
        return metadata | {"ownerReferences": _owned_by("apps/v1", "ReplicaSet")}
    labels["batch.kubernetes.io/job-name"] = labels["job-name"] = JOB
    labels["batch.kubernetes.io/controller-uid"] = labels["controller-uid"] = JOB_UID
    if sort is Sort.TRAINING:  # So no two of these pods have the same labels.
        labels["batch.kubernetes.io/job-completion-index"] = INDEX
    owners = _owned_by("batch/v1", "Job")
    return metadata | {"annotations": {objects.GROUP_NAME: JOB}, "ownerReferences": owners}


def _running(containers: list[Json]) -> Json:
    met = "PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"
    return {
        "phase": "Running",
        "startTime": THEN,
        "hostIP": "10.0.0.1",
        "podIP": "10.1.0.1",
        "conditions": [{"type": t, "status": "True", "lastTransitionTime": THEN} for t in met],
        "containerStatuses": [
            {
                "name": each["name"],
                "image": each["image"],
                "imageID": f"{_IMAGE}@{_DIGEST}",
                "containerID": f"containerd://{POD_UID}",
                "ready": True,
                "started": True,
                "restartCount": 0,
                "state": {"running": {"startedAt": THEN}},
                "allocatedResources": each["resources"]["requests"],
                "resources": {"requests": each["resources"]["requests"]},
            }
            for each in containers
        ],
    }


def _owned_by(api_version: str, kind: str, name: str = JOB, uid: str = JOB_UID) -> list[Json]:
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid}
    return [owner | {"controller": True, "blockOwnerDeletion": True}]
