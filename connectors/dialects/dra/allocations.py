"""A grant as the `status.allocation` of its claim."""

from collections.abc import Iterator, Mapping

from reckon.connectors.client import Json
from reckon.connectors.dialects import wire
from reckon.connectors.dialects.dra.inventory import normalize_class
from reckon.connectors.dialects.spelling import present, quantity_json, term_json, toleration_json
from reckon.events.devices import AllocatedDevice, ClaimGrant


def changed_class(grant: ClaimGrant, classes: Mapping[str, Json]) -> str | None:
    """The name of a class that is gone, or is no longer the one that was decided on."""
    for use in grant.classes:
        now = normalize_class(classes[use.name]) if use.name in classes else None
        if now is None or (now.uid, now.generation) != (use.uid, use.generation):
            return use.name
    return None


def allocation_json(
    grant: ClaimGrant, claim: Json, classes: Mapping[str, Json], now_ms: int
) -> Json:
    """`classes` are by name, and must pass `changed_class`. Config comes from them and `claim`."""
    devices = grant.allocation.devices
    config = [*_class_config(grant, classes), *_claim_config(grant, claim)]
    written: Json = {"devices": present(results=[result_json(d) for d in devices], config=config)}
    if terms := grant.allocation.node_terms:
        written["nodeSelector"] = {"nodeSelectorTerms": [term_json(term) for term in terms]}
    if any(device.binding_conditions for device in devices):
        written["allocationTimestamp"] = wire.timestamp(now_ms)
    return written


def _class_config(grant: ClaimGrant, classes: Mapping[str, Json]) -> Iterator[Json]:
    for use in grant.classes:
        for entry in (classes[use.name].get("spec") or {}).get("config") or ():
            yield {**entry, "source": "FromClass", "requests": list(use.requests)}


def _claim_config(grant: ClaimGrant, claim: Json) -> Iterator[Json]:
    chosen = {device.request for device in grant.allocation.devices}
    chosen |= {name.partition("/")[0] for name in chosen}
    for entry in ((claim.get("spec") or {}).get("devices") or {}).get("config") or ():
        if not entry.get("requests") or not chosen.isdisjoint(entry["requests"]):
            yield {**entry, "source": "FromClaim"}


def result_json(device: AllocatedDevice) -> Json:
    return present(
        request=device.request,
        driver=device.driver,
        pool=device.pool,
        device=device.device,
        adminAccess=device.admin_access,
        shareID=device.share_id,
        consumedCapacity={amount.name: quantity_json(amount.value) for amount in device.consumed},
        tolerations=[toleration_json(toleration) for toleration in device.tolerations],
        bindingConditions=list(device.binding_conditions),
        bindingFailureConditions=list(device.binding_failure_conditions),
    )
