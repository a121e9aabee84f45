"""The turn of a ticket that has no quota yet. It bids first, and acts when its cycle says so."""

from collections.abc import Mapping

from reckon.engine.eviction import due
from reckon.engine.eviction.claim import seats
from reckon.engine.quota.limits import refuse_queue
from reckon.engine.quota.proposal import Manner, Proposal, Proposer, Refusal
from reckon.engine.trial import Trial
from reckon.engine.turns.turn import Refused, Turn
from reckon.events.decisions import Admitted, Decision, Evicted, QuotaGranted, QuotaReturned
from reckon.events.reasons import Cause, Reason
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.tickets import holds_up_others
from reckon.projections.quota.accounts import Charge, Key
from reckon.projections.quota.amounts import by_resource
from reckon.projections.quota.consumption import entry_penalty, weighed
from reckon.projections.standing import backing_off
from reckon.projections.workloads import Workload

# These are about the ticket itself, so they hold up nobody behind it.
_OWN_FAULTS = (Cause.CLAIM_NOT_READY, Cause.UNSUPPORTED, Cause.TOO_LARGE)


def is_being_written(cluster: Cluster, workload: Workload) -> bool:
    """One write to a ticket at a time: the next is decided on what that one left."""
    kinds = (QuotaGranted, QuotaReturned, Admitted, Evicted)
    return any(cluster.open.concerning(kind, workload.key) for kind in kinds)


class WaitingTurn(Turn):
    def __init__(self, trial: Trial, workload: Workload, refused: Refused) -> None:
        super().__init__(trial, workload)
        assert workload.ticket is not None
        self.ticket = workload.ticket
        self._refused = refused
        self._proposer: Proposer | None = None
        self.manner = Manner()
        self.bid: Proposal | Refusal | None = None  # None if it does not compete.

    def make_bid(self, behind: Reason | None = None) -> None:
        """Changes nothing in the trial."""
        workload, cluster = self.workload, self.cluster
        if is_being_written(cluster, workload):
            return
        self.reason = self._kept_out(behind)
        if self.reason:
            self.blocked = self.reason.cause is Cause.PREEMPTING
            return
        assert workload.account is not None
        queue = cluster.queues.quotas.get(workload.account.name)
        assert queue is not None
        self._proposer = Proposer(self.trial, workload, queue, self.manner)
        if known := self.refused_before(self._refused):
            self.bid = Refusal(known)
            return
        with self.trial.without_holds([workload, *self.passable()]):
            self.bid = self._proposer.propose()
        if due.is_due(workload) and (isinstance(self.bid, Refusal) or self.bid.plan):
            with due.on_its_seats(self.trial, workload):
                own = self._proposer.propose()
            if (
                isinstance(own, Proposal)
                and not own.plan
                and due.within_hold(workload, own.fitting)
            ):
                self.bid = own

    @property
    def takes_its_own(self) -> bool:
        """Whether it bids only for what it has evicted for, which nobody else can have taken."""
        bid, hold = self.bid, self.workload.hold
        if not (isinstance(bid, Proposal) and due.is_due(self.workload)) or bid.plan:
            return False
        assert hold is not None
        return not hold.decision.reservation and due.within_hold(self.workload, bid.fitting)

    @property
    def amounts(self) -> Mapping[Key, int]:
        """What it would be charged."""
        return self.bid.choice.amounts if self.bid and self.bid.choice else {}

    @property
    def still_fits(self) -> bool:
        """For a bid of quota alone, after others have had their turn."""
        assert self._proposer is not None
        with self.trial.without_holds([self.workload, *self.passable()]):
            return self._proposer.chooser.affords(self.amounts)

    def act(self, *, final: bool = True) -> list[Decision]:
        """A refusal is `final` unless it may be due to quota that is only set aside for a cycle."""
        bid, proposer = self.bid, self._proposer
        if bid is None or proposer is None:
            keeps = self.reason is None or self.reason.cause is Cause.PREEMPTING
            decisions = [] if keeps else self.let_go()
        elif isinstance(bid, Proposal) and bid.plan is None and self.trial.starting:
            self.reason, self.blocked, decisions = Reason(Cause.OTHERS_STARTING), True, []
        elif isinstance(bid, Proposal) and bid.plan is None:
            self.trial.book_hold(self.workload, -1)
            return [self._grant(proposer, bid)]
        else:
            self.trial.book_hold(self.workload, -1)
            lack = bid.reason if isinstance(bid, Refusal) else Reason(Cause.PREEMPTING)
            if isinstance(bid, Refusal) and final:
                self._refused[self.demand] = lack
            found = bid.plan if isinstance(bid, Proposal) else None
            self.reason, decisions = self.contend(lack, found, proposer.patient_goal)
            self.blocked = self.reason.cause not in _OWN_FAULTS
            if self.reason.cause is Cause.BRAKED and final:
                self._refused[self.demand] = self.reason
        if self.reason:
            self.wait(self.reason, self.survey.candidates)
        return decisions

    def enter(self, amounts: Mapping[Key, int]) -> None:
        """What being granted these means for those whose turns follow."""
        ticket, trial = self.ticket, self.trial
        if usage := self.cluster.now.settings.quotas.usage:
            penalty = entry_penalty(usage, by_resource(amounts))
            trial.penalties[ticket.local] += weighed(usage, penalty)
        trial.starting = holds_up_others(self.cluster, ticket.seen)

    def _kept_out(self, behind: Reason | None) -> Reason | None:
        """Why it does not compete in this round. One that has a hold is behind nobody."""
        workload, cluster = self.workload, self.cluster
        if refusal := self.ticket.refusal or refuse_queue(cluster, workload.account):
            return refusal
        if workload.setback and backing_off(cluster, workload):
            return Reason(Cause.BACKING_OFF, workload.setback.cause)
        if self.preempting:
            return Reason(Cause.PREEMPTING)
        return None if workload.hold else behind

    def _grant(self, proposer: Proposer, bid: Proposal) -> QuotaGranted:
        ticket, trial, amounts = self.ticket, self.trial, bid.fitting.amounts
        kept = seats(self.cluster, self.workload, bid.fitting.placements)
        trial.book([Charge(proposer.chooser.account.id, amounts)], kept)
        self.enter(amounts)
        self.advanced = True
        return QuotaGranted(
            self.cluster.name,
            self.workload.key,
            ticket.ref,
            ticket.seen.generation,
            proposer.admission(bid),
            kept,
            bid.unchecked,
            proposer.checks(bid.choice),
        )
