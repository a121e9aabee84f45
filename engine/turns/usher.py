"""Placing the pods of an admitted ticket.

A gang that has seats was decided whole when it got them, so its pods are bound as they come. That
lets a job start some pods only when others are ready. Without seats, they start together.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby

import numpy as np
from msgspec.structs import replace

from reckon.engine import topology
from reckon.engine.eviction.planner import Fitting, Plan
from reckon.engine.fit import Spot
from reckon.engine.quota.allowance import Allowance
from reckon.engine.quota.metering import place_metered
from reckon.engine.quota.stand_ins import is_foreign
from reckon.engine.turns.overdue import plan_for_pods
from reckon.engine.turns.turn import Turn
from reckon.events.decisions import Decision, Placement, Purpose, Seat
from reckon.events.reasons import Cause, Reason
from reckon.events.workloads import Admission
from reckon.projections.demand import Candidate
from reckon.projections.survey import natural
from reckon.projections.topology.asks import rank_order
from reckon.projections.workloads import ACTIVE, Pod, Shortfall, Workload


class Usher:
    """Tells the turn why, of each pod that it does not place."""

    def __init__(self, turn: Turn, admission: Admission) -> None:
        assert turn.workload.ticket is not None
        self._turn = turn
        self._trial = turn.trial
        self._workload = turn.workload
        self._ticket = turn.workload.ticket
        self._admission = admission
        self._allowance = Allowance(turn.cluster, turn.workload, admission)
        workload = turn.workload
        lost = workload.vacancies.absent if workload.vacancies else {}
        # These only keep the room. A replacement is placed afresh, by its own topology.
        self._of_the_lost = [seat for id, seat in workload.seats.items() if id in lost]
        ids = () if workload.hold else sorted(workload.seats.keys() - lost.keys(), key=natural)
        self._vacant = {id: workload.seats[id] for id in ids}

    def place(self) -> list[Decision]:
        candidates, started = list(self._admitted_pods()), self._workload.placed
        how = self._one_by_one if self._vacant or started else self._together
        self._trial.book(seats=self._of_the_lost, sign=-1)
        with self._trial.without_holds(self._passable()):
            placements = tuple(how(candidates))
        self._trial.book(seats=self._of_the_lost)
        purpose = Purpose.SURPLUS if started else Purpose.START
        return [self._turn.placed(purpose, placements)] if placements else []

    def make_room(self) -> Plan | None:
        """For all the pods that it could not place, if none of them has a seat."""
        candidates = list(self._admitted_pods())
        if self._vacant or not candidates:
            return None
        short = Shortfall(len(candidates), ())
        place = partial(topology.place_minimum, self._trial, self._workload, short=short)
        self._trial.book(seats=self._of_the_lost, sign=-1)
        found = plan_for_pods(
            self._turn,
            partial(place_metered, self._trial, candidates, place, self._allowance.meter),
        )
        self._trial.book(seats=self._of_the_lost)
        return found

    def _passable(self) -> list[Workload]:
        """A reservation that waits for this ticket to finish must let it run."""
        uid, reservations = self._ticket.seen.uid, self._trial.reservations
        passable = self._turn.passable()
        return [w for w in reservations if w in passable or (w.hold and uid in w.hold.left)]

    def _admitted_pods(self) -> Iterator[Candidate]:
        """No more of a pod set than were admitted run at once."""
        ticket, active = self._ticket, self._workload.in_stage(*ACTIVE)
        running = Counter(ticket.assignment(pod.seen.membership.role) for pod in active)
        for role, alike in groupby(self._turn.survey.candidates, lambda each: each.role):
            assignment, candidates = ticket.assignment(role), list(alike)
            count = ticket.needed(assignment) if assignment else 0
            within = candidates[: max(0, count - running[assignment])]
            running[assignment] += len(within)
            yield from within
            for candidate in candidates[len(within) :]:
                pod_set = assignment.pod_set if assignment else candidate.role or "(none)"
                name = self._workload.name
                text = f"Its Workload {name} is admitted for {count} of pod set {pod_set}."
                self._turn.reasons[candidate.pod] = Reason(Cause.NO_TICKET, text)

    def _together(self, candidates: list[Candidate]) -> Sequence[Placement]:
        count = self._first_pods(len(candidates))
        if not count:
            return ()
        found: Fitting | Reason = Reason(Cause.TOO_FEW_PODS, "", count, len(candidates))
        if len(candidates) >= count:
            short = Shortfall(count, ())
            place = partial(topology.place_minimum, self._trial, self._workload, short=short)
            found = place_metered(self._trial, candidates, place, self._allowance.meter)
        if isinstance(found, Fitting):
            return found.placements
        self._turn.reasons |= {candidate.pod: found for candidate in candidates}
        return ()

    def _first_pods(self, present: int) -> int:
        """Not those that are created only once others run, nor another scheduler's, which may be
        waiting for ours. To wait for either could be to wait for ever."""
        cluster, ticket, assignments = self._turn.cluster, self._ticket, self._admission.assignments
        if cluster.pod_jobs.come_in_turn(ticket):
            return present
        job = cluster.jobs.owner(ticket.seen)
        foreign = {ask.name for ask in ticket.asks if is_foreign(cluster, ask)}
        ours = [each for each in assignments if each.pod_set not in foreign] or assignments
        late = job.seen.late if job else cluster.guests.late(ticket)
        early = (each for each in ours if each.pod_set not in late)
        return sum(map(ticket.needed, early)) or sum(map(ticket.needed, ours))

    def _one_by_one(self, candidates: list[Candidate]) -> Sequence[Placement]:
        start = len(self._trial.placements)
        self._allowance.set_aside(self._vacant.values())
        left = deque(sorted(candidates, key=lambda each: rank_order(each.pod)))
        while left:
            self._seat_as_rehearsed(left)
            if left and (reason := self._seat(candidate := left.popleft())):
                self._turn.reasons[candidate.pod] = reason
        return self._trial.placements[start:]

    def _seat_as_rehearsed(self, left: deque[Candidate]) -> None:
        """All at once, the leading pods that take exactly what their stand-ins did."""
        seats, placements = [], []
        while left and left[0].plain and (seat := self._seat_for(left[0])):
            if (placement := self._trial.fit.instead_of(seat, left[0])) is None:
                break
            left.popleft()
            seats.append(self._vacant.pop(seat.id))
            placements.append(placement)
        self._trial.fill(seats, placements)

    def _seat(self, candidate: Candidate) -> Reason | None:
        """Seats that keep a claim which it shares are lifted too, while it looks for devices."""
        trial, seat = self._trial, self._seat_for(candidate)
        own = [seat] if seat else []
        named = {claim.name for claim in candidate.need.claims} if candidate.need else set()
        others = (each for each in self._vacant.values() if each is not seat)
        sharing = [each for each in others if _keeps(each, named)] if named else []
        self._keep(own + sharing, -1)
        found = place_metered(trial, [candidate], partial(self._on, seat), self._allowance.meter)
        if isinstance(found, Reason):
            self._keep(own + sharing, 1)
            return found
        self._allowance.spend(trial.placements[-1])
        self._keep(sharing, 1)
        if seat:
            trial.placements[-1] = replace(trial.placements[-1], seat=self._vacant.pop(seat.id).id)
        return None

    def _keep(self, seats: list[Seat], sign: int) -> None:
        self._trial.book(seats=seats, sign=sign)
        self._allowance.set_aside(seats, sign)

    def _seat_for(self, candidate: Candidate) -> Seat | None:
        """That of its rank if it is still vacant, or else any of its pod set's."""
        assignment = self._ticket.assignment(candidate.role)
        assert assignment is not None
        of_its_set = (each for each in self._vacant.values() if each.role == assignment.pod_set)
        of_its_rank = self._vacant.get(f"{assignment.pod_set}-{_index(candidate.pod)}")
        first = of_its_rank or next(of_its_set, None)
        if first is None or not (candidate.shape.company or candidate.volumes):
            return first
        return next(self._open(chain([first], of_its_set), candidate), first)

    def _open(self, seats: Iterable[Seat], candidate: Candidate) -> Iterator[Seat]:
        """Pods come in any order, and each must keep to its spread and affinity as it is bound.

        One whose volumes are bound takes a seat that reaches them.
        """
        fit = self._trial.fit
        with fit.on_its_own_seat():
            rules = fit.rules(candidate)
        closures = [closed for _, closed in rules.closures()] if rules else []
        if mounting := fit.mounting(candidate):
            closures += (closed for _, closed in mounting.out_of_reach())
        for seat in seats:
            node = fit.nodes.get(seat.node)
            if node and not any(closed[node.row] for closed in closures):
                yield seat

    def _on(self, seat: Seat | None, candidates: Sequence[Candidate]) -> Reason | None:
        """On the seat's node if that still suits, or else anywhere."""
        if seat and (spot := self._at(seat, candidates[0])):
            self._trial.place(spot.placement, candidates[0])
            return None
        return self._turn.place_next(candidates)

    def _at(self, seat: Seat, candidate: Candidate) -> Spot | None:
        """A hold is charged on top of those that it waits for, which can hide a seat's room."""
        trial, nodes = self._trial, self._trial.cluster.nodes
        if (node := nodes.get(seat.node)) is None:
            return None
        only = np.arange(len(nodes.rows)) == node.row
        with trial.fit.on_its_own_seat():
            spot = trial.fit.best(candidate, only)
            if spot or Counter(candidate.shape.requests) - Counter(seat.requests):
                return spot
            with trial.without_holds(list(trial.cluster.holding.values())):
                return trial.fit.best(candidate, only)


def _index(pod: Pod) -> str:
    """Where its name leaves no doubt. Otherwise pods in rank order take the seats in theirs."""
    numbers = [part for part in pod.seen.name.split("-") if part.isdigit()]
    return numbers[0] if len(numbers) == 1 else ""


def _keeps(seat: Seat, claims: set[str]) -> bool:
    return any(grant.name in claims for grant in seat.claims)
