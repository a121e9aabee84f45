"""Tickets after they have quota: their deadlines, who is still starting, and what is on its way
out behind a predecessor's finalizer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reckon.events.observations import Seen
from reckon.events.queues import CheckSeen, FlavorSeen, QuotaQueueSeen
from reckon.events.settings import Settings
from reckon.events.topology import TopologySeen
from reckon.events.workloads import Ground, Readiness, WorkloadSeen
from reckon.projections.lifecycles.docket import Tracker
from reckon.projections.tickets import ticket_key

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster
    from reckon.projections.workloads import Workload

Guardable = WorkloadSeen | QuotaQueueSeen | FlavorSeen | CheckSeen | TopologySeen


class TicketLives(Tracker):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.starting: set[str] = set()  # The keys of those that others must wait for.
        self._wedged: set[str] = set()  # The UIDs of what waits to be out of use.
        self.ready_by_ms: dict[str, int] = {}

    def settle(self, workload: Workload) -> None:
        """Follows any change to a ticket, to its queues or to the settings."""
        cluster, ticket = self._cluster, workload.ticket
        if ticket is None and workload.key not in self.starting:
            return
        if ticket and ticket.admission and holds_up_others(cluster, ticket.seen):
            self.starting.add(workload.key)
        elif workload.key in self.starting:
            self.starting.remove(workload.key)
            if not self.starting:
                cluster.touch_waiting()
        cluster.docket.touched |= self._wedged
        if ticket:
            cluster.docket.touch(ticket.seen.uid)
            self._set_alarms(workload.key, ticket.seen)

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        if not isinstance(seen := new or old, Guardable):
            return
        if new and seen.wedged and not isinstance(seen, WorkloadSeen):
            self._wedged.add(seen.uid)
        else:
            self._wedged.discard(seen.uid)
        self._cluster.docket.touched |= self._wedged
        if new is None:
            self.ready_by_ms.pop(seen.uid, None)
        elif isinstance(new, WorkloadSeen):
            self._give_up_useless_seats(new)

    def reconsider(self) -> None:
        """Every workload is settled again, which is enough."""

    def _set_alarms(self, key: str, seen: WorkloadSeen) -> None:
        cluster, now = self._cluster, self._cluster.now
        ready_by = ready_by_ms(now.settings, seen)
        for time_ms in (ready_by, done_by_ms(seen), seen.requeue_ms, expiry_ms(now.settings, seen)):
            if time_ms is not None and time_ms > now.time_ms:
                cluster.docket.set_alarm(time_ms, seen.uid)
        if ready_by is not None and ready_by != self.ready_by_ms.get(seen.uid):
            self.ready_by_ms[seen.uid] = ready_by
            if ready_by > now.time_ms:
                cluster.agenda.set_alarm(ready_by, key)

    def _give_up_useless_seats(self, seen: WorkloadSeen) -> None:
        """A check may send the pods to other nodes. They are then placed as a gang."""
        wanted = [each for check in seen.checks for each in check.selectors]
        workload = workload_of(self._cluster, seen)
        if not wanted or workload is None or workload.hold:
            return
        for seat in workload.seats.values():
            node = self._cluster.nodes.get(seat.node)
            labels = node.seen.labels.items() if node and node.seen else {}.items()
            if any(not each.labels.items() <= labels for each in wanted if each.role == seat.role):
                self._cluster.seat(workload, ())
                return


def workload_of(cluster: Cluster, seen: WorkloadSeen) -> Workload | None:
    """None if a newer ticket has taken its name."""
    workload = cluster.workloads.get(ticket_key(seen.namespace, seen.name))
    return workload if workload and workload.ticket and workload.ticket.seen is seen else None


def holds_up_others(cluster: Cluster, seen: WorkloadSeen) -> bool:
    """Whether, once it has quota, nobody else gets any until its pods are ready."""
    rules = cluster.now.settings.pods_ready
    if not (rules and rules.blocks and seen.owner):
        return False
    if seen.readiness is None:  # Nothing has been said yet. It will be, of a job that we manage.
        return cluster.now.settings.webhooks and seen.owner.uid in cluster.objects
    return seen.readiness is not Readiness.READY


def ready_by_ms(settings: Settings, seen: WorkloadSeen) -> int | None:
    """There is no deadline unless somebody reports on its pods: silence evicts nothing."""
    rules = settings.pods_ready
    if not (rules and seen.owner and _runs(seen)) or seen.readiness in (None, Readiness.READY):
        return None
    allowed_ms = rules.start_ms if seen.readiness is Readiness.STARTING else rules.recovery_ms
    return max(seen.admitted_ms, seen.readiness_ms) + allowed_ms if allowed_ms else None


def done_by_ms(seen: WorkloadSeen) -> int | None:
    if not _runs(seen) or seen.disruption is None or seen.disruption.max_run_ms is None:
        return None
    return seen.admitted_ms + seen.disruption.max_run_ms - seen.ran_ms


def expiry_ms(settings: Settings, seen: WorkloadSeen) -> int | None:
    if not seen.finished or settings.keep_finished_ms is None:
        return None
    return seen.finished_ms + settings.keep_finished_ms


def requeued_ms(settings: Settings, seen: WorkloadSeen) -> int | None:
    """The time of its last eviction, if that has cost it its place in line."""
    late = seen.evicted_for in (Ground.NOT_STARTED, Ground.NOT_RECOVERED)
    keeps_place = settings.pods_ready is not None and settings.pods_ready.keeps_place
    loses_place = seen.evicted_for is Ground.CHECK or (late and not keeps_place)
    return seen.last_evicted_ms if loses_place else None


def _runs(seen: WorkloadSeen) -> bool:
    return seen.admitted and seen.evicted_ms is None and not seen.finished
