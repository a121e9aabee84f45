"""What a hub's job in a share queue could be given in one member, before it has any pods."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext

from reckon.engine import topology
from reckon.engine.admission import LARGEST_GANG
from reckon.engine.eviction.by_share import ShareRule
from reckon.engine.eviction.planner import Fitting, Goal, Plan, plan
from reckon.engine.quota.bill import Counts
from reckon.engine.quota.checks import fit_waived
from reckon.engine.quota.flavors import Choice, Grade, Mode
from reckon.engine.quota.limits import over_quota
from reckon.engine.quota.proposal import Contest, Manner, Proposal, Refusal, at_largest
from reckon.engine.quota.stand_ins import is_for_others, pod_set_of, refuse_stand_ins, stand_ins
from reckon.engine.trial import Trial
from reckon.engine.turns.payer import Attempt, Payer
from reckon.events.reasons import Cause, Reason
from reckon.events.values import Labels, Resources
from reckon.events.workloads import Admission, Assignment
from reckon.projections.demand import Candidate
from reckon.projections.federation.billing import estimate
from reckon.projections.quota.accounts import Key
from reckon.projections.quota.amounts import by_resource
from reckon.projections.quota.ledger import unflavored
from reckon.projections.standing import may_preempt
from reckon.projections.workloads import Shortfall, Workload


class ShareProposer:
    """It answers as a `Proposer` does, by the rules for a group's minimum."""

    def __init__(self, trial: Trial, workload: Workload, manner: Manner) -> None:
        assert workload.ticket is not None
        assert workload.account is not None
        self._trial = trial
        self._cluster = trial.cluster
        self._workload = workload
        self._ticket = workload.ticket
        self._account = trial.cluster.books.ledger[workload.account]
        self._manner = manner
        self._payer = Payer(trial, workload)
        self._payer.last_call = manner.last_call
        self._least = {ask: ask.least for ask in workload.ticket.asks}

    def propose(self) -> Proposal | Refusal:
        """Leaves the trial as it was. Nobody is evicted for more than its minimum."""
        with self._payer.whatever_its_share() if self._manner.due else nullcontext():
            found = at_largest(self._ticket.asks, self._at, whole=self._manner.whole)
        if isinstance(found, Refusal) and self._manner.evicts and (victims := self._plan()):
            return _proposal(self._least, victims.fitting, victims)
        return found

    def patient_goal(self) -> Goal | None:
        attempt = self._attempt(self._least)
        return None if isinstance(attempt, Reason) else self._payer.goal(attempt, overdue=True)

    def contest(self, other: Trial) -> Contest | None:
        cluster, attempt = self._cluster, self._attempt(self._least)
        may_evict = cluster.now.settings.shares.evicts and may_preempt(cluster, self._workload)
        if isinstance(attempt, Reason) or not may_evict:
            return None
        goal = self._payer.goal(attempt, overdue=False)
        rule = ShareRule(other, self._workload, goal.least, surplus=False)
        return Contest(self._least, _choice(goal.least), goal, [rule])

    def is_hopeless(self) -> bool:
        """Whether it could not start here even if nothing else ran."""
        attempt = self._attempt(self._least)
        if isinstance(attempt, Reason):
            return not self._waived()
        return self._payer.judge(Reason(Cause.NO_ROOM), attempt).hopeless

    def admission(self, proposal: Proposal) -> Admission:
        """A claim that pod sets share is charged to the first of them."""
        usage = {ask.name: Counter[str]() for ask in proposal.counts}
        paid = set()
        for placement in proposal.fitting.placements:
            for charge in self._cluster.books.price(self._account.id, placement):
                if charge.claim is None or charge.claim not in paid:
                    paid.add(charge.claim)
                    usage[pod_set_of(placement.pod.name)].update(by_resource(charge.amounts))
        assignments = []
        for ask, count in proposal.counts.items():
            own = sorted((estimate(ask, count) if proposal.unchecked else usage[ask.name]).items())
            flavors = Labels((resource, "") for resource, _ in own)
            assignments.append(Assignment(ask.name, count, flavors, Resources(own)))
        return Admission(self._account.id.name, tuple(assignments))

    def _at(self, counts: Counts) -> Proposal | Refusal:
        if unchecked := self._waived():
            wanted = sum((estimate(ask, count) for ask, count in counts.items()), Counter[str]())
            fitting = Fitting((), unflavored(wanted))
            lack = over_quota(self._cluster, self._account, fitting.amounts)
            return Refusal(lack) if lack else _proposal(counts, fitting, None, unchecked)
        attempt, start = self._attempt(counts), len(self._trial.placements)
        found = attempt if isinstance(attempt, Reason) else self._payer.place(attempt)
        self._trial.roll_back(start)
        return Refusal(found) if isinstance(found, Reason) else _proposal(counts, found)

    def _plan(self) -> Plan | None:
        found = self.contest(self._trial)
        return plan(self._trial, found.rules, found.goal) if found else None

    def _attempt(self, counts: Counts) -> Attempt | Reason:
        cluster, ticket, total = self._cluster, self._ticket, sum(counts.values())
        if total > LARGEST_GANG:
            return Reason(Cause.TOO_LARGE, needed=total, found=LARGEST_GANG)
        if reason := refuse_stand_ins(cluster, ticket):
            return reason
        pods = [pod for ask, n in counts.items() for pod in stand_ins(cluster, ticket, ask, n, {})]
        short = Shortfall(total, tuple(sorted((ask.name, n) for ask, n in counts.items() if n)))

        def place(pods: Sequence[Candidate]) -> Reason | None:
            trial, workload = self._trial, self._workload
            return topology.place_minimum(trial, workload, pods, short) if pods else None

        return Attempt(pods, total, place)

    def _waived(self) -> str:
        if not self._manner.waives:
            return ""
        for_others = is_for_others(self._cluster, self._ticket)
        return "its pods are another scheduler's" if for_others else fit_waived(self._cluster)


def _proposal(
    counts: Counts, fitting: Fitting, victims: Plan | None = None, unchecked: str = ""
) -> Proposal:
    return Proposal(counts, _choice(fitting.amounts), fitting, victims, unchecked)


def _choice(amounts: Mapping[Key, int]) -> Choice:
    """A share queue has no flavors."""
    return Choice({}, Counter(amounts), set(), Grade(Mode.FIT, 0), None)
