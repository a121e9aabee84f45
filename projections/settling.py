"""What follows for a workload from any change to it: its gang's clock, and the room it may keep."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reckon.events.decisions import Released
from reckon.projections.vacancies import close_vacancies, has_use_for_vacancies
from reckon.projections.workloads import Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


def follow_gang(cluster: Cluster, workload: Workload) -> None:
    workload.remember_progress()
    if not (workload.partial and cluster.scope.serves(workload)):
        workload.partial_since_ms, workload.released = None, False
        cluster.open.end(Released, workload.key)
    elif workload.partial_since_ms is None:
        workload.partial_since_ms = cluster.now.time_ms
        set_repair_alarm(cluster, workload)
    if workload.reserved or (workload.group and workload.group.min_resources):
        _follow_reservation(cluster, workload)


def set_repair_alarm(cluster: Cluster, workload: Workload) -> None:
    timeout_ms = cluster.now.settings.repair_timeout_ms
    if workload.partial_since_ms is not None and timeout_ms:
        cluster.agenda.set_alarm(workload.partial_since_ms + timeout_ms, workload.key)


def give_up_unused_room(cluster: Cluster, workload: Workload) -> None:
    """Vacancies, a hold and seats each last for as long as it could still use them."""
    if not cluster.scope.serves(workload):
        close_vacancies(cluster, workload)
        cluster.end_hold(workload)
        cluster.seat(workload, ())
    if workload.vacancies and not has_use_for_vacancies(workload):
        close_vacancies(cluster, workload)
    if workload.hold and not (workload.vacancies or workload.wants_room):
        cluster.end_hold(workload)
    if workload.seats and not (workload.hold or _may_use_seats(workload)):
        cluster.seat(workload, ())


def tell_lifecycles(cluster: Cluster, workload: Workload) -> None:
    """Those that run on its ticket, or did until it went."""
    cluster.ticket_lives.settle(workload)
    if ticket := workload.ticket:
        cluster.pod_jobs.settle(ticket)
        if ticket.origin:
            cluster.guests.settle(ticket)
        elif ticket.errand:
            cluster.errands.settle(ticket.errand)


def _follow_reservation(cluster: Cluster, workload: Workload) -> None:
    old = workload.reserved
    promised = workload.admitted and cluster.scope.serves(workload)
    new = workload.reservation(workload.held, workload.reason) if promised else {}
    if new != old:
        cluster.reserved.subtract(old)
        cluster.reserved.update(new)
        cluster.agenda.unreserved |= any(new.get(name, 0) < n for name, n in old.items())
        workload.reserved = new


def _may_use_seats(workload: Workload) -> bool:
    ticket = workload.ticket
    return ticket is not None and ticket.admission is not None and not ticket.leaving
