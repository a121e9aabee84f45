"""A pod's claims as they stand now: allocated, promised to other pods, or still open."""

from collections.abc import Mapping

from reckon.engine.devices.grants import OpenClaim
from reckon.engine.devices.memo import DeviceMemo
from reckon.engine.devices.refusals import Refusal
from reckon.engine.devices.taints import spell_taint, taints_of
from reckon.events.devices import (
    MAX_CONSUMERS,
    Alternative,
    ClaimGrant,
    ClaimSeen,
    ClaimSpec,
    DeviceRequest,
    ExtendedRequest,
    extended_claim_name,
    pinned_node,
)
from reckon.projections.devices import Devices, Need
from reckon.projections.devices.group_claims import is_of_group
from reckon.projections.devices.needs import spec_problem
from reckon.projections.matching import node_matches, tolerated


def standing(
    devices: Devices, known: ClaimSeen, pod_uid: str, shared: bool = False
) -> ClaimGrant | OpenClaim | Refusal:
    """Looked up afresh, since an earlier member of the gang may just have been given the claim.

    One that the cluster does not have, as of a pod that does not exist yet, is taken as it is.
    So is the spec, which never changes, but which a quota may have narrowed.
    """
    claim = devices.claims.get((known.namespace, known.name), known)
    if claim.uid != known.uid or claim.deleting:
        return Refusal("one of the pod's claims is gone or being deleted", fatal=True)
    holders = devices.holders(claim.uid)
    if claim.allocation is None and not holders:
        if problem := spec_problem(known.spec, devices.classes):
            return Refusal(f"one of the pod's claims {problem}", fatal=True)
        shun = devices.shuns.by_uid.get(claim.uid)
        return OpenClaim(claim.uid, claim.namespace, claim.name, known.spec, shun, shared=shared)
    of_group = is_of_group(known)
    if not of_group and len(claim.reserved_for) + len(holders) >= MAX_CONSUMERS:
        consumers = {consumer.uid for consumer in claim.reserved_for}.union(holders)
        if pod_uid not in consumers and len(consumers) >= MAX_CONSUMERS:
            return Refusal(f"a shared claim is already reserved for {MAX_CONSUMERS} pods")
    if claim.allocation is not None:
        # With nobody else to wait for, the pod joins, so that its own failure frees the devices.
        others = claim.reserved_for and all(each.uid != pod_uid for each in claim.reserved_for)
        if others and not of_group and (lost := devices.lost(claim)):
            return Refusal(
                f"the binding conditions of claim {claim.name} have {lost},"
                " and its other pods have yet to let go"
            )
        return ClaimGrant(claim.uid, claim.namespace, claim.name, claim.allocation, True)
    promised = holders[min(holders)]
    if promised.preallocated:
        return Refusal("a shared claim has lost its devices, and another pod has yet to let go")
    return promised


def claim_to_create(
    devices: Devices,
    namespace: str,
    pod_uid: str,
    requests: tuple[ExtendedRequest, ...],
    allocatable: Mapping[str, int],
) -> OpenClaim | Refusal | None:
    """The claim to create for the resources that no device plugin provides on the node."""
    requests = tuple(request for request in requests if not allocatable.get(request.resource))
    if not requests:
        return None
    alternatives = (Alternative(r.resource, r.device_class, r.count) for r in requests)
    spec = ClaimSpec(tuple(DeviceRequest(each.name, (each,)) for each in alternatives))
    if problem := spec_problem(spec, devices.classes):
        return Refusal(f"the claim for the pod's extended resources {problem}")
    for request in requests:
        if unsupported := devices.classes[request.device_class].unsupported:
            return Refusal(
                f"DeviceClass {request.device_class} uses {', '.join(unsupported)},"
                " which Reckon does not implement"
            )
    name = extended_claim_name(pod_uid)
    return OpenClaim("", namespace, name, spec, devices.shuns.by_extended_name.get(name), requests)


def tie(devices: Devices, need: Need, pod_uid: str) -> tuple[str, Refusal] | None:
    """The only node that one of the pod's claims leaves it, and every other node's refusal."""
    for known in need.claims:
        grant = standing(devices, known, pod_uid)
        if isinstance(grant, ClaimGrant) and (node := pinned_node(grant.allocation)):
            return node, _out_of_reach(devices, grant)
    return None


def _out_of_reach(devices: Devices, grant: ClaimGrant) -> Refusal:
    if not grant.preallocated:  # Perhaps only in a trial, whose choice of node would mislead.
        return Refusal(f"it shares claim {grant.name} with a pod that goes elsewhere")
    node = pinned_node(grant.allocation)
    text = f"claim {grant.name} is already allocated {f'on {node}' if node else 'elsewhere'}"
    if not devices.claims[grant.namespace, grant.name].reserved_for:
        text += " and reserved for no pod; recreate the claim to move it"
    return Refusal(text)


def unusable(
    devices: Devices, memo: DeviceMemo, grant: ClaimGrant, node: str, labels: Mapping[str, str]
) -> Refusal | None:
    """Why a pod on this node cannot join an existing allocation."""
    terms = grant.allocation.node_terms
    if terms and not any(node_matches(node, labels, term) for term in terms):
        return _out_of_reach(devices, grant)
    for given in grant.allocation.devices:
        pool = devices.inventory.pools.get((given.driver, given.pool))
        offer = pool.catalog.offers.get(given.device) if pool else None
        for taint in taints_of(devices, memo.selectors, offer) if offer else ():
            # NoSchedule only stops new allocations; under NoExecute the pod would be evicted.
            if taint.effect == "NoExecute" and not tolerated(taint, given.tolerations):
                return Refusal(f"a claim's device has the untolerated taint {spell_taint(taint)}")
    return None
