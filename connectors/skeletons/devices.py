"""Dynamic Resource Allocation: classes, slices, taint rules, claims and their templates."""

from collections.abc import Iterable

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.dra.allocations import result_json
from reckon.connectors.dialects.dra.claims import EXTENDED_ANNOTATION, FINALIZER
from reckon.connectors.dialects.spelling import present, quantity_json, term_json, toleration_json
from reckon.connectors.skeletons.fields import (
    UNREADABLE,
    condition,
    given,
    manifest,
    owners,
    taints,
    time,
)
from reckon.connectors.skeletons.kin import Kin
from reckon.events.devices import (
    Allocation,
    Alternative,
    Attribute,
    AttributeType,
    Capacity,
    ClaimSeen,
    ClaimSpec,
    ClaimTemplateSeen,
    CounterSet,
    Device,
    DeviceClassSeen,
    DeviceConditions,
    DeviceRequest,
    Reach,
    SliceSeen,
    TaintRuleSeen,
)
from reckon.events.values import Owner

# The log has how many configurations there are, and none of their parameters.
_CONFIG: Json = {"opaque": {"driver": "reckon.dev", "parameters": {}}}


_GROUPS = {kinds.NATIVE_POD_GROUP.plural: kinds.NATIVE_POD_GROUP.group}  # Of a claim's consumers.


def device_class(seen: DeviceClassSeen, _: Kin) -> Json:
    spec = present(
        selectors=_selectors(seen.selectors),
        config=[_CONFIG] * seen.config_count,
        extendedResourceName=seen.extended_resource,
        extendedResourceRequest=seen.unsupported and UNREADABLE,
    )
    return manifest(kinds.DEVICE_CLASS, seen, {"generation": seen.generation}, spec=spec)


def resource_slice(seen: SliceSeen, _: Kin) -> Json:
    pool = {
        "name": seen.pool,
        "generation": seen.generation,
        "resourceSliceCount": seen.slice_count,
    }
    spec = present(
        driver=seen.driver,
        pool=pool,
        perDeviceNodeSelection=seen.reach is None,
        sharedCounters=[{"name": each.name} | _counters(each) for each in seen.counter_sets],
        devices=list(map(_device, seen.devices)),
    )
    return manifest(kinds.RESOURCE_SLICE, seen, spec=_reach(seen.reach) | spec)


def taint_rule(seen: TaintRuleSeen, _: Kin) -> Json:
    spec = {"taint": taints([seen.taint])[0]}
    if target := seen.target:
        spec["deviceSelector"] = present(
            driver=target.driver,
            pool=target.pool,
            device=target.device,
            deviceClassName=target.device_class,
            selectors=_selectors(target.selectors),
        )
    return manifest(kinds.DEVICE_TAINT_RULE, seen, spec=spec)


def claim_template(seen: ClaimTemplateSeen, _: Kin) -> Json:
    return manifest(kinds.RESOURCE_CLAIM_TEMPLATE, seen, spec={"spec": _spec(seen.spec)})


def claim(seen: ClaimSeen, kin: Kin) -> Json:
    owner = Owner("v1", "Pod", kin.name(seen.owner_uid), seen.owner_uid)
    metadata = {
        "ownerReferences": owners(owner if seen.owner_uid else None),
        "finalizers": seen.protected and [FINALIZER],
        "annotations": seen.extended and {EXTENDED_ANNOTATION: "true"},
    }
    status = present(
        allocation=seen.allocation and _allocation(seen.allocation, seen.allocated_ms),
        reservedFor=[
            present(apiGroup=_GROUPS.get(c.resource), resource=c.resource, name=c.name, uid=c.uid)
            for c in seen.reserved_for
        ],
        devices=list(map(_report, seen.conditions)),
    )
    return manifest(kinds.RESOURCE_CLAIM, seen, metadata, spec=_spec(seen.spec), status=status)


def _selectors(expressions: Iterable[str]) -> list[Json]:
    return [{"cel": {"expression": each}} for each in expressions]


def _reach(reach: Reach | None) -> Json:
    if reach is None:
        return {}
    if reach.term:
        return {"nodeSelector": {"nodeSelectorTerms": [term_json(reach.term)]}}
    return {"nodeName": reach.node} if reach.node else {"allNodes": True}


def _counters(found: CounterSet) -> Json:
    return {
        "counters": {each.name: {"value": quantity_json(each.value)} for each in found.counters}
    }


def _device(device: Device) -> Json:
    return _reach(device.reach) | present(
        name=device.name,
        attributes={each.name: _attribute(each) for each in device.attributes},
        capacity={each.name: _capacity(each) for each in device.capacities},
        consumesCounters=[{"counterSet": each.name} | _counters(each) for each in device.consumes],
        taints=taints(device.taints),
        allowMultipleAllocations=device.shareable,
        bindsToNode=device.binds_to_node,
        bindingConditions=list(device.binding_conditions),
        bindingFailureConditions=list(device.binding_failure_conditions),
        nodeAllocatableResourceMappings=device.unsupported and UNREADABLE,
    )


def _attribute(attribute: Attribute) -> Json:
    values: list[object] = list(attribute.values)
    if attribute.type is AttributeType.INT:
        values = [int(each) for each in attribute.values]
    elif attribute.type is AttributeType.BOOL:
        values = [each == "true" for each in attribute.values]
    return {f"{attribute.type}s": values} if attribute.is_list else {f"{attribute.type}": values[0]}


def _capacity(capacity: Capacity) -> Json:
    written: Json = {"value": quantity_json(capacity.value)}
    if policy := capacity.policy:
        span = given(min=policy.minimum, max=policy.maximum, step=policy.step)
        written["requestPolicy"] = present(
            default=policy.default, validValues=list(policy.valid_values), validRange=span
        )
    return written


def _spec(spec: ClaimSpec) -> Json:
    constraints = [
        {"distinctAttribute" if each.distinct else "matchAttribute": each.attribute}
        | present(requests=list(each.requests))
        for each in spec.constraints
    ]
    devices = present(
        requests=list(map(_request, spec.requests)),
        constraints=constraints,
        config=[_CONFIG | present(requests=list(each.requests)) for each in spec.configs],
        derivedAttributes=spec.unsupported and UNREADABLE,
    )
    return {"devices": devices}


def _request(request: DeviceRequest) -> Json:
    ways = request.alternatives
    if ways[0].name == request.name:
        return {"name": request.name, "exactly": _alternative(ways[0])}
    named = [{"name": each.name.partition("/")[2]} | _alternative(each) for each in ways]
    return {"name": request.name, "firstAvailable": named}


def _alternative(way: Alternative) -> Json:
    return present(
        deviceClassName=way.device_class,
        allocationMode="All" if way.count is None else "ExactCount",
        count=way.count,
        selectors=_selectors(way.selectors),
        capacity=present(
            requests={each.name: quantity_json(each.value) for each in way.capacities}
        ),
        tolerations=list(map(toleration_json, way.tolerations)),
        adminAccess=way.admin_access,
    )


def _allocation(allocation: Allocation, allocated_ms: int) -> Json:
    return {"devices": {"results": list(map(result_json, allocation.devices))}} | present(
        nodeSelector=present(nodeSelectorTerms=list(map(term_json, allocation.node_terms))),
        allocationTimestamp=time(allocated_ms),
    )


def _report(found: DeviceConditions) -> Json:
    return present(
        driver=found.driver,
        pool=found.pool,
        device=found.device,
        shareID=found.share_id,
        conditions=[condition(each, True) for each in found.true],
    )
