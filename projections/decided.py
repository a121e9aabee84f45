"""Folding a round's decisions into a cluster's state."""

from typing import assert_never

from reckon.events.decisions import (
    Admitted,
    Decision,
    DevicesCounted,
    Dispatched,
    Evicted,
    GroupRequested,
    GuestDecision,
    Held,
    Placed,
    QueueDecision,
    QueueReported,
    QuotaGranted,
    QuotaReturned,
    Recalled,
    Released,
    Reported,
    Vacated,
    Waiting,
)
from reckon.events.devices import ClaimSeen
from reckon.events.observations import DecisionId
from reckon.events.steps import Step
from reckon.events.workloads import Ground
from reckon.projections.abridging import abridged
from reckon.projections.agenda import NEVER
from reckon.projections.cluster import Cluster
from reckon.projections.devices import Stir
from reckon.projections.holds import Hold
from reckon.projections.node_waits import follow_wait
from reckon.projections.quota.amounts import by_resource
from reckon.projections.standing import backing_off
from reckon.projections.survey import demand, rank
from reckon.projections.tenancy import refuse_tenant
from reckon.projections.tolls import toll
from reckon.projections.vacancies import close_vacancies, fill_vacancies, move_vacancies
from reckon.projections.workloads import Workload


def fold_decision(cluster: Cluster, id: DecisionId, decision: Decision) -> None:
    cluster.open.add(id, decision, cluster.now.time_ms)
    if (paid := toll(cluster, decision)) and paid.capped and paid.pods:
        cluster.brakes.spend(paid.pods)
    if isinstance(decision, Step):
        cluster.docket.decided(decision)
        return
    if isinstance(decision, QueueDecision):
        if isinstance(decision, QueueReported):
            cluster.bulletins.publish(decision)
        elif isinstance(decision, DevicesCounted):
            cluster.books.shares.devices, cluster.books.redivide = decision.by_class, True
        else:
            cluster.bulletins.obeyed.add(decision.command.uid)
        return
    if isinstance(decision, GuestDecision):
        _fold_guest(cluster, decision)
        return
    workload = cluster.workloads[decision.workload]
    match decision:
        case Placed():
            cluster.end_hold(workload)
            if workload.seats:
                cluster.unseat(workload, *(each.seat for each in decision.placements))
            for placement in decision.placements:
                pod = cluster.pods[placement.pod.uid]
                cluster.devices.hold(pod.seen.uid, placement.claims)
                with cluster.editing(pod, settle=False):
                    pod.placement, pod.decision = placement, id
            fill_vacancies(cluster, workload, decision.placements)
        case Waiting():
            fold_reasons(cluster, workload, decision)
        case Admitted():
            workload.admitted, workload.reason = True, None
        case Reported():
            workload.report, workload.report_refused = decision, False
        case GroupRequested():
            workload.requested = True
        case Released():
            workload.released = True
        case QuotaGranted():
            _granted(cluster, workload, decision)
        case QuotaReturned():
            pass
        case Evicted():
            _evicted(cluster, workload, decision)
        case Held(vacancies=True) if decision.seats:
            move_vacancies(cluster, workload, decision.seats)
        case Held():
            _held(cluster, workload, decision)
        case _:
            assert_never(decision)
    cluster.settle(workload)


def fold_reasons(cluster: Cluster, workload: Workload, waiting: Waiting) -> None:
    for ref in waiting.pods:
        cluster.pods[ref.uid].reason = waiting.reason
        cluster.agenda.doubt(workload.key, ref.uid)
        cluster.devices.faulted.note(ref.uid, waiting.reason)
    if waiting.whole:
        workload.reason = waiting.reason


def line_up(cluster: Cluster, keys: set[str]) -> None:
    """Put those of these workloads that still want room into the line for their demand."""
    for key in sorted(keys):
        workload = cluster.workloads.get(key)
        if workload and workload.wants_room and _may_ask(cluster, workload):
            pods = abridged(cluster, workload)
            if pods.candidates or workload.needs_admission:
                follow_wait(cluster, workload)
                place = rank(cluster, workload)
                cluster.agenda.line_up(demand(cluster, workload, pods), place)
                if cluster.now.time_ms < place.overdue_ms < NEVER:
                    cluster.agenda.set_alarm(place.overdue_ms, key)


def _may_ask(cluster: Cluster, workload: Workload) -> bool:
    """One that is refused on its own account must not answer for those behind it."""
    if workload.key in cluster.quarantine.workloads:
        return False
    if not cluster.scope.serves(workload) or refuse_tenant(cluster, workload):
        return False
    if workload.ticket and workload.ticket.origin and workload.ticket.waiting:
        return False  # Its job takes its turns in the hub.
    if workload.ticket and workload.ticket.waiting:
        return not (workload.ticket.refusal or backing_off(cluster, workload))
    return not (workload.group and workload.group.unsupported)


def _fold_guest(cluster: Cluster, decision: GuestDecision) -> None:
    match decision:
        case Dispatched():
            cluster.guests.dispatched(decision)
        case Recalled():
            cluster.guests.recalled(decision)
        case Vacated():
            cluster.guests.vacated(decision)


def _granted(cluster: Cluster, workload: Workload, grant: QuotaGranted) -> None:
    ticket, usage = workload.ticket, cluster.now.settings.quotas.usage
    assert ticket is not None
    cluster.end_hold(workload)
    cluster.open.end(Waiting, workload.key)
    ticket.granted, ticket.unchecked, workload.reason = grant, grant.unchecked, None
    cluster.seat(workload, grant.seats)
    if usage and (consumption := cluster.books.consumption.get(ticket.local)):
        consumption.admit(usage, cluster.now.time_ms, by_resource(ticket.usage()))


def _evicted(cluster: Cluster, workload: Workload, eviction: Evicted) -> None:
    if workload.ticket and eviction.ticket:
        workload.ticket.evicting = eviction
    to_borrow = eviction.whole and eviction.ground in (Ground.FAIR_SHARE, Ground.BORROWING)
    if to_borrow and (by := eviction.by):
        own = cluster.workloads.get(by.workload)
        preemptor = own.ticket if own else None
        if own is None or (preemptor and preemptor.origin):  # A guest's job bids in the hub.
            preemptor = cluster.pool[0].jobs.ticket(by.namespace, by.name)
        if preemptor:
            preemptor.displaced |= {workload.identity}
    cluster.start_failures.evicting(workload, (ref.uid for ref in eviction.pods))
    for pod in (cluster.pods[ref.uid] for ref in eviction.pods):
        with cluster.editing(pod):
            pod.evicted = True


def _held(cluster: Cluster, workload: Workload, held: Held) -> None:
    close_vacancies(cluster, workload)
    cluster.end_hold(workload)
    if held.awaited:
        workload.hold = Hold(held, cluster.now.time_ms)
        cluster.holding[workload.key] = workload
        cluster.seat(workload, held.seats)
        awaited = map(cluster.objects.get, () if held.reservation else held.awaited)
        if claims := tuple((c.namespace, c.name) for c in awaited if isinstance(c, ClaimSeen)):
            cluster.stir(Stir(claims=claims))  # Pods that wait to join them no longer may.
