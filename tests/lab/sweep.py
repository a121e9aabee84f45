"""Emptying a cluster without waiting for grace periods, finalizers or the namespace controller."""

from functools import partial

from tests.lab.api import Api, Json, Refused, concurrently
from tests.lab.waiting import eventually

# Webhooks first, since they can refuse the rest; then owners before what they would make again.
KINDS = (
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingAdmissionPolicy",
    "CronJob",
    "Job",
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
    "ControllerRevision",
    "Pod",
    "PodTemplate",
    "ResourceClaimTemplate",
    "ResourceClaim",
    "ResourceSlice",
    "DeviceClass",
    "DeviceTaintRule",
    "Node",
    "PriorityClass",
    "RuntimeClass",
    "PodDisruptionBudget",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "StorageClass",
    "CSINode",
    "CSIDriver",
    "CSIStorageCapacity",
    "VolumeAttachment",
    "ResourceQuota",
    "LimitRange",
    "NetworkPolicy",
    "Service",
    "ServiceAccount",
    "ConfigMap",
    "Secret",
    "Lease",
    "Event",
)
SINCE = {"DeviceTaintRule": "1.33"}  # Of the releases that are swept, which begin with 1.32.
# Prefixes of the names that the API server makes for itself.
BUILT_IN = {
    "PriorityClass": ("system-",),
    "Service": ("kubernetes",),
    "ConfigMap": ("extension-apiserver-", "kube-apiserver-"),
    "Lease": ("apiserver-",),
}
BUILT_IN_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
CRD = "CustomResourceDefinition"


def sweep(api: Api, spared_crds: Json | None, release: str) -> None:
    kinds = [kind for kind in KINDS if release >= SINCE.get(kind, "")]
    # A controller may make something more during a pass, so only a pass that finds nothing counts.
    eventually(lambda: _one_pass(api, kinds, spared_crds) == 0, timeout_s=300)
    api.forget()


def _one_pass(api: Api, kinds: list[str], spared_crds: Json | None) -> int:
    found = sum(_empty(api, kind) for kind in kinds)
    return found + _remove_definitions(api, spared_crds) + _remove_namespaces(api)


def _empty(api: Api, kind: str) -> int:
    spared = BUILT_IN.get(kind, ())
    objects = [found for found in api.list(kind) if not _name(found).startswith(spared)]
    concurrently(partial(_remove, api, kind), objects)
    return len(objects)


def _remove(api: Api, kind: str, body: Json) -> None:
    namespace = body["metadata"].get("namespace", "")
    try:
        api.delete(kind, _name(body), namespace, now=True)
        if body["metadata"].get("finalizers"):
            api.patch(kind, _name(body), {"metadata": {"finalizers": None}}, namespace)
    except Refused as refusal:
        if refusal.status != 404:
            raise


def _remove_definitions(api: Api, spared: Json | None) -> int:
    found = 0
    for definition in api.list(CRD):
        metadata, spec = definition["metadata"], definition["spec"]
        stays = spared and spared.items() <= metadata.get("labels", {}).items()
        found += not stays
        if "deletionTimestamp" not in metadata:
            # The server deletes the objects of a CRD, but would wait for their finalizers.
            found += _empty(api, f"{spec['names']['kind']}.{spec['group']}")
            if not stays:
                api.delete(CRD, _name(definition))
    return found


def _remove_namespaces(api: Api) -> int:
    names = [name for name in map(_name, api.list("Namespace")) if name not in BUILT_IN_NAMESPACES]
    for name in names:
        api.delete("Namespace", name)
        emptied = api.get("Namespace", name) | {"spec": {"finalizers": []}}
        api.request("PUT", api.path("Namespace", "", name, "finalize"), emptied)
    return len(names)


def _name(body: Json) -> str:
    return body["metadata"]["name"]
