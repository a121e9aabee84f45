"""When a guest has to leave, and when it is known to have left.

Only `Vacated` lets a job go to another member, so this is what keeps it from running twice. A round
that has any of these decisions has no others, and the next starts from what they leave.
"""

from collections.abc import Iterator

from reckon.engine.faults import TurnOf
from reckon.engine.federation.members import closed
from reckon.engine.restraint import Restraint
from reckon.events.decisions import Decision, Recalled, Vacated
from reckon.events.federation import Proof, Recall
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster
from reckon.projections.federation.errands import Errand
from reckon.projections.federation.guests import Guest
from reckon.projections.federation.jobs import has_ended, is_deleting, is_suspended
from reckon.projections.federation.whole import Federation
from reckon.projections.workloads import PENDING

Ground = tuple[Recall, str]


def departures(federation: Federation) -> Iterator[Decision]:
    if (hub := federation.hub) is None:
        return
    for origin in sorted(hub.docket.touched & federation.guests.keys()):
        guest = federation.guests[origin]
        if not (guest.cluster.brakes.all_paused or origin in hub.quarantine.lifecycles):
            with TurnOf(hub, lifecycle=origin):
                decisions = list(_of_guest(hub, guest))
            yield from decisions


def ground(hub: Cluster, guest: Guest) -> Ground | None:
    """Why it must leave. One that has ended stays until the hub's job says so too."""
    errand = hub.errands.by_uid.get(guest.origin)
    if errand is None or is_deleting(errand.seen):
        return Recall.DELETED, "the job was deleted"
    if has_ended(errand.seen):
        return Recall.FINISHED, "the job has finished"
    return None if guest.ended else _in_member(errand, guest) or _in_hub(errand, guest)


def _of_guest(hub: Cluster, guest: Guest) -> Iterator[Decision]:
    dispatch, errand = guest.dispatch, hub.errands.by_uid.get(guest.origin)
    about = dispatch.cluster, dispatch.workload, dispatch.origin
    if guest.recall is None:
        found = ground(hub, guest)
        if not (found and Restraint(guest.cluster).allows([recall := Recalled(*about, *found)])):
            return
        yield recall
    if guest.ended and errand and not errand.over:
        return  # It would be run again.
    if proof := _proof(hub, errand, guest):
        yield Vacated(*about, proof)


def _in_member(errand: Errand, guest: Guest) -> Ground | None:
    hub, member, copy = errand.cluster, guest.cluster, guest.copy
    stated = hub.roster.members.get(member.name)
    if guest.eviction:
        by = (
            f" for {guest.eviction.by.namespace}/{guest.eviction.by.name}"
            if guest.eviction.by
            else ""
        )
        return Recall.PREEMPTED, f"it was preempted{by}"
    if guest.refusal:
        return Recall.REFUSED, guest.refusal
    if stated and stated.fenced:
        return Recall.FENCED, "the cluster is fenced"
    if member.silent and (not guest.started or _is_timed_out(errand, guest)):
        return Recall.SILENT, "the cluster is silent"
    if guest.created and (copy is None or is_deleting(copy)):
        return Recall.LOST, "its copy was deleted there"
    if stated and stated.evict:
        return Recall.DRAINED, "the cluster is being drained"
    if not guest.admitted and member.awake and (why := closed(hub, stated)):
        return Recall.DRAINED, why
    return None


def _in_hub(errand: Errand, guest: Guest) -> Ground | None:
    dispatch, job = guest.dispatch, errand.seen
    if errand.share_queue != dispatch.share_queue:
        return Recall.CHANGED, "its queue was changed"
    if dispatch.ticket is None:
        if is_suspended(job):
            return Recall.SUSPENDED, "the job was suspended"
        same = (job.problem and guest.started) or job.pod_sets == dispatch.guest.pod_sets
        return None if same else (Recall.CHANGED, "its pods were changed")
    ticket = errand.ticket_of(guest)
    stands = ticket and (
        ticket.admission and not ticket.leaving if guest.admitted else ticket.waiting
    )
    return None if stands else (Recall.SUSPENDED, "its Workload has lost its quota")


def _proof(hub: Cluster, errand: Errand | None, guest: Guest) -> Proof | None:
    member, stated = guest.cluster, hub.roster.members.get(guest.cluster.name)
    if not guest.started:
        return Proof.NEVER_STARTED
    if member.awake and guest.copy is None and not member.open.concerning(Step, guest.origin):
        pods = guest.workload.members.values()
        if not any(pod.room or pod.stage is PENDING for pod in pods):
            return Proof.STOPPED
    if stated and stated.fenced:
        return Proof.FENCED
    return Proof.TIMED_OUT if errand and _is_timed_out(errand, guest) else None


def _is_timed_out(errand: Errand, guest: Guest) -> bool:
    since_ms = errand.cluster.federation.silent.get(guest.cluster.name)
    after_ms = errand.route.move_after_ms
    if since_ms is None or after_ms is None:
        return False
    return errand.cluster.now.time_ms >= since_ms + after_ms
