"""Which of several valid devices to try first: the one that leaves the most for others.

In order: a device that has not failed the claim; one that needs no preparation; one on hardware
that is already broken into; the smallest; the one that leaves the least unused beside it; the
partition that blocks the fewest others; and then the driver's own order.
"""

from reckon.engine.devices.demands import Demand
from reckon.engine.devices.screening import Candidate
from reckon.engine.devices.tally import Tally
from reckon.projections.devices.catalog import WHOLE, Bank, Costs, Offer
from reckon.projections.devices.shuns import Shun


def favourite(demand: Demand, tally: Tally) -> Candidate:
    spare: dict[Bank, int] = {}
    ranks = [_rank(c, demand.option.shun, tally, spare) for c in demand.candidates]
    best = min(ranks)
    first = demand.candidates[ranks.index(best)]
    if not tally.opening(first.offer):
        return first
    alike = [
        candidate
        for candidate, rank in zip(demand.candidates, ranks, strict=True)
        if rank == best and candidate.offer.banks == first.offer.banks
    ]
    if all(candidate.offer.counters == first.offer.counters for candidate in alike):
        return first
    rivals = _usable_partitions(first.offer, tally)
    return min(alike, key=lambda candidate: _blocked(candidate, rivals, tally))


def reluctance(candidate: Candidate, shun: Shun | None) -> tuple[int, bool]:
    offer = candidate.offer
    return shun.devices[offer.key] if shun else 0, bool(offer.device.binding_conditions)


def _rank(
    candidate: Candidate, shun: Shun | None, tally: Tally, spare: dict[Bank, int]
) -> tuple[tuple[int, bool], bool, int, int]:
    offer, doubt = candidate.offer, reluctance(candidate, shun)
    if tally.is_open(offer):
        return doubt, False, 0, sum(g.share(tally.left(g) - n) for g, n in candidate.shares)
    if not offer.counters:
        return doubt, True, WHOLE, 0
    for bank in offer.banks:
        if bank not in spare:
            shares = [g.share(tally.left(g)) for g in bank.gauges.values() if g.limit]
            spare[bank] = sum(shares) // len(shares) if shares else WHOLE
    left = min(spare[bank] for bank in offer.banks)
    return doubt, left == WHOLE, offer.size, left


def _usable_partitions(offer: Offer, tally: Tally) -> list[tuple[Costs, int]]:
    return [
        (rival.counters, rival.size)
        for bank in offer.banks
        for rival in bank.partitions
        if not tally.is_open(rival) and all(n <= tally.left(g) for g, n in rival.counters)
    ]


def _blocked(candidate: Candidate, rivals: list[tuple[Costs, int]], tally: Tally) -> int:
    """The total size of the partitions that would no longer fit."""
    left = {gauge: tally.left(gauge) - amount for gauge, amount in candidate.offer.counters}
    return sum(size for costs, size in rivals if any(n > left.get(g, n) for g, n in costs))
