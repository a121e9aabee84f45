"""ResourceClaims, and a pod's references to them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta as Bounds
from msgspec import field
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects import wire
from reckon.connectors.dialects.dra.fields import Selector, amounts, expressions, in_use
from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.wire import Meta, NodeSelector, Wire
from reckon.events.devices import (
    AllocatedDevice,
    Allocation,
    Alternative,
    ClaimSeen,
    ClaimSource,
    ClaimSpec,
    ConfigScope,
    Constraint,
    Consumer,
    DeviceConditions,
    DeviceRequest,
    PodClaim,
)
from reckon.events.values import LARGEST

FINALIZER = "resource.kubernetes.io/delete-protection"
EXTENDED_ANNOTATION = "resource.kubernetes.io/extended-resource-claim"


class _Capacities(Wire):
    requests: dict[str, Quantity] | None = None


class _Exactly(Wire):
    device_class_name: str
    name: str = ""
    selectors: list[Selector] | None = None
    allocation_mode: str = ""
    count: Annotated[int, Bounds(ge=0, le=LARGEST)] = 0
    admin_access: bool | None = None
    tolerations: list[wire.Toleration] | None = None
    capacity: _Capacities | None = None
    derived_attributes: Any = None

    def alternative(self, name: str) -> Alternative:
        return Alternative(
            name=name,
            device_class=self.device_class_name,
            count=None if self.allocation_mode == "All" else self.count or 1,
            selectors=expressions(self.selectors),
            capacities=amounts(self.capacity.requests if self.capacity else None),
            tolerations=tuple(t.toleration() for t in self.tolerations or ()),
            admin_access=bool(self.admin_access),
        )

    def unsupported(self) -> tuple[str, ...]:
        known = self.allocation_mode in ("", "ExactCount", "All")
        mode = () if known else (f"allocationMode {self.allocation_mode}",)
        return mode + in_use(derivedAttributes=self.derived_attributes)


class _Request(Wire):
    name: str
    exactly: _Exactly | None = None
    first_available: Annotated[list[_Exactly], Bounds(max_length=8)] | None = None
    derived_attributes: Any = None

    def __post_init__(self) -> None:
        if (self.exactly is None) == (not self.first_available):
            raise ValueError("a request needs either `exactly` or `firstAvailable`")
        names = [sub.name for sub in self.first_available or ()]
        if "" in names or len(set(names)) < len(names):
            raise ValueError("each subrequest needs a name of its own")

    def ways(self) -> dict[str, _Exactly]:
        if self.exactly:
            return {self.name: self.exactly}
        return {f"{self.name}/{sub.name}": sub for sub in self.first_available or ()}


class _Scoped(Wire):
    requests: list[str] | None = None


class _Constraint(_Scoped):
    match_attribute: str = ""
    distinct_attribute: str = ""

    def __post_init__(self) -> None:
        if self.match_attribute and self.distinct_attribute:
            raise ValueError("set only one of matchAttribute and distinctAttribute")


class _Devices(Wire):
    requests: Annotated[list[_Request], Bounds(max_length=32)] | None = None
    constraints: Annotated[list[_Constraint], Bounds(max_length=32)] | None = None
    config: Annotated[list[_Scoped], Bounds(max_length=32)] | None = None
    derived_attributes: Any = None

    def __post_init__(self) -> None:
        requests = self.requests or []
        names = {request.name for request in requests}
        if len(names) < len(requests):
            raise ValueError("each request needs a name of its own")
        names.update(name for request in requests for name in request.ways())
        for scoped in (*(self.constraints or ()), *(self.config or ())):
            for name in scoped.requests or ():
                if name not in names:
                    raise ValueError(f"a constraint or config names {name!r}, which is no request")


class Spec(Wire):
    devices: _Devices = field(default_factory=_Devices)
    controller: str = ""  # Only in Kubernetes 1.31, where a driver may allocate its own claims.


class _DeviceRef(Wire):
    driver: str
    pool: str
    device: str
    share_id: str = field(default="", name="shareID")


class _Result(_DeviceRef, kw_only=True):
    request: str
    admin_access: bool | None = None
    consumed_capacity: dict[str, Quantity] | None = None
    tolerations: list[wire.Toleration] | None = None
    binding_conditions: list[str] | None = None
    binding_failure_conditions: list[str] | None = None

    def allocated(self) -> AllocatedDevice:
        return AllocatedDevice(
            request=self.request,
            driver=self.driver,
            pool=self.pool,
            device=self.device,
            admin_access=bool(self.admin_access),
            share_id=self.share_id,
            consumed=amounts(self.consumed_capacity),
            tolerations=tuple(t.toleration() for t in self.tolerations or ()),
            binding_conditions=tuple(self.binding_conditions or ()),
            binding_failure_conditions=tuple(self.binding_failure_conditions or ()),
        )


class _Results(Wire):
    results: list[_Result] | None = None


class _Allocation(Wire):
    devices: _Results = field(default_factory=_Results)
    node_selector: NodeSelector | None = None
    allocation_timestamp: datetime | None = None

    def allocation(self) -> Allocation:
        devices = tuple(result.allocated() for result in self.devices.results or ())
        return Allocation(devices, self.node_selector.terms() if self.node_selector else ())


class _Consumer(Wire):
    name: str
    uid: str = ""
    resource: str = "pods"


class _DeviceStatus(_DeviceRef):
    conditions: list[wire.Condition] | None = None


class _Status(Wire):
    allocation: _Allocation | None = None
    reserved_for: list[_Consumer] | None = None
    devices: list[_DeviceStatus] | None = None


class _Claim(Wire):
    metadata: Meta
    spec: Spec = field(default_factory=Spec)
    status: _Status | None = None


def normalize_claim(obj: Json) -> ClaimSeen:
    claim = wire.read(obj, _Claim)
    meta, status = claim.metadata, claim.status or _Status()
    written = status.allocation
    allocation = written.allocation() if written else None
    return ClaimSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        spec=read_spec(claim.spec, obj.get("spec")),
        owner_uid=meta.controller.uid if meta.controller else "",
        deleting=meta.deletion_timestamp is not None,
        protected=FINALIZER in meta.finalizers,
        extended=meta.annotations.get(EXTENDED_ANNOTATION) == "true",
        allocation=allocation,
        allocated_ms=wire.epoch_ms(written.allocation_timestamp if written else None),
        reserved_for=tuple(Consumer(c.uid, c.name, c.resource) for c in status.reserved_for or ()),
        conditions=_conditions(status.devices or [], allocation) if allocation else (),
    )


def salvage_claim(obj: Json, cause: str) -> ClaimSeen:
    """We cannot allocate it, but whoever can has taken real devices."""
    return replace(normalize_claim(obj | {"spec": {}}), spec=ClaimSpec((), (), (), (cause,)))


def read_spec(spec: Spec, raw: Json | None) -> ClaimSpec:
    devices, requests, constraints = spec.devices, [], []
    unsupported = in_use(derivedAttributes=devices.derived_attributes)
    unsupported += tuple(_unknown_demands((raw or {}).get("devices", {})))
    if spec.controller:
        unsupported += ("allocation by its driver (spec.controller)",)
    for request in devices.requests or ():
        ways = request.ways()
        alternatives = tuple(way.alternative(name) for name, way in ways.items())
        requests.append(DeviceRequest(request.name, alternatives))
        unsupported += in_use(derivedAttributes=request.derived_attributes)
        unsupported += tuple(found for way in ways.values() for found in way.unsupported())
    for rule in devices.constraints or ():
        if name := rule.match_attribute or rule.distinct_attribute:
            scope = tuple(rule.requests or ())
            constraints.append(Constraint(name, bool(rule.distinct_attribute), scope))
        else:
            unsupported += ("a constraint of unknown kind",)
    configs = tuple(ConfigScope(tuple(entry.requests or ())) for entry in devices.config or ())
    return ClaimSpec(tuple(requests), tuple(constraints), configs, tuple(sorted(set(unsupported))))


def _unknown_demands(devices: Json) -> Iterator[str]:
    """Every field of a request or a constraint narrows the choice, so none may be passed over."""
    parts: list[tuple[Json, type[Wire]]] = []
    for request in devices.get("requests") or ():
        parts.append((request, _Request))
        for way in filter(None, (request.get("exactly"), *(request.get("firstAvailable") or ()))):
            parts += [(way, _Exactly), (way.get("capacity") or {}, _Capacities)]
    for rule in devices.get("constraints") or ():
        if rule.get("matchAttribute") or rule.get("distinctAttribute"):
            parts.append((rule, _Constraint))
    for part, shape in parts:
        for name, value in part.items():
            if name not in shape.__struct_encode_fields__ and value:
                yield f"the field {name:.63}"


def _conditions(found: list[_DeviceStatus], allocation: Allocation) -> tuple[DeviceConditions, ...]:
    """Drivers report much else about a device, which would only churn the log."""
    awaited = {
        condition
        for device in allocation.devices
        for condition in device.binding_conditions + device.binding_failure_conditions
    }
    kept = []
    for status in found:
        true = awaited & {c.type for c in status.conditions or () if c.status == "True"}
        if true:
            where = status.driver, status.pool, status.device, status.share_id
            kept.append(DeviceConditions(*where, tuple(sorted(true))))
    return tuple(kept)


class _Reference(Wire):
    name: str
    resource_claim_name: str | None = None


class _Source(_Reference):
    resource_claim_template_name: str | None = None
    source: dict[str, Any] | None = None  # Where Kubernetes 1.30 and older keep the two names.

    def __post_init__(self) -> None:
        one = bool(self.resource_claim_name) != bool(self.resource_claim_template_name)
        if not one and not self.source:
            raise ValueError("set either resourceClaimName or resourceClaimTemplateName")


class _PodSpec(Wire):
    resource_claims: list[_Source]


class _PodStatus(Wire):
    resource_claim_statuses: list[_Reference] | None = None


class _Pod(Wire):
    spec: _PodSpec
    status: _PodStatus | None = None


def pod_claims(pod: Json) -> tuple[PodClaim, ...]:
    spec = pod.get("spec")
    if not isinstance(spec, dict) or not spec.get("resourceClaims"):
        return ()
    found = wire.read(pod, _Pod)
    statuses = (found.status or _PodStatus()).resource_claim_statuses or ()
    generated = {status.name: status.resource_claim_name or "" for status in statuses}
    return tuple(_pod_claim(source, generated) for source in found.spec.resource_claims)


def _pod_claim(source: _Source, generated: dict[str, str]) -> PodClaim:
    if source.resource_claim_name:
        return PodClaim(source.name, ClaimSource.NAMED, source.resource_claim_name)
    template = source.resource_claim_template_name
    if not template:
        return PodClaim(source.name, ClaimSource.OBSOLETE, "")
    if source.name not in generated:
        return PodClaim(source.name, ClaimSource.AWAITED, "", template)
    claim = generated[source.name]
    state = ClaimSource.GENERATED if claim else ClaimSource.UNNEEDED
    return PodClaim(source.name, state, claim, template)
