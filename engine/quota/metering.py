"""Placing pods, and charging them by what they were given.

What a claim costs is known only once its devices are chosen. If that is more than there is, the
pods that went over are placed again without the device classes that ran out.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from reckon.engine.eviction.planner import Fitting
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.events.devices import ClaimSeen, DeviceRequest
from reckon.events.reasons import Reason
from reckon.projections.demand import Candidate
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import Charge, Key
from reckon.projections.sums import Sums

ATTEMPTS = 4


class Meter(NamedTuple):
    price: Callable[[Placement], Iterable[Charge]]
    shortage: Callable[[Mapping[Key, int]], Reason | None]
    classes: Callable[[str], Iterable[str]]  # The device classes that a resource is charged for.


def place_metered(
    trial: Trial,
    candidates: Sequence[Candidate],
    place: Callable[[Sequence[Candidate]], Reason | None],
    meter: Meter,
) -> Fitting | Reason:
    """Leaves the pods in the trial, with nothing booked, or leaves the trial as it was."""
    start, first = len(trial.placements), None
    for _ in range(ATTEMPTS):
        if reason := place(candidates):
            return first or reason
        placements = tuple(trial.placements[start:])
        prices = _prices(trial, placements, meter)
        amounts = total_of(part for price in prices.values() for part in price)
        lack = meter.shortage(amounts)
        if lack is None:
            return Fitting(placements, amounts)
        trial.roll_back(start)
        first, classes = first or lack, frozenset(meter.classes(lack.subject))
        fewer = _doing_without(candidates, classes, prices, lack)
        if fewer is None:
            break
        candidates = fewer
    assert first is not None
    return first


def _prices(
    trial: Trial, placements: Sequence[Placement], meter: Meter
) -> dict[str, list[Mapping[Key, int]]]:
    """By pod. A claim is paid for by the first to name it, unless its queue pays already."""
    ledger, paid = trial.cluster.books.ledger, set[ClaimKey]()
    found: dict[str, list[Mapping[Key, int]]] = {}
    for placement in placements:
        found[placement.pod.uid] = parts = []
        for charge in meter.price(placement):
            if charge.claim is not None:
                if charge.claim in paid or ledger.pays_for(charge.account, charge.claim):
                    continue
                paid.add(charge.claim)
            parts.append(charge.amounts)
    return found


def total_of(parts: Iterable[Mapping[Key, int]]) -> Sums[Key]:
    total: Sums[Key] = Sums()
    for part, same in groupby(parts):
        total.add(part, len(list(same)))
    return total


def _doing_without(
    candidates: Sequence[Candidate],
    classes: frozenset[str],
    prices: Mapping[str, list[Mapping[Key, int]]],
    lack: Reason,
) -> list[Candidate] | None:
    """Takes the classes from the last pods that have another choice, until the excess is gone."""
    fewer, excess = list(candidates), lack.needed - lack.found
    for index, candidate in reversed(list(enumerate(candidates))) if classes else ():
        parts = prices.get(candidate.pod.seen.uid, ())
        cost = sum(n for part in parts for key, n in part.items() if key[1] == lack.subject)
        if cost and (other := _without(candidate, classes)):
            fewer[index], excess = other, excess - cost
            if excess <= 0:
                return fewer
    return None


def _without(candidate: Candidate, classes: frozenset[str]) -> Candidate | None:
    need = candidate.need
    if need is None:
        return None
    claims = tuple(_claim_without(claim, classes) for claim in need.claims)
    if claims == need.claims:
        return None
    need = replace(need, claims=claims, shape=(need.shape, tuple(sorted(classes))))
    return candidate._replace(shape=candidate.shape._replace(devices=need.shape), need=need)


def _claim_without(claim: ClaimSeen, classes: frozenset[str]) -> ClaimSeen:
    def narrowed(request: DeviceRequest) -> DeviceRequest:
        """To its other classes or, if it has none, to its later and so usually smaller ways."""
        ways = request.alternatives
        others = tuple(way for way in ways if way.device_class not in classes)
        return replace(request, alternatives=others or ways[1:] or ways)

    requests = tuple(map(narrowed, claim.spec.requests))
    return (
        claim if claim.allocation else replace(claim, spec=replace(claim.spec, requests=requests))
    )
