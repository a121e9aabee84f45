"""Which of several valid devices to try first: the one that leaves the most for others.

In order: a device that has not failed the claim; one that needs no preparation; the one that the
fewest nodes can reach, or for a shared claim the most; for a lone share, the one that loses least
of what later shares could fill; one on hardware that is already broken into; the smallest; the one
that leaves the least unused beside it; the partition that blocks the fewest others; and then the
driver's own order. A request that spreads takes the least shared.
"""

from reckon.engine.devices.demands import DeviceDemand, Option
from reckon.engine.devices.screening import DeviceCandidate
from reckon.engine.devices.tally import Tally
from reckon.projections.devices.catalog import WHOLE, Bank, Costs, Offer
from reckon.projections.devices.portions import portion, rest


def favourite(demand: DeviceDemand, tally: Tally) -> DeviceCandidate:
    spare: dict[Bank, int] = {}
    ranks = [_rank(c, demand.option, tally, spare) for c in demand.candidates]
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


def reluctance(candidate: DeviceCandidate, option: Option) -> tuple[int, bool, int]:
    offer = candidate.offer
    failures = option.shun.devices[offer.key] if option.shun else 0
    return failures, offer.place.needs_preparation, option.remoteness(offer)


def _rank(
    candidate: DeviceCandidate, option: Option, tally: Tally, spare: dict[Bank, int]
) -> tuple[tuple[int, bool, int], int, bool, int, int]:
    offer, doubt = candidate.offer, reluctance(candidate, option)
    if option.alternative.spread:
        return doubt, 0, False, offer.sharers, 0
    loss = _loss(candidate, option)
    if tally.is_open(offer):
        return doubt, loss, False, 0, sum(g.share(tally.left(g) - n) for g, n in candidate.shares)
    if not offer.counters:
        return doubt, loss, True, WHOLE, 0
    for bank in offer.banks:
        if bank not in spare:
            shares = [g.share(tally.left(g)) for g in bank.gauges.values() if g.limit]
            spare[bank] = sum(shares) // len(shares) if shares else WHOLE
    left = min(spare[bank] for bank in offer.banks)
    return doubt, loss, left == WHOLE, offer.size, left


def _loss(candidate: DeviceCandidate, option: Option) -> int:
    """Partitions are left to the criteria that follow, which know what each one blocks."""
    offer = candidate.offer
    fillable = option.fillable.get(offer.key[0]) if option.fillable else None
    if fillable is None or offer.banks:
        return WHOLE
    before = rest(offer)
    after = before - portion(offer, {gauge.name: amount for gauge, amount in candidate.shares})
    return fillable[before] - fillable[max(after, 0)]


def _usable_partitions(offer: Offer, tally: Tally) -> list[tuple[Costs, int]]:
    return [
        (rival.counters, rival.size)
        for bank in offer.banks
        for rival in bank.partitions
        if not tally.is_open(rival) and all(n <= tally.left(g) for g, n in rival.counters)
    ]


def _blocked(candidate: DeviceCandidate, rivals: list[tuple[Costs, int]], tally: Tally) -> int:
    """The total size of the partitions that would no longer fit."""
    left = {gauge: tally.left(gauge) - amount for gauge, amount in candidate.offer.counters}
    return sum(size for costs, size in rivals if any(n > left.get(g, n) for g, n in costs))
