"""What a scenario is meant to reach, and whether it did."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple


class Target(NamedTuple):
    """One run's figure, beside its limits. Make it with `at_least` or `at_most`."""

    name: str
    figure: float
    unit: str  # Written straight after a number: "x", "%", " GiB".
    required: float | None
    aim: float | None
    less_is_better: bool

    def meets(self, limit: float) -> bool:
        return self.figure <= limit if self.less_is_better else self.figure >= limit


def at_least(
    name: str, figure: float, unit: str, required: float | None = None, aim: float | None = None
) -> Target:
    return Target(name, figure, unit, required, aim, less_is_better=False)


def at_most(
    name: str, figure: float, unit: str, required: float | None = None, aim: float | None = None
) -> Target:
    return Target(name, figure, unit, required, aim, less_is_better=True)


def medians(runs: Sequence[Sequence[Target]]) -> list[Target]:
    """A ratio is taken within its run first, so that a slow spell of the machine cancels out."""
    return [
        same[0]._replace(figure=median(each.figure for each in same))
        for same in zip(*runs, strict=True)
    ]
