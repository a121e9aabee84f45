"""A local queue's past use: a moving average, sampled at each multiple of an interval.

It is worked out when it is read, from its level at the last change, so it needs no timer.
"""

from collections import Counter
from collections.abc import Mapping
from decimal import Context, Decimal
from functools import lru_cache

from reckon.events.settings import Usage

ONE = 10**9


@lru_cache(maxsize=4_096)
def _remaining(elapsed_ms: int, half_life_ms: int) -> int:
    """Of ONE. In decimal arithmetic, which gives the same digits on every machine."""
    context = Context(prec=24)
    halvings = min(context.divide(elapsed_ms, max(1, half_life_ms)), Decimal(64))
    return int(context.multiply(context.power(Decimal("0.5"), halvings), ONE))


def entry_penalty(usage: Usage, amounts: Mapping[str, int]) -> dict[str, int]:
    """One sample's worth, added at admission so that a burst does not all go to one queue."""
    gain = ONE - _remaining(usage.interval_ms, usage.half_life_ms)
    return {resource: gain * amount for resource, amount in amounts.items()}


def weighed(usage: Usage, levels: Mapping[str, int]) -> int:
    """A core weighs as much as one unit of anything else, unless the settings say otherwise."""
    return sum(
        level * usage.weights_milli.get(resource, 1_000) * (1 if resource == "cpu" else 1_000)
        for resource, level in levels.items()
    )


class Consumption:
    def __init__(self, consumed: Mapping[str, int], now_ms: int) -> None:
        self.sampled = Counter({resource: ONE * n for resource, n in consumed.items()})
        self.using: Mapping[str, int] = {}
        self.changed_ms = now_ms

    def levels(self, usage: Usage, now_ms: int) -> Counter[str]:
        """In billionths."""
        interval_ms = usage.interval_ms
        samples = now_ms // interval_ms - self.changed_ms // interval_ms
        remaining = _remaining(samples * interval_ms, usage.half_life_ms)
        found = Counter({name: level * remaining // ONE for name, level in self.sampled.items()})
        found.update({name: n * (ONE - remaining) for name, n in self.using.items()})
        return +found

    def use(self, usage: Usage, now_ms: int, using: Mapping[str, int]) -> None:
        if using != self.using:
            self.sampled, self.changed_ms = self.levels(usage, now_ms), now_ms
            self.using = using

    def admit(self, usage: Usage, now_ms: int, amounts: Mapping[str, int]) -> None:
        self.sampled, self.changed_ms = self.levels(usage, now_ms), now_ms
        self.sampled.update(entry_penalty(usage, amounts))
