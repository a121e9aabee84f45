"""The turn of a group or a lone pod: its admission, its minimum, and then pod after pod."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from reckon.engine import topology
from reckon.engine.admission import refuse_admission, refuse_start
from reckon.engine.eviction import due
from reckon.engine.eviction.by_share import ShareRule
from reckon.engine.eviction.planner import Fitting, Plan, plan
from reckon.engine.quota.limits import refuse_queue
from reckon.engine.trial import Trial
from reckon.engine.turns.payer import Attempt, Payer
from reckon.engine.turns.turn import Refused, Turn
from reckon.events.decisions import Admitted, Decision, Purpose
from reckon.events.reasons import Cause, Reason
from reckon.projections.demand import Candidate, Shape
from reckon.projections.node_waits import more_nodes_would_help
from reckon.projections.seating import in_runs
from reckon.projections.standing import priority
from reckon.projections.sums import Sums
from reckon.projections.tenancy import refuse_tenant
from reckon.projections.workloads import Workload

MOST_SURPLUS_PLANNED = 256  # Pods beyond a minimum that one plan makes room for.


def wants_nothing(workload: Workload) -> bool:
    """Whether a `PodTurn` would find nothing to place, admit, keep or give up."""
    if workload.pending or workload.hold or workload.vacancies or workload.reserved:
        return False
    return not (
        workload.short or workload.needs_admission or workload.reservation(workload.held, None)
    )


class PodTurn(Turn):
    """`start` deals with the minimum. If that is met, each `grow` places one more pod."""

    def __init__(
        self, trial: Trial, workload: Workload, refused: Refused, *, brief: bool = False
    ) -> None:
        super().__init__(trial, workload, brief=brief)
        self._refused = refused
        self._payer = Payer(trial, workload)
        self._passable = self.passable() if trial.reservations else []
        self._admitted = workload.admitted
        self._short = workload.shortfall
        self._holding = workload.hold is not None and not workload.vacancies  # Until it is lifted.
        self._taken: list[Fitting] = []
        self._unfit: dict[Shape, Reason] = {}
        self._passed_over: list[Candidate] = []
        self.surplus = deque(self.survey.candidates)
        self.held: Sums[str] = Sums(workload.held)

    def start(self, behind: Reason | None = None) -> list[Decision]:
        """`behind` is why it may not start, if one ahead of it in a strict queue could not."""
        with self._drawing_on_its_own():
            self.reason = self._kept_out(behind)
            decisions = [] if self.reason else self._admit()
            decisions += [] if self.reason else self._start_minimum()
        if self.reason:
            self.wait(self.reason, self.surplus)
            self.surplus.clear()
        if self._holding and not self.surplus:
            self._lift_hold()
            decisions += self.let_go()
        return decisions

    def grow(self) -> list[Decision]:
        """Leaves `surplus` empty when there is no more to do."""
        if self._holding and self.preempting:
            self.reasons |= {each.pod: Reason(Cause.PREEMPTING) for each in self.surplus}
            self.surplus.clear()
        holder, decisions = self._holding and bool(self.surplus), list[Decision]()
        if holder:  # The room that it made is its own, so it takes all of it at once.
            self._lift_hold()
        with self._payer.drawing_on_promise(self._still_promised):
            while self.surplus and (holder or not decisions):
                decisions += self._place_more()
            if self._passed_over and not (self.surplus or self.advanced):
                decisions += self._evict_for_surplus()
        return decisions or (self.let_go() if holder else [])

    @property
    def over_share(self) -> bool:
        """Whether it would get anything at the last call."""
        reasons = (self.reason, *self._unfit.values())
        return any(each and each.cause is Cause.OVER_SHARE and each.found for each in reasons)

    def call_last(self) -> list[Decision]:
        """One more gang or pod, though it takes its queue over its share."""
        self._payer.last_call, decisions = True, list[Decision]()
        with self._drawing_on_its_own():
            if self.reason is None:
                self.surplus, self._unfit = deque(self._passed_over), {}
                decisions = self._place_more()
                self.surplus.clear()
            elif self._admitted or not self.workload.needs_admission:
                found = self._place(self._minimum())
                if isinstance(found, Fitting):
                    self.reason, decisions = None, [self._started(found)]
                elif self.reason.has_room and found.cause is not Cause.OVER_SHARE:
                    self.wait(replace(self.reason, has_room=False), self.survey.candidates)
        return decisions

    @contextmanager
    def _drawing_on_its_own(self) -> Iterator[None]:
        """What it was promised, and the room of the members that it has lost."""
        if self.workload.vacancies:
            self.trial.book_hold(self.workload, -1)
        with self._payer.drawing_on_promise(self._still_promised):
            yield
        if self.workload.vacancies and not self._taken:
            self.trial.book_hold(self.workload, 1)

    def _kept_out(self, behind: Reason | None) -> Reason | None:
        """One that has begun, by a hold or by running, is behind nobody."""
        workload = self.workload
        if not (workload.needs_admission or self.surplus):
            return None
        in_line = workload.account and not (workload.hold or workload.active)
        own = refuse_tenant(self.cluster, workload) or refuse_queue(self.cluster, workload.account)
        return own or (behind if in_line else None)

    def _admit(self) -> list[Decision]:
        workload, group = self.workload, self.workload.group
        if group is None or not workload.needs_admission:
            return []
        self.reason = refuse_admission(self.trial, workload, group)
        if self.reason:
            self.blocked = not group.unsupported
            return []
        self.advanced = self._admitted = True
        return [Admitted(self.cluster.name, workload.key)]

    def _start_minimum(self) -> list[Decision]:
        if not self._short.pods or self.workload.completed:
            return []
        self.reason = refuse_start(self.workload, self.survey, self._short)
        if self.reason:
            return []
        self._lift_hold()
        found = self.refused_before(self._refused) or self._place(self._minimum())
        return [self._started(found)] if isinstance(found, Fitting) else self._make_room(found)

    def _make_room(self, lack: Reason) -> list[Decision]:
        """For its minimum: by evicting, or else by a reservation."""
        self.blocked = not self.workload.active
        if self.preempting:
            self.trial.book_hold(self.workload, 1)
            self.reason = Reason(Cause.PREEMPTING)
            return []
        attempt = self._minimum()
        evictions = None
        if self.demand not in self._refused:
            if not self._awaits_nodes(lack, attempt):
                evictions = self._plan(attempt, surplus=False)
            if evictions is None:
                lack = self._refused[self.demand] = self._payer.judge(lack, attempt)
        goal = partial(self._payer.goal, attempt, overdue=True)
        self.reason, decisions = self.contend(lack, evictions, goal)
        if self.reason.cause is Cause.BRAKED:
            self._refused[self.demand] = self.reason
        return decisions

    def _awaits_nodes(self, lack: Reason, attempt: Attempt) -> bool:
        patient = self.demand.terms.awaits_nodes
        return patient and more_nodes_would_help(self._payer.explain(lack, attempt))

    def _started(self, fitting: Fitting) -> Decision:
        purpose = Purpose.REPAIR if self.workload.active else Purpose.START
        taken = {placement.pod.uid for placement in fitting.placements}
        self.surplus = deque(each for each in self.surplus if each.pod.seen.uid not in taken)
        return self._commit(purpose, fitting)

    def _place_more(self) -> list[Decision]:
        first = self.surplus[0]
        if first.shape not in self._unfit:
            attempt = Attempt(self.surplus, 1, self.place_next, in_order=True)
            found = self._place(attempt)
            if isinstance(found, Fitting):
                for _ in found.placements:
                    self.surplus.popleft()
                if self.survey.rest and not self._passed_over:
                    self.surplus += self.survey.rest.take(1)
                return [self._commit(Purpose.SURPLUS, found)]
            self._unfit[first.shape] = self._payer.explain(found, attempt)
        self.reasons[first.pod] = self._unfit[first.shape]
        self.reason_of_rest = self.reason_of_rest or self._unfit[first.shape]
        self._passed_over.append(self.surplus.popleft())
        return []

    def _evict_for_surplus(self) -> list[Decision]:
        """For as many of them as it can."""
        candidates, plans = self._passed_over[:MOST_SURPLUS_PLANNED], dict[int, Plan | None]()

        def hopeless(count: int) -> bool:
            attempt = Attempt(candidates[:count], count, self._place_all)
            plans[count] = self._plan(attempt, surplus=True)
            return plans[count] is None

        lack = self.reasons[candidates[0].pod]
        if (self.demand.terms.awaits_nodes and more_nodes_would_help(lack)) or hopeless(1):
            return []
        if self.survey.rest:
            candidates += self.survey.rest.take(MOST_SURPLUS_PLANNED - 1)
            self.reasons |= {each.pod: lack for each in candidates}
        most = bisect_left(range(len(candidates) + 1), True, lo=2, key=hopeless) - 1
        found = plans[most]
        assert found is not None
        if decisions := self.preempt(found):
            self._unfit.clear()
        reason = Reason(Cause.PREEMPTING) if decisions else self.trial.restraint.reason
        self.reasons |= {each.pod: reason for each in candidates[:most]}
        return decisions

    def _minimum(self) -> Attempt:
        short = self._short
        place = partial(topology.place_minimum, self.trial, self.workload, short=short)
        return Attempt(self.survey.candidates, short.pods, place)

    def _place_all(self, candidates: Sequence[Candidate]) -> Reason | None:
        start = len(self.trial.placements)
        while (done := len(self.trial.placements) - start) < len(candidates):
            if not topology.place_more(self.trial, self.workload, candidates[done:]):
                self.trial.roll_back(start)
                return Reason(Cause.NO_ROOM)
        return None

    def _place(self, attempt: Attempt) -> Fitting | Reason:
        if self._passable:
            with self.trial.without_holds(self._passable):
                found = self._payer.place(attempt)
        else:
            found = self._payer.place(attempt)
        if isinstance(found, Reason) and due.is_due(self.workload):
            return self._take_up_hold(attempt) or found
        return found

    def _take_up_hold(self, attempt: Attempt) -> Fitting | None:
        start = len(self.trial.placements)
        with due.on_its_seats(self.trial, self.workload), self._payer.whatever_its_share():
            found = self._payer.place(attempt)
        if isinstance(found, Fitting) and due.within_hold(self.workload, *self._taken, found):
            return found
        self.trial.roll_back(start)
        return None

    def _plan(self, attempt: Attempt, *, surplus: bool) -> Plan | None:
        if not (self.cluster.now.settings.shares.evicts and self.demand.terms.may_preempt):
            return None
        hold, level = self.workload.hold, self.demand.terms.priority
        lesser = [each for each in self._passable if priority(self.cluster, each) < level]
        with self.trial.without_holds(lesser):
            goal = self._payer.goal(attempt, overdue=bool(hold and hold.decision.reservation))
            rule = ShareRule(self.trial, self.workload, goal.least, surplus=surplus)
            return plan(self.trial, [rule], goal)

    def _commit(self, purpose: Purpose, fitting: Fitting) -> Decision:
        self._taken.append(fitting)
        self._payer.pay(fitting)
        for placement in fitting.placements if self.reasons else ():
            self.reasons.pop(self.cluster.pods[placement.pod.uid], None)
        for _, requests, count in in_runs(fitting.placements) if self.workload.account else ():
            self.held.add(requests, count)
        return self.placed(purpose, fitting.placements)

    def _still_promised(self) -> Mapping[str, int]:
        return self.workload.reservation(self.held, self.reason) if self._admitted else {}

    def _lift_hold(self) -> None:
        if self._holding:
            self._holding = False
            self.trial.book_hold(self.workload, -1)
