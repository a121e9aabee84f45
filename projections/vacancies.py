"""Keeping a gang's room for the members that it has lost.

A controller takes seconds to replace a pod. On a busy cluster somebody else would have the room by
then, and one lost pod would cost the whole gang. So each lost member keeps a seat:

- Where it was, if its hardware is sound.
- Otherwise wherever `engine/replacement.py` finds one, near the rest of the gang.

A group that merely lost a pod keeps the room while others of it run. A group or a ticket that is
`stricken`, having lost a node or a device, keeps it also while its controller restarts every pod.
A group's seats and quota are those of a hold. A ticket has its quota, and needs only the seats.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reckon.events.decisions import Held, Placement, Seat
from reckon.events.devices import ClaimGrant
from reckon.projections.casualties import has_lost_hardware
from reckon.projections.holds import Absence, Hold, Vacancies
from reckon.projections.neighbours.census import likeness_of
from reckon.projections.quota.accounts import Charge
from reckon.projections.quota.amounts import by_flavor, by_key
from reckon.projections.volumes.usage import mounts_of
from reckon.projections.workloads import SUCCEEDED, Pod, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


def keep_vacancy(
    cluster: Cluster,
    workload: Workload,
    pod: Pod,
    paid: tuple[Charge, ...],
    never_ran: bool = False,
) -> None:
    """Call when a pod is told to stop, and when it has given up its room: on a node that has
    stopped answering, it never does. `paid` is what its queue was charged for it."""
    seen = pod.seen
    if not (seen.controller and seen.node) or pod.evicted or pod.stage is SUCCEEDED:
        return
    if not (workload.vacancies or _may_open(cluster, workload, pod)):
        return
    lingers = pod.room is not None and seen.uid in cluster.pods
    struck = never_ran or has_lost_hardware(cluster, pod, counted=lingers)
    if lingers and not struck:
        return
    if (vacancies := workload.vacancies or _open(cluster, workload, struck)) is None:
        return
    vacancies.stricken |= struck
    if seen.uid not in vacancies.absent:
        vacancies.absent[seen.uid] = Absence(seen, moved=struck)
        cluster.census.expect(seen, 1)
        if not struck:
            cluster.add_seat(workload, _seat_of(cluster, pod))
    if (hold := workload.hold) and not lingers:
        quota = Counter(by_key(hold.decision.quota))
        for charge in paid:
            quota.update(charge.amounts)
        hold.decision = replace(hold.decision, quota=by_flavor(quota))
    cluster.settle(workload)


def move_vacancies(cluster: Cluster, workload: Workload, seats: Sequence[Seat]) -> None:
    assert workload.vacancies is not None
    absent, workload.vacancies.stricken = workload.vacancies.absent, True
    for seat in seats:
        absent[seat.id] = replace(absent[seat.id], moved=True)
        cluster.unseat(workload, seat.id)
        cluster.add_seat(workload, seat)


def fill_vacancies(cluster: Cluster, workload: Workload, placed: Sequence[Placement]) -> None:
    """A ticket's pods may come one by one. Each ends the absence that it is most likely for."""
    if workload.vacancies is None or not _missing(workload):
        return
    absent = workload.vacancies.absent
    for placement in (each for each in placed if not each.seat):
        role = cluster.pods[placement.pod.uid].seen.membership.role
        alike = [uid for uid, each in absent.items() if each.pod.membership.role == role]
        nodes = {uid: seat.node for uid in alike if (seat := workload.seats.get(uid))}
        there = (uid for uid, node in nodes.items() if node == placement.node)
        homeless = (uid for uid in alike if uid not in nodes)
        if uid := next(there, None) or next(homeless, None) or next(iter(alike), None):
            _end_absence(cluster, workload, absent.pop(uid))


def has_use_for_vacancies(workload: Workload) -> bool:
    vacancies = workload.vacancies
    if vacancies is None or not vacancies.absent or workload.released:
        return False
    if workload.hold is None:
        return workload.ticket is not None and _missing(workload) > 0
    if not vacancies.stricken:
        return workload.partial
    return workload.group is None or workload.short  # A restart may make its group anew.


def close_vacancies(cluster: Cluster, workload: Workload) -> None:
    if (vacancies := workload.vacancies) is not None:
        workload.vacancies = None
        del cluster.recovering[workload.key]
        cluster.end_hold(workload)
        for absence in vacancies.absent.values():
            _end_absence(cluster, workload, absence)


def give_up_vacancies(cluster: Cluster, workload: Workload) -> None:
    close_vacancies(cluster, workload)
    cluster.settle(workload)


def _end_absence(cluster: Cluster, workload: Workload, absence: Absence) -> None:
    cluster.unseat(workload, absence.pod.uid)
    cluster.census.expect(absence.pod, -1)


def _missing(workload: Workload) -> int:
    if (ticket := workload.ticket) is None:
        return workload.shortfall.pods if workload.group else 0
    if ticket.admission is None or ticket.leaving or not ticket.admitted:
        return 0
    return max(0, sum(map(ticket.needed, ticket.admission.assignments)) - workload.active)


def _may_open(cluster: Cluster, workload: Workload, pod: Pod) -> bool:
    settings = cluster.now.settings
    if not (workload.active and settings.replacement_timeout_ms) or workload.hold:
        return False
    ours = pod.seen.scheduler in settings.placed_names and cluster.scope.serves(workload)
    return ours and not workload.released and _missing(workload) > 0


def _open(cluster: Cluster, workload: Workload, struck: bool) -> Vacancies | None:
    """A member may well crash before the one whose node died is seen to stop. The others are
    looked at only for the first that is missing, or a gang's end would cost its size squared."""
    running = (pod for pod in workload.members.values() if pod.room and pod.seen.node)
    stricken = struck or (
        _missing(workload) == 1 and any(has_lost_hardware(cluster, pod) for pod in running)
    )
    if not (stricken or (workload.group and workload.partial)):
        return None
    now = cluster.now
    until_ms = now.time_ms + now.settings.replacement_timeout_ms
    workload.vacancies = Vacancies(until_ms, stricken)
    cluster.recovering[workload.key] = workload
    cluster.agenda.set_alarm(until_ms, workload.key)
    if workload.ticket is None:
        workload.hold = Hold(Held(cluster.name, workload.key), now.time_ms)
        cluster.holding[workload.key] = workload
    return workload.vacancies


def _seat_of(cluster: Cluster, pod: Pod) -> Seat:
    seen = pod.seen
    claims = tuple(
        ClaimGrant(claim.uid, claim.namespace, claim.name, claim.allocation)
        for claim in cluster.books.devices.claims_of(pod)
        if claim.allocation and claim.owner_uid == seen.uid
    )
    role, likeness = seen.membership.role, likeness_of(seen)
    return Seat(seen.uid, role, seen.node, seen.requests, claims, likeness, mounts_of(seen))
