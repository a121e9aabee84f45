"""From the devices that a search picked to what the decision records."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec

from reckon.engine.devices.demands import Option
from reckon.engine.devices.screening import DeviceCandidate
from reckon.engine.devices.search import Picks
from reckon.events.devices import (
    MAX_CONFIGS,
    AllocatedDevice,
    Allocation,
    Amount,
    ClaimGrant,
    ClaimSpec,
    ClassUse,
    DeviceClassSeen,
    ExtendedRequest,
    only_node,
    to_decimal,
)
from reckon.events.values import NodeTerm
from reckon.projections.devices.catalog import DeviceKey, Offer
from reckon.projections.devices.shuns import Shun

_PREPARATION, _FALLBACK, _FAILED_HERE = 1, 2, 1000


class Granted(msgspec.Struct, frozen=True):
    """`compromise` is 0 at best. It grows by 1 if the pod must wait for binding conditions, by 2
    for each alternative passed over, and by 1000 for each failure on these devices or this node.
    If it `roams`, it may change with the use of devices that are not this node's own."""

    claims: tuple[ClaimGrant, ...]
    compromise: int = 0
    roams: bool = False


class OpenClaim(NamedTuple):
    """A claim that has yet to be allocated."""

    uid: str
    namespace: str
    name: str
    spec: ClaimSpec
    shun: Shun | None
    extended: tuple[ExtendedRequest, ...] = ()
    shared: bool = False
    avoided: frozenset[DeviceKey] = frozenset()


def grant(
    claim: OpenClaim, picks: Picks, classes: Mapping[str, DeviceClassSeen], node: str
) -> ClaimGrant:
    """`picks` are this claim's, in the order of its requests."""
    results = tuple([_result(claim, option, pick) for option, pick in picks])
    served: dict[str, dict[str, None]] = {}
    for option, _ in picks:
        served.setdefault(option.alternative.device_class, {})[option.alternative.name] = None
    uses = [
        ClassUse(name, classes[name].uid, classes[name].generation, tuple(requests))
        for name, requests in served.items()
    ]
    allocation = Allocation(results, _node_terms([pick.offer for _, pick in picks], node))
    return ClaimGrant(
        claim.uid, claim.namespace, claim.name, allocation, False, tuple(uses), claim.extended
    )


def compromise(claims: Sequence[OpenClaim], picks: Picks, node: str) -> int:
    failures = sum(claim.shun.nodes[node] for claim in claims if claim.shun)
    ranks, waits = {}, False
    for option, pick in picks:
        ranks[option] = option.rank
        waits |= bool(pick.offer.device.binding_conditions)
        failures += option.shun.devices[pick.offer.key] if option.shun else 0
    return _FAILED_HERE * failures + _FALLBACK * sum(ranks.values()) + _PREPARATION * waits


def configs_fit(
    claims: Sequence[OpenClaim], classes: Mapping[str, DeviceClassSeen], options: Sequence[Option]
) -> bool:
    """Whether the API server would accept as many config entries as these options bring."""
    if not any(classes[option.alternative.device_class].config_count for option in options):
        return True
    for at, claim in enumerate(claims):
        chosen = [option.alternative for option in options if option.claim == at]
        names = {name for each in chosen for name in (each.name, each.name.partition("/")[0])}
        entries = sum(classes[name].config_count for name in {a.device_class for a in chosen})
        entries += sum(
            not c.requests or not names.isdisjoint(c.requests) for c in claim.spec.configs
        )
        if entries > MAX_CONFIGS:
            return False
    return True


def _result(claim: OpenClaim, option: Option, pick: DeviceCandidate) -> AllocatedDevice:
    alternative, device = option.alternative, pick.offer.device
    share_id, consumed = "", []
    if device.shareable:
        share_id = _share_id(claim.uid, claim.name, alternative.name, *pick.offer.key)
        consumed = [Amount(gauge.name, to_decimal(amount)) for gauge, amount in pick.shares]
    return AllocatedDevice(
        alternative.name,
        *pick.offer.key,
        admin_access=alternative.admin_access,
        share_id=share_id,
        consumed=tuple(consumed),
        tolerations=alternative.tolerations,
        binding_conditions=device.binding_conditions,
        binding_failure_conditions=device.binding_failure_conditions,
    )


def _share_id(*names: str) -> str:
    """A UUID of version 8, which is for those that an application derives in its own way."""
    digits = sha256("\n".join(names).encode()).hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-8{digits[13:16]}-8{digits[17:20]}-{digits[20:32]}"


def _node_terms(offers: list[Offer], node: str) -> tuple[NodeTerm, ...]:
    for offer in offers:
        if offer.reach.node or offer.device.binds_to_node:
            return (only_node(node),)
    terms = [offer.reach.term for offer in offers if offer.reach.term]
    labels = dict.fromkeys(requirement for term in terms for requirement in term.labels)
    fields = dict.fromkeys(requirement for term in terms for requirement in term.fields)
    return (NodeTerm(tuple(labels), tuple(fields)),) if terms else ()
