"""Volcano's PodGroup: into the log, its status back, and the groups that pods get unasked."""

import re
from contextlib import suppress

import msgspec
from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import Options
from reckon.connectors.dialects.pod_wire import Pod
from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.vgpu import PERCENTAGE
from reckon.connectors.dialects.volcano_topology import NetworkTopology, SubGroupPolicy, annotated
from reckon.connectors.dialects.wire import (
    Count,
    Int32,
    Meta,
    Wire,
    amounts,
    epoch_ms,
    read,
    resources,
    timestamp,
)
from reckon.connectors.kinds import DAEMON_SET, JOB, POD_GROUP, REPLICA_SET, STATEFUL_SET
from reckon.events.decisions import GroupRequested, Reported
from reckon.events.observations import (
    Grouping,
    GroupPhase,
    GroupProgress,
    GroupSeen,
    Membership,
    Minimum,
    PodSeen,
    RoleMinimum,
)
from reckon.events.queues import DEFAULT_QUEUE
from reckon.events.reasons import Cause, Reason, describe
from reckon.events.values import Owner, Resources

SCHEDULER = "volcano"
GROUP_NAME = "scheduling.k8s.io/group-name"
GROUP_MINIMUM = "scheduling.volcano.sh/group-min-member"
QUEUE_NAME = "scheduling.volcano.sh/queue-name"
ROLE = "volcano.sh/task-spec"
ROLE_PRIORITY = "volcano.sh/task-priority"
WAITING_TIME = ("volcano.sh/sla-waiting-time", "sla-waiting-time")

# The controllers on which GROUP_MINIMUM is read.
GANG_OWNERS = {
    (kind.api_version, kind.name): kind for kind in (REPLICA_SET, STATEFUL_SET, DAEMON_SET, JOB)
}
PHASE_NAMES = {
    GroupPhase.PENDING: "Pending",
    GroupPhase.ADMITTED: "Inqueue",
    GroupPhase.RUNNING: "Running",
    GroupPhase.BROKEN: "Unknown",
    GroupPhase.COMPLETED: "Completed",
}
_PHASES = {name: phase for phase, name in PHASE_NAMES.items()}
# ResourceQuota's keys, which some operators copy into minResources.
_QUOTA_PREFIXES = ("requests.", "limits.", "count/")


class PodGroupSpec(Wire):
    min_member: Count = 0
    min_task_member: dict[str, Int32] = field(default_factory=dict)
    min_resources: dict[str, Quantity] = field(default_factory=dict)
    queue: str = ""
    priority_class_name: str = ""
    network_topology: NetworkTopology | None = None
    sub_group_policy: tuple[SubGroupPolicy, ...] = ()


class PodGroupStatus(Wire):
    phase: str = ""
    running: Int32 = 0
    succeeded: Int32 = 0
    failed: Int32 = 0


class PodGroup(Wire):
    metadata: Meta
    spec: PodGroupSpec = field(default_factory=PodGroupSpec)
    status: PodGroupStatus = field(default_factory=PodGroupStatus)


def normalize_group(obj: Json) -> GroupSeen:
    group = read(obj, PodGroup)
    meta, spec, status = group.metadata, group.spec, group.status
    roles = tuple(RoleMinimum(r, n) for r, n in sorted(spec.min_task_member.items()) if n > 0)
    if spec.min_member < sum(role.count for role in roles):
        roles = ()  # Volcano's rule: the smaller, overall minimum wins.
    phase, counts = _PHASES.get(status.phase), (status.running, status.succeeded, status.failed)
    options = Options(meta)
    disruption, patience_ms = options.disruption(), options.duration_ms(*WAITING_TIME)
    subgroups = tuple(policy.subgroup() for policy in spec.sub_group_policy)
    in_subgroups = min(sum(each.size * each.minimum for each in subgroups), 2**31)
    return GroupSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        created_ms=epoch_ms(meta.creation_timestamp),
        minimum=Minimum(max(spec.min_member, in_subgroups), roles),
        min_resources=min_resources(spec.min_resources),
        queue=spec.queue or DEFAULT_QUEUE,
        priority_class=spec.priority_class_name,
        unsupported=tuple(options.faults),
        progress=GroupProgress(phase, *counts) if phase else None,
        disruption=disruption,
        patience_ms=patience_ms,
        topology=spec.network_topology.request() if spec.network_topology else None,
        subgroups=subgroups,
    )


def min_resources(stated: dict[str, Quantity]) -> Resources:
    wanted = {r: q for r, q in stated.items() if not r.startswith(_QUOTA_PREFIXES)}
    wanted.pop(PERCENTAGE, None)  # No node has any of it.
    return resources(amounts(wanted))


def salvage_group(obj: Json, cause: str) -> GroupSeen:
    """A group that cannot be read holds its pods, and says why."""
    bare = normalize_group({"metadata": obj["metadata"]})
    return msgspec.structs.replace(bare, minimum=Minimum(1), unsupported=(cause,))


