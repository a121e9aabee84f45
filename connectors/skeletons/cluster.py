"""Nodes, namespaces, priority classes, and the policies that bound pods."""

from collections import Counter

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects import autoscalers, pins
from reckon.connectors.dialects.spelling import present
from reckon.connectors.skeletons.fields import (
    given,
    manifest,
    quantities,
    quantity,
    selector,
    taints,
)
from reckon.connectors.skeletons.kin import Kin
from reckon.connectors.skeletons.vgpu import card_notes
from reckon.events.incidents import BrakeSeen
from reckon.events.observations import (
    ENDED_PHASES,
    NamespaceSeen,
    NodeSeen,
    PriorityClassSeen,
)
from reckon.events.policies import (
    AutoscalerSeen,
    Bounds,
    BudgetSeen,
    LimitRangeSeen,
    NamespaceQuotaSeen,
    RuntimeClassSeen,
)


def node(seen: NodeSeen, _: Kin) -> Json:
    notes = card_notes(seen.cards) | (pins.pinning({}) if seen.pinned else {})
    return manifest(
        kinds.NODE,
        seen,
        {"labels": dict(seen.labels), "annotations": notes},
        spec=present(taints=taints(seen.taints), unschedulable=seen.cordoned),
        status={"allocatable": {"pods": "0"} | quantities(seen.allocatable)},
    )


def namespace(seen: NamespaceSeen, _: Kin) -> Json:
    return manifest(kinds.NAMESPACE, seen, {"labels": dict(seen.labels)})


def priority_class(seen: PriorityClassSeen, _: Kin) -> Json:
    policy = present(globalDefault=seen.default, preemptionPolicy=not seen.may_preempt and "Never")
    return manifest(kinds.PRIORITY_CLASS, seen, value=seen.value) | policy


def brake(seen: BrakeSeen, _: Kin) -> Json:
    return manifest(kinds.BRAKE, seen, spec=present(pause=seen.pause.value, reason=seen.reason))


def budget(seen: BudgetSeen, _: Kin) -> Json:
    bound = "minAvailable" if seen.must_stay else "maxUnavailable"
    spec = {bound: f"{seen.count}%" if seen.percent else seen.count}
    spec |= given(selector=selector(seen.selector))
    return manifest(
        kinds.DISRUPTION_BUDGET, seen, spec=spec, status={"expectedPods": seen.expected}
    )


def namespace_quota(seen: NamespaceQuotaSeen, kin: Kin) -> Json:
    """The log keeps only what is left, so the limit is that and what the pods take."""
    used: Counter[str] = Counter()
    for pod in kin.pods_in.get(seen.namespace, ()):
        if pod.phase not in ENDED_PHASES:
            used.update(pod.requests)
    hard = {_quota_key(name): quantity(name, n + used[name]) for name, n in seen.left.items()}
    status = {"used": {_quota_key(name): quantity(name, used[name]) for name in seen.left}}
    return manifest(kinds.RESOURCE_QUOTA, seen, spec={"hard": hard}, status=status)


def _quota_key(resource: str) -> str:
    group, _, name = resource.partition("/")
    if group == "deviceclass":
        return f"{name}.deviceclass.resource.k8s.io/devices"
    return resource if resource == "pods" else f"requests.{resource}"


def limit_range(seen: LimitRangeSeen, _: Kin) -> Json:
    def limit(kind: str, bounds: Bounds, **defaults: Json) -> Json:
        return present(
            type=kind, min=quantities(bounds.least), max=quantities(bounds.most), **defaults
        )

    limits, requests = quantities(seen.default_limits), quantities(seen.default_requests)
    containers = limit("Container", seen.container, default=limits, defaultRequest=requests)
    return manifest(kinds.LIMIT_RANGE, seen, spec={"limits": [containers, limit("Pod", seen.pod)]})


def runtime_class(seen: RuntimeClassSeen, _: Kin) -> Json:
    overhead = {"podFixed": quantities(seen.overhead)}
    return manifest(kinds.RUNTIME_CLASS, seen, handler=seen.name, overhead=overhead)


def autoscaler(seen: AutoscalerSeen, _: Kin) -> Json:
    if autoscalers.is_node_pool(seen):
        return manifest(kinds.NODE_POOL, seen, {"name": seen.name.rpartition(" ")[2]})
    within, name = autoscalers.STATUS_MAP
    return manifest(kinds.AUTOSCALER_STATUS, seen, {"namespace": within, "name": name})
