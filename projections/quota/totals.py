"""What each queue has used since the log began. Snapshots carry it, so it survives pruning."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from reckon.events.decisions import QueueKind
from reckon.projections.quota.accounts import Account, AccountId, Key, Use


class Total(NamedTuple):
    """Worked out when it is read, from its level at the last change, so it needs no timer."""

    level: Mapping[Key, int]  # Amounts times milliseconds.
    using: Mapping[Key, int]
    changed_ms: int

    def by(self, now_ms: int) -> Counter[Key]:
        total = Counter(self.level)
        total.update({key: n * (now_ms - self.changed_ms) for key, n in self.using.items()})
        return +total


def follow_totals(
    totals: dict[AccountId, Total],
    accounts: Mapping[AccountId, Account],
    changed: Iterable[AccountId],
    now_ms: int,
) -> None:
    """A deleted queue keeps its total. Local queues, which come and go with teams, have none."""
    ids = {id for id in changed if id.kind in (QueueKind.SHARE, QueueKind.QUOTA)}
    above = {each.id for id in ids & accounts.keys() for each in accounts[id].path()}
    for id in ids | above:
        using = +accounts[id].charged[Use.TAKEN] if id in accounts else {}
        last = totals.get(id) or Total({}, {}, now_ms)
        if id.kind is not QueueKind.COHORT and dict(using) != last.using:
            totals[id] = Total(last.by(now_ms), dict(using), now_ms)
