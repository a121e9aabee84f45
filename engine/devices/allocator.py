"""All of one pod's devices on one node, or the reason why not."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from reckon.engine.devices import refusals
from reckon.engine.devices.choices import Requests, solve
from reckon.engine.devices.claims import claim_to_create, standing, unusable
from reckon.engine.devices.demands import Fillable, Option, avoid, option_for, rules_of
from reckon.engine.devices.grants import Granted, OpenClaim, compromise, configs_fit, grant
from reckon.engine.devices.memo import DeviceMemo, Site
from reckon.engine.devices.refusals import Refusal
from reckon.engine.devices.search import Picks
from reckon.engine.devices.tally import Budget, OutOfStepsError
from reckon.events.devices import ClaimGrant
from reckon.events.observations import NodeSeen
from reckon.projections.devices import Devices, Need
from reckon.projections.devices.catalog import Offer
from reckon.projections.matching import node_matches


class Seat(NamedTuple):
    """A pod on a node."""

    pod_uid: str
    need: Need
    node: NodeSeen


def allocate(
    devices: Devices,
    memo: DeviceMemo,
    need: Need,
    pod_uid: str,
    node_name: str,
    node_labels: Mapping[str, str],
    node_allocatable: Mapping[str, int],
    fillable: Fillable | None = None,
) -> Granted | Refusal:
    """Leaves `devices` unchanged. Grants come in the pod's order, the extended claim last."""
    claims = _usable_claims(devices, memo, need, pod_uid, node_name, node_labels, node_allocatable)
    if isinstance(claims, Refusal):
        return claims
    unallocated = [claim for claim in claims if isinstance(claim, OpenClaim)]
    sites = [memo.site(devices, node_name, node_labels)] * len(unallocated) if unallocated else []
    requests = options_on(devices, memo, sites, unallocated)
    # A lone device takes no search, so no answer that is remembered depends on `fillable`.
    for option in requests[0] if len(requests) == 1 else ():
        option.fillable = fillable if option.count == 1 else None
    picks = _pick(devices, unallocated, requests, Budget()) if unallocated else ()
    roams = any(option.screening.roams for options in requests for option in options)
    if isinstance(picks, Refusal):
        memo.give_ups += picks.gave_up
        return replace(picks, roams=True) if roams and not _lacking_here(requests) else picks
    new = (_grant(devices, claim, at, picks, node_name) for at, claim in enumerate(unallocated))
    grants = [claim if isinstance(claim, ClaimGrant) else next(new) for claim in claims]
    return Granted(tuple(grants), compromise(unallocated, picks, node_name), roams)


def allocate_together(
    devices: Devices, memo: DeviceMemo, seats: Sequence[Seat], budget: Budget
) -> dict[str, tuple[ClaimGrant, ...]] | Refusal:
    """One search for several pods of a namespace, on any nodes. The grants are by pod UID."""
    claims: dict[str, ClaimGrant | OpenClaim] = {}
    hosts: dict[str, dict[str, NodeSeen]] = defaultdict(dict)
    names: dict[str, list[str]] = {}
    for uid, need, node in seats:
        found = _usable_claims(devices, memo, need, uid, node.name, node.labels, node.allocatable)
        if isinstance(found, Refusal):
            return found
        names[uid] = [claim.name for claim in found]
        for claim in found:
            claims[claim.name], hosts[claim.name][node.name] = claim, node
    unallocated = [claim for claim in claims.values() if isinstance(claim, OpenClaim)]
    nodes = [list(hosts[claim.name].values()) for claim in unallocated]
    sites = [memo.site(devices, first.name, first.labels) for first, *_ in nodes]
    requests = options_on(devices, memo, sites, unallocated)
    size = 0
    for option in (option for options in requests for option in options):
        _confine(option, nodes[option.claim][1:])
        size += len(option.screening.candidates)
    budget.left -= size
    picks = _pick(devices, unallocated, requests, budget) if budget.left > 0 else refusals.GAVE_UP
    if isinstance(picks, Refusal):
        return picks
    budget.left -= size * len(seats) // 4  # A search does not charge for its first descent.
    grants = {name: claim for name, claim in claims.items() if isinstance(claim, ClaimGrant)}
    for at, claim in enumerate(unallocated):
        grants[claim.name] = _grant(devices, claim, at, picks, nodes[at][0].name)
    return {uid: tuple(grants[name] for name in its) for uid, its in names.items()}


