"""What is left of a ticket's admission for the claims of its real pods.

A template can be changed after it was charged for. Its claims get no more than was admitted.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from reckon.engine.quota.metering import Meter
from reckon.engine.quota.tariff import Tariff
from reckon.events.decisions import Placement, QueueKind, Seat
from reckon.events.reasons import Cause, Reason
from reckon.events.workloads import Admission
from reckon.projections.cluster import Cluster
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import Charge, Key
from reckon.projections.quota.prices import claim_price
from reckon.projections.workloads import ACTIVE, Workload


class Allowance:
    def __init__(self, cluster: Cluster, workload: Workload, admission: Admission) -> None:
        assert workload.account is not None
        self._cluster = cluster
        self._account = workload.account
        queue = cluster.queues.quotas.get(admission.queue)
        covered = [name for group in queue.groups for name in group.resources] if queue else []
        self._shared = workload.account.kind is QueueKind.SHARE
        if self._shared:  # A guest, at a share queue's prices.
            covered = [name for each in admission.assignments for name in each.usage]
        self._tariff = Tariff(cluster, workload.namespace, covered)
        self._left: Counter[str] = Counter()
        self._paid: set[ClaimKey] = set()
        for assignment in admission.assignments:
            self._left.update(assignment.usage)
        for pod in workload.in_stage(*ACTIVE):
            if pod.placement:
                self.spend(pod.placement)
            for claim in (
                each for each in cluster.books.devices.claims_of(pod) if not each.extended
            ):
                price = self._tariff.for_devices(claim_price(cluster.devices, claim))
                self._pay((claim.namespace, claim.name), price)

    @property
    def meter(self) -> Meter:
        return Meter(self._price, self._shortage, self._tariff.classes)

    def spend(self, placement: Placement) -> None:
        for claim, price in self._tariff.for_grants(placement):
            self._pay(claim, price)

    def set_aside(self, seats: Iterable[Seat], sign: int = 1) -> None:
        """Keep (1) or free (-1) what these were admitted with. Otherwise an early pod could take a
        dearer choice than its seat had, and leave too little for the rest of its gang."""
        for claim, price in (each for seat in seats for each in self._tariff.for_grants(seat)):
            if claim not in self._paid:
                self._left.subtract({name: sign * n for name, n in price.items()})

    def _pay(self, claim: ClaimKey, price: Mapping[str, int]) -> None:
        if claim not in self._paid:
            self._paid.add(claim)
            self._left.subtract(price)

    def _price(self, placement: Placement) -> Iterator[Charge]:
        for claim, price in self._tariff.for_grants(placement):
            if claim not in self._paid:
                amounts = {("", name): n for name, n in price.items()}
                yield Charge(self._account, amounts, claim=claim)

    def _shortage(self, amounts: Mapping[Key, int]) -> Reason | None:
        for (_, name), amount in amounts.items():
            if amount > self._left[name] and (name in self._left or not self._shared):
                return Reason(Cause.NOT_GRANTED, name, amount, max(0, self._left[name]))
        return None
