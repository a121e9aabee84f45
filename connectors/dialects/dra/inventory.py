"""ResourceSlices, DeviceClasses and DeviceTaintRules."""

from typing import Annotated, Any

from msgspec import Meta as Bounds
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects import wire
from reckon.connectors.dialects.dra.fields import Selector, amounts, decimal, expressions, in_use
from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.wire import Meta, NodeSelector, Wire
from reckon.events.devices import (
    Attribute,
    AttributeType,
    Capacity,
    CounterSet,
    Device,
    DeviceClassSeen,
    Reach,
    RequestPolicy,
    SliceSeen,
    TaintRuleSeen,
    TaintTarget,
    qualified,
)
from reckon.events.values import LARGEST

_Long = Annotated[int, Bounds(ge=-LARGEST - 1, le=LARGEST)]
_Semver = Annotated[
    str, Bounds(pattern=r"^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[\w.-]+)?(\+[\w.-]+)?$", max_length=64)
]


class _Attribute(Wire, rename={"integer": "int", "boolean": "bool"}):
    integer: _Long | None = None
    boolean: bool | None = None
    string: str | None = None
    version: _Semver | None = None
    ints: list[_Long] | None = None
    bools: list[bool] | None = None
    strings: list[str] | None = None
    versions: list[_Semver] | None = None

    def attribute(self, name: str) -> Attribute | None:
        """None for a type that a later Kubernetes added."""
        for kind, one, many in (
            (AttributeType.STRING, self.string, self.strings),
            (AttributeType.INT, self.integer, self.ints),
            (AttributeType.BOOL, self.boolean, self.bools),
            (AttributeType.VERSION, self.version, self.versions),
        ):
            if one is not None:
                return Attribute(name, kind, (_spell(one),))
            if many is not None:
                return Attribute(name, kind, tuple(map(_spell, many)), is_list=True)
        return None


