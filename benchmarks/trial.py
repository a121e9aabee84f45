"""What a scenario is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from benchmarks.targets import Target

T = TypeVar("T")
Row = dict[str, float]  # Figures, by the heading of their column.


class Trial(NamedTuple):
    number: int  # From 0, over `--repeat`.
    scale: float
    schedulers: tuple[str, ...]

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def in_turn(self, field: Mapping[str, T], run: Callable[[T], Row]) -> dict[str, Row]:
        """A row for each of the field who is to race. The order alternates between runs."""
        names = [name for name in field if name in self.schedulers]
        if not names:
            raise Skipped(f"only {' and '.join(field)} race in it")
        rows = {name: run(field[name]) for name in names[:: -1 if self.number % 2 else 1]}
        return {name: rows[name] for name in names}


class Skipped(Exception):
    """The scenario needs something that is not on this machine, or was not asked for."""


class Result(NamedTuple):
    title: str
    rows: dict[str, Row]
    method: str = ""  # How it was measured; printed once, however many scenarios share it.
    targets: Sequence[Target] = ()  # The same ones, in the same order, in every run.
