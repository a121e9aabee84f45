"""One option for each request: the earliest, request by request, that lets all succeed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from reckon.engine.devices.demands import DeviceDemand, Option
from reckon.engine.devices.screening import DeviceCandidate
from reckon.engine.devices.search import Picks, may_succeed, search
from reckon.engine.devices.tally import Budget, OutOfStepsError
from reckon.events.devices import MAX_RESULTS
from reckon.projections.devices.catalog import Offer

Requests = Sequence[Sequence[Option]]
Acceptable = Callable[[Sequence[Option]], bool]


def solve(requests: Requests, acceptable: Acceptable, budget: Budget) -> Picks | None:
    """A fallback is better than a device that has failed the claim. Raises `OutOfStepsError`.

    Where there is more than one thing to try, each gets half of the steps that are left, so that
    a hard first choice does not hide an easy second.
    """
    tolerances = _tolerances(requests)
    several = len(tolerances) > 1 or any(_viable(options) > 1 for options in requests)
    cut_short = False
    for failures in tolerances:
        demands = [
            [d for o in options if len((d := _demand(o, failures)).candidates) >= o.count > 0]
            for options in requests
        ]
        for chosen in _combinations(demands, budget) if all(demands) else ():
            budget.spend(len(chosen))
            if _few_enough(chosen) and acceptable([demand.option for demand in chosen]):
                kept = budget.left // 2 if several else 0
                share = Budget(budget.left - kept)
                try:
                    if (picks := _search_ready_first(chosen, share)) is not None:
                        return picks
                except OutOfStepsError:
                    cut_short = True
                finally:
                    budget.left = kept + max(0, share.left)
    if cut_short:
        raise OutOfStepsError
    return None


def _viable(options: Sequence[Option]) -> int:
    return sum(bool(option.candidates) for option in options)


def _tolerances(requests: Requests) -> list[int]:
    """How often a device may have failed, in rising order: never, the least, and any."""
    shuns = [options[0].shun for options in requests if options[0].shun]
    counts = [count for shun in shuns for count in shun.devices.values()]
    return sorted({0, min(counts), max(counts)}) if counts else [0]


def _demand(option: Option, failures: int) -> DeviceDemand:
    candidates = option.candidates
    if option.shun:
        candidates = [c for c in candidates if option.shun.devices[c.offer.key] <= failures]
    return DeviceDemand(option, option.count, candidates)


def _combinations(
    requests: list[list[DeviceDemand]], budget: Budget
) -> Iterator[list[DeviceDemand]]:
    """In order of preference, leaving out every branch that is hopeless even at its loosest."""
    yield [demands[0] for demands in requests]
    forks = [at for at, demands in enumerate(requests) if len(demands) > 1]
    if not forks:
        return
    stack = [(0, True, [_loosest(demands) for demands in requests])]
    while stack:
        depth, first, partial = stack.pop()
        if depth == len(forks):
            if not first:
                yield partial
        elif _few_enough(partial) and may_succeed(partial, budget):
            at = forks[depth]
            for rank, demand in reversed(list(enumerate(requests[at]))):
                chosen = [*partial[:at], demand, *partial[at + 1 :]]
                stack.append((depth + 1, first and rank == 0, chosen))


def _loosest(demands: list[DeviceDemand]) -> DeviceDemand:
    """A demand that is met whenever any of these is."""
    if len(demands) == 1:
        return demands[0]
    cheapest: dict[Offer, DeviceCandidate] = {}
    for candidate in (candidate for demand in demands for candidate in demand.candidates):
        known = cheapest.get(candidate.offer, candidate)
        pairs = zip(known.shares, candidate.shares, strict=True)
        shares = tuple((gauge, min(one, other)) for (gauge, one), (_, other) in pairs)
        cheapest[candidate.offer] = DeviceCandidate(candidate.offer, shares)
    model = min(demands, key=lambda demand: demand.occupies).option
    rules = tuple(r for r in model.rules if all(r in demand.option.rules for demand in demands))
    count, candidates = min(demand.count for demand in demands), list(cheapest.values())
    option = Option(model.claim, 0, model.alternative, model.screening, count, [], rules, None)
    return DeviceDemand(option, count, candidates)


def _few_enough(demands: list[DeviceDemand]) -> bool:
    if sum(demand.count for demand in demands) <= MAX_RESULTS:
        return True
    totals: Counter[int] = Counter()
    for demand in demands:
        totals[demand.option.claim] += demand.count
    return max(totals.values()) <= MAX_RESULTS


def _search_ready_first(demands: list[DeviceDemand], budget: Budget) -> Picks | None:
    """Devices with binding conditions delay the pod, so do without them if that can be done."""
    picks = search(demands, budget)
    if not picks or not any(pick.offer.device.binding_conditions for _, pick in picks):
        return picks
    ready = [
        d.among([c for c in d.candidates if not c.offer.device.binding_conditions]) for d in demands
    ]
    try:
        return search(ready, budget) or picks
    except OutOfStepsError:
        return picks
