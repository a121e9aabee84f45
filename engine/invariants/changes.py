"""A round's decisions for one cluster, by kind."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from reckon.events.decisions import (
    Decision,
    Dispatched,
    Evicted,
    Held,
    Placed,
    Placement,
    QuotaGranted,
    Released,
)
from reckon.events.values import Ref
from reckon.projections.quota.accounts import AccountId


class Changes(NamedTuple):
    placed: list[Placed]
    granted: list[QuotaGranted]  # Guests too.
    evicted: list[Evicted]
    held: list[Held]  # Not those that only end a hold.
    released: list[Released]
    abroad: Sequence[tuple[Held, AccountId | None]] = ()  # Other clusters' that await this one's.

    @classmethod
    def of(cls, decisions: Sequence[Decision]) -> Self:
        return cls(
            [each for each in decisions if isinstance(each, Placed)],
            list(filter(None, map(_as_grant, decisions))),
            [each for each in decisions if isinstance(each, Evicted)],
            [each for each in decisions if isinstance(each, Held) and each.awaited],
            [each for each in decisions if isinstance(each, Released)],
        )

    @property
    def placements(self) -> list[Placement]:
        return [placement for decision in self.placed for placement in decision.placements]


def _as_grant(decision: Decision) -> QuotaGranted | None:
    if isinstance(decision, Dispatched) and (guest := decision.guest).admission:
        about = decision.cluster, decision.workload, Ref(guest.uid, guest.namespace, guest.name)
        return QuotaGranted(*about, 0, guest.admission, decision.seats, decision.unchecked)
    return decision if isinstance(decision, QuotaGranted) else None
