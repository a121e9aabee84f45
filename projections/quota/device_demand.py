"""How many devices of each class the pods of each share queue have, or wait for."""

from collections.abc import Mapping
from functools import lru_cache

from reckon.events.vgpu import MEMORY_RESOURCE
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import AccountId
from reckon.projections.quota.prices import CLASS_PREFIX
from reckon.projections.sums import Sums

Party = AccountId | None  # None stands for all pods in no share queue.
_COUNTED = CLASS_PREFIX, MEMORY_RESOURCE


class DeviceDemand:
    """A party wants a claim once, however many of its pods name it."""

    def __init__(self) -> None:
        self.totals: dict[Party, Sums[str]] = {}
        self.by_pod: dict[str, tuple[Party, Mapping[ClaimKey, Mapping[str, int]]]] = {}
        self._pods: dict[ClaimKey, dict[str, None]] = {}
        self.claims: dict[tuple[Party, ClaimKey], tuple[int, Mapping[str, int]]] = {}

    def pods_naming(self, claim: ClaimKey) -> list[str]:
        return list(self._pods.get(claim, ()))

    def follow(self, pod: str, party: Party, prices: Mapping[ClaimKey, Mapping[str, int]]) -> bool:
        """Returns whether anything has changed."""
        old_party, old = self.by_pod.get(pod, (party, {}))
        if (old_party, old) == (party, prices):
            return False
        self.by_pod.pop(pod, None)
        for claim in old:
            self.count(old_party, claim, -1)
            del self._pods[claim][pod]
            if not self._pods[claim]:
                del self._pods[claim]
        for claim, price in prices.items():
            self.count(party, claim, 1, price)
            self._pods.setdefault(claim, {})[pod] = None
            self.by_pod[pod] = party, prices
        return True

    def count(
        self, party: Party, claim: ClaimKey, sign: int, price: Mapping[str, int] | None = None
    ) -> None:
        """The latest price of a claim stands for all of its pods."""
        pods, before = self.claims.pop((party, claim), (0, {}))
        total = self.totals.pop(party, None) or Sums()
        total.add(before, -1)
        if pods + sign:
            numbers = before if price is None else _numbers(*price.items())
            self.claims[party, claim] = pods + sign, numbers
            total.add(numbers, 1)
        for name in [name for name, n in total.items() if n <= 0]:
            del total[name]
        if total:
            self.totals[party] = total


@lru_cache(maxsize=4_096)
def _numbers(*price: tuple[str, int]) -> Mapping[str, int]:
    """Like claims share it."""
    return {name: n for name, n in price if name.startswith(_COUNTED)}
