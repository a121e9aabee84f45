"""Kueue's marks on a pod that it gates, and what they say."""

import json
from hashlib import sha256

from reckon.connectors.client import Json
from reckon.connectors.dialects.pod_wire import Pod
from reckon.connectors.dialects.volcano import whole_number
from reckon.connectors.jobs import names
from reckon.connectors.kinds import POD
from reckon.events.pod_jobs import GroupTerms, QueuedPart, TicketTerms

GATE = "kueue.x-k8s.io/admission"
GATES = [{"name": GATE}, {"name": "kueue.x-k8s.io/topology"}]
MANAGED = "kueue.x-k8s.io/managed"  # A label, and Kueue's finalizer.
PARENT = "kueue.x-k8s.io/pod-suspending-parent"
ROLE = "kueue.x-k8s.io/role-hash"
GROUP = "kueue.x-k8s.io/pod-group-name"
TOTAL = "kueue.x-k8s.io/pod-group-total-count"
FAST = "kueue.x-k8s.io/pod-group-fast-admission"
SERVING = "kueue.x-k8s.io/pod-group-serving"
RETRIABLE = "kueue.x-k8s.io/retriable-in-group"
INDEX = "kueue.x-k8s.io/pod-group-pod-index"
INDEX_LABEL = "kueue.x-k8s.io/pod-group-pod-index-label"
IS_GROUP = "kueue.x-k8s.io/is-group-workload"  # On a Workload.
STOPPED = "TerminationTarget"  # The condition of a pod that is deleted for want of quota.

MAIN = "main"
LONGEST_NAME = 253

# Go writes the fields of a struct in the order in which they are declared.
_PORT = ("name", "hostPort", "containerPort", "protocol", "hostIP")
_TOLERATION = ("key", "operator", "value", "effect", "tolerationSeconds")


def queued_part(pod: Pod, obj: Json) -> QueuedPart | None:
    meta = pod.metadata
    gated = bool(pod.spec.scheduling_gates) and is_gated(obj)
    guarded = MANAGED in meta.finalizers
    # Before v0.14, Kueue gave a role only to the pods of a group.
    if not (MANAGED in meta.labels and (gated or guarded or ROLE in meta.annotations)):
        return QueuedPart("", guarded=True) if guarded else None
    notes, group, prebuilt = meta.annotations, group_name(obj), names.prebuilt_name(obj)
    terms = GroupTerms(total_count(obj), notes.get(FAST) == "true", notes.get(SERVING) == "true")
    return QueuedPart(
        ticket=(prebuilt or group or names.workload_name(POD, meta.name, meta.uid))[:LONGEST_NAME],
        role=role_of(obj),
        terms=ticket_terms(obj, pod.spec.priority_class_name),
        group=terms if group else None,
        prebuilt=bool(prebuilt),
        retriable=notes.get(RETRIABLE) != "false",
        gated=gated,
        ready=any((each.type, each.status) == ("Ready", "True") for each in pod.status.conditions),
        guarded=guarded,
    )


def ticket_terms(obj: Json, pod_priority_class: str) -> TicketTerms:
    labels, max_run_s = names.labels_of(obj), names.max_run_s(obj)
    return TicketTerms(
        queue=labels.get(names.QUEUE, ""),
        priority_class=labels.get(names.PRIORITY_CLASS, ""),
        pod_priority_class=pod_priority_class,
        max_run_ms=max_run_s and 1000 * max_run_s,
        gated_by=names.annotations_of(obj).get(names.GATED_BY, "")[:1024],
    )


def is_gated(pod: Json) -> bool:
    return any(gate["name"] == GATE for gate in pod["spec"].get("schedulingGates") or ())


def group_name(pod: Json) -> str:
    return names.annotations_of(pod).get(GROUP) or names.labels_of(pod).get(GROUP, "")


def total_count(pod: Json) -> int:
    return max(0, whole_number(names.annotations_of(pod).get(TOTAL, "")) or 0)


def eviction(workload_status: Json) -> tuple[str, str]:
    """The reason and the message of the `STOPPED` condition of an evicted Workload's pods."""
    for each in workload_status.get("conditions") or ():
        if each["type"] == "Evicted":
            return f"WorkloadEvictedDueTo{each.get('reason', '')}", each.get("message", "")
    return "WorkloadEvicted", "Workload is evicted"


def role_of(pod: Json) -> str:
    """The name of its pod set."""
    if not group_name(pod):
        return MAIN
    return (names.annotations_of(pod).get(ROLE) or role_hash(pod["spec"])).lower()[:63]


def role_hash(spec: Json) -> str:
    """Of all that matters to its placement, spelt as Kueue spells it."""
    shape = {
        "affinity": spec.get("affinity"),
        "containers": _containers(spec.get("containers")),
        "initContainers": _containers(spec.get("initContainers")),
        "nodeSelector": _by_key(spec.get("nodeSelector")),
        "overhead": _by_key(spec.get("overhead")),
        "priority": spec.get("priority", spec.get("priorityClassName")),
        "resourceClaims": spec.get("resourceClaims"),
        "runtimeClassName": spec.get("runtimeClassName"),
        "tolerations": _in_order(spec.get("tolerations"), _TOLERATION),
        "topologySpreadConstraints": spec.get("topologySpreadConstraints"),
    }
    if spec.get("resources") is not None:
        shape["resources"] = _by_key(spec["resources"].get("requests"))
    text = json.dumps({"spec": _by_key(shape)}, separators=(",", ":"))
    return sha256(text.encode()).hexdigest()[:8]


def _containers(containers: list[Json] | None) -> list[Json] | None:
    return [
        {
            "ports": _in_order(each.get("ports"), _PORT),
            "resources": {"requests": _by_key((each.get("resources") or {}).get("requests"))},
        }
        for each in containers or ()
    ] or None


def _by_key(mapping: Json | None) -> Json | None:
    return None if mapping is None else {key: mapping[key] for key in sorted(mapping)}


def _in_order(items: list[Json] | None, fields: tuple[str, ...]) -> list[Json] | None:
    return [{key: each[key] for key in fields if key in each} for each in items or ()] or None
