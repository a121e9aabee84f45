"""Devices for a fixed set of options, by backtracking.

A value is settled for each `matchAttribute` first, then one device at a time for the demand with
the least to spare. Each step removes from the other demands what it has made impossible. Most
pods are served by the first descent, which therefore computes no bounds on its way down.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from reckon.engine.devices.bounds import possible
from reckon.engine.devices.demands import DeviceDemand, Option, Rule
from reckon.engine.devices.preference import favourite, reluctance
from reckon.engine.devices.screening import DeviceCandidate
from reckon.engine.devices.tally import STEP_BUDGET, UNLIMITED, Budget, Tally
from reckon.projections.devices.catalog import Offer

Picks = tuple[tuple[Option, DeviceCandidate], ...]

_FEW = 4
"""Up to so many devices, trying costs less than computing the bounds."""


@dataclass(slots=True)
class _State:
    demands: list[DeviceDemand]
    unsettled: tuple[Rule, ...]
    tally: Tally
    picks: Picks


def search(demands: Sequence[DeviceDemand], budget: Budget) -> Picks | None:
    """Complete: None means that there is no way. Raises `OutOfStepsError`."""
    if len(demands) == 1 and _needs_no_choice(demands[0]):
        (only,) = demands
        return tuple([(only.option, candidate) for candidate in only.candidates[: only.count]])
    start = _start(demands, budget)
    if start is None:
        return None
    # The first attempt is polynomial. It is charged only if wasted, and then never in full, so
    # that a large pool does not use up the budget of an easy request.
    attempt = Budget(UNLIMITED)
    many = sum(demand.count for demand in demands) > _FEW
    hopeless = many and not possible(start.demands, start.tally, attempt)
    if not hopeless and (picks := _descend(start, attempt)) is not None:
        return picks
    budget.spend(min(UNLIMITED - attempt.left, STEP_BUDGET // 4))
    return None if hopeless else _backtrack(start, budget)


def _descend(start: _State, budget: Budget) -> Picks | None:
    state: _State | None = start
    while state and state.demands:
        state = next(_branches(state, budget), None)
    return state.picks if state else None


def _backtrack(start: _State, budget: Budget) -> Picks | None:
    trail = [iter([start])]
    while trail:
        state = next(trail[-1], None)
        if state is None:
            trail.pop()
        elif not state.demands:
            return state.picks
        elif possible(state.demands, state.tally, budget):
            trail.append(_branches(state, budget))
    return None


def may_succeed(demands: Sequence[DeviceDemand], budget: Budget) -> bool:
    """False only if `search` would find nothing; but it takes polynomial time."""
    start = _start(demands, budget)
    return start is not None and possible(start.demands, start.tally, budget)


def _needs_no_choice(demand: DeviceDemand) -> bool:
    """Whole devices that affect nothing else are preferred in the order they are listed."""
    option = demand.option
    if option.rules or option.shun or len(demand.candidates) < demand.count:
        return False
    if option.shared and option.screening.roams:
        return False
    return not any(c.offer.counters or c.offer.device.shareable for c in demand.candidates)


def _start(demands: Sequence[DeviceDemand], budget: Budget) -> _State | None:
    if any(len(demand.candidates) < demand.count for demand in demands):
        return None
    if len(demands) > 1 and _outnumbered([demand for demand in demands if demand.occupies]):
        return None
    rules = dict.fromkeys(rule for demand in demands for rule in demand.option.rules)
    matching = tuple(rule for rule in rules if not rule.constraint.distinct)
    return _narrow(_State(list(demands), matching, Tally(), ()), budget)


def _outnumbered(demands: Sequence[DeviceDemand]) -> bool:
    """Whether more whole devices are wanted than there are."""
    offers = {candidate.offer for demand in demands for candidate in demand.candidates}
    whole = not any(offer.device.shareable for offer in offers)
    return whole and len(offers) < sum(demand.count for demand in demands)


def _narrow(state: _State, budget: Budget) -> _State | None:
    """Keep only the devices whose value could serve everyone that an unsettled rule binds."""
    demands = state.demands
    for rule in state.unsettled:
        values = viable_values(rule, demands, budget)
        if not values:
            return None
        demands = _keep(rule, set(values), demands)
    if any(len(demand.candidates) < demand.count for demand in demands):
        return None
    return _State(demands, state.unsettled, state.tally, state.picks)


def viable_values(rule: Rule, demands: Sequence[DeviceDemand], budget: Budget) -> list[Hashable]:
    """Best first: the smallest group that will do, which keeps the large ones whole."""
    bound = [demand for demand in demands if rule in demand.option.rules]
    groups: dict[Hashable, dict[DeviceDemand, list[DeviceCandidate]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for demand in bound:
        budget.spend(len(demand.candidates))
        for candidate in demand.candidates:
            for value in dict.fromkeys(rule.values(candidate)):
                groups[value][demand].append(candidate)
    ranks = {}
    for value, group in groups.items():
        if all(len(group[demand]) >= demand.count for demand in bound):
            offers = {c.offer for candidates in group.values() for c in candidates}
            whole = not any(offer.device.shareable for offer in offers)
            if not whole or len(offers) >= sum(demand.count for demand in bound):
                doubt = max(min(reluctance(c, d.option) for c in group[d]) for d in bound)
                ranks[value] = doubt, len(offers)
    return sorted(ranks, key=ranks.__getitem__)


def _keep(rule: Rule, values: set[Hashable], demands: list[DeviceDemand]) -> list[DeviceDemand]:
    return [
        demand.among([c for c in demand.candidates if not values.isdisjoint(rule.values(c))])
        if rule in demand.option.rules
        else demand
        for demand in demands
    ]


def _branches(state: _State, budget: Budget) -> Iterator[_State]:
    if not state.unsettled:
        yield from _device_branches(state, budget)
        return
    rule, rest = state.unsettled[0], state.unsettled[1:]
    for value in viable_values(rule, state.demands, budget):
        demands = _keep(rule, {value}, state.demands)
        if narrowed := _narrow(_State(demands, rest, state.tally, state.picks), budget):
            yield narrowed


def _device_branches(state: _State, budget: Budget) -> Iterator[_State]:
    """Give a demand its favourite device; if that leads nowhere, do without it and its like."""
    demands, tally = state.demands, state.tally
    at = min(range(len(demands)), key=lambda i: _urgency(demands[i]))
    while len(demands[at].candidates) >= demands[at].count:
        budget.spend(sum(len(demand.candidates) for demand in demands))
        demand = demands[at]
        plain = demand.occupies and _needs_no_choice(demand)
        pick = demand.candidates[0] if plain else favourite(demand, tally)
        after = tally.after(pick) if demand.occupies else tally
        rest = [_without(other, demand, pick, after) for other in demands]
        if all(len(other.candidates) >= other.count for other in rest):
            picks = (*state.picks, (demand.option, pick))
            yield _State([other for other in rest if other.count], (), after, picks)
        futile = _lookalikes(pick.offer, demands, tally)
        demands = [
            other.among([c for c in other.candidates if c.offer not in futile])
            if _interchangeable(other, demand)
            else other
            for other in demands
        ]


def _urgency(demand: DeviceDemand) -> tuple[int, int]:
    """Least to spare first; then the largest, since small things fill gaps."""
    first = demand.candidates[0]
    size = first.offer.size + sum(gauge.share(amount) for gauge, amount in first.shares)
    return len(demand.candidates) - demand.count, -size


def _without(
    other: DeviceDemand, taker: DeviceDemand, pick: DeviceCandidate, after: Tally
) -> DeviceDemand:
    """What remains of `other` once `taker` has `pick`."""
    offer, candidates = pick.offer, other.candidates
    competing = taker.occupies and other.occupies
    exclusive = not offer.device.shareable and (
        competing or taker.option.claim == other.option.claim
    )
    if other is taker or exclusive:
        candidates = [c for c in candidates if c.offer is not offer]
    if competing and (pick.shares or offer.counters):
        candidates = [
            c
            for c in candidates
            if (c.offer is not offer and not (offer.counters and c.offer.counters))
            or after.affords(c)
        ]
    for rule in taker.option.rules:
        if rule.constraint.distinct and rule in other.option.rules:
            used = set(rule.values(pick))
            candidates = [c for c in candidates if used.isdisjoint(rule.values(c))]
    return DeviceDemand(other.option, other.count - (other is taker), candidates)


def _lookalikes(offer: Offer, demands: list[DeviceDemand], tally: Tally) -> set[Offer]:
    """The devices that could change places with `offer` in any solution."""
    traits: dict[Offer, list[object]] = {}
    for at, demand in enumerate(demands):
        rules = [rule for rule in demand.option.rules if rule.constraint.distinct]
        for c in demand.candidates:
            if c.offer not in traits:
                traits[c.offer] = [c.offer.device.shareable, tally.opening(c.offer)]
            shares = [(gauge.name, tally.left(gauge), amount) for gauge, amount in c.shares]
            traits[c.offer].append((at, shares, [rule.values(c) for rule in rules]))
    return {other for other, found in traits.items() if found == traits[offer]}


def _interchangeable(one: DeviceDemand, other: DeviceDemand) -> bool:
    """Whether the two could swap their devices in any solution."""
    return one is other or (
        (one.count, one.occupies, one.option.claim, one.option.rules)
        == (other.count, other.occupies, other.option.claim, other.option.rules)
        and [(c.offer, c.shares) for c in one.candidates]
        == [(c.offer, c.shares) for c in other.candidates]
    )
