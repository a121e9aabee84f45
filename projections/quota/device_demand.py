"""How many devices of each class the pods of each share queue have, or wait for."""

from collections import Counter
from collections.abc import Mapping

from reckon.events.vgpu import MEMORY_RESOURCE
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import AccountId
from reckon.projections.quota.prices import CLASS_PREFIX

Party = AccountId | None  # None stands for all pods in no share queue.
_COUNTED = CLASS_PREFIX, MEMORY_RESOURCE


class DeviceDemand:
    """A party wants a claim once, however many of its pods name it."""

    def __init__(self) -> None:
        self.totals: dict[Party, Counter[str]] = {}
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
        total = self.totals.pop(party, Counter())
        total.subtract(before)
        if pods + sign:
            latest = before if price is None else price
            numbers = {name: n for name, n in latest.items() if name.startswith(_COUNTED)}
            self.claims[party, claim] = pods + sign, numbers
            total.update(numbers)
        if total := +total:
            self.totals[party] = total
