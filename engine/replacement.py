"""Finding a seat for each member of a gang whose own room went with its hardware.

This comes before anybody's turn, and before the replacement exists, so no newcomer gets there
first. A stand-in is placed beside the rest of the gang by the same code that will place the pod.
With no room free, the seat is kept on top of the pods that should end soonest, and nobody is
evicted for it. It moves as soon as room is free elsewhere.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from reckon.engine import topology
from reckon.engine.eviction.by_waiting import WaitingRule
from reckon.engine.eviction.planner import Fitting, Goal, plan
from reckon.engine.faults import TurnOf
from reckon.engine.quota.stand_ins import with_templates
from reckon.engine.trial import Trial
from reckon.events.decisions import Held, Placement, Seat
from reckon.events.devices import ClaimSource
from reckon.events.observations import PodPhase, PodSeen
from reckon.events.reasons import Reason
from reckon.projections.casualties import is_open_to
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate, Shape
from reckon.projections.devices import Unready
from reckon.projections.holds import Absence, Vacancies
from reckon.projections.neighbours.census import likeness_of
from reckon.projections.survey import constraints_of, rank
from reckon.projections.topology import bond
from reckon.projections.volumes.needs import of_stand_in
from reckon.projections.workloads import PLACED, Pod, Workload


def reseat(trial: Trial) -> list[Held]:
    """Leaves the new seats booked in the trial."""
    cluster, decisions = trial.cluster, []
    for workload in sorted(cluster.recovering.values(), key=lambda each: rank(cluster, each)):
        assert workload.vacancies is not None
        if _is_over(cluster, workload, workload.vacancies):
            decisions.append(Held(cluster.name, workload.key, vacancies=True))
        elif workload.key not in cluster.quarantine.workloads:
            with TurnOf(cluster, workload.key):
                if seats := _Search(trial, workload, workload.vacancies).better_seats():
                    decisions.append(Held(cluster.name, workload.key, seats=seats, vacancies=True))
                    trial.moved.add(workload.key)  # Its old seats are no longer there to take.
    return decisions


def _is_over(cluster: Cluster, workload: Workload, vacancies: Vacancies) -> bool:
    if cluster.now.time_ms >= vacancies.until_ms:
        return True
    described = workload.group or workload.ticket
    return not (described or cluster.batch_jobs.goes_on(workload.namespace, workload.name))


class _Search:
    def __init__(self, trial: Trial, workload: Workload, vacancies: Vacancies) -> None:
        self._trial = trial
        self._cluster = trial.cluster
        self._workload = workload
        self._absent = vacancies.absent
        self._stand_ins: dict[str, Candidate] = {}  # By the UID of the pod that each is for.
        self._fellows: list[Pod] = []

    def better_seats(self) -> tuple[Seat, ...]:
        """For all the displaced together, or none."""
        trial, agenda, key = self._trial, self._cluster.agenda, self._workload.key
        backlogged = key in agenda.places and agenda.places[key][0] is None
        changed = key in agenda.touched or backlogged or agenda.reshaped
        if not (changed or agenda.freed) or not self._cast():
            return ()
        old = list(filter(None, map(self._workload.seats.get, self._stand_ins)))
        seated = all(self._is_sound(self._absent[uid]) for uid in self._stand_ins)
        trial.book(seats=old, sign=-1)
        found = None
        if not (seated and self._fits_on(old)):
            found = self._try() or (self._once_others_end() if changed and not seated else None)
        new = tuple(self._seats(found.placements)) if found else ()
        trial.book(seats=new or old)
        return () if new == tuple(old) else new

    def _cast(self) -> bool:
        """Whether any member is displaced, and what each of those asks for is known."""
        kept = []
        for uid, absence in self._absent.items():
            if not absence.moved and self._is_sound(absence):
                kept.append(absence.pod)
            elif candidate := _stand_in(self._cluster, self._workload, absence.pod):
                self._stand_ins[uid] = candidate
            else:
                return False
        if self._stand_ins:
            running = (replace(seen, phase=PodPhase.RUNNING, terminating=False) for seen in kept)
            self._fellows = [*self._workload.in_stage(*PLACED), *map(Pod, running)]
        return bool(self._stand_ins)

    def _is_sound(self, absence: Absence) -> bool:
        seat = self._workload.seats.get(absence.pod.uid)
        aversion = self._cluster.start_failures.aversion(self._workload)
        if seat is None or (aversion and seat.node in aversion.nodes):
            return False
        return is_open_to(self._cluster, seat.node, absence.pod)

    def _fits_on(self, seats: Sequence[Seat]) -> bool:
        nodes = self._cluster.nodes
        allowed = np.zeros_like(nodes.present)
        allowed[[node.row for seat in seats if (node := nodes.get(seat.node))]] = True
        with self._trial.fit.confined(allowed):
            return self._try() is not None

    def _try(self) -> Fitting | None:
        start = len(self._trial.placements)
        found = self._place()
        self._trial.roll_back(start)
        return found

    def _once_others_end(self) -> Fitting | None:
        companies = frozenset(filter(None, (c.shape.company for c in self._stand_ins.values())))
        goal = Goal({}, lambda _: True, self._place, companies)
        found = plan(self._trial, [WaitingRule(self._trial, self._workload)], goal)
        return found.fitting if found else None

    def _place(self) -> Fitting | None:
        trial, start = self._trial, len(self._trial.placements)
        stand_ins = list(self._stand_ins.values())
        if topology.place_beside(trial, self._workload, self._fellows, stand_ins):
            return None
        return Fitting(tuple(trial.placements[start:]), {})

    def _seats(self, placements: Sequence[Placement]) -> Iterator[Seat]:
        by_uid = {each.pod.uid: each for each in placements}
        for uid, candidate in self._stand_ins.items():
            seen = candidate.pod.seen
            placement = by_uid[seen.uid]
            claims = tuple(each for each in placement.claims if not each.preallocated)
            mounts = candidate.volumes.mounts(placement.volumes) if candidate.volumes else None
            role, likeness = seen.membership.role, likeness_of(seen)
            yield Seat(uid, role, placement.node, seen.requests, claims, likeness, mounts)


def _stand_in(cluster: Cluster, workload: Workload, lost: PodSeen) -> Candidate | None:
    """The pod as its controller will make it again, with new claims from the same templates."""
    shared = {each.name for each in workload.group.claims} if workload.group else set()
    own = [c for c in lost.claims if c.source is ClaimSource.GENERATED and c.name not in shared]
    seen = replace(
        lost,
        uid=f"{lost.uid}/next",
        claims=tuple(each for each in lost.claims if each not in own),
        node="",
        phase=PodPhase.PENDING,
        terminating=False,
    )
    found = [cluster.queues.claim_templates.get(each.template, seen.namespace) for each in own]
    templates = tuple((c.name, each.spec) for c, each in zip(own, found, strict=True) if each)
    named = cluster.device_need(seen, stand_in=True)
    volumes = of_stand_in(cluster.storage, seen.namespace, seen.volumes, seen.uid, workload.key)
    if isinstance(named, Unready) or isinstance(volumes, Reason) or len(templates) < len(own):
        return None
    need, constraints = (
        with_templates(named, templates, seen),
        constraints_of(cluster, workload, seen),
    )
    company = cluster.census.company(seen, workload.key, seen.constraints)
    tie, stored = bond(workload.group, seen), volumes and volumes.shape
    shape = Shape(seen.requests, constraints, need and need.shape, company, tie, stored)
    return cluster.start_failures.steer(workload, Candidate(Pod(seen), shape, need, volumes))