def _spell(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Range(Wire):
    min: Quantity | None = None
    max: Quantity | None = None
    step: Quantity | None = None


class _Policy(Wire):
    default: Quantity | None = None
    valid_values: list[Quantity] | None = None
    valid_range: _Range | None = None

    def policy(self) -> RequestPolicy:
        span = self.valid_range or _Range()
        default, least, most, step = (
            decimal(q) if q else None for q in (self.default, span.min, span.max, span.step)
        )
        ascending = sorted(self.valid_values or (), key=lambda q: q.nanos)
        return RequestPolicy(default, tuple(map(decimal, ascending)), least, most, step)


class _Capacity(Wire):
    value: Quantity
    request_policy: _Policy | None = None

    def capacity(self, name: str) -> Capacity:
        policy = self.request_policy.policy() if self.request_policy else None
        return Capacity(name, decimal(self.value), policy)


class _Counter(Wire):
    value: Quantity


class _Counters(Wire):
    counters: dict[str, _Counter] | None = None

    def named(self, name: str) -> CounterSet:
        return CounterSet(name, amounts({k: c.value for k, c in (self.counters or {}).items()}))


class _CounterSet(_Counters, kw_only=True):
    name: str


class _Consumption(_Counters, kw_only=True):
    counter_set: str
    compatibility_groups: Any = None


class _Placed(Wire):
    node_name: str | None = None
    node_selector: NodeSelector | None = None
    all_nodes: bool | None = None

    def reach(self) -> Reach | None:
        if self.node_name:
            return Reach(node=self.node_name)
        if self.node_selector:
            return Reach(term=self.node_selector.terms()[0])
        return Reach() if self.all_nodes else None

    def __post_init__(self) -> None:
        if self.node_selector and len(self.node_selector.terms()) > 1:
            raise ValueError("nodeSelector must have exactly one term")
        if len(in_use(name=self.node_name, selector=self.node_selector, all=self.all_nodes)) > 1:
            raise ValueError("set only one of nodeName, nodeSelector and allNodes")


class _Device(_Placed, kw_only=True):
    name: str
    attributes: dict[str, _Attribute] | None = None
    capacity: dict[str, _Capacity] | None = None
    consumes_counters: list[_Consumption] | None = None
    taints: list[wire.Taint] | None = None
    allow_multiple_allocations: bool | None = None
    binds_to_node: bool | None = None
    binding_conditions: list[str] | None = None
    binding_failure_conditions: list[str] | None = None
    node_allocatable_resource_mappings: Any = None
    node_allocatable_resources: Any = None
    basic: Any = None


class _Pool(Wire, kw_only=True):
    name: str
    generation: _Long = 0
    resource_slice_count: Annotated[int, Bounds(gt=0, le=LARGEST)]


class _SliceSpec(_Placed, kw_only=True):
    driver: str
    pool: _Pool
    per_device_node_selection: bool | None = None
    devices: list[_Device] | None = None
    shared_counters: list[_CounterSet] | None = None
    skip_node_operations: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        each = bool(self.per_device_node_selection)
        if each == (self.reach() is not None):
            raise ValueError("set one of nodeName, nodeSelector, allNodes, perDeviceNodeSelection")
        for device in self.devices or ():
            if each != (device.reach() is not None):
                raise ValueError(
                    f"device {device.name} must name its nodes if perDeviceNodeSelection is set,"
                    " and only then"
                )
            if device.basic is not None:
                raise ValueError(f"device {device.name} has `basic`, which went after v1beta1")


class _Slice(Wire):
    metadata: Meta
    spec: _SliceSpec


def normalize_slice(obj: Json) -> SliceSeen:
    found = wire.read(obj, _Slice)
    spec = found.spec
    return SliceSeen(
        uid=found.metadata.uid,
        name=found.metadata.name,
        driver=spec.driver,
        pool=spec.pool.name,
        generation=spec.pool.generation,
        slice_count=spec.pool.resource_slice_count,
        reach=spec.reach(),
        devices=tuple(_device(device, spec) for device in spec.devices or ()),
        counter_sets=tuple(group.named(group.name) for group in spec.shared_counters or ()),
    )


def _device(device: _Device, spec: _SliceSpec) -> Device:
    named = {qualified(spec.driver, k): value for k, value in (device.attributes or {}).items()}
    attributes = [named[name].attribute(name) for name in sorted(named)]
    consumes = device.consumes_counters or ()
    unsupported = in_use(
        nodeAllocatableResourceMappings=device.node_allocatable_resource_mappings,
        nodeAllocatableResources=device.node_allocatable_resources,
        compatibilityGroups=any(use.compatibility_groups for use in consumes),
        skipNodeOperations=spec.skip_node_operations,
    )
    if None in attributes:
        unsupported += ("an attribute of unknown type",)
    return Device(
        name=device.name,
        attributes=tuple(filter(None, attributes)),
        capacities=tuple(c.capacity(name) for name, c in sorted((device.capacity or {}).items())),
        consumes=tuple(use.named(use.counter_set) for use in consumes),
        taints=tuple(taint.taint() for taint in device.taints or ()),
        shareable=bool(device.allow_multiple_allocations),
        reach=device.reach(),
        binds_to_node=bool(device.binds_to_node),
        binding_conditions=tuple(device.binding_conditions or ()),
        binding_failure_conditions=tuple(device.binding_failure_conditions or ()),
        unsupported=unsupported,
    )


class _VersionedMeta(Meta, kw_only=True):
    generation: _Long = 0


class _ClassSpec(Wire):
    selectors: list[Selector] | None = None
    config: list[dict[str, Any]] | None = None
    extended_resource_name: str | None = None
    extended_resource_request: Any = None


class _Class(Wire):
    metadata: _VersionedMeta
    spec: _ClassSpec | None = None


def normalize_class(obj: Json) -> DeviceClassSeen:
    found = wire.read(obj, _Class)
    meta, spec = found.metadata, found.spec or _ClassSpec()
    return DeviceClassSeen(
        uid=meta.uid,
        name=meta.name,
        generation=meta.generation,
        created_ms=wire.epoch_ms(meta.creation_timestamp),
        selectors=expressions(spec.selectors),
        extended_resource=spec.extended_resource_name or "",
        config_count=len(spec.config or ()),
        unsupported=in_use(extendedResourceRequest=spec.extended_resource_request),
    )


def salvage_class(obj: Json, cause: str) -> DeviceClassSeen:
    return replace(normalize_class(obj | {"spec": None}), unsupported=(cause,))


class _Target(Wire):
    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class_name: str = ""
    selectors: list[Selector] | None = None

    def target(self) -> TaintTarget:
        selectors = expressions(self.selectors)
        return TaintTarget(self.driver, self.pool, self.device, self.device_class_name, selectors)


class _RuleSpec(Wire):
    taint: wire.Taint
    device_selector: _Target | None = None


class _Rule(Wire):
    metadata: Meta
    spec: _RuleSpec


def normalize_taint_rule(obj: Json) -> TaintRuleSeen:
    """v1alpha3, v1beta2 and v1 differ only in that the first may select by class and by CEL."""
    found = wire.read(obj, _Rule)
    selector = found.spec.device_selector
    target = selector.target() if selector else None
    return TaintRuleSeen(found.metadata.uid, found.metadata.name, found.spec.taint.taint(), target)
