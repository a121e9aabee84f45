"""The Workload of a pod, of a group of pods, or of one replica of a larger object."""

from collections.abc import Mapping

from reckon.connectors.client import Json
from reckon.connectors.jobs import names, workloads
from reckon.connectors.jobs.adapter import PodSet
from reckon.connectors.kinds import POD
from reckon.connectors.pod_jobs import marks, parents
from reckon.events.pod_jobs import PodTicketRequested, ReplicaTicketRequested
from reckon.events.settings import Settings
from reckon.events.values import Ref

_OF_TOPOLOGY = "kueue.x-k8s.io/podset-"


def for_pods(
    step: PodTicketRequested, pods: Mapping[Ref, Json], settings: Settings, version: str
) -> Json:
    """A group's pods all own it, and none of them controls it."""
    first = pods[step.pods[0]] | {"apiVersion": POD.api_version, "kind": POD.name}
    pod_sets = [pod_set(each.role, pods[each.pod], each.count) for each in step.samples]
    spec = workloads.workload_spec(first, workloads.pod_sets_body(pod_sets), step.urgency, version)
    body = workloads.workload_body(step.name, first, spec, settings)
    if marks.group_name(first):
        body["metadata"]["labels"].pop(names.JOB_UID, None)
        body["metadata"]["annotations"][marks.IS_GROUP] = "true"
        body["metadata"]["ownerReferences"] = list(map(pod_reference, step.pods))
    return body


def for_replica(step: ReplicaTicketRequested, obj: Json, settings: Settings, version: str) -> Json:
    parent = parents.BY_KEY[step.job.kind]
    kind = parent.kind
    obj = obj | {"apiVersion": kind.api_version, "kind": kind.name}
    pod_sets = workloads.pod_sets_body(parent.pod_sets(obj))
    spec = workloads.workload_spec(obj, pod_sets, step.urgency, version)
    body = workloads.workload_body(step.name, obj, spec, settings)
    notes, (owner,) = body["metadata"]["annotations"], body["metadata"]["ownerReferences"]
    del owner["controller"], owner["blockOwnerDeletion"]
    notes[marks.IS_GROUP] = "true"
    notes["kueue.x-k8s.io/job-owner-gvk"] = f"{kind.api_version}, Kind={kind.name}"
    notes["kueue.x-k8s.io/job-owner-name"] = owner["name"]
    if parent is parents.LEADER_WORKER_SETS:
        notes["kueue.x-k8s.io/component-workload-index"] = str(step.index)
    return body


def pod_set(role: str, pod: Json, count: int) -> PodSet:
    notes = {k: v for k, v in names.annotations_of(pod).items() if k.startswith(_OF_TOPOLOGY)}
    # Other pods' rules, and its own, select it by its labels.
    labels = {k: v for k, v in names.labels_of(pod).items() if not k.startswith("kueue.x-k8s.io/")}
    metadata = {key: each for key, each in (("annotations", notes), ("labels", labels)) if each}
    template = {
        "metadata": metadata,
        "spec": pod["spec"] if count == 1 else _unclaimed(pod["spec"]),
    }
    return PodSet(role, template, count, index_label=marks.INDEX)


def _unclaimed(spec: Json) -> Json:
    """The pods of a role may each name other claims, so those of one cannot stand for all."""
    if "volumes" not in spec:
        return spec
    volumes = (
        {"name": each["name"], "emptyDir": {}} if "persistentVolumeClaim" in each else each
        for each in spec["volumes"]
    )
    return spec | {"volumes": list(volumes)}


def pod_reference(pod: Ref) -> Json:
    return {"apiVersion": POD.api_version, "kind": POD.name, "name": pod.name, "uid": pod.uid}
