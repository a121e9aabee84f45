"""What has been decided for pods, groups and tickets, and how far each has come."""

from collections import Counter
from collections.abc import Iterator
from typing import TypeVar

from reckon.events.decisions import Evicted, Held, Placement, QuotaGranted, Reported, Seat
from reckon.events.observations import DecisionId
from reckon.events.queues import TicketPrioritySeen
from reckon.events.reasons import Reason
from reckon.events.values import Resources, Value
from reckon.events.workloads import Assignment
from reckon.projections.cluster import Cluster
from reckon.projections.holds import Hold
from reckon.projections.snapshots.values import (
    AccountKept,
    Kept,
    SetbackKept,
    in_order,
    kept_account,
    kept_amounts,
    kept_setback,
)
from reckon.projections.tickets import Ticket
from reckon.projections.workloads import Pod, Workload

D = TypeVar("D", QuotaGranted, Evicted)


class PodKept(Value, frozen=True):
    uid: str
    placement: Placement | None = None
    decision: DecisionId | None = None
    reason: Reason | None = None
    setback: SetbackKept | None = None
    evicted: bool = False
    shunned: tuple[str, ...] = ()


class TicketKept(Value, frozen=True):
    granted: QuotaGranted | None = None
    evicting: Evicted | None = None
    unfinished: Evicted | None = None
    displaced: tuple[str, ...] = ()
    unchecked: str = ""
    carried: tuple[Assignment, ...] = ()
    reclaimed: Resources = Resources()
    new_priority: int | None = None
    priority_class: TicketPrioritySeen | None = None


class Retirees(Value, frozen=True):
    controller: str
    role: str
    count: int


class WorkloadKept(Value, frozen=True):
    key: str
    members: tuple[str, ...] = ()
    ticket: TicketKept | None = None
    account: AccountKept | None = None
    seats: tuple[Seat, ...] = ()
    spared_until_ms: int = 0
    admitted: bool = False
    reason: Reason | None = None
    report: Reported | None = None
    report_refused: bool = False
    requested: bool = False
    owner_known: bool = False
    setback: SetbackKept | None = None
    whole_with: int | None = None
    winding_down: bool = False
    finished: bool = False
    partial_since_ms: int | None = None
    released: bool = False
    retirees: tuple[Retirees, ...] = ()
    lacks_nodes_since_ms: int | None = None


class HoldKept(Value, frozen=True):
    decision: Held
    left: tuple[str, ...]
    moved_ms: int
    deadline_ms: int | None = None


VALUES = PodKept, WorkloadKept, HoldKept


def keep(cluster: Cluster) -> Iterator[Value]:
    for uid, pod in cluster.pods.items():
        setback = kept_setback(pod.setback) if pod.setback else None
        memories = pod.placement, pod.decision, pod.reason, setback, pod.evicted, pod.shunned
        if any(memories):
            yield PodKept(uid, *memories)
    yield from map(_kept_workload, cluster.workloads.values())
    for hold in filter(None, (workload.hold for workload in cluster.holding.values())):
        yield HoldKept(hold.decision, hold.left, hold.moved_ms, hold.deadline_ms)


def restore(cluster: Cluster, kept: Kept) -> None:
    for pod in kept.all(PodKept):
        _restore_pod(cluster, cluster.pods[pod.uid], pod)
    cluster.workloads = in_order(cluster.workloads, (each.key for each in kept.all(WorkloadKept)))
    for workload in kept.all(WorkloadKept):
        _restore_workload(cluster, cluster.workloads[workload.key], workload)
    for held in kept.all(HoldKept):
        holder = cluster.holding[held.decision.workload] = cluster.workloads[held.decision.workload]
        hold = holder.hold = Hold(held.decision, held.moved_ms)
        hold.left, hold.deadline_ms = held.left, held.deadline_ms


