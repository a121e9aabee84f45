"""Disruption budgets, namespace quotas, limit ranges and runtime classes, into the log."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from msgspec import Meta as Form
from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.quantity import in_units
from reckon.connectors.dialects.wire import Amount, Count, LabelSelector, Meta, Wire, read, stated
from reckon.events.policies import (
    Bounds,
    BudgetSeen,
    LimitRangeSeen,
    NamespaceQuotaSeen,
    RuntimeClassSeen,
)
from reckon.events.values import LARGEST, Resources

_Percent = Annotated[str, Form(pattern=r"^0*(100|[0-9]{1,2})%$")]
_CLASS_DEVICES = ".deviceclass.resource.k8s.io/devices"


class _BudgetSpec(Wire):
    selector: LabelSelector | None = None
    min_available: Count | _Percent | None = None
    max_unavailable: Count | _Percent | None = None

    def __post_init__(self) -> None:
        if self.min_available is not None and self.max_unavailable is not None:
            raise ValueError("set only one of minAvailable and maxUnavailable")


class _BudgetStatus(Wire):
    expected_pods: Count = 0


class _Budget(Wire):
    metadata: Meta
    spec: _BudgetSpec = field(default_factory=_BudgetSpec)
    status: _BudgetStatus = field(default_factory=_BudgetStatus)


def normalize_budget(obj: Json) -> BudgetSeen:
    """As in Kubernetes, one that gives neither number allows no disruption."""
    budget = read(obj, _Budget)
    meta, spec = budget.metadata, budget.spec
    amount = (spec.max_unavailable if spec.min_available is None else spec.min_available) or 0
    return BudgetSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        selector=spec.selector.requirements() if spec.selector else None,
        count=int(amount[:-1]) if isinstance(amount, str) else amount,
        percent=isinstance(amount, str),
        must_stay=spec.min_available is not None,
        expected=budget.status.expected_pods,
    )


class _QuotaSpec(Wire):
    hard: dict[str, Amount] = field(default_factory=dict)
    scopes: tuple[str, ...] = ()
    scope_selector: dict[str, Any] | None = None


class _QuotaStatus(Wire):
    used: dict[str, Amount] = field(default_factory=dict)


class _Quota(Wire):
    metadata: Meta
    spec: _QuotaSpec = field(default_factory=_QuotaSpec)
    status: _QuotaStatus = field(default_factory=_QuotaStatus)


def normalize_namespace_quota(obj: Json) -> NamespaceQuotaSeen | None:
    """None for a quota with scopes, which bounds only some of the namespace's pods."""
    quota = read(obj, _Quota)
    meta, used = quota.metadata, quota.status.used
    if quota.spec.scopes or quota.spec.scope_selector:
        return None
    left: dict[str, int] = {}
    for key, hard in quota.spec.hard.items():
        if name := quota_resource(key):
            spare_nanos = max(0, hard.nanos - (used[key].nanos if key in used else 0))
            spare = min(-in_units(name, -spare_nanos), LARGEST)  # Rounded down.
            left[name] = min(spare, left.get(name, spare))
    return NamespaceQuotaSeen(meta.uid, meta.namespace, meta.name, Resources(sorted(left.items())))


def quota_resource(key: str) -> str:
    """The resource whose requests a key of a ResourceQuota bounds, if any."""
    if key.endswith(_CLASS_DEVICES):
        return f"deviceclass/{key.removesuffix(_CLASS_DEVICES)}"
    if key.startswith("requests.") and key != "requests.storage":
        return key.removeprefix("requests.")
    if key in ("cpu", "memory", "ephemeral-storage", "pods", "count/pods"):
        return key.removeprefix("count/")
    return key if key.startswith("hugepages-") else ""


class _Limit(Wire):
    type: str
    min: dict[str, Amount] = field(default_factory=dict)
    max: dict[str, Amount] = field(default_factory=dict)
    default: dict[str, Amount] = field(default_factory=dict)
    default_request: dict[str, Amount] = field(default_factory=dict)


class _Limits(Wire):
    limits: tuple[_Limit, ...] | None = None


class _LimitRange(Wire):
    metadata: Meta
    spec: _Limits = field(default_factory=_Limits)


def normalize_limit_range(obj: Json) -> LimitRangeSeen:
    found = read(obj, _LimitRange)
    meta, limits = found.metadata, found.spec.limits or ()
    containers = [limit for limit in limits if limit.type == "Container"]
    return LimitRangeSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        default_requests=_combined((limit.default_request for limit in containers), min),
        default_limits=_combined((limit.default for limit in containers), min),
        container=_bounds(containers),
        pod=_bounds([limit for limit in limits if limit.type == "Pod"]),
    )


def _bounds(limits: list[_Limit]) -> Bounds:
    least = _combined((limit.min for limit in limits), max)
    return Bounds(least, _combined((limit.max for limit in limits), min))


def _combined(lists: Iterable[dict[str, Amount]], pick: Callable[[int, int], int]) -> Resources:
    found: dict[str, int] = {}
    for each in lists:
        for name, amount in stated(each).items():
            found[name] = pick(amount, found.get(name, amount))
    return Resources(sorted(found.items()))


class _Overhead(Wire):
    pod_fixed: dict[str, Amount] = field(default_factory=dict)


class _RuntimeClass(Wire):
    metadata: Meta
    overhead: _Overhead = field(default_factory=_Overhead)


def normalize_runtime_class(obj: Json) -> RuntimeClassSeen:
    found = read(obj, _RuntimeClass)
    meta = found.metadata
    return RuntimeClassSeen(meta.uid, meta.name, stated(found.overhead.pod_fixed))
