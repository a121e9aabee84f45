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
        return Counter(self.level_at(now_ms))

    def level_at(self, now_ms: int) -> dict[Key, int]:
        level, elapsed_ms = dict(self.level), now_ms - self.changed_ms
        for key, amount in self.using.items() if elapsed_ms else ():
            level[key] = level.get(key, 0) + amount * elapsed_ms
        return level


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
        taken = accounts[id].charged[Use.TAKEN].items() if id in accounts else ()
        using = {key: amount for key, amount in taken if amount > 0}
        last = totals.get(id) or Total({}, {}, now_ms)
        if id.kind is not QueueKind.COHORT and using != last.using:
            totals[id] = Total(last.level_at(now_ms), using, now_ms)