def membership(pod: Pod) -> Membership:
    meta, owner = pod.metadata, pod.metadata.controller
    automatic = f"podgroup-{owner.uid if owner else meta.uid}"
    group = meta.annotations.get(GROUP_NAME) or automatic
    usual_queue = DEFAULT_QUEUE if pod.spec.scheduler_name == SCHEDULER else ""
    queue = meta.annotations.get(QUEUE_NAME) or usual_queue
    if group != automatic:
        grouping = Grouping.NAMED
    elif owner and (owner.api_version, owner.kind) in GANG_OWNERS:
        grouping = Grouping.BY_OWNER
    elif pod.spec.scheduler_name == SCHEDULER or GROUP_NAME in meta.annotations:
        grouping = Grouping.IMPLIED
    else:
        return Membership(queue=queue)
    priority = whole_number(meta.annotations.get(ROLE_PRIORITY, ""))
    role = meta.annotations.get(ROLE) or meta.labels.get(ROLE, "")
    priority = pod.spec.priority if priority is None else priority
    return Membership(grouping, group, role, priority, queue)


def group_annotation(pod: PodSeen, has_group: bool) -> Json:
    """Marks a pod with its automatic group, so that tools can find one from the other."""
    grouping = pod.membership.grouping
    automatic = grouping is Grouping.IMPLIED or (grouping is Grouping.BY_OWNER and has_group)
    return {"annotations": {GROUP_NAME: pod.membership.group}} if automatic else {}


def whole_number(text: str) -> int | None:
    """An annotation's value, if it is a 32-bit integer."""
    if re.fullmatch(r"[+-]?[0-9]{1,10}", text.strip()) and -(2**31) <= int(text) < 2**31:
        return int(text)
    return None


def automatic_group(request: GroupRequested, pod_json: Json, minimum: int) -> Json:
    """It has no minResources: its pods exist already, and are judged on real nodes."""
    pod = read(pod_json, Pod)
    owner = request.controller or Owner("v1", "Pod", request.pod.name, request.pod.uid)
    reference = {"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name}
    spec = {"minMember": minimum, "queue": pod.metadata.annotations.get(QUEUE_NAME, "default")}
    if pod.spec.priority_class_name:
        spec["priorityClassName"] = pod.spec.priority_class_name
    with suppress(ValueError):  # Then the pod itself is held, and says why.
        if network := annotated(pod.metadata.annotations):
            spec["networkTopology"] = msgspec.to_builtins(network)
    return {
        "apiVersion": POD_GROUP.api_version,
        "kind": POD_GROUP.name,
        "metadata": {
            "namespace": request.pod.namespace,
            "name": request.name,
            "ownerReferences": [reference | {"uid": owner.uid, "controller": True}],
        },
        "spec": spec,
    }


def group_status(report: Reported, transition_id: str, found: Json) -> Json:
    """A merge patch for the status `found`, which may hold conditions of other controllers."""
    progress = report.progress
    by_type = {each.get("type"): each for each in found.get("conditions") or ()}
    others = [by_type[kind] for kind in by_type if kind not in ("Scheduled", "Unschedulable")]
    conditions = []
    if report.reason is not None:
        conditions.append(("Unschedulable", _reason_name(report.reason), describe(report.reason)))
    elif progress.phase in (GroupPhase.RUNNING, GroupPhase.COMPLETED):
        conditions.append(("Scheduled", "Scheduled", "The gang's minimum has been bound."))
    return {
        "phase": PHASE_NAMES[progress.phase],
        "running": progress.running or None,
        "succeeded": progress.succeeded or None,
        "failed": progress.failed or None,
        "conditions": [
            by_type.get(kind, {})
            | {
                "type": kind,
                "status": "True",
                "reason": reason,
                "message": message,
                "transitionID": transition_id,
                "lastTransitionTime": timestamp(report.since_ms),
            }
            for kind, reason, message in conditions
        ]
        + others
        or None,
    }


def _reason_name(reason: Reason) -> str:
    if reason.cause is Cause.TOO_FEW_PODS:
        return "NotEnoughPodsOfTask" if reason.subject else "NotEnoughTasks"
    if reason.cause in (Cause.TOO_FEW_SUBGROUPS, Cause.SHORT_SUBGROUP):
        return "NotEnoughTasks"
    if reason.cause in (Cause.GATED, Cause.OTHER_SCHEDULER):
        return "NotEnoughTasks"
    if reason.cause in (Cause.UNSUPPORTED, Cause.TOO_LARGE):
        return "Unsupported"
    if reason.cause in (Cause.MISCONFIGURED, Cause.STOPPED, Cause.BEHIND):
        return "WaitingForQueue"
    return "WaitingForPreemption" if reason.cause is Cause.PREEMPTING else "NotEnoughResources"
