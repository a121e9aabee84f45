"""Nodes, Namespaces and PriorityClasses, into the log."""

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.pins import PINNED
from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.vgpu import cards
from reckon.connectors.dialects.wire import (
    Int32,
    Meta,
    Taint,
    Wire,
    amounts,
    labels,
    read,
    resources,
)
from reckon.events.observations import NamespaceSeen, NodeSeen, PriorityClassSeen


class NodeSpec(Wire):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class NodeStatus(Wire):
    allocatable: dict[str, Quantity] = field(default_factory=dict)


class Node(Wire):
    metadata: Meta
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)


class Namespace(Wire):
    metadata: Meta


class PriorityClass(Wire):
    metadata: Meta
    value: Int32 = 0
    global_default: bool = False
    preemption_policy: str = ""


def normalize_node(obj: Json) -> NodeSeen:
    node = read(obj, Node)
    allocatable = resources(amounts(node.status.allocatable))
    return NodeSeen(
        uid=node.metadata.uid,
        name=node.metadata.name,
        labels=labels(node.metadata.labels),
        allocatable=allocatable,
        taints=tuple(taint.taint() for taint in node.spec.taints),
        cordoned=node.spec.unschedulable,
        cards=cards(node.metadata.annotations, allocatable),
        pinned=PINNED in node.metadata.annotations,
    )


def normalize_namespace(obj: Json) -> NamespaceSeen:
    meta = read(obj, Namespace).metadata
    return NamespaceSeen(meta.uid, meta.name, labels(meta.labels))


def normalize_priority_class(obj: Json) -> PriorityClassSeen:
    found = read(obj, PriorityClass)
    meta = found.metadata
    may_preempt = found.preemption_policy != "Never"
    return PriorityClassSeen(meta.uid, meta.name, found.value, found.global_default, may_preempt)
