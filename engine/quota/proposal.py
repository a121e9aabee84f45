"""What a waiting ticket could be given now: flavors, counts and seats, and at whose cost.

Its full size is tried first, with evictions if it may; only then smaller sizes. A flavor that has
the quota but not the nodes is passed over for the next.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from reckon.engine import topology
from reckon.engine.admission import LARGEST_GANG
from reckon.engine.eviction.claim import tree_of
from reckon.engine.eviction.planner import Fitting, Goal, Plan, plan
from reckon.engine.quota.checks import fit_waived, required_checks
from reckon.engine.quota.flavors import Choice, Chooser, Mode
from reckon.engine.quota.metering import Meter, place_metered
from reckon.engine.quota.stand_ins import pod_set_of, refuse_stand_ins, stand_ins
from reckon.engine.quota.tariff import Tariff
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.events.queues import QuotaQueueSeen
from reckon.events.reasons import Cause, Reason
from reckon.events.values import Labels, Resources
from reckon.events.workloads import Admission, Assignment
from reckon.projections.demand import Candidate
from reckon.projections.quota.accounts import Charge
from reckon.projections.tickets import Ask
from reckon.projections.workloads import Shortfall, Workload

FLAVOR_SETS = 16  # How many are tried on nodes.

Counts = Mapping[Ask, int]


class Proposal(NamedTuple):
    counts: Counts
    choice: Choice
    fitting: Fitting
    plan: Plan | None = None  # What must go first.
    unchecked: str = ""


class Refusal(NamedTuple):
    reason: Reason
    choice: Choice | None = None  # The flavors that it has a right to, if only there were victims.


class Proposer:
    def __init__(self, trial: Trial, workload: Workload, queue: QuotaQueueSeen) -> None:
        assert workload.ticket is not None
        self._trial = trial
        self._cluster = trial.cluster
        self._workload = workload
        self._ticket = workload.ticket
        self._queue = queue
        self.chooser = Chooser(trial, workload, queue)
        self._tariff = Tariff(trial.cluster, workload.namespace, self.chooser.groups)
        self._prices = {ask: self._tariff.for_requests(ask) for ask in self._ticket.asks}

    def propose(self) -> Proposal | Refusal:
        """Leaves the trial as it was."""
        full = self._at(self._counts(0))
        slack = sum(ask.count - ask.least for ask in self._ticket.asks)
        if isinstance(full, Proposal) or not slack:
            return full
        tried: dict[int, Proposal | Refusal] = {}

        def works(cut: int) -> bool:
            tried[cut] = self._at(self._counts(cut))
            return isinstance(tried[cut], Proposal)

        cut = bisect_left(range(slack + 1), True, lo=1, key=works)
        return tried.get(cut) or full._replace(reason=_reason(tried[slack]))

    def patient_goal(self) -> Goal | None:
        """Its smallest size, in the first flavors that could ever have it."""
        counts = {ask: ask.least for ask in self._ticket.asks}
        choice = self.chooser.choose(self._wants(counts, certain=False), set(), patient=True)
        if isinstance(choice, Reason):
            return None
        if self._waived(choice):
            return Goal(choice.amounts, self.chooser.affords)
        return None if refuse_stand_ins(self._cluster, self._ticket) else self._goal(counts, choice)

    def admission(self, proposal: Proposal) -> Admission:
        return Admission(self._queue.name, tuple(self._assignments(proposal)))

    def checks(self, choice: Choice) -> tuple[str, ...]:
        return required_checks(self._queue, {flavor for flavor, _ in choice.amounts})

    def _counts(self, cut: int) -> Counts:
        """With `cut` pods fewer in all, taken from each pod set in proportion to its slack."""
        slack = sum(ask.count - ask.least for ask in self._ticket.asks) or 1
        return {
            ask: ask.count - (ask.count - ask.least) * cut // slack for ask in self._ticket.asks
        }

    def _wants(self, counts: Counts, *, certain: bool) -> dict[Ask, Counter[str]]:
        return {
            ask: Counter({name: count * n for name, n in self._prices[ask].items()})
            + Counter(self._tariff.estimate(ask, count, certain=certain))
            for ask, count in counts.items()
        }

    def _at(self, counts: Counts) -> Proposal | Refusal:
        barred: set[tuple[str, str]] = set()
        crowded: list[Choice] = []  # They have the quota. Evicting might make the room.
        first: Refusal | None = None
        for _ in range(FLAVOR_SETS):
            choice = self._choose(counts, barred)
            if isinstance(choice, Reason) or choice.grade.mode is Mode.NO_VICTIMS:
                first = first or _refusal(choice)
                break
            found = self._outright(counts, choice)
            if isinstance(found, Proposal):
                return found
            first = first or Refusal(found, choice if choice.lack else None)
            crowded.append(choice)
            if choice.lack or self._queue.fungibility.settle_for_preemption:
                if proposal := self._by_evicting(counts, crowded):
                    return proposal
                crowded = []
            if self._waived(choice) or not (culprit := self._culprit(counts, choice, barred)):
                break
            barred.add(culprit)
        assert first is not None
        return self._by_evicting(counts, crowded) or first

    def _choose(self, counts: Counts, barred: set[tuple[str, str]]) -> Choice | Reason:
        """Claims that will not be tried on devices are charged for their first choices."""
        choice = self.chooser.choose(self._wants(counts, certain=True), barred)
        has_claims = any(ask.pod_set.claims for ask in counts)
        if has_claims and isinstance(choice, Choice) and self._waived(choice):
            return self.chooser.choose(self._wants(counts, certain=False), barred)
        return choice

    def _outright(self, counts: Counts, choice: Choice) -> Proposal | Reason:
        if choice.lack:
            return choice.lack
        if unchecked := self._waived(choice):
            return Proposal(counts, choice, Fitting((), choice.amounts), unchecked=unchecked)
        start = len(self._trial.placements)
        found = self._place(counts, choice)
        self._trial.roll_back(start)
        return found if isinstance(found, Reason) else Proposal(counts, choice, found)

    def _by_evicting(self, counts: Counts, choices: Sequence[Choice]) -> Proposal | None:
        for choice in choices:
            unchecked = self._waived(choice)
            goal = (
                Goal(choice.amounts, self.chooser.affords)
                if unchecked
                else self._goal(counts, choice)
            )
            contested = choice.contested or set(choice.amounts)  # If it lacks only nodes.
            if found := plan(self._trial, self.chooser.rules(choice.amounts, contested), goal):
                return Proposal(counts, choice, found.fitting, found, unchecked)
        return None

    def _goal(self, counts: Counts, choice: Choice) -> Goal:
        def fit() -> Fitting | None:
            found = self._place(counts, choice)
            return None if isinstance(found, Reason) else found

        return Goal(choice.amounts, self.chooser.affords, fit)

    def _place(self, counts: Counts, choice: Choice) -> Fitting | Reason:
        cluster, total = self._cluster, sum(counts.values())
        if total > LARGEST_GANG:
            return Reason(Cause.TOO_LARGE, needed=total, found=LARGEST_GANG)
        if reason := refuse_stand_ins(cluster, self._ticket):
            return reason
        candidates = [
            candidate
            for ask, count in counts.items()
            for candidate in stand_ins(cluster, self._ticket, ask, count, choice.flavors[ask.name])
        ]
        short = Shortfall(total, tuple(sorted((ask.name, n) for ask, n in counts.items() if n)))

        def place(pods: Sequence[Candidate]) -> Reason | None:
            return (
                topology.place_minimum(self._trial, self._workload, pods, short) if pods else None
            )

        meter = Meter(partial(self._price, choice), self.chooser.lack, self._tariff.classes)
        return place_metered(self._trial, candidates, place, meter)

    def _price(self, choice: Choice, placement: Placement) -> Iterator[Charge]:
        account = self.chooser.account.id
        ask = next(ask for ask in self._prices if ask.name == pod_set_of(placement.pod.name))
        for claim, price in ((None, self._prices[ask]), *self._tariff.for_grants(placement)):
            amounts = {(self._flavor(choice, ask, name), name): n for name, n in price.items()}
            yield Charge(account, amounts, claim=claim)

    def _flavor(self, choice: Choice, ask: Ask, resource: str) -> str:
        """A device that was not certain to be charged has no flavor yet. It gets that of its
        resource group, or else the first that does not tie it to other nodes."""
        group, chosen = self.chooser.groups.get(resource), choice.flavors[ask.name]
        if group is None:
            return ""
        if flavor := next((chosen[name] for name in group.resources if name in chosen), ""):
            return flavor
        usable = filter(
            None, map(self._cluster.queues.flavors.get, self.chooser.usable(resource, ask))
        )
        return next((each.name for each in usable if not each.labels), "")

    def _culprit(
        self, counts: Counts, choice: Choice, barred: set[tuple[str, str]]
    ) -> tuple[str, str] | None:
        """A pod set that finds no room, with a flavor of it that has an alternative."""
        start, suspects = len(self._trial.placements), list(counts)
        for ask in counts if len(counts) > 1 else ():
            alone = self._place({ask: counts[ask]}, choice)
            self._trial.roll_back(start)
            if isinstance(alone, Reason):
                suspects = [ask]
                break
        for ask in reversed(suspects):
            for resource, flavor in choice.flavors[ask.name].items():
                if any(
                    (ask.name, other) not in barred
                    for other in self.chooser.usable(resource, ask)
                    if other != flavor
                ):
                    return ask.name, flavor
        return None

    def _waived(self, choice: Choice) -> str:
        if self._ticket.seen.owner is None:
            return "it has no owner, and is quota alone"
        flavors = sorted({flavor for flavor, _ in choice.amounts})
        return fit_waived(self._cluster, flavors, self.checks(choice))

    def _assignments(self, proposal: Proposal) -> Iterator[Assignment]:
        choice, paid = proposal.choice, set[object]()
        wants = self._wants(proposal.counts, certain=False)
        for ask, count in proposal.counts.items():
            usage = Counter(
                {(choice.flavors[ask.name][r], r): n for r, n in wants[ask].items()}
                if proposal.unchecked
                else {}
            )
            own = [p for p in proposal.fitting.placements if pod_set_of(p.pod.name) == ask.name]
            for charge in (charge for each in own for charge in self._price(choice, each)):
                if charge.claim is None or charge.claim not in paid:
                    paid.add(charge.claim)
                    usage.update(charge.amounts)
            tree = tree_of(self._cluster, [flavor for flavor, _ in usage]) if own else ""
            yield Assignment(
                ask.name,
                count,
                Labels(sorted((resource, flavor) for flavor, resource in usage)),
                Resources(sorted((resource, n) for (_, resource), n in usage.items())),
                topology.assignment(self._cluster, tree, [p.node for p in own]) if tree else None,
            )


def _refusal(choice: Choice | Reason) -> Refusal:
    if isinstance(choice, Reason):
        return Refusal(choice)
    assert choice.lack is not None
    return Refusal(choice.lack, choice)


def _reason(answer: Proposal | Refusal) -> Reason:
    assert isinstance(answer, Refusal)
    return answer.reason
