"""The hub's jobs that a member has been given, and the copies of jobs that it really has.

A guest's workload has a ticket that no object stands for. That keeps its seats and its quota, lets
its pods be bound, and makes it a victim like any other. Pods of a copy that has no guest have no
ticket, and so are never bound.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from reckon.events.batch import BatchJobSeen
from reckon.events.decisions import Dispatched, Evicted, Recalled, Vacated
from reckon.events.federation import CopyCreated, CopyStarted, CopyStatus
from reckon.events.jobs import JobSeen
from reckon.events.observations import Applied, Failed, Outcome, PodSeen, Seen
from reckon.events.steps import Step
from reckon.events.workloads import WorkloadSeen
from reckon.projections.federation.jobs import (
    AnyJob,
    has_ended,
    has_succeeded,
    reclaimable,
    status_of,
)
from reckon.projections.federation.tickets import put_ticket
from reckon.projections.lifecycles.docket import Tracker
from reckon.projections.tickets import Ticket

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster
    from reckon.projections.workloads import Workload


class Guest:
    def __init__(self, cluster: Cluster, dispatch: Dispatched) -> None:
        self.cluster = cluster
        self.dispatch = dispatch
        self.created = False  # Its copy is known to have been made.
        self.started = False  # From the decision on, since the write may be under way.
        self.refusal = ""  # Why its copy could not be made or started.
        self.eviction: Evicted | None = None  # Once it is confirmed.
        self.recall: Recalled | None = None
        self.status = CopyStatus()  # These two outlast the copy.
        self.ended = False

    @property
    def origin(self) -> str:
        return self.dispatch.origin.ref.uid

    @property
    def admitted(self) -> bool:
        """If not, it has only a hold, and still waits in the hub."""
        return self.dispatch.guest.admission is not None

    @property
    def workload(self) -> Workload:
        return self.cluster.workloads[self.dispatch.workload]

    @property
    def ticket(self) -> Ticket:
        ticket = self.workload.ticket
        assert ticket is not None
        return ticket

    @property
    def copy(self) -> AnyJob | None:
        return next(filter(self.is_copy, self.cluster.guests.copies_of(self.origin)), None)

    def is_copy(self, seen: AnyJob) -> bool:
        """Anybody can write the marks, so it must also be where only the job's owner could."""
        dispatch, copy = self.dispatch, seen.copy
        return (
            copy is not None
            and (copy.hub, copy.origin, copy.attempt)
            == (dispatch.hub, self.origin, dispatch.attempt)
            and (seen.namespace, seen.name)
            == (dispatch.origin.ref.namespace, dispatch.origin.ref.name)
        )


