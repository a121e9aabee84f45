"""All of one pod's devices on one node, or the reason why not."""

from collections.abc import Mapping, Sequence
from functools import partial

from reckon.engine.devices import refusals
from reckon.engine.devices.choices import Requests, solve
from reckon.engine.devices.claims import extended_claim, standing, unusable
from reckon.engine.devices.demands import Option, option_for, rules_of
from reckon.engine.devices.grants import Granted, OpenClaim, compromise, configs_fit, grant
from reckon.engine.devices.memo import DeviceMemo, Site
from reckon.engine.devices.refusals import Refusal
from reckon.engine.devices.search import Picks
from reckon.engine.devices.tally import Budget, OutOfStepsError
from reckon.events.devices import ClaimGrant
from reckon.projections.devices import Devices, Need


def allocate(
    devices: Devices,
    memo: DeviceMemo,
    need: Need,
    pod_uid: str,
    node_name: str,
    node_labels: Mapping[str, str],
    node_allocatable: Mapping[str, int],
) -> Granted | Refusal:
    """Leaves `devices` unchanged. Grants come in the pod's order, the extended claim last."""
    claims = claims_on_node(devices, need, pod_uid, node_allocatable)
    return _allocate(devices, memo, claims, node_name, node_labels)


def allocate_together(
    devices: Devices,
    memo: DeviceMemo,
    needs: Mapping[str, Need],
    node_name: str,
    node_labels: Mapping[str, str],
    node_allocatable: Mapping[str, int],
) -> dict[str, tuple[ClaimGrant, ...]] | Refusal:
    """One search for several pods of a namespace. Their needs and grants are by pod UID."""
    claims: dict[str, ClaimGrant | OpenClaim] = {}
    names: dict[str, list[str]] = {uid: [] for uid in needs}
    for uid, need in needs.items():
        for claim in claims_on_node(devices, need, uid, node_allocatable):
            if isinstance(claim, Refusal):
                return claim
            claims[claim.name] = claim
            names[uid].append(claim.name)
    answer = _allocate(devices, memo, list(claims.values()), node_name, node_labels)
    if isinstance(answer, Refusal):
        return answer
    grants = {each.name: each for each in answer.claims}
    return {uid: tuple(grants[name] for name in its) for uid, its in names.items()}


def _allocate(
    devices: Devices,
    memo: DeviceMemo,
    claims: Sequence[ClaimGrant | OpenClaim | Refusal],
    node_name: str,
    node_labels: Mapping[str, str],
) -> Granted | Refusal:
    unallocated = []
    for claim in claims:
        if isinstance(claim, OpenClaim):
            unallocated.append(claim)
        elif isinstance(claim, Refusal):
            return claim
        elif refusal := unusable(devices, memo, claim, node_name, node_labels):
            return refusal
    picks: Picks | Refusal = ()
    if unallocated:
        site = memo.site(devices, node_name, node_labels)
        picks = _pick(devices, unallocated, options_on(devices, memo, site, unallocated), site)
    if isinstance(picks, Refusal):
        return picks
    new = (
        grant(claim, tuple([p for p in picks if p[0].claim == at]), devices.classes, node_name)
        for at, claim in enumerate(unallocated)
    )
    grants = [claim if isinstance(claim, ClaimGrant) else next(new) for claim in claims]
    return Granted(tuple(grants), compromise(unallocated, picks, node_name))


def claims_on_node(
    devices: Devices, need: Need, pod_uid: str, allocatable: Mapping[str, int]
) -> list[ClaimGrant | OpenClaim | Refusal]:
    claims = [standing(devices, claim, pod_uid) for claim in need.claims]
    if need.extended_requests:
        extra = extended_claim(
            devices, need.namespace, pod_uid, need.extended_requests, allocatable
        )
        claims += [extra] if extra else []
    return claims


def options_on(
    devices: Devices, memo: DeviceMemo, site: Site, claims: Sequence[OpenClaim]
) -> list[list[Option]]:
    """For each request of each claim, its alternatives with the devices that are free for them."""
    requests = []
    for at, claim in enumerate(claims):
        rules = rules_of(claim.spec)
        for request in claim.spec.requests:
            options = [
                option_for(at, rank, each, memo.screening(devices, site, each), rules, claim.shun)
                for rank, each in enumerate(request.alternatives)
            ]
            requests.append(options)
    return requests


def _pick(
    devices: Devices, claims: list[OpenClaim], requests: Requests, site: Site
) -> Picks | Refusal:
    faulty = False
    for options in requests:
        for option in options:
            faulty |= bool(option.fault)
            if option.alternative.count is None and (site.spoiled or option.fault):
                return refusals.SPOILED if site.spoiled else refusals.faulty(option)
    acceptable = partial(configs_fit, claims, devices.classes)
    empty = [options for options in requests if not any(o.candidates for o in options)]
    budget = Budget()
    try:
        picks = None if empty else solve(requests, acceptable, budget)
        if faulty and (reached := _fault_reached(requests, picks, budget)):
            return refusals.faulty(reached)
    except OutOfStepsError:
        return refusals.GAVE_UP
    if picks is not None:
        return _in_order(picks, requests)
    if empty:
        return refusals.lacking(empty[0], site)
    if not acceptable([next(o for o in options if o.candidates) for options in requests]):
        return refusals.TOO_MANY_CONFIGS
    return refusals.conflicting(requests)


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
    return tuple(sorted(picks, key=lambda pick: (order[pick[0]], pick[1].place)))
