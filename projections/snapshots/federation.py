"""Guests, and what is remembered of the hub's routed jobs."""

from collections.abc import Iterator

from reckon.events.decisions import Dispatched, Evicted, Recalled
from reckon.events.federation import CopyStatus, DispatchReported
from reckon.events.values import Value
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.snapshots.values import Kept, SetbackKept, kept_setback


class GuestKept(Value, frozen=True):
    dispatch: Dispatched
    ticket: WorkloadSeen
    created: bool = False
    started: bool = False
    refusal: str = ""
    eviction: Evicted | None = None
    recall: Recalled | None = None
    status: CopyStatus = CopyStatus()
    ended: bool = False


class RefusalKept(Value, frozen=True):
    member: str
    setback: SetbackKept


class ErrandKept(Value, frozen=True):
    uid: str
    tracked: bool = False
    refusals: tuple[RefusalKept, ...] = ()
    recall: Recalled | None = None
    told: DispatchReported | None = None
    status: CopyStatus = CopyStatus()
    written_off: tuple[str, ...] = ()


class StartKept(Value, frozen=True):
    until_ms: int


VALUES = GuestKept, ErrandKept, StartKept


def keep(cluster: Cluster) -> Iterator[Value]:
    if until_ms := cluster.federation.starting.get(cluster.name):
        yield StartKept(until_ms)
    for _, guest in sorted(cluster.guests.by_origin.items()):
        yield GuestKept(
            dispatch=guest.dispatch,
            ticket=guest.ticket.seen,
            created=guest.created,
            started=guest.started,
            refusal=guest.refusal,
            eviction=guest.eviction,
            recall=guest.recall,
            status=guest.status,
            ended=guest.ended,
        )
    for uid, errand in sorted(cluster.errands.by_uid.items()):
        refused = sorted(errand.refusals.items())
        refusals = tuple(RefusalKept(member, kept_setback(each)) for member, each in refused)
        told = errand.recall, errand.told, errand.status
        yield ErrandKept(uid, errand.tracked, refusals, *told, tuple(sorted(errand.written_off)))


def restore(cluster: Cluster, kept: Kept) -> None:
    """After the objects, and before the workloads, some of which these bring into being."""
    for start in kept.all(StartKept):
        cluster.federation.starting[cluster.name] = start.until_ms
    for each in kept.all(GuestKept):
        guest = cluster.guests.admit(each.dispatch)
        cluster.guests.set_ticket(guest, each.ticket)
        guest.created, guest.started, guest.refusal = each.created, each.started, each.refusal
        guest.eviction, guest.recall = each.eviction, each.recall
        guest.status, guest.ended = each.status, each.ended
    for own in kept.all(ErrandKept):
        errand = cluster.errands.by_uid[own.uid]
        errand.tracked, errand.recall = own.tracked, own.recall
        errand.refusals = {each.member: each.setback.setback for each in own.refusals}
        errand.told, errand.status, errand.written_off = own.told, own.status, set(own.written_off)
