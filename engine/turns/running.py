"""The turn of a ticket that has quota: its pods take their seats, or it has to stop."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from reckon.engine import topology
from reckon.engine.eviction.planner import Fitting
from reckon.engine.quota.metering import Meter, place_metered
from reckon.engine.quota.proposal import required_checks
from reckon.engine.quota.tariff import Tariff
from reckon.engine.trial import Trial
from reckon.engine.turns.turn import Turn
from reckon.engine.turns.waiting import is_being_written
from reckon.events.decisions import (
    Admitted,
    Decision,
    Evicted,
    Placement,
    Purpose,
    QuotaReturned,
    Seat,
)
from reckon.events.queues import Stop
from reckon.events.reasons import Cause, Reason
from reckon.events.workloads import Admission, Ground
from reckon.projections.demand import Candidate
from reckon.projections.devices import ClaimKey
from reckon.projections.quota.accounts import Charge, Key
from reckon.projections.quota.prices import claim_price
from reckon.projections.standing import backing_off
from reckon.projections.survey import natural
from reckon.projections.topology.asks import rank_order
from reckon.projections.workloads import Pod, Shortfall, Stage, Workload

ACTIVE = (Stage.BINDING, Stage.BOUND, Stage.RUNNING)


class RunningTurn(Turn):
    """A gang that has seats was decided whole when it got them, so its pods are bound as they
    come. That lets a job start some pods only when others are ready."""

    def __init__(self, trial: Trial, workload: Workload) -> None:
        super().__init__(trial, workload)
        assert workload.ticket is not None
        self._ticket = workload.ticket

    def act(self) -> list[Decision]:
        ticket, admission = self._ticket, self._ticket.admission
        if admission is None:
            return self._keep_pods("has finished" if ticket.seen.finished else "is being deleted")
        cluster, workload = self.cluster, self.workload
        busy = is_being_written(cluster, workload) or backing_off(cluster, workload)
        if not busy and (change := self._change(admission)):
            self.advanced = True
            return [change]
        if ticket.leaving or self._ground(admission):
            return self._keep_pods("is being evicted")
        if not ticket.admitted:
            return self._keep_pods("waits for its admission checks")
        # Until the grant is confirmed, the ticket may turn out to have changed.
        return [] if ticket.granted or not self.survey.candidates else self._place(admission)

    def _keep_pods(self, why: str) -> list[Decision]:
        reason = Reason(Cause.NO_TICKET, f"Its Workload {self.workload.name} {why}.")
        self.reasons |= {candidate.pod: reason for candidate in self.survey.candidates}
        return []

    def _change(self, admission: Admission) -> Decision | None:
        workload, ticket, seen = self.workload, self._ticket, self._ticket.seen
        about = self.cluster.name, workload.key
        if ticket.leaving:
            stopped_ms = (seen.evicted_ms or 0) + (0 if seen.owner else seen.stop_ms)
            stopped = stopped_ms <= self.cluster.now.time_ms and not seen.deleting
            gone = not any(pod.room for pod in workload.members.values())
            return QuotaReturned(*about, ticket.ref) if stopped and gone else None
        if ground := self._ground(admission):
            if workload.stages[Stage.BINDING]:
                return None
            pods = sorted(workload.in_stage(*ACTIVE), key=lambda pod: natural(pod.seen.name))
            return Evicted(*about, ground, tuple(pod.ref for pod in pods), True, ticket=ticket.ref)
        queue = self.cluster.queues.quotas.get(admission.queue)
        if queue and not seen.admitted:
            flavors = {flavor for each in admission.assignments for flavor in each.flavors.values()}
            if set(required_checks(queue, flavors)) <= set(seen.checks_ready):
                return Admitted(*about, ticket.ref)
        return None

    def _ground(self, admission: Admission) -> Ground | None:
        """A queue on hold lets what is admitted run on. One that drains does not."""
        seen, queues = self._ticket.seen, self.cluster.queues
        if not seen.active:
            return Ground.DEACTIVATED
        stops = (Stop.DRAIN,) if self._ticket.admitted else (Stop.DRAIN, Stop.HOLD)
        if (queue := queues.quotas.get(admission.queue)) and queue.stop in stops:
            return Ground.QUEUE_STOPPED
        local = queues.locals.get(seen.queue, seen.namespace)
        return Ground.LOCAL_QUEUE_STOPPED if local and local.stop in stops else None

    def _place(self, admission: Admission) -> list[Decision]:
        candidates, meter = list(self._admitted_pods()), self._meter(admission)
        counts = {each.pod_set: self._ticket.needed(each) for each in admission.assignments}
        if not (self.workload.seats or self.workload.placed):
            return self._place_gang(candidates, sum(counts.values()), meter)
        start, seats = (
            len(self.trial.placements),
            dict(sorted(self.workload.seats.items(), key=lambda each: natural(each[0]))),
        )
        paid: Counter[Key] = Counter()
        for candidate in sorted(candidates, key=lambda each: rank_order(each.pod)):
            left = meter._replace(shortage=lambda amounts: meter.shortage(paid + Counter(amounts)))
            found = self._seat(candidate, seats, left)
            if isinstance(found, Reason):
                self.reasons[candidate.pod] = found
            else:
                paid.update(found.amounts)
        placements = self.trial.placements[start:]
        purpose = Purpose.SURPLUS if self.workload.placed else Purpose.START
        return [self.placed(purpose, placements)] if placements else []

    def _place_gang(self, candidates: list[Candidate], count: int, meter: Meter) -> list[Decision]:
        if len(candidates) < count:
            found: Fitting | Reason = Reason(Cause.TOO_FEW_PODS, "", count, len(candidates))
        else:
            short = Shortfall(count, ())
            place = partial(topology.place_minimum, self.trial, self.workload, short=short)
            found = (
                place_metered(self.trial, candidates, place, meter) if count else Fitting((), {})
            )
        if isinstance(found, Reason):
            self.reasons |= {candidate.pod: found for candidate in candidates}
            return []
        return [self.placed(Purpose.START, found.placements)] if found.placements else []

    def _admitted_pods(self) -> Iterator[Candidate]:
        """No more of a pod set than were admitted run at once."""
        ticket = self._ticket
        running = Counter(ticket.assignment(_role(pod)) for pod in self.workload.in_stage(*ACTIVE))
        for candidate in self.survey.candidates:
            assignment = ticket.assignment(candidate.role)
            if assignment and running[assignment] < ticket.needed(assignment):
                running[assignment] += 1
                yield candidate
                continue
            count = ticket.needed(assignment) if assignment else 0
            pod_set = assignment.pod_set if assignment else candidate.role or "(none)"
            text = (
                f"Its Workload {self.workload.name} is admitted for {count} of pod set {pod_set}."
            )
            self.reasons[candidate.pod] = Reason(Cause.NO_TICKET, text)

    def _seat(self, candidate: Candidate, seats: dict[str, Seat], meter: Meter) -> Fitting | Reason:
        """On the seat of its rank if that is still there, on any of its pod set's, or anywhere."""
        assignment, trial = self._ticket.assignment(candidate.role), self.trial
        assert assignment is not None
        seat = seats.get(f"{assignment.pod_set}-{_index(candidate.pod)}") or next(
            (each for each in seats.values() if each.role == assignment.pod_set), None
        )
        named = {claim.name for claim in candidate.need.claims} if candidate.need else set()
        sharing = (
            [each for each in seats.values() if each is not seat and _keeps(each, named)]
            if named
            else []
        )
        trial.book(seats=[seat, *sharing] if seat else sharing, sign=-1)
        found = place_metered(trial, [candidate], partial(self._on, seat), meter)
        trial.book(seats=sharing)
        if seat and isinstance(found, Reason):
            trial.book(seats=[seat])
        elif seat:
            trial.placements[-1] = replace(trial.placements[-1], seat=seats.pop(seat.id).id)
        return found

    def _on(self, seat: Seat | None, candidates: Sequence[Candidate]) -> Reason | None:
        trial, nodes = self.trial, self.cluster.nodes
        node = nodes.get(seat.node) if seat else None
        if node and (spot := trial.fit.best(candidates[0], np.arange(len(nodes.rows)) == node.row)):
            trial.place(spot.placement)
            return None
        if topology.place_more(trial, self.workload, candidates):
            return None
        return topology.refusal(trial, self.workload, candidates) or self.no_room(candidates[0])

    def _meter(self, admission: Admission) -> Meter:
        """A template can be changed after it was charged for. Its claims get no more than that."""
        queue, account = self.cluster.queues.quotas.get(admission.queue), self.workload.account
        assert account is not None
        covered = [name for group in queue.groups for name in group.resources] if queue else []
        tariff, granted = Tariff(self.cluster, self.workload.namespace, covered), Counter[str]()
        for assignment in admission.assignments:
            granted.update(assignment.usage)
        paid = dict(self._devices_in_use(tariff))
        for price in paid.values():
            granted.subtract(price)

        def price_of(placement: Placement) -> Iterator[Charge]:
            for claim, price in tariff.for_grants(placement):
                if claim not in paid:
                    yield Charge(account, {("", name): n for name, n in price.items()}, claim=claim)

        def shortage(amounts: Mapping[Key, int]) -> Reason | None:
            for (_, name), amount in amounts.items():
                if amount > granted[name]:
                    return Reason(Cause.NOT_GRANTED, name, amount, max(0, granted[name]))
            return None

        return Meter(price_of, shortage, tariff.classes)

    def _devices_in_use(self, tariff: Tariff) -> Iterator[tuple[ClaimKey, dict[str, int]]]:
        for pod in self.workload.in_stage(*ACTIVE):
            if pod.placement:
                yield from tariff.for_grants(pod.placement)
            for claim in (each for each in self.cluster.books.claims_of(pod) if not each.extended):
                price = tariff.for_devices(claim_price(self.cluster.devices, claim))
                yield (claim.namespace, claim.name), price


def _role(pod: Pod) -> str:
    return pod.seen.membership.role


def _index(pod: Pod) -> str:
    """Where its name leaves no doubt. Otherwise pods in rank order take the seats in theirs."""
    numbers = [part for part in pod.seen.name.split("-") if part.isdigit()]
    return numbers[0] if len(numbers) == 1 else ""


def _keeps(seat: Seat, claims: set[str]) -> bool:
    return any(grant.name in claims for grant in seat.claims)
