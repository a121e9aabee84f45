"""What a ticket would be charged: before it is tried on nodes, and by what its pods got there."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from reckon.engine import topology
from reckon.engine.eviction.claim import tree_of
from reckon.engine.eviction.planner import Fitting
from reckon.engine.quota.flavors import Choice, Chooser
from reckon.engine.quota.metering import Meter, total_of
from reckon.engine.quota.stand_ins import pod_set_of
from reckon.engine.quota.tariff import Tariff
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.events.values import Labels, Resources
from reckon.events.workloads import Assignment
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import Charge, Key
from reckon.projections.sums import Sums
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
            if ask.templates
            else self._requests(ask, count)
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
        return Meter(self._pricing(choice), self._chooser.lack, self._tariff.classes)

    def estimated_assignments(self, counts: Counts, choice: Choice) -> Iterator[Assignment]:
        for ask, wanted in self.estimate(counts).items():
            usage = {(choice.flavors[ask.name][name], name): n for name, n in wanted.items()}
            yield self._assignment(ask, counts[ask], usage, [])

    def assignments(self, counts: Counts, choice: Choice, fitting: Fitting) -> Iterator[Assignment]:
        """A claim that pod sets share is charged to the first of them."""
        paid, price = set[ClaimKey | None](), self._pricing(choice)
        for ask, count in counts.items():
            own = [each for each in fitting.placements if pod_set_of(each.pod.name) == ask.name]
            parts = []
            for charge in (charge for each in own for charge in price(each)):
                if charge.claim is None or charge.claim not in paid:
                    paid.add(charge.claim)
                    parts.append(charge.amounts)
            usage = total_of(parts)
            yield self._assignment(ask, count, usage, [each.node for each in own])

    def _requests(self, ask: Ask, count: int) -> Counter[str]:
        per_pod = self._per_pod[ask.name].items() if count else ()
        requests: Counter[str] = Sums({name: count * n for name, n in per_pod})
        return requests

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

    def _pricing(self, choice: Choice) -> Callable[[Placement], list[Charge]]:
        for_requests: dict[str, Charge] = {}

        def charge(name: str, price: Mapping[str, int], claim: ClaimKey | None = None) -> Charge:
            ask = self._asks[name]
            amounts = {(self._flavor(choice, ask, each), each): n for each, n in price.items()}
            return Charge(self._chooser.account.id, amounts, claim=claim)

        def price(placement: Placement) -> list[Charge]:
            name = pod_set_of(placement.pod.name)
            if name not in for_requests:
                for_requests[name] = charge(name, self._per_pod[name])
            grants = self._tariff.for_grants(placement) if placement.claims else ()
            return [for_requests[name], *(charge(name, cost, claim) for claim, cost in grants)]

        return price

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
