"""The turn of a hub's job that waits for a member: one decision picks cluster, nodes and devices.

While it waits for victims to leave, or for a reservation, it has a guest without an admission in
that member, whose workload has the hold. It still takes its turns here.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

from msgspec.structs import replace

from reckon.engine.eviction import claim, due
from reckon.engine.federation import members
from reckon.engine.federation.search import Offer, Search
from reckon.engine.quota.checks import required_checks
from reckon.engine.quota.proposal import Manner, Refusal
from reckon.engine.trial import Trial
from reckon.engine.turns.turn import Refused
from reckon.engine.turns.waiting import WaitingTurn, is_being_written
from reckon.events.decisions import (
    Decision,
    Dispatched,
    Evicted,
    Held,
    QuotaGranted,
    Vacated,
    Waiting,
)
from reckon.events.federation import Proof
from reckon.events.jobs import JobSeen
from reckon.events.reasons import Cause, Reason
from reckon.events.workloads import Admission, Disruption, WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.federation.jobs import ref_of
from reckon.projections.federation.tickets import ticket_name
from reckon.projections.quota.accounts import Charge
from reckon.projections.standing import overdue_ms, priority
from reckon.projections.tenancy import refuse_tenant
from reckon.projections.tickets import ticket_key
from reckon.projections.workloads import Workload


def waiting_turn(trial: Trial, workload: Workload, refused: Refused) -> WaitingTurn:
    routed = workload.ticket is not None and workload.ticket.errand is not None
    return (RoutedTurn if routed else WaitingTurn)(trial, workload, refused)


class RoutedTurn(WaitingTurn):
    def __init__(self, trial: Trial, workload: Workload, refused: Refused) -> None:
        super().__init__(trial, workload, refused)
        assert self.ticket.errand is not None
        self._errand = self.ticket.errand
        self._holder = self._errand.guest
        self._search: Search | None = None
        self._offer: Offer | None = None
        self._on_its_hold = False
        self._abroad = False  # It has decided something for a member, and is not dispatched.

    def make_bid(self, behind: Reason | None = None, *, last_call: bool = False) -> None:
        """Changes nothing in any trial. Shadow mode has none for members, and gives no advice."""
        trials, hub, errand = self.trial.peers, self.cluster, self._errand
        if trials is None or is_being_written(hub, self.workload):
            return
        order = members.in_order(
            hub, errand, members.federating_check(hub, self.workload.account, errand)
        )
        self.reason = self._kept_out(None if self._holder else behind) or self._own_fault()
        if not (self.reason or self._holder or isinstance(order, Reason)):
            self.reason = members.awaited(hub, errand, order)
        if self.reason or isinstance(order, Reason):
            self.reason = self.reason or (order if isinstance(order, Reason) else None)
            self.blocked = self.preempting
            return
        search = self._search = Search(trials, errand, self.workload, order)
        if not last_call and (known := self._refused.get(self.demand)):
            self.bid = Refusal(known)
            return
        found: Offer | Refusal | None = self._take_up_hold(search)
        self._on_its_hold = found is not None
        with self._without_its_hold():
            found = found or search.run(self.demand, last_call=last_call)
        self._offer = found if isinstance(found, Offer) else None
        self.bid = found.proposal if isinstance(found, Offer) else found

    @property
    def preempting(self) -> bool:
        if (holder := self._holder) is None:
            return False
        hold = holder.workload.hold
        evicting = hold and not hold.decision.reservation and hold.stands(self.cluster.now.time_ms)
        return bool(evicting) or not holder.cluster.awake

    @property
    def takes_its_own(self) -> bool:
        hold = self._holder.workload.hold if self._holder else None
        return self._on_its_hold and hold is not None and not hold.decision.reservation

    @property
    def still_fits(self) -> bool:
        """A cap may be spent as well, so it always bids again."""
        return False

    @property
    def over_share(self) -> bool:
        """Whether it may get something at the last call."""
        reason = self.bid.reason if isinstance(self.bid, Refusal) else None
        return reason is not None and reason.cause is Cause.OVER_SHARE and reason.found > 0

    def call_last(self) -> list[Decision]:
        self.make_bid(last_call=True)
        return self.act()

    def act(self, *, final: bool = True) -> list[Decision]:
        offer = self._offer
        if self.bid is None:
            keeps = self.reason is None or self.reason.cause is Cause.PREEMPTING
            decisions = [] if keeps else self._move_to(None)
        elif offer and offer.proposal.plan is None:
            if not (self.trial.starting and self.ticket.share is None):
                return self._dispatch(offer)
            self.reason, self.blocked, decisions = Reason(Cause.OTHERS_STARTING), True, []
        else:
            decisions = self._preempt(offer) if offer else self._be_refused(final=final)
            self.blocked = True
        self._abroad = bool(decisions)
        return decisions

    def news(self) -> Iterator[Waiting]:
        """A round that ends with this turn must be seen to have ended in the hub."""
        told = [replace(e, ticket=None) if self.ticket.share else e for e in super().news()]
        if self._abroad and not told and self.reason:
            told = [Waiting(self.cluster.name, self.workload.key, self.reason, (), whole=True)]
        return iter(told)

    def _own_fault(self) -> Reason | None:
        job = self._errand.seen
        if isinstance(job, JobSeen) and job.elastic:
            return Reason(Cause.UNSUPPORTED, "elastic scaling in a member cluster")
        if member := next(members.unaccounted(self._errand), ""):
            text = (
                f"It may still be running in cluster {member}, and waits until that is ruled out."
            )
            return Reason(Cause.NO_CLUSTER, text)
        return refuse_tenant(self.cluster, self.workload)

    def _trial_of(self, member: Cluster) -> Trial:
        assert self.trial.peers is not None
        return self.trial.peers.of(member)

    def _without_its_hold(self) -> AbstractContextManager[None]:
        if (holder := self._holder) is None:
            return nullcontext()
        return self._trial_of(holder.cluster).without_holds([holder.workload])

    def _take_up_hold(self, search: Search) -> Offer | None:
        """Its victims must not have gone in vain, even if there is room elsewhere by now."""
        holder = self._holder
        if not (holder and due.is_due(holder.workload) and holder.cluster in search.open()):
            return None
        with due.on_its_seats(self._trial_of(holder.cluster), holder.workload):
            found = search.propose(holder.cluster, Manner(evicts=False, due=True))
        within = isinstance(found, Offer) and due.within_hold(
            holder.workload, found.proposal.fitting
        )
        return found if within and isinstance(found, Offer) else None

    def _dispatch(self, offer: Offer) -> list[Decision]:
        trial, proposal, ticket = offer.trial, offer.proposal, self.ticket
        decisions, admission = self._move_to(trial.cluster), offer.proposer.admission(proposal)
        seats = claim.seats(trial.cluster, self.workload, proposal.fitting.placements)
        assert self.workload.account is not None
        trial.book([Charge(self.workload.account, proposal.fitting.amounts)], seats)
        dispatch = self._guest_in(trial.cluster, admission)
        decisions.append(replace(dispatch, seats=seats, unchecked=proposal.unchecked))
        self.advanced, self.reason = True, None
        if ticket.share is None and (queue := self.cluster.queues.quotas.get(admission.queue)):
            self.enter(proposal.fitting.amounts)
            checks = required_checks(queue, {flavor for flavor, _ in proposal.choice.amounts})
            about = self.cluster.name, self.workload.key, ticket.ref, ticket.seen.generation
            decisions.append(QuotaGranted(*about, admission, (), proposal.unchecked, checks))
        return decisions

    def _preempt(self, offer: Offer) -> list[Decision]:
        home, trial, found = (
            offer.trial.cluster,
            offer.elsewhere or offer.trial,
            offer.proposal.plan,
        )
        assert found is not None
        dispatch = self._guest_in(home, None)
        planned = claim.preempt(trial.cluster, self.workload, found)
        decisions = [_for_guest(each, dispatch.workload) for each in planned]
        if offer.elsewhere and isinstance(held := decisions[-1], Held):
            decisions[-1] = replace(held, cluster=home.name, elsewhere=held.cluster)
        if not trial.restraint.allows(decisions):
            self.reason = trial.restraint.reason
            return [*self._move_to(None), *trial.restraint.trips()]
        self.reason = Reason(Cause.PREEMPTING)
        return [*self._move_to(home), dispatch, *decisions]

    def _be_refused(self, *, final: bool) -> list[Decision]:
        """One that has waited for long has room reserved in the first member that could have it."""
        assert isinstance(self.bid, Refusal)
        self.reason, holder = self.bid.reason, self._holder
        if final:
            self._refused[self.demand] = self.reason
        due_ms = overdue_ms(self.cluster, self.workload)
        if due_ms is None or due_ms > self.cluster.now.time_ms:
            return self._move_to(None)
        if holder and (hold := holder.workload.hold) and hold.decision.reservation and hold.left:
            self.reason = Reason(Cause.RESERVED)
            return []
        with self._without_its_hold():
            held = next(self._reservations(), None)
        if held is None:
            return self._move_to(None)
        self.reason, member = Reason(Cause.RESERVED), self.cluster.federation.members[held.cluster]
        dispatch = self._guest_in(member, None)
        return [*self._move_to(member), dispatch, _for_guest(held, dispatch.workload)]

    def _reservations(self) -> Iterator[Held]:
        """A queue has one at a time, in all members together."""
        assert self._search is not None
        own = self._holder.workload if self._holder else None
        for member in self.cluster.pool:
            for other in member.holding.values():
                reserves = other is not own and other.hold and other.hold.decision.reservation
                if reserves and other.account == self.workload.account:
                    return
        for member in self._search.contestable():
            goal = self._search.proposer(member, Manner(waives=False)).patient_goal()
            if goal and (held := claim.reserve(self._trial_of(member), self.workload, goal)):
                yield held

    def _move_to(self, member: Cluster | None) -> list[Decision]:
        """Its hold is lifted for good and, unless it stays in that member, its guest goes."""
        if (holder := self._holder) is None:
            return []
        self._trial_of(holder.cluster).book_hold(holder.workload, -1)
        dispatch = holder.dispatch
        leaving = Vacated(dispatch.cluster, dispatch.workload, dispatch.origin, Proof.NEVER_STARTED)
        return [] if holder.cluster is member else [leaving]

    def _guest_in(self, member: Cluster, admission: Admission | None) -> Dispatched:
        job, seen, holder = self._errand.seen, self.ticket.seen, self._holder
        assert self.trial.peers is not None
        assert seen.owner is not None
        stays = holder and holder.cluster is member
        attempt = holder.dispatch.attempt if holder and stays else self.trial.peers.round
        name, now_ms = ticket_name(job.name, job.uid, attempt), self.cluster.now.time_ms
        guest = WorkloadSeen(
            uid=ticket_key(job.namespace, name),
            namespace=job.namespace,
            name=name,
            created_ms=seen.created_ms,
            generation=0,
            queue=seen.queue,
            pod_sets=seen.pod_sets,
            priority=priority(self.cluster, self.workload),
            pod_priority_class=seen.pod_priority_class,
            owner=replace(seen.owner, uid=""),  # That is no UID of the member's.
            disruption=replace(seen.disruption or Disruption(), indivisible=True),
            admission=admission,
            reserved_ms=now_ms,
            admitted=admission is not None,
            admitted_ms=now_ms,
            reclaimable=seen.reclaimable,
        )
        return Dispatched(
            cluster=member.name,
            workload=guest.uid,
            hub=self.cluster.name,
            origin=ref_of(job),
            turn=self.workload.key,
            attempt=attempt,
            guest=guest,
            share_queue=self._errand.share_queue,
            ticket=None if self.ticket.share else self.ticket.ref,
        )


def _for_guest(decision: Decision, key: str) -> Decision:
    """It was planned for the hub's workload, which the member does not have."""
    if isinstance(decision, Evicted) and decision.by:
        return replace(decision, by=replace(decision.by, workload=key))
    return replace(decision, workload=key)