def share_decisions(cluster: Cluster) -> None:
    """A ticket knows the outcome of its own grant or eviction by that decision's identity."""

    def shared(key: str, decision: D) -> D:
        entry = cluster.open.concerning(type(decision), key)
        same = entry and isinstance(entry.decision, type(decision)) and entry.decision == decision
        return entry.decision if same else decision  # type: ignore[union-attr,return-value]

    for key, workload in cluster.workloads.items():
        if (ticket := workload.ticket) and ticket.granted:
            ticket.granted = shared(key, ticket.granted)
        if ticket and ticket.evicting:
            ticket.evicting = shared(key, ticket.evicting)


def _kept_workload(workload: Workload) -> WorkloadKept:
    return WorkloadKept(
        key=workload.key,
        members=tuple(workload.members),
        ticket=_kept_ticket(workload.ticket) if workload.ticket else None,
        account=kept_account(workload.account) if workload.account else None,
        seats=tuple(workload.seats.values()),
        spared_until_ms=workload.spared_until_ms,
        admitted=workload.admitted,
        reason=workload.reason,
        report=workload.report,
        report_refused=workload.report_refused,
        requested=workload.requested,
        owner_known=workload.owner_known,
        setback=kept_setback(workload.setback) if workload.setback else None,
        whole_with=workload.whole_with,
        winding_down=workload.winding_down,
        finished=workload.finished,
        partial_since_ms=workload.partial_since_ms,
        released=workload.released,
        retirees=tuple(Retirees(*key, count) for key, count in workload.retirees.items()),
        lacks_nodes_since_ms=workload.lacks_nodes_since_ms,
    )


def _kept_ticket(ticket: Ticket) -> TicketKept:
    return TicketKept(
        granted=ticket.granted,
        evicting=ticket.evicting,
        unfinished=ticket.unfinished,
        displaced=tuple(sorted(ticket.displaced)),
        unchecked=ticket.unchecked,
        carried=ticket.carried,
        reclaimed=kept_amounts(ticket.reclaimed),
        new_priority=ticket.new_priority,
        priority_class=ticket.priority_class,
    )


def _restore_pod(cluster: Cluster, pod: Pod, kept: PodKept) -> None:
    if kept.placement or kept.evicted:
        with cluster.editing(pod, settle=False):
            pod.placement, pod.evicted = kept.placement, kept.evicted
    pod.decision, pod.reason, pod.shunned = kept.decision, kept.reason, kept.shunned
    pod.setback = kept.setback.setback if kept.setback else None
    if kept.reason:
        cluster.devices.faulted.note(kept.uid, kept.reason)


def _restore_workload(cluster: Cluster, workload: Workload, kept: WorkloadKept) -> None:
    workload.members = in_order(workload.members, kept.members)
    workload.pending = in_order(workload.pending, filter(workload.pending.get, kept.members))
    if workload.ticket and kept.ticket:
        _restore_ticket(workload.ticket, kept.ticket)
    workload.account = kept.account.id if kept.account else None
    if workload.account:
        cluster.books.ledger.open(workload.account)
    cluster.seat(workload, kept.seats)
    workload.spared_until_ms = kept.spared_until_ms
    workload.admitted = kept.admitted
    workload.reason = kept.reason
    workload.report = kept.report
    workload.report_refused = kept.report_refused
    workload.requested = kept.requested
    workload.owner_known = kept.owner_known
    workload.setback = kept.setback.setback if kept.setback else None
    workload.whole_with = kept.whole_with
    workload.winding_down = kept.winding_down
    workload.finished = kept.finished
    workload.partial_since_ms = kept.partial_since_ms
    workload.released = kept.released
    workload.set_retirees({(each.controller, each.role): each.count for each in kept.retirees})
    workload.lacks_nodes_since_ms = kept.lacks_nodes_since_ms


def _restore_ticket(ticket: Ticket, kept: TicketKept) -> None:
    ticket.granted = kept.granted
    ticket.evicting = kept.evicting
    ticket.unfinished = kept.unfinished
    ticket.displaced = frozenset(kept.displaced)
    ticket.unchecked = kept.unchecked
    ticket.carried = kept.carried
    ticket.reclaimed = Counter(kept.reclaimed)
    ticket.new_priority = kept.new_priority
    ticket.priority_class = kept.priority_class
