"""The turn of a group or a lone pod. If it is in a share queue, that pays for each pod."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

from reckon.engine import topology
from reckon.engine.admission import refuse_admission, refuse_start
from reckon.engine.eviction import claim
from reckon.engine.eviction.by_share import ShareRule
from reckon.engine.eviction.planner import Fitting, Goal, Plan, plan
from reckon.engine.quota.limits import least_cost, over_quota, over_share, refuse_queue
from reckon.engine.quota.metering import Meter, place_metered
from reckon.engine.trial import Trial
from reckon.engine.turns.turn import Refused, Turn
from reckon.events.decisions import Admitted, Decision, Purpose
from reckon.events.reasons import Cause, Reason
from reckon.projections.demand import Candidate, Shape
from reckon.projections.quota.accounts import Charge, Key, Use
from reckon.projections.quota.ledger import unflavored
from reckon.projections.quota.prices import class_of
from reckon.projections.workloads import Workload

MOST_SURPLUS_PLANNED = 256  # Pods beyond a minimum that one plan makes room for.

Place = Callable[[Sequence[Candidate]], Reason | None]


class PodTurn(Turn):
    """`start` deals with the minimum. If that is met, each `grow` places one more pod."""

    def __init__(self, trial: Trial, workload: Workload, refused: Refused) -> None:
        super().__init__(trial, workload)
        self._refused = refused
        self._account = self.cluster.books.ledger[workload.account] if workload.account else None
        self._passable = self.passable() if trial.reservations else []
        self._holding = workload.hold is not None  # Until it is lifted.
        self._unfit: dict[Shape, Reason] = {}
        self._passed_over: list[Candidate] = []
        self.surplus = deque(self.survey.candidates)
        self.held = workload.held.copy() if workload.held else Counter[str]()
        self.last_call = False

    def start(self, behind: Reason | None = None) -> list[Decision]:
        """`behind` is why it may not start, if one ahead of it in a strict queue could not."""
        workload, decisions = self.workload, list[Decision]()
        self._book_promise(workload.reserved, -1)
        short = self.demand.shortfall.pods and not workload.completed
        wants = workload.needs_admission or self.surplus
        if workload.hold or workload.active or not workload.account:
            behind = None
        self.reason = (refuse_queue(self.cluster, workload.account) or behind) if wants else None
        if not self.reason and workload.group and workload.needs_admission:
            self.reason = refuse_admission(self.trial, workload, workload.group)
            self.blocked = bool(self.reason) and not workload.group.unsupported
            if not self.reason:
                self.advanced = True
                decisions.append(Admitted(self.cluster.name, workload.key))
        admitted = workload.admitted or bool(decisions)
        if short and not self.reason:
            self.reason = refuse_start(workload, self.survey, self.demand.shortfall)
            if not self.reason:
                decisions += self._start_minimum()
        if self.reason:
            self.wait(self.reason, self.surplus)
            self.surplus.clear()
        vacant = workload.hold and workload.hold.awaits_replacement(self.cluster.now.time_ms)
        if self._holding and not self.surplus and not vacant:
            self._lift_hold()
            decisions += self.let_go()
        if admitted:
            self._book_promise(workload.reservation(self.held, self.reason), 1)
        return decisions

    def grow(self) -> list[Decision]:
        """Leaves `surplus` empty when there is no more to do."""
        if self._holding and self.preempting:
            self.reasons |= {each.pod: Reason(Cause.PREEMPTING) for each in self.surplus}
            self.surplus.clear()
        holder, decisions = self._holding and bool(self.surplus), list[Decision]()
        if holder:  # The room that it made is its own, so it takes all of it at once.
            self._lift_hold()
        while self.surplus and (holder or not decisions):
            decisions += self._place_more()
        if not self.surplus and self._passed_over:
            decisions += self._evict_for_surplus() if not self.advanced else []
        return decisions or (self.let_go() if holder else [])

    @property
    def over_share(self) -> bool:
        """Whether it would get anything at the last call."""
        reasons = (self.reason, *self._unfit.values())
        return any(each and each.cause is Cause.OVER_SHARE and each.found for each in reasons)

    def call_last(self) -> list[Decision]:
        """One more gang or pod, though it takes its queue over its share."""
        self.last_call, waiting = True, self.reason
        if waiting is None:
            self.surplus, self._unfit = deque(self._passed_over[:]), {}
            decisions = self._place_more()
            self.surplus.clear()
        elif self.workload.needs_admission and not self.advanced:
            return []
        else:
            found = self._place(self.survey.candidates, self.demand.shortfall.pods, self._minimum)
            decisions = [] if isinstance(found, Reason) else [self._started(found)]
            self.reason = None if decisions else waiting
        return decisions

    def _start_minimum(self) -> list[Decision]:
        candidates, count = self.survey.candidates, self.demand.shortfall.pods
        self._lift_hold()
        lack = known = self._refused.get(self.demand)
        if lack is None:
            found = self._place(candidates, count, self._minimum)
            if isinstance(found, Fitting):
                return [self._started(found)]
            lack = found
        self.blocked = not self.workload.active
        if self.preempting:
            self.trial.book_hold(self.workload, 1)
            self.reason = Reason(Cause.PREEMPTING)
            return []
        goal = partial(self._goal, candidates, count, self._minimum)
        evictions = None if known else self._plan(goal, surplus=False)
        if evictions is None:
            self._refused[self.demand] = lack
        self.reason, decisions = self.contend(lack, evictions, goal)
        return decisions

    def _started(self, fitting: Fitting) -> Decision:
        purpose = Purpose.REPAIR if self.workload.active else Purpose.START
        taken = {placement.pod.uid for placement in fitting.placements}
        self.surplus = deque(each for each in self.surplus if each.pod.seen.uid not in taken)
        return self._commit(purpose, fitting)

    def _place_more(self) -> list[Decision]:
        first = self.surplus[0]
        if first.shape not in self._unfit:
            found = self._place(self.surplus, 1, self.place_next)
            if isinstance(found, Fitting):
                for _ in found.placements:
                    self.surplus.popleft()
                return [self._commit(Purpose.SURPLUS, found)]
            self._unfit[first.shape] = found
        self.reasons[first.pod] = self._unfit[first.shape]
        self._passed_over.append(self.surplus.popleft())
        return []

    def _evict_for_surplus(self) -> list[Decision]:
        """For as many of them as it can."""
        candidates, plans = self._passed_over[:MOST_SURPLUS_PLANNED], dict[int, Plan | None]()

        def hopeless(count: int) -> bool:
            goal = partial(self._goal, candidates[:count], count, self._all)
            plans[count] = self._plan(goal, surplus=True)
            return plans[count] is None

        if hopeless(1):
            return []
        most = bisect_left(range(len(candidates) + 1), True, lo=2, key=hopeless) - 1
        found = plans[most]
        assert found is not None
        self.reasons |= {each.pod: Reason(Cause.PREEMPTING) for each in candidates[:most]}
        self._unfit.clear()
        return claim.preempt(self.cluster, self.workload, found)

    def _minimum(self, candidates: Sequence[Candidate]) -> Reason | None:
        return topology.place_minimum(self.trial, self.workload, candidates, self.demand.shortfall)

    def _all(self, candidates: Sequence[Candidate]) -> Reason | None:
        start = len(self.trial.placements)
        while (done := len(self.trial.placements) - start) < len(candidates):
            if not topology.place_more(self.trial, self.workload, candidates[done:]):
                self.trial.roll_back(start)
                return Reason(Cause.NO_ROOM)
        return None

    def _place(self, candidates: Sequence[Candidate], count: int, how: Place) -> Fitting | Reason:
        if self._passable:
            with self.trial.without_holds(self._passable):
                return self._place_paying(candidates, count, how)
        return self._place_paying(candidates, count, how)

    def _place_paying(
        self, candidates: Sequence[Candidate], count: int, how: Place
    ) -> Fitting | Reason:
        account, start = self._account, len(self.trial.placements)
        if account is None:
            return how(candidates) or Fitting(tuple(self.trial.placements[start:]), {})
        among = list(islice(candidates, 1)) if how == self.place_next else candidates
        if lack := self._lack(least_cost(self.cluster, among, count)):
            return lack
        price = partial(self.cluster.books.price, account.id)
        meter = Meter(price, self._lack, lambda resource: filter(None, [class_of(resource)]))
        return place_metered(self.trial, candidates, how, meter)

    def _lack(self, amounts: Mapping[Key, int]) -> Reason | None:
        if self._account is None:
            return None
        return over_quota(self.cluster, self._account, amounts) or over_share(
            self.cluster, self._account, amounts, last_call=self.last_call
        )

    def _goal(self, candidates: Sequence[Candidate], count: int, how: Place) -> Goal:
        def fit() -> Fitting | None:
            found = self._place_paying(candidates, count, how)
            return found if isinstance(found, Fitting) else None

        least = least_cost(self.cluster, candidates, count)
        return Goal(least, lambda amounts: self._lack(amounts) is None, fit)

    def _plan(self, goal: Callable[[], Goal], *, surplus: bool) -> Plan | None:
        if not (self.cluster.now.settings.shares.evicts and self.demand.terms.may_preempt):
            return None
        wanted = goal()
        rule = ShareRule(self.trial, self.workload, wanted.least, surplus=surplus)
        return plan(self.trial, [rule], wanted)

    def _commit(self, purpose: Purpose, fitting: Fitting) -> Decision:
        for placement in fitting.placements:
            self.reasons.pop(self.cluster.pods[placement.pod.uid], None)
            if self._account:
                self.held.update(placement.requests)
                self.trial.book(self.cluster.books.price(self._account.id, placement))
        return self.placed(purpose, fitting.placements)

    def _lift_hold(self) -> None:
        if self._holding:
            self._holding = False
            self.trial.book_hold(self.workload, -1)

    def _book_promise(self, promised: Mapping[str, int], sign: int) -> None:
        if promised and self._account:
            self.trial.reserved.update({name: sign * n for name, n in promised.items()})
            self.trial.book(
                [Charge(self._account.id, unflavored(promised), Use.PROMISED)], (), sign
            )
