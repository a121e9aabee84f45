"""Proofs that demands cannot all be met, by counting and matching.

Each bound relaxes the problem, so it never refuses what is possible. With whole devices and no
constraints the matching is exact, so the search never goes more than one step astray.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate

from reckon.engine.devices.demands import DeviceDemand, Rule
from reckon.engine.devices.flow import SINK, SOURCE, Network
from reckon.engine.devices.screening import DeviceCandidate
from reckon.engine.devices.tally import Budget, Tally
from reckon.projections.devices.catalog import Bank, Costs, Gauge, Offer

_FINE = 1 << 40


def possible(demands: Sequence[DeviceDemand], tally: Tally, budget: Budget) -> bool:
    budget.spend(sum(len(demand.candidates) for demand in demands))
    occupying = [demand for demand in demands if demand.occupies]
    rules = _rules(demands)
    return (
        _enough_devices(occupying, tally, budget)
        and _enough_in_total(occupying, tally)
        and _enough_partitions_each(occupying, tally)
        and _enough_for_admins(demands, budget)
        and all(
            _enough_values(rule, bound, budget)
            for rule, bound in rules.items()
            if rule.constraint.distinct
        )
        and _enough_groups(rules, budget)
    )


def _rules(demands: Sequence[DeviceDemand]) -> dict[Rule, list[DeviceDemand]]:
    rules = defaultdict(list)
    for demand in demands:
        for rule in demand.option.rules:
            rules[rule].append(demand)
    return rules


def _enough_devices(demands: list[DeviceDemand], tally: Tally, budget: Budget) -> bool:
    """Match demands to devices, each with so many seats, and devices to their counter sets."""
    network = Network()
    suitors: dict[Offer, list[DeviceCandidate]] = defaultdict(list)
    for demand in demands:
        network.link(SOURCE, demand, demand.count)
        for candidate in demand.candidates:
            network.link(demand, candidate.offer, 1)
            suitors[candidate.offer].append(candidate)
    partitions: dict[Bank, dict[Offer, int]] = defaultdict(dict)
    for offer, candidates in suitors.items():
        seats = _most([c.shares for c in candidates], tally) if offer.device.shareable else 1
        if tally.opening(offer):
            partitions[offer.banks[0]][offer] = seats
        network.link(offer, offer.banks[0] if tally.opening(offer) else SINK, seats)
    for bank, seated in partitions.items():
        most = _most([offer.counters for offer in seated], tally)
        network.link(bank, SINK, sum(sorted(seated.values(), reverse=True)[:most]))
    return network.saturates(budget)


def _enough_partitions_each(demands: list[DeviceDemand], tally: Tally) -> bool:
    """Fewer large partitions fit in a counter set than the small ones of other demands would."""
    for demand in demands:
        by_bank: dict[Bank | None, list[Costs]] = defaultdict(list)
        for candidate in demand.candidates:
            costs = tally.opening(candidate.offer)
            by_bank[candidate.offer.banks[0] if costs else None].append(costs)
        if sum(_most(costs, tally) for costs in by_bank.values()) < demand.count:
            return False
    return True


def _most(items: list[Costs], tally: Tally) -> int:
    """At most how many of the items, each affordable alone, are affordable together.

    Take the cheapest by each gauge, and also by all gauges at once: that catches partitions that
    overlap in pairs, where no one counter is common to all.
    """
    columns: dict[Gauge, list[int]] = defaultdict(list)
    for costs in items:
        for gauge, amount in costs:
            if amount:
                columns[gauge].append(amount)
    most = len(items)
    left = {gauge: tally.left(gauge) for gauge in columns}
    for gauge, amounts in columns.items():
        most = min(most, len(items) - len(amounts) + _cheapest_within(amounts, left[gauge]))
    if len(columns) > 1:
        tight = {g for g, amounts in columns.items() if sum(amounts) > left[g]}
        weights = (sum(n * _FINE // left[g] for g, n in costs if g in tight) for costs in items)
        most = min(most, _cheapest_within(weights, _FINE * len(tight)))
    return most


def _cheapest_within(amounts: Iterable[int], limit: int) -> int:
    return sum(total <= limit for total in accumulate(sorted(amounts)))


def _enough_in_total(demands: list[DeviceDemand], tally: Tally) -> bool:
    """Pool the gauges of one name, and let every demand take its cheapest devices."""
    needed: Counter[str] = Counter()
    gauges: dict[Gauge, None] = {}
    for demand in demands:
        columns: dict[str, list[int]] = defaultdict(list)
        for candidate in demand.candidates:
            offer = candidate.offer
            by_name: dict[str, int] = {}
            for gauge, amount in candidate.shares if offer.device.shareable else offer.counters:
                by_name[gauge.name] = by_name.get(gauge.name, 0) + amount
                gauges[gauge] = None
            for name, amount in by_name.items():
                columns[name].append(amount)
        for name, amounts in columns.items():
            costless = len(demand.candidates) - len(amounts)
            needed[name] += sum(sorted(amounts)[: max(0, demand.count - costless)])
    for gauge in gauges:
        needed[gauge.name] -= max(0, tally.left(gauge))
    return all(excess <= 0 for excess in needed.values())


def _enough_for_admins(demands: Sequence[DeviceDemand], budget: Budget) -> bool:
    """Admin access takes nothing from others, but a claim lists a whole device only once."""
    claims = {demand.option.claim for demand in demands if not demand.occupies}
    network = Network()
    for demand in demands:
        if demand.option.claim in claims:
            network.link(SOURCE, demand, demand.count)
            for candidate in demand.candidates:
                seat = demand.option.claim, candidate.offer
                network.link(demand, seat, 1)
                network.link(seat, SINK, len(demands) if candidate.offer.device.shareable else 1)
    return network.saturates(budget)


def _enough_values(rule: Rule, demands: list[DeviceDemand], budget: Budget) -> bool:
    """Match devices to values. Lists that are disjoint differ in their first values too."""
    network = Network()
    for demand in demands:
        network.link(SOURCE, demand, demand.count)
        for candidate in demand.candidates:
            value = rule.values(candidate)[0]
            network.link(demand, value, 1)
            network.link(value, SINK, 1)
    return network.saturates(budget)


def _enough_groups(rules: dict[Rule, list[DeviceDemand]], budget: Budget) -> bool:
    """Match `matchAttribute` rules to values: a NUMA node of three devices holds one pair."""
    rivals: dict[str, dict[Rule, list[DeviceDemand]]] = defaultdict(dict)
    counted: set[tuple[str, DeviceDemand]] = set()
    for rule, demands in rules.items():
        attribute = rule.constraint.attribute
        whole = [d for d in demands if _takes_whole(d) and (attribute, d) not in counted]
        if whole and not rule.constraint.distinct:
            counted.update((attribute, demand) for demand in whole)
            rivals[attribute][rule] = whole
    return all(_seat_groups(groups, budget) for groups in rivals.values() if len(groups) > 1)


def _takes_whole(demand: DeviceDemand) -> bool:
    return demand.occupies and not any(c.offer.device.shareable for c in demand.candidates)


def _seat_groups(groups: dict[Rule, list[DeviceDemand]], budget: Budget) -> bool:
    network = Network()
    members: dict[Hashable, set[Offer]] = defaultdict(set)
    sizes: dict[Hashable, dict[Rule, int]] = defaultdict(dict)
    for rule, demands in groups.items():
        network.link(SOURCE, rule, 1)
        size = sum(demand.count for demand in demands)
        for candidate in (candidate for demand in demands for candidate in demand.candidates):
            for value in rule.values(candidate):
                network.link(rule, value, 1)
                members[value].add(candidate.offer)
                sizes[value][rule] = size
    for value, offers in members.items():
        network.link(value, SINK, _cheapest_within(sizes[value].values(), len(offers)))
    return network.saturates(budget)
