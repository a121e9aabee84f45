"""What every turn has: the workload's pending pods, its reasons to wait, and its hold."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from reckon.engine import topology
from reckon.engine.eviction import claim
from reckon.engine.eviction.planner import Goal, Plan
from reckon.engine.trial import Trial
from reckon.events.decisions import Decision, Held, Placed, Placement, Purpose, QueueKind, Waiting
from reckon.events.observations import Grouping
from reckon.events.queues import Preempt
from reckon.events.reasons import Cause, Reason, differs
from reckon.events.values import Ref
from reckon.projections.abridging import abridged
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate, Demand
from reckon.projections.quota.queues import DEFAULT
from reckon.projections.standing import is_exposed, may_preempt, priority
from reckon.projections.survey import demand, survey
from reckon.projections.workloads import Pod, Workload

# The demands that could not be met earlier in a round, even by evicting.
Refused = dict[Demand, Reason]


class Turn:
    def __init__(self, trial: Trial, workload: Workload, *, brief: bool = False) -> None:
        """If it is `brief`, `reasons` need not name every pod of a crowd."""
        self.trial = trial
        self.cluster = trial.cluster
        self.workload = workload
        self.survey = (abridged if brief else survey)(trial.cluster, workload)
        self.reason: Reason | None = None  # Why the workload as a whole waits.
        self.reasons: dict[Pod, Reason] = dict(self.survey.held_up)
        self.reason_of_rest: Reason | None = None
        self.advanced = False
        self.blocked = False  # It could start, but for room or quota.

    @cached_property
    def demand(self) -> Demand:
        return demand(self.cluster, self.workload, self.survey)

    def refused_before(self, refused: Refused) -> Reason | None:
        """While all goes well, a turn need not even work out its demand."""
        return refused.get(self.demand) if refused else None

    def news(self) -> Iterator[Waiting]:
        """The reasons that differ from those last given."""
        workload, ticket = self.workload, self.workload.ticket
        told: dict[Reason, list[Ref]] = defaultdict(list)
        started = workload.placed and not workload.shortfall.pods  # Only its surplus can wait.
        whole = self.reason if ticket or (workload.group and not started) else None
        if fresh := bool(whole and differs(workload.reason, whole)):
            assert whole is not None
            told[whole] = []
        for pod, reason in chain(self.reasons.items(), self._news_for_rest()):
            if _worth_saying(pod, reason) and differs(pod.reason, reason):
                told[reason].append(pod.ref)
        for reason, pods in told.items():
            marked = ticket.ref if ticket and ticket.waiting and fresh and reason == whole else None
            yield Waiting(
                self.cluster.name, workload.key, reason, tuple(pods), reason == whole, marked
            )

    def _news_for_rest(self) -> list[tuple[Pod, Reason]]:
        rest, reason = self.survey.rest, self.reason_of_rest
        if rest is None or reason is None:
            return []
        return [(self.workload.pending[uid], reason) for uid in rest.untold(reason)]

    def wait(self, reason: Reason, candidates: Sequence[Candidate]) -> None:
        self.reason = self.reason_of_rest = reason
        self.reasons |= {candidate.pod: reason for candidate in candidates}

    def placed(self, purpose: Purpose, placements: Sequence[Placement]) -> Placed:
        self.advanced = True
        group, ticket = self.workload.group, self.workload.ticket
        return Placed(
            self.cluster.name,
            self.workload.key,
            purpose,
            tuple(placements),
            Ref(group.uid, group.namespace, group.name) if group else None,
            group.minimum if group else None,
            of_copy=bool(ticket and ticket.origin),
        )

    def place_next(self, candidates: Sequence[Candidate]) -> Reason | None:
        """The first of these, with any that must start beside it, once the minimum is met."""
        if topology.place_more(self.trial, self.workload, candidates):
            return None
        refusal = topology.refusal(self.trial, self.workload, candidates)
        return refusal or self._no_room(candidates[0])

    def _no_room(self, candidate: Candidate) -> Reason:
        nodes = int(np.count_nonzero(self.cluster.nodes.present))
        return Reason(Cause.NO_ROOM, "", 1, 0, nodes, self.trial.fit.obstacles(candidate))

    @property
    def preempting(self) -> bool:
        """Whether it has evicted, and still has reason to wait for that."""
        hold, now_ms = self.workload.hold, self.cluster.now.time_ms
        return hold is not None and not hold.decision.reservation and hold.stands(now_ms)

    def passable(self) -> list[Workload]:
        """The reservations whose room it may use meanwhile."""
        others = (each for each in self.trial.reservations if each is not self.workload)
        return [each for each in others if _backfills(self.cluster, self, each)]

    def contend(
        self, lack: Reason, found: Plan | None, goal: Callable[[], Goal | None]
    ) -> tuple[Reason, list[Decision]]:
        """What follows when it cannot start. Its own hold must have been lifted."""
        workload, hold = self.workload, self.workload.hold
        if found:
            if decisions := self.preempt(found):
                return Reason(Cause.PREEMPTING), decisions
            lack = self.trial.restraint.reason
        if claim.may_reserve(self.trial, workload):
            if hold and hold.decision.reservation and hold.left and self._seats_exist():
                self.trial.book_hold(workload, 1)
                return Reason(Cause.RESERVED), []
            if (wanted := goal()) and (held := claim.reserve(self.trial, workload, wanted)):
                return Reason(Cause.RESERVED), [held]
        return lack, self.let_go()

    def preempt(self, found: Plan) -> list[Decision]:
        """Nothing, if a brake or the cap forbids it."""
        decisions = claim.preempt(self.cluster, self.workload, found)
        return decisions if self.trial.restraint.allows(decisions) else []

    def let_go(self) -> list[Decision]:
        """The room of members that it has lost is kept for as long as `replacement` says."""
        holds = self.workload.hold and not self.workload.vacancies
        return [Held(self.cluster.name, self.workload.key)] if holds else []

    def _seats_exist(self) -> bool:
        nodes = (self.cluster.nodes.get(seat.node) for seat in self.workload.seats.values())
        return all(node and node.seen and not node.seen.cordoned for node in nodes)


def _backfills(cluster: Cluster, turn: Turn, holder: Workload) -> bool:
    """Whether it will have ended by the time that the holder can start, or can be evicted then.
    Or else it could evict the holder, and should not evict others to leave that one its room."""
    assert holder.hold is not None
    terms, start_by_ms = turn.demand.terms, holder.hold.decision.start_by_ms
    if terms.max_run_ms is not None and cluster.now.time_ms + terms.max_run_ms <= (
        start_by_ms or 0
    ):
        return True
    account = holder.account or DEFAULT
    if (terms.account or DEFAULT) != account:
        return False
    if account.kind is QueueKind.SHARE:
        preempts = cluster.now.settings.shares.preempt_by_priority
    else:
        queue = cluster.queues.quotas.get(account.name)
        preempts = queue is not None and queue.preemption.within is not Preempt.NEVER
    level = priority(cluster, holder)
    if terms.priority > level:
        return preempts and terms.may_preempt and is_exposed(cluster, holder)
    return preempts and terms.priority < level and terms.evictable and may_preempt(cluster, holder)


def _worth_saying(pod: Pod, reason: Reason) -> bool:
    if reason.cause in (Cause.GATED, Cause.OTHER_SCHEDULER):
        return bool(reason.member)  # Its own condition is Kubernetes', or another scheduler's.
    # An automatic group is on its way, and takes a moment.
    return reason.cause is not Cause.NO_GROUP or pod.seen.membership.grouping is Grouping.NAMED
