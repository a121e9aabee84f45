"""How much of what its cohort can lend an account has borrowed, for its weight."""

from collections import Counter
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from reckon.events.values import LARGEST
from reckon.projections.quota.accounts import Account


class Share(NamedTuple):
    """Lower goes first. Whoever borrows with no weight comes after all who have one."""

    weightless: bool
    ratio: Fraction

    @property
    def rounded(self) -> int:
        return LARGEST if self.weightless else min(LARGEST, ceil(1_000 * self.ratio))


NOTHING = Share(False, Fraction(0))


def borrowed(account: Account) -> Counter[str]:
    """By resource, over all flavors."""
    found: Counter[str] = Counter()
    for key, quota in account.quota.items() if account.parent else ():
        if account.used[key] > quota:
            found[key[1]] += account.used[key] - quota
    return found


def weighted_share(account: Account) -> Share:
    """That of the resource of which it has borrowed most."""
    amounts = borrowed(account)
    if not amounts or account.parent is None:
        return NOTHING
    lendable: Counter[str] = Counter()
    for key in account.root.quota:
        if key[1] in amounts:
            lendable[key[1]] += account.parent.ceiling(key)
    ratio = max((Fraction(amounts[name], n) for name, n in lendable.items() if n > 0), default=0)
    if not ratio:
        return NOTHING
    if not account.weight_milli:
        return Share(True, Fraction(ratio))
    return Share(False, ratio * Fraction(1_000, account.weight_milli))
