"""What a ticket would be charged: before it is tried on nodes, and by what its pods got there."""

from collections import Counter
from collections.abc import Iterator, Mapping

from reckon.engine import topology
from reckon.engine.eviction.claim import tree_of
from reckon.engine.eviction.planner import Fitting
from reckon.engine.quota.flavors import Choice, Chooser
from reckon.engine.quota.metering import Meter
from reckon.engine.quota.stand_ins import pod_set_of
from reckon.engine.quota.tariff import Tariff
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.events.values import Labels, Resources
from reckon.events.workloads import Assignment
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import Charge, Key
from reckon.projections.tickets import Ask, Ticket

Counts = Mapping[Ask, int]


class Bill:
    def __init__(self, trial: Trial, ticket: Ticket, chooser: Chooser) -> None:
        self._cluster = trial.cluster
        self._stock = trial.stock
        self._chooser = chooser
        self._tariff = Tariff(trial.cluster, ticket.seen.namespace, chooser.groups)
        self._asks = {ask.name: ask for ask in ticket.asks}
        self._per_pod = {ask.name: self._tariff.for_requests(ask) for ask in ticket.asks}

    def least(self, counts: Counts) -> dict[Ask, Counter[str]]:
        """Whichever devices its claims get."""
        return {
            ask: self._requests(ask, count) + self._tariff.least_for_claims(ask, count)
            for ask, count in counts.items()
        }

    def estimate(self, counts: Counts) -> dict[Ask, Counter[str]]:
        """Where its claims are not tried on devices."""
        stock, paid = self._stock, set[str]()
        return {
            ask: self._requests(ask, count) + self._tariff.estimate_claims(stock, ask, count, paid)
            for ask, count in counts.items()
        }

    def meter(self, choice: Choice) -> Meter:
        """For its stand-ins."""
        lack, classes = self._chooser.lack, self._tariff.classes
        return Meter(lambda placement: self._price(choice, placement), lack, classes)

    def estimated_assignments(self, counts: Counts, choice: Choice) -> Iterator[Assignment]:
        for ask, wanted in self.estimate(counts).items():
            usage = {(choice.flavors[ask.name][name], name): n for name, n in wanted.items()}
            yield self._assignment(ask, counts[ask], usage, [])

    def assignments(self, counts: Counts, choice: Choice, fitting: Fitting) -> Iterator[Assignment]:
        """A claim that pod sets share is charged to the first of them."""
        paid: set[ClaimKey | None] = set()
        for ask, count in counts.items():
            own = [each for each in fitting.placements if pod_set_of(each.pod.name) == ask.name]
            usage: Counter[Key] = Counter()
            for charge in (charge for each in own for charge in self._price(choice, each)):
                if charge.claim is None or charge.claim not in paid:
                    paid.add(charge.claim)
                    usage.update(charge.amounts)
            yield self._assignment(ask, count, usage, [each.node for each in own])

    def _requests(self, ask: Ask, count: int) -> Counter[str]:
        return Counter({name: count * n for name, n in self._per_pod[ask.name].items()})

    def _assignment(
        self, ask: Ask, count: int, usage: Mapping[Key, int], nodes: list[str]
    ) -> Assignment:
        tree = tree_of(self._cluster, [flavor for flavor, _ in usage]) if nodes else ""
        return Assignment(
            ask.name,
            count,
            Labels(sorted((resource, flavor) for flavor, resource in usage)),
            Resources(sorted((resource, n) for (_, resource), n in usage.items())),
            topology.assignment(self._cluster, tree, nodes) if tree else None,
        )

    def _price(self, choice: Choice, placement: Placement) -> Iterator[Charge]:
        ask = self._asks[pod_set_of(placement.pod.name)]
        for claim, price in ((None, self._per_pod[ask.name]), *self._tariff.for_grants(placement)):
            amounts = {(self._flavor(choice, ask, name), name): n for name, n in price.items()}
            yield Charge(self._chooser.account.id, amounts, claim=claim)

    def _flavor(self, choice: Choice, ask: Ask, resource: str) -> str:
        """A device that was not certain to be charged has no flavor yet. It gets that of its
        resource group, or else the first that does not tie it to other nodes."""
        group, chosen = self._chooser.groups.get(resource), choice.flavors[ask.name]
        if group is None:
            return ""
        if flavor := next((chosen[name] for name in group.resources if name in chosen), ""):
            return flavor
        usable = map(self._cluster.queues.flavors.get, self._chooser.usable(resource, ask))
        return next((each.name for each in usable if each and not each.labels), "")
