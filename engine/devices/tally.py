"""What a search has handed out so far, and how many steps it has left."""

from dataclasses import dataclass, field

from reckon.engine.devices.screening import DeviceCandidate
from reckon.projections.devices.catalog import Costs, Gauge, Offer

STEP_BUDGET = 200_000
"""For one pod on one node. A step is one look at one device, and takes a few microseconds.

Answers depend on it, so changing it changes the engine's version.
"""
UNLIMITED = 2**62


class OutOfStepsError(Exception):
    pass


@dataclass(slots=True)
class Budget:
    left: int = STEP_BUDGET

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise OutOfStepsError


@dataclass(slots=True)
class Tally:
    """Lies over the projection's gauges, which a search must not change. Never changed itself."""

    spent: dict[Gauge, int] = field(default_factory=dict)
    opened: frozenset[Offer] = frozenset()

    def left(self, gauge: Gauge) -> int:
        return gauge.limit - gauge.used - self.spent.get(gauge, 0)

    def is_open(self, offer: Offer) -> bool:
        return offer.in_use or offer in self.opened

    def opening(self, offer: Offer) -> Costs:
        """Counters are charged once for a device, however many share it."""
        return () if not offer.counters or self.is_open(offer) else offer.counters

    def affords(self, candidate: DeviceCandidate) -> bool:
        for gauge, amount in candidate.shares + self.opening(candidate.offer):
            if amount > self.left(gauge):
                return False
        return True

    def after(self, candidate: DeviceCandidate) -> "Tally":
        spent = dict(self.spent)
        for gauge, amount in candidate.shares + self.opening(candidate.offer):
            spent[gauge] = spent.get(gauge, 0) + amount
        return Tally(spent, self.opened | {candidate.offer})
