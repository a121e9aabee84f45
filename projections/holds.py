"""Holds: a waiting workload's recorded claim on the room and quota that others are leaving."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reckon.events.decisions import Held
from reckon.events.devices import ClaimSeen
from reckon.events.observations import PodSeen
from reckon.events.values import Value
from reckon.events.workloads import WorkloadSeen
from reckon.projections.tickets import ticket_key

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster
    from reckon.projections.workloads import Pod


class Absence(Value, frozen=True):
    """A member that a gang has lost. Its seat, if it has one, goes by its UID."""

    pod: PodSeen
    moved: bool  # Its own room is of no use any more.


class Vacancies:
    """See `projections/vacancies.py`."""

    __slots__ = ("absent", "stricken", "until_ms")

    def __init__(self, until_ms: int, stricken: bool) -> None:
        self.until_ms = until_ms
        self.stricken = stricken
        self.absent: dict[str, Absence] = {}


class Hold:
    __slots__ = ("deadline_ms", "decision", "left", "moved_ms")

    def __init__(self, decision: Held, now_ms: int) -> None:
        self.decision = decision
        self.left = decision.awaited  # Those that are still in the way,
        self.moved_ms = now_ms  # and when the last one went.
        self.deadline_ms: int | None = None

    def stands(self, now_ms: int) -> bool:
        """Whether there is still something to wait for. If not, its workload plans afresh."""
        return bool(self.left) and (self.deadline_ms is None or now_ms < self.deadline_ms)

    def follow(self, cluster: Cluster) -> None:
        """Give its workload a turn whenever something has got out of its way."""
        reservation = self.decision.reservation
        there = cluster.federation.clusters.get(self.decision.elsewhere or cluster.name)
        if there is None:  # A connector folds its own cluster alone.
            return
        left = tuple(uid for uid in self.left if _in_the_way(there, uid, reservation))
        if left != self.left:
            self.left, self.moved_ms = left, cluster.now.time_ms
            cluster.agenda.touch(self.decision.workload)
        if left and not reservation:
            pods = filter(None, map(there.pods.get, left))
            asked_ms = max(self.moved_ms, self.decision.notice_until_ms)
            due = min((pod.seen.gone_by_ms or asked_ms for pod in pods), default=self.moved_ms)
            deadline_ms = due + cluster.now.settings.eviction_timeout_ms
            if deadline_ms != self.deadline_ms:
                self.deadline_ms = deadline_ms
                cluster.agenda.set_alarm(deadline_ms, self.decision.workload)


def awaiting(cluster: Cluster) -> Iterator[tuple[Cluster, Hold]]:
    """The holds that wait for anything in this cluster, each with the cluster that it is in."""
    for each in cluster.pool:
        for hold in (workload.hold for workload in each.holding.values()):
            if hold and (hold.decision.elsewhere or each.name) == cluster.name:
                yield each, hold


def is_stuck(cluster: Cluster, pod: Pod) -> bool:
    """Whether it has outstayed its grace period by so much that nobody may count on its room."""
    now, gone_by_ms = cluster.now, pod.seen.gone_by_ms
    return bool(gone_by_ms) and now.time_ms >= gone_by_ms + now.settings.eviction_timeout_ms


def is_given_up(cluster: Cluster, claim: ClaimSeen) -> bool:
    """Whether its pods were evicted for its devices. One that joined it would keep them."""
    holds = (each.hold for each in cluster.holding.values() if claim.allocation)
    return any(hold and not hold.decision.reservation and claim.uid in hold.left for hold in holds)


def _in_the_way(cluster: Cluster, uid: str, reservation: bool) -> bool:
    if pod := cluster.pods.get(uid):
        return pod.room is not None
    guest = cluster.workloads.get(uid)  # Its ticket is no object, and has its key for a UID.
    match seen := guest.ticket.seen if guest and guest.ticket else cluster.objects.get(uid):
        case ClaimSeen():
            return seen.allocation is not None
        case WorkloadSeen():
            workload = cluster.workloads.get(ticket_key(seen.namespace, seen.name))
            ticket = workload.ticket if workload else None
            if ticket is None or ticket.admission is None:
                return False
            # One that was only shrunk is out of the way as soon as that is confirmed.
            return reservation or ticket.leaving or ticket.evicting is not None
    return False
