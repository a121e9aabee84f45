"""What a scenario is given, and what it gives back."""

from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.targets import Target


class Trial(NamedTuple):
    number: int  # From 0, over `--repeat`.
    scale: float
    schedulers: tuple[str, ...]

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))


class Skipped(Exception):
    """The scenario needs something that is not on this machine."""


class Result(NamedTuple):
    title: str
    rows: dict[str, dict[str, float]]  # Figures by row, then by column heading.
    method: str = ""  # How it was measured; printed once, however many scenarios share it.
    targets: Sequence[Target] = ()  # The same ones, in the same order, in every run.
