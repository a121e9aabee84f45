"""What Volcano or Kueue would make of an object, and Reckon would not.

What Reckon holds back and says so, it has noted in the object's observation. What it would pass
over in silence is in the tables here, which docs/compatibility.md follows.
"""

from collections.abc import Iterator

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano import GROUP_NAME
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.kinds import Kind, kind_key
from reckon.connectors.pod_jobs import marks, parents
from reckon.events.devices import ClaimSeen, ClaimTemplateSeen, SliceSeen
from reckon.events.observations import Seen
from reckon.events.workloads import WorkloadSeen

UNREAD_KINDS = (
    Kind("nodeinfo.volcano.sh/v1alpha1", "Numatopology", "numatopologies", False),
    Kind("shard.volcano.sh/v1alpha1", "NodeShard", "nodeshards", False),
    Kind("config.volcano.sh/v1alpha1", "ColocationConfiguration", "colocationconfigurations", True),
)
# Labels and annotations, on an object of any kind.
_UNREAD_MARKS = frozenset(
    (
        "kueue.x-k8s.io/priority-boost",
        "kueue.x-k8s.io/safe-to-forcefully-delete",
        "kueue.x-k8s.io/workload-allowed-resource-flavors",
        "volcano.sh/jdb-max-unavailable",
        "volcano.sh/jdb-min-available",
        "volcano.sh/job-forwarding",
        "volcano.sh/oversubscription",
        "volcano.sh/resource-group",
        "volcano.sh/resource-strategy-scoring-type",
        "volcano.sh/resource-strategy-weight",
        "volcano.sh/revocable-zone",
        "volcano.sh/task-topology-affinity",
        "volcano.sh/task-topology-anti-affinity",
        "volcano.sh/task-topology-task-order",
    )
)
_HIERARCHY = "volcano.sh/hierarchy"
# Paths in a spec. A list stands for each of its items.
_UNREAD_FIELDS = {
    kinds.CLUSTER_QUEUE.key: ("concurrentAdmissionPolicy",),
    kinds.WORKLOAD.key: ("preemptionGates",),
    kinds.QUEUE.key: ("extendClusters",),
    kinds.VOLCANO_JOB.key: ("tasks.topologyPolicy",),
    "PyTorchJob.kubeflow.org": ("elasticPolicy",),
}
_VOLCANO_GATE = "scheduling.volcano.sh/queue-allocation-gate"
_TOPOLOGY_GATE = "kueue.x-k8s.io/topology"
_RUN_BY_US = {kinds.POD.key, *BY_KEY, *parents.BY_KEY}


def held_for(seen: Seen) -> Iterator[str]:
    """Each is said of the object, as in `It has ...`."""
    faults = list(getattr(seen, "unsupported", ()))
    if isinstance(seen, WorkloadSeen):
        faults += (fault for pod_set in seen.pod_sets for fault in pod_set.unsupported)
    elif isinstance(seen, ClaimSeen | ClaimTemplateSeen):
        faults += seen.spec.unsupported
    elif isinstance(seen, SliceSeen):
        faults += (fault for device in seen.devices for fault in device.unsupported)
    yield from (f"would be held or left unused, for {fault}" for fault in dict.fromkeys(faults))
    if problem := getattr(seen, "problem", ""):
        yield f"would be held: {problem}"


def passed_over(kind: Kind, obj: Json) -> Iterator[str]:
    metadata, spec = obj["metadata"], obj.get("spec") or {}
    notes = metadata.get("annotations") or {}
    if kind in UNREAD_KINDS:
        yield "would not be read"
    for key in sorted(_UNREAD_MARKS.intersection(notes | (metadata.get("labels") or {}))):
        yield f"{key} would have no effect"
    for path in _UNREAD_FIELDS.get(kind.key, ()):
        if _is_set(spec, path.split(".")):
            yield f"spec.{path} would have no effect"
    if kind.key == kinds.QUEUE.key and notes.get(_HIERARCHY, "").count("/") > 1:
        yield f"{_HIERARCHY} and its weights would have no effect; give the Queue a parent"
    elif kind.key == kinds.POD.key:
        yield from _of_pod(obj, notes)
    elif kind.key == kinds.WORKLOAD.key:
        for owner in metadata.get("ownerReferences") or ():
            if kind_key(owner["apiVersion"], owner["kind"]) not in _RUN_BY_US:
                yield f"Reckon would neither start nor stop the {owner['kind']} that it is for"


def _of_pod(pod: Json, notes: Json) -> Iterator[str]:
    gates = {each["name"] for each in pod["spec"].get("schedulingGates") or ()}
    stuck = {_VOLCANO_GATE}
    if marks.MANAGED in pod["metadata"].get("labels", {}) and marks.GATE not in gates:
        stuck.add(_TOPOLOGY_GATE)  # Kueue had lifted one gate, and not yet the other.
    yield from (f"nobody would lift the gate {gate}" for gate in sorted(gates & stuck))
    for owner in pod["metadata"].get("ownerReferences") or ():
        of_job = kind_key(owner["apiVersion"], owner["kind"]) == kinds.VOLCANO_JOB.key
        if of_job and notes.get(GROUP_NAME) == owner["name"]:
            yield "its Job would get a second PodGroup, since this one has a name of the old form"


def _is_set(part: object, path: list[str]) -> bool:
    if isinstance(part, list) and path:
        return any(_is_set(each, path) for each in part)
    if not path:
        return part not in (None, "", "none", [])
    return isinstance(part, dict) and _is_set(part.get(path[0]), path[1:])
