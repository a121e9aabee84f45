"""Amounts as accounts key them, by flavor and resource, and as events and people state them."""

from collections import Counter
from collections.abc import Mapping

from reckon.events.queues import Amounts
from reckon.events.values import LARGEST, Resources
from reckon.projections.quota.accounts import Key


def by_resource(amounts: Mapping[Key, int]) -> Counter[str]:
    total: Counter[str] = Counter()
    for (_, resource), amount in amounts.items():
        total[resource] += amount
    return +total


def by_flavor(amounts: Mapping[Key, int]) -> tuple[Amounts, ...]:
    flavors: dict[str, dict[str, int]] = {}
    for (flavor, resource), amount in sorted(amounts.items()):
        flavors.setdefault(flavor, {})[resource] = min(amount, LARGEST)
    return tuple(Amounts(flavor, Resources(each)) for flavor, each in flavors.items())


def by_key(amounts: tuple[Amounts, ...]) -> dict[Key, int]:
    return {(each.flavor, name): n for each in amounts for name, n in each.resources.items()}
