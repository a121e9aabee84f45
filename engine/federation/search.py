"""Looking through the members for one that can take a job.

Each way is tried in all of them before the next, and the search stops at the first that works:

1. free room for all of it;
2. free room for fewer pods, if it can do with fewer;
3. nodes that come on demand;
4. evicting, in that one member;
5. evicting in one other cluster, for quota alone.

A member that has too little of something in all is passed over without a look at its nodes.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from reckon.engine.admission import is_divided, is_of_nodes
from reckon.engine.eviction.clearing import Clearing
from reckon.engine.eviction.planner import Fitting, Goal, Plan, plan
from reckon.engine.federation import members
from reckon.engine.federation.by_share import ShareProposer
from reckon.engine.prospects import Prospects
from reckon.engine.quota.checks import fit_waived
from reckon.engine.quota.proposal import Contest, Manner, Proposal, Proposer, Refusal
from reckon.engine.quota.stand_ins import is_for_others
from reckon.engine.trial import Trial
from reckon.engine.trials import Trials
from reckon.events.federation import MemberSeen
from reckon.events.queues import RequireFit
from reckon.events.reasons import Cause
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Demand
from reckon.projections.federation.errands import Errand
from reckon.projections.workloads import Workload

_WHOLE = Manner(evicts=False, waives=False, whole=True)
_PART = Manner(evicts=False, waives=False)
_ON_DEMAND = Manner(evicts=False)
_OF_ALL_MEMBERS = Cause.NO_QUOTA, Cause.OVER_LIMIT, Cause.OVER_SHARE


class Offer(NamedTuple):
    trial: Trial  # The member's.
    proposer: Proposer | ShareProposer
    proposal: Proposal
    elsewhere: Trial | None = None  # That of its victims' cluster, if that is another.


class Search:
    def __init__(
        self, trials: Trials, errand: Errand, workload: Workload, order: list[MemberSeen]
    ) -> None:
        assert workload.ticket is not None
        assert workload.account is not None
        self._trials = trials
        self._hub = errand.cluster
        self._errand = errand
        self._workload = workload
        self._ticket = workload.ticket
        self._account = workload.account
        self._order = order
        self._queue = (
            None if errand.share_queue else self._hub.queues.quotas.get(self._account.name)
        )
        self._objections: dict[str, str] = {}  # Empty for a member that is open to it.
        self._lacks: dict[str, Refusal | str] = {}  # The first that was met in each.

    def run(self, demand: Demand, *, last_call: bool = False) -> Offer | Refusal:
        """Leaves the trials as they were."""
        for manner, tried in self._ways(demand):
            for member in tried:
                found = self.propose(member, manner._replace(last_call=last_call))
                if isinstance(found, Offer):
                    return found
                if not isinstance(self._lacks.get(member.name), Refusal):
                    self._lacks[member.name] = found
                if not manner.evicts and self._is_of_all(found):
                    break
        return self._by_evicting_elsewhere(demand) or self._refusal()

    def propose(self, member: Cluster, manner: Manner) -> Offer | Refusal:
        proposer = self.proposer(member, manner)
        found = proposer.propose()
        trial = self._trials.of(member)
        return Offer(trial, proposer, found) if isinstance(found, Proposal) else found

    def proposer(self, member: Cluster, manner: Manner) -> Proposer | ShareProposer:
        trial = self._trials.of(member)
        if self._queue is None:
            return ShareProposer(trial, self._workload, manner)
        return Proposer(trial, self._workload, self._queue, manner)

    def open(self) -> Iterator[Cluster]:
        hub, known = self._hub, self._objections
        for stated in self._order:
            if (name := stated.name) not in known:
                known[name] = members.objection(hub, stated, self._errand, self._ticket.seen)
            if not known[name]:
                yield hub.federation.members[name]

    def contestable(self) -> Iterator[Cluster]:
        """One that has refused it may do so again, and its victims would have gone in vain."""
        return (each for each in self.open() if each.name not in self._errand.refusals)

    def _ways(self, demand: Demand) -> Iterator[tuple[Manner, Iterator[Cluster]]]:
        yield _WHOLE, self._roomy(whole=True)
        if any(ask.least < ask.count for ask in self._ticket.asks):
            yield _PART, self._roomy(whole=False)
        yield _ON_DEMAND, self._waiving()
        yield Manner(), (each for each in self.contestable() if self._has_victims(each, demand))

    def _has_victims(self, cluster: Cluster, demand: Demand) -> bool:
        return cluster.occupants.any and Prospects(cluster, self._account).has_victims(demand)

    def _by_evicting_elsewhere(self, demand: Demand) -> Offer | None:
        """Or a queue could not have back what it has lent in a cluster that its job cannot use."""
        lacks = (each.reason.cause for each in self._lacks.values() if isinstance(each, Refusal))
        if not any(cause in _OF_ALL_MEMBERS for cause in lacks):
            return None
        roomy = [
            each for each in self._roomy(whole=False) if each.name not in self._errand.refusals
        ]
        for other in self._hub.pool:
            if other.awake and not other.brakes.all_paused and self._has_victims(other, demand):
                homes = (each for each in roomy if each is not other)
                if offer := self._on_quota_from(self._trials.of(other), homes):
                    return offer
        return None

    def _on_quota_from(self, other: Trial, homes: Iterator[Cluster]) -> Offer | None:
        for member in homes:
            trial, proposer = self._trials.of(member), self.proposer(member, Manner(waives=False))
            if (contest := proposer.contest(other)) is None:
                continue
            found = plan(other, contest.rules, Goal(contest.goal.least, contest.goal.affords))
            if found is None and not member.books.ledger.caps:
                return None  # The same quota is lacking in the rest.
            if found and (fitting := _fit_after(found, other, trial, contest)):
                found = found._replace(fitting=fitting)
                proposal = Proposal(contest.counts, contest.choice, fitting, found)
                return Offer(trial, proposer, proposal, other)
        return None

    def _roomy(self, *, whole: bool) -> Iterator[Cluster]:
        needs: Counter[str] = Counter()
        for ask in self._ticket.asks:
            for resource, amount in ask.requests.items():
                needs[resource] += amount * (ask.count if whole else ask.least)
        for member in self.open():
            free = member.nodes.total_free
            for resource, amount in needs.items():
                if amount > free[resource] and is_of_nodes(member, resource):
                    self._lacks.setdefault(member.name, f"too little {resource} is free")
                    break
            else:
                yield member

    def _waiving(self) -> Iterator[Cluster]:
        """Those in which it might not have to fit. The proposer has the last word on that."""
        hub, queue = self._hub, self._queue
        checks = (hub.queues.checks.get(rule.check) for rule in (queue.checks if queue else ()))
        groups = queue.groups if queue else ()
        flavors = [each.flavor for group in groups for each in group.flavors]
        anywhere = (
            hub.now.settings.require_fit is RequireFit.NEVER
            or any(check and check.provisions for check in checks)
            or is_for_others(hub, self._ticket)
        )
        for member in self.open():
            by_flavor = flavors and any(fit_waived(member, [each]) for each in flavors)
            if anywhere or by_flavor or member.queues.autoscalers.any:
                yield member

    def _is_of_all(self, refusal: Refusal) -> bool:
        """What devices cost, though, depends on which a member has."""
        claims = any(ask.pod_set.claims for ask in self._ticket.asks)
        return refusal.reason.cause in _OF_ALL_MEMBERS and not claims

    def _refusal(self) -> Refusal:
        """A lack of quota is told before a lack of room, as it is in a single cluster."""
        tried = [each for each in self._lacks.values() if isinstance(each, Refusal)]
        if not tried and (first := next(self.open(), None)):
            found = self.proposer(first, _PART).propose()
            tried += [found] if isinstance(found, Refusal) else []
        refusal = next((each for each in tried if each.reason.cause in _OF_ALL_MEMBERS), None)
        if refusal is None:
            texts = {each.name: self._text(each.name) for each in self._order}
            refusal = Refusal(members.no_cluster(texts))
        return refusal._replace(reason=replace(refusal.reason, hopeless=self._is_hopeless(refusal)))

    def _text(self, name: str) -> str:
        lack = self._objections.get(name) or self._lacks.get(name, "no room")
        return lack if isinstance(lack, str) else members.gist(lack.reason)

    def _is_hopeless(self, refusal: Refusal) -> bool:
        """If so it claims no share, which would leave that part of the federation idle."""
        if self._queue or not is_divided(self._hub, self._workload):
            return False
        known = [self._hub.federation.members.get(each.name) for each in self._order]
        if not any(known) or any(each and not (each.listed or each.silent) for each in known):
            return False  # Room may be only a listing away.
        proposers = (
            ShareProposer(self._trials.of(m), self._workload, Manner()) for m in self.open()
        )
        return refusal.reason.cause is Cause.OVER_LIMIT or all(p.is_hopeless() for p in proposers)


def _fit_after(victims: Plan, theirs: Trial, home: Trial, contest: Contest) -> Fitting | None:
    assert contest.goal.fit is not None
    start = len(home.placements)
    with Clearing(theirs) as clearing:
        for taken in victims.taken:
            clearing.lift(taken)
        fitting = contest.goal.fit()
        home.roll_back(start)
        fair = fitting and any(rule.accepts(clearing, fitting.amounts) for rule in contest.rules)
    return fitting if fair else None
