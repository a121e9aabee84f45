"""What a waiting ticket could be given now: flavors, counts and seats, and at whose cost.

Its full size is tried first, with evictions if it may; only then smaller sizes. A flavor that has
the quota but not the nodes is passed over for the next.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from reckon.engine.eviction.planner import Fitting, Goal, Plan, Rule, plan
from reckon.engine.quota.bill import Bill, Counts
from reckon.engine.quota.checks import fit_waived, required_checks
from reckon.engine.quota.flavors import Choice, Chooser, Mode
from reckon.engine.quota.rehearsal import Rehearsal
from reckon.engine.quota.stand_ins import is_for_others, refuse_stand_ins
from reckon.engine.quota.succession import barred_flavors, with_carried
from reckon.engine.trial import Trial
from reckon.events.queues import QuotaQueueSeen
from reckon.events.reasons import Reason
from reckon.events.workloads import Admission
from reckon.projections.node_waits import awaits_nodes
from reckon.projections.quota.accounts import Key
from reckon.projections.tickets import Ask
from reckon.projections.workloads import Workload

FLAVOR_SETS = 16  # How many are tried on nodes.


class Proposal(NamedTuple):
    counts: Counts
    choice: Choice
    fitting: Fitting
    plan: Plan | None = None  # What must go first.
    unchecked: str = ""
    sketched: bool = False  # It is sure to fit on nodes, and has not been given any.


class Refusal(NamedTuple):
    reason: Reason
    choice: Choice | None = None  # The flavors that it has a right to, if only there were victims.


class Contest(NamedTuple):
    """What it needs in one cluster, and whom it may evict for the quota in another."""

    counts: Counts
    choice: Choice
    goal: Goal
    rules: Sequence[Rule]


class Manner(NamedTuple):
    """A hub's job tries the gentler ways in all members, before the others in any."""

    evicts: bool = True
    waives: bool = True  # It need not fit, where nodes come on demand.
    whole: bool = False  # No smaller size is tried.
    sketches: bool = False
    last_call: bool = False  # These two only matter in a share queue.
    due: bool = False