class Guests(Tracker):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.by_origin: dict[str, Guest] = {}
        self._copies: dict[str, dict[str, AnyJob]] = {}  # By origin, and then by their own UID.

    def copies_of(self, origin: str) -> list[AnyJob]:
        copies = self._copies.get(origin)
        return [seen for _, seen in sorted(copies.items())] if copies else []

    def touch_copies(self) -> None:
        for copies in self._copies.values():
            self._cluster.docket.touched.update(copies)

    def late(self, ticket: Ticket) -> tuple[str, ...]:
        """The pod sets of a guest whose pods are created only once others run."""
        guest = self.by_origin.get(ticket.origin)
        copy = guest.copy if guest else None
        if isinstance(copy, BatchJobSeen):
            return tuple(task.name for task in copy.tasks if task.after)
        return copy.late if copy else ()

    def admit(self, dispatch: Dispatched) -> Guest:
        """It takes the place of one that had only a hold."""
        cluster, guest = self._cluster, Guest(self._cluster, dispatch)
        self.by_origin[guest.origin] = cluster.federation.guests[guest.origin] = guest
        self.set_ticket(guest, dispatch.guest)
        return guest

    def set_ticket(self, guest: Guest, seen: WorkloadSeen) -> None:
        put_ticket(self._cluster, seen, guest.dispatch.share_queue, origin=guest.origin)

    def dispatched(self, dispatch: Dispatched) -> None:
        cluster, guest = self._cluster, self.admit(dispatch)
        cluster.end_hold(guest.workload)
        guest.ticket.unchecked = dispatch.unchecked
        cluster.seat(guest.workload, dispatch.seats)
        cluster.settle(guest.workload)
        if (hub := cluster.federation.hub) is cluster:
            cluster.federation.convene()  # A lone connector took its member objects for a hub's.
        elif hub:
            hub.errands.dispatched(dispatch)

    def evicted(self, eviction: Evicted, ticket: Ticket) -> None:
        guest = self.by_origin[ticket.origin]
        guest.eviction = eviction
        self._show_out(guest)

    def recalled(self, recall: Recalled) -> None:
        guest = self.by_origin[recall.origin.ref.uid]
        guest.recall = recall
        self._show_out(guest)
        if hub := self._cluster.federation.hub:
            hub.errands.recalled(recall)

    def vacated(self, vacation: Vacated) -> None:
        """What may be left of it is charged to nobody, and its copy is now stale."""
        cluster, federation = self._cluster, self._cluster.federation
        origin = vacation.origin.ref.uid
        guest = self.by_origin.pop(origin)
        del federation.guests[origin]
        cluster.open.end(Step, origin)
        cluster.docket.setbacks.pop(origin, None)
        cluster.docket.touched.update(self._copies.get(origin, ()))
        put_ticket(cluster, guest.ticket.seen, remove=True)
        if not self.by_origin:
            federation.outdated = True
        if federation.hub:
            federation.hub.errands.vacated(vacation)

    def settle(self, ticket: Ticket) -> None:
        """Follows any change to a guest's workload. One that is recalled waits for its pods."""
        federation, guest = self._cluster.federation, self.by_origin[ticket.origin]
        if guest.recall or not guest.started:
            federation.touch(guest.origin)
        if federation.hub and not guest.admitted:
            federation.hub.errands.touch(guest.origin, turn=True)

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        before, after = _as_copy(old), _as_copy(new)
        if before and before.copy:
            del self._copies[before.copy.origin][before.uid]
            if not self._copies[before.copy.origin]:
                del self._copies[before.copy.origin]
            self._follow_copy(before.copy.origin, None, news=after is None)
        if after and after.copy:
            self._copies.setdefault(after.copy.origin, {})[after.uid] = after
            self._cluster.docket.touch(after.uid)
            self._follow_copy(after.copy.origin, after, news=before is None)
        elif (hub := self._cluster.hub) and not (before or isinstance(new or old, PodSeen)):
            hub.agenda.unreserved = True  # It may be a namespace, class or claim that one lacks.

    def decided(self, step: Step) -> None:
        if isinstance(step, CopyStarted):
            self.by_origin[step.subject].started = True

    def answered(self, step: Step, outcome: Outcome) -> None:
        if (guest := self.by_origin.get(step.subject)) is None:
            return
        if isinstance(step, CopyCreated | CopyStarted) and isinstance(outcome, Failed):
            guest.refusal = outcome.cause
        guest.created |= isinstance(step, CopyCreated) and isinstance(outcome, Applied)
        self._cluster.federation.touch(guest.origin)

    def _follow_copy(self, origin: str, seen: AnyJob | None, *, news: bool) -> None:
        federation, guest = self._cluster.federation, self.by_origin.get(origin)
        if guest and seen and seen.copy and guest.is_copy(seen):
            guest.created = True
            guest.started |= seen.copy.started
            self._follow_status(guest, seen)
        federation.touch(origin)
        if news and federation.hub:  # A stale copy is in the way of a new one.
            federation.hub.errands.touch(origin, turn=True)

    def _follow_status(self, guest: Guest, seen: AnyJob) -> None:
        """One that is being stopped may fail for that reason, so only its success is believed."""
        ticket = guest.ticket
        if guest.ended or not guest.started or (ticket.leaving and not has_succeeded(seen)):
            return
        guest.status, guest.ended = status_of(seen), has_ended(seen)
        spare = reclaimable(seen, ticket.seen) if isinstance(seen, JobSeen) else None
        spare = ticket.seen.reclaimable if spare is None else spare
        if guest.ended or spare != ticket.seen.reclaimable:
            self.set_ticket(guest, replace(ticket.seen, finished=guest.ended, reclaimable=spare))

    def _show_out(self, guest: Guest) -> None:
        seen = guest.ticket.seen
        if seen.evicted_ms is None:
            self.set_ticket(guest, replace(seen, evicted_ms=self._cluster.now.time_ms))
        self._cluster.federation.touch(guest.origin)


def _as_copy(seen: Seen | None) -> AnyJob | None:
    return seen if isinstance(seen, AnyJob) and seen.copy else None