def _confine(option: Option, others: list[NodeSeen]) -> None:
    """Keep the devices that the claim's pods on other nodes can use too."""

    def serves(offer: Offer, node: NodeSeen) -> bool:
        if offer.reach.node or offer.device.binds_to_node:
            return False
        return offer.reach.term is None or node_matches(node.name, node.labels, offer.reach.term)

    if others:
        kept = [c for c in option.candidates if all(serves(c.offer, node) for node in others)]
        option.candidates = kept if len(kept) >= option.count else []


def _grant(devices: Devices, claim: OpenClaim, at: int, picks: Picks, node: str) -> ClaimGrant:
    return grant(claim, tuple([p for p in picks if p[0].claim == at]), devices.classes, node)


def _usable_claims(
    devices: Devices,
    memo: DeviceMemo,
    need: Need,
    pod_uid: str,
    node_name: str,
    node_labels: Mapping[str, str],
    node_allocatable: Mapping[str, int],
) -> list[ClaimGrant | OpenClaim] | Refusal:
    usable = []
    for claim in claims_on_node(devices, need, pod_uid, node_allocatable):
        if isinstance(claim, Refusal):
            return claim
        joined = isinstance(claim, ClaimGrant) and claim
        if joined and (refusal := unusable(devices, memo, joined, node_name, node_labels)):
            return refusal
        usable.append(claim)
    return usable


def claims_on_node(
    devices: Devices, need: Need, pod_uid: str, allocatable: Mapping[str, int]
) -> list[ClaimGrant | OpenClaim | Refusal]:
    claims = [standing(devices, claim, pod_uid, claim.uid in need.shared) for claim in need.claims]
    if need.extended_requests:
        extra = claim_to_create(
            devices, need.namespace, pod_uid, need.extended_requests, allocatable
        )
        claims += [extra] if extra else []
    if avoided := need.avoided:
        return [c._replace(avoided=avoided) if isinstance(c, OpenClaim) else c for c in claims]
    return claims


def options_on(
    devices: Devices, memo: DeviceMemo, sites: Sequence[Site], claims: Sequence[OpenClaim]
) -> list[list[Option]]:
    """For each request of each claim, its alternatives with the devices that are free for them.

    Each claim has a site of its own.
    """
    requests = []
    for at, (site, claim) in enumerate(zip(sites, claims, strict=True)):
        rules = rules_of(claim.spec)
        for request in claim.spec.requests:
            options = []
            for rank, each in enumerate(request.alternatives):
                found = memo.screening(devices, site, each)
                options.append(option_for(at, rank, each, found, rules, claim.shun, claim.shared))
                if claim.avoided:
                    avoid(options[-1], claim.avoided)
            requests.append(options)
    return requests


def _pick(
    devices: Devices, claims: list[OpenClaim], requests: Requests, budget: Budget
) -> Picks | Refusal:
    faulty = False
    for options in requests:
        for option in options:
            faulty |= bool(option.fault)
            if option.alternative.count is None and option.screening.spoiled:
                return refusals.spoiled(option)
            if option.alternative.count is None and option.fault:
                return refusals.faulty(option)
    acceptable = partial(configs_fit, claims, devices.classes)
    empty = [options for options in requests if not any(o.candidates for o in options)]
    try:
        picks = None if empty else solve(requests, acceptable, budget)
        if faulty and (reached := _fault_reached(requests, picks, budget)):
            return refusals.faulty(reached)
    except OutOfStepsError:
        return refusals.GAVE_UP
    if picks is not None:
        return _in_order(picks, requests)
    if empty:
        return refusals.lacking(_lacking_here(requests) or empty[0])
    if not acceptable([next(o for o in options if o.candidates) for options in requests]):
        return refusals.TOO_MANY_CONFIGS
    return refusals.conflicting(requests)


def _lacking_here(requests: Requests) -> Sequence[Option] | None:
    """A request for the node's own devices that settles the matter, whatever other nodes take."""
    if any(option.screening.faults for options in requests for option in options):
        return None
    lacking = (
        each for each in requests if not any(o.candidates or o.screening.roams for o in each)
    )
    return next(lacking, None)


def _fault_reached(requests: Requests, picks: Picks | None, budget: Budget) -> Option | None:
    """An option with a faulty selector that a search in the claim's own order would exhaust."""
    chosen = {option for option, _ in picks or ()}
    for at, options in enumerate(requests):
        for option in options:
            if option in chosen:
                break
            if option.fault:
                gets_here = picks or solve(requests[:at], lambda _: True, budget) is not None
                return option if gets_here else None
    return None


def _in_order(picks: Picks, requests: Requests) -> Picks:
    if len(picks) == 1:
        return picks
    order = {option: at for at, options in enumerate(requests) for option in options}
    return tuple(sorted(picks, key=lambda pick: (order[pick[0]], pick[1].offer.place)))
