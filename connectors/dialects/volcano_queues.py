"""Volcano's Queues, and the Commands that open and close them, into the log."""

from typing import Annotated, Literal

from msgspec import Meta as Bounds
from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import RESERVE_AFTER, WAIT_FOR_NODES, Options, problem
from reckon.connectors.dialects.wire import (
    Amount,
    Count,
    Meta,
    OwnerReference,
    Wire,
    epoch_ms,
    read,
    stated,
)
from reckon.connectors.kinds import QUEUE, VOLCANO_JOB
from reckon.events.batch import BatchAction
from reckon.events.queues import ROOT_QUEUE, CommandSeen, NodeGroups, ShareQueueSeen

NODE_GROUP = "volcano.sh/nodegroup-name"
GROUP_LIMITS = "volcano.sh/nodegroup-resource-limits"
CLOSED_BY_PARENT = "volcano.sh/closed-by-parent"
NAMESPACE_SELECTOR = "reckon.dev/namespace-selector"  # Volcano's CRD would prune a field.
_CLOSES = {"OpenQueue": False, "CloseQueue": True}


class _Groups(Wire):
    required: tuple[str, ...] = field(
        default=(), name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[str, ...] = field(
        default=(), name="preferredDuringSchedulingIgnoredDuringExecution"
    )


class _Affinity(Wire):
    node_group_affinity: _Groups = field(default_factory=_Groups)
    node_group_anti_affinity: _Groups = field(default_factory=_Groups)

    def groups(self) -> NodeGroups:
        towards, away = self.node_group_affinity, self.node_group_anti_affinity
        return NodeGroups(
            NODE_GROUP, towards.required, towards.preferred, away.required, away.preferred
        )


class _Guarantee(Wire):
    resource: dict[str, Amount] = field(default_factory=dict)


class _Spec(Wire):
    weight: Annotated[int, Bounds(ge=0, le=65535)] = 1
    priority: Count = 0
    parent: str = ""
    capability: dict[str, Amount] = field(default_factory=dict)
    deserved: dict[str, Amount] = field(default_factory=dict)
    guarantee: _Guarantee = field(default_factory=_Guarantee)
    reclaimable: bool = True
    dequeue_strategy: Literal["", "fifo", "traverse"] = ""
    affinity: _Affinity | None = None


class _Status(Wire):
    state: str = ""


class _Queue(Wire):
    metadata: Meta
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


class _Command(Wire):
    metadata: Meta
    action: str = ""
    target: OwnerReference = field(default_factory=OwnerReference)


def normalize_queue(obj: Json) -> ShareQueueSeen:
    queue = read(obj, _Queue)
    meta, spec, options = queue.metadata, queue.spec, Options(queue.metadata)
    limited = {r: q for r, q in spec.capability.items() if q.nanos or r not in ("cpu", "memory")}
    closed = queue.status.state in ("Closed", "Closing")
    if meta.annotations.get(GROUP_LIMITS):
        options.faults.append(f"the annotation {GROUP_LIMITS}, which Reckon does not implement")
    return ShareQueueSeen(
        uid=meta.uid,
        name=meta.name,
        created_ms=epoch_ms(meta.creation_timestamp),
        parent="" if spec.parent == ROOT_QUEUE else spec.parent,
        weight=spec.weight or 1,
        priority=spec.priority,
        capability=stated(limited),
        deserved=stated(spec.deserved),
        guarantee=stated(spec.guarantee.resource),
        reclaimable=spec.reclaimable,
        strict=spec.dequeue_strategy == "fifo",
        closed=closed,
        closed_by_parent=closed and meta.annotations.get(CLOSED_BY_PARENT) == "true",
        node_groups=spec.affinity.groups() if spec.affinity else None,
        patience_ms=options.duration_ms(RESERVE_AFTER),
        node_wait_ms=options.duration_ms(WAIT_FOR_NODES),
        namespaces=options.selector(NAMESPACE_SELECTOR),
        problem=options.problem,
    )


def salvage_queue(obj: Json, cause: str) -> ShareQueueSeen:
    meta = read(obj["metadata"], Meta)
    created_ms = epoch_ms(meta.creation_timestamp)
    return ShareQueueSeen(meta.uid, meta.name, created_ms, problem=problem(cause))


def normalize_command(obj: Json) -> CommandSeen | None:
    """None for a Command that is about neither a queue nor a job."""
    command = read(obj, _Command)
    meta, target = command.metadata, command.target
    head = meta.uid, meta.namespace, meta.name, epoch_ms(meta.creation_timestamp)
    if target.kind == VOLCANO_JOB.name and target.api_version in (VOLCANO_JOB.api_version, ""):
        action = next((each for each in BatchAction if each == command.action), None)
        return CommandSeen(*head, "", False, target.name, action) if target.name else None
    if target.kind != QUEUE.name or command.action not in _CLOSES:
        return None
    return CommandSeen(*head, target.name, _CLOSES[command.action])
