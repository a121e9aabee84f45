"""A round's decisions for one cluster, by kind."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from reckon.events.decisions import (
    Decision,
    Evicted,
    Held,
    Placed,
    Placement,
    QuotaGranted,
    Released,
)


class Changes(NamedTuple):
    placed: list[Placed]
    granted: list[QuotaGranted]
    evicted: list[Evicted]
    held: list[Held]  # Not those that only end a hold.
    released: list[Released]

    @classmethod
    def of(cls, decisions: Sequence[Decision]) -> Self:
        return cls(
            [each for each in decisions if isinstance(each, Placed)],
            [each for each in decisions if isinstance(each, QuotaGranted)],
            [each for each in decisions if isinstance(each, Evicted)],
            [each for each in decisions if isinstance(each, Held) and each.awaited],
            [each for each in decisions if isinstance(each, Released)],
        )

    @property
    def placements(self) -> list[Placement]:
        return [placement for decision in self.placed for placement in decision.placements]