def at_largest(
    asks: Sequence[Ask], at: Callable[[Counts], Proposal | Refusal], *, whole: bool = False
) -> Proposal | Refusal:
    """Pods are taken from each pod set in proportion to its slack."""
    slack = sum(ask.count - ask.least for ask in asks)
    tried: dict[int, Proposal | Refusal] = {}

    def works(cut: int) -> bool:
        counts = {ask: ask.count - (ask.count - ask.least) * cut // (slack or 1) for ask in asks}
        tried[cut] = at(counts)
        return isinstance(tried[cut], Proposal)

    if works(0) or whole or not slack:
        return tried[0]
    cut = bisect_left(range(slack + 1), True, lo=1, key=works)
    return tried.get(cut) or _refused(tried[0])._replace(reason=_refused(tried[slack]).reason)


class Proposer:
    def __init__(
        self, trial: Trial, workload: Workload, queue: QuotaQueueSeen, manner: Manner | None = None
    ) -> None:
        assert workload.ticket is not None
        self._trial = trial
        self._cluster = trial.cluster
        self._workload = workload
        self._ticket = workload.ticket
        self._queue = queue
        self._awaits_nodes = awaits_nodes(trial.cluster, workload)
        self._manner = manner or Manner()
        self.chooser = Chooser(trial, workload, queue, evicts=self._manner.evicts)
        self._bill = Bill(trial, self._ticket, self.chooser)
        self._rehearsal = Rehearsal(trial, workload, self.chooser, self._bill)

    def propose(self) -> Proposal | Refusal:
        """Leaves the trial as it was."""
        return at_largest(self._ticket.asks, self._at, whole=self._manner.whole)

    def patient_goal(self) -> Goal | None:
        found = self._patiently()
        return self._goal(*found) if found else None

    def contest(self, other: Trial) -> Contest | None:
        if (found := self._patiently()) is None:
            return None
        counts, choice = found
        rules = Chooser(other, self._workload, self._queue).rules(choice.amounts, choice.contested)
        return Contest(counts, choice, self._goal(counts, choice), rules)

    def _patiently(self) -> tuple[Counts, Choice] | None:
        """Its smallest size, in the first flavors that could ever have it."""
        counts = {ask: ask.least for ask in self._ticket.asks}
        barred = barred_flavors(self._ticket, self._queue)
        choice = self.chooser.choose(self._bill.estimate(counts), barred, patient=True)
        if isinstance(choice, Reason):
            return None
        hopeless = not self._waived(choice) and refuse_stand_ins(self._cluster, self._ticket)
        return None if hopeless else (counts, choice)

    def admission(self, proposal: Proposal) -> Admission:
        counts, choice = proposal.counts, proposal.choice
        if proposal.unchecked:
            assignments = self._bill.estimated_assignments(counts, choice)
        else:
            assignments = self._bill.assignments(counts, choice, proposal.fitting)
        return Admission(self._queue.name, tuple(with_carried(self._ticket, assignments)))

    def checks(self, choice: Choice) -> tuple[str, ...]:
        return required_checks(self._queue, {flavor for flavor, _ in choice.amounts})

    def _at(self, counts: Counts) -> Proposal | Refusal:
        barred = barred_flavors(self._ticket, self._queue)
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
            if self._waived(choice):
                break
            if not (culprit := self._rehearsal.culprit(counts, choice, barred)):
                break
            barred.add(culprit)
        assert first is not None
        return self._by_evicting(counts, crowded) or first

    def _choose(self, counts: Counts, barred: set[tuple[str, str]]) -> Choice | Reason:
        """Claims that will not be tried on devices are charged by an estimate."""
        choice = self.chooser.choose(self._bill.least(counts), barred)
        has_claims = any(ask.pod_set.claims for ask in counts)
        if has_claims and isinstance(choice, Choice) and self._waived(choice):
            return self.chooser.choose(self._bill.estimate(counts), barred)
        return choice

    def _outright(self, counts: Counts, choice: Choice) -> Proposal | Reason:
        if choice.lack:
            return choice.lack
        if unchecked := self._waived(choice):
            return Proposal(counts, choice, Fitting((), choice.amounts), unchecked=unchecked)
        if self._manner.sketches and self._rehearsal.is_sure(counts, choice):
            return Proposal(counts, choice, Fitting((), choice.amounts), sketched=True)
        found = self._rehearsal.fit(counts, choice)
        return found if isinstance(found, Reason) else Proposal(counts, choice, found)

    def _by_evicting(self, counts: Counts, choices: Sequence[Choice]) -> Proposal | None:
        for choice in choices:
            for contested in self._contests(choice):
                rules = self.chooser.rules(choice.amounts, contested)
                if found := plan(self._trial, rules, self._goal(counts, choice)):
                    return Proposal(counts, choice, found.fitting, found, self._waived(choice))
        return None

    def _contests(self, choice: Choice) -> Iterator[set[Key]]:
        """The quota that it lacks. Failing that, nodes may lack anything else that it asks for."""
        if self._awaits_nodes and not choice.lack:
            return
        if choice.contested:
            yield choice.contested
        everything = set(choice.amounts)
        if not choice.contested or (everything != choice.contested and not self._waived(choice)):
            yield everything

    def _goal(self, counts: Counts, choice: Choice) -> Goal:
        if self._waived(choice):
            return Goal(choice.amounts, self.chooser.affords)
        return self._rehearsal.goal(counts, choice)

    def _waived(self, choice: Choice) -> str:
        if not self._manner.waives:
            return ""
        if self._ticket.seen.owner is None:
            return "it has no owner, and is quota alone"
        if is_for_others(self._cluster, self._ticket):
            return "its pods are another scheduler's"
        flavors = sorted({flavor for flavor, _ in choice.amounts})
        return fit_waived(self._cluster, flavors, self.checks(choice))


def _refusal(choice: Choice | Reason) -> Refusal:
    if isinstance(choice, Reason):
        return Refusal(choice)
    assert choice.lack is not None
    return Refusal(choice.lack, choice)


def _refused(answer: Proposal | Refusal) -> Refusal:
    assert isinstance(answer, Refusal)
    return answer
