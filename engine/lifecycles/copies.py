"""The life of a copy in a member. The first rule that applies gives its next step.

1. A copy whose guest is recalled, or that has no guest, is deleted.
2. A guest whose job has passed its other checks gets a copy, which is suspended.
3. The copy is started once the hub's job is marked with its member, is admitted, and is known to
   run nowhere else.

Without the hub's word nothing is made, started or swept.
"""

from reckon.engine.federation import members, recalls
from reckon.engine.lifecycles import errands, jobs_terms
from reckon.events.federation import CopyCreated, CopyDeleted, CopyStarted
from reckon.events.jobs import JobSeen
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.events.workloads import Answer
from reckon.projections.cluster import Cluster
from reckon.projections.federation.errands import Errand
from reckon.projections.federation.guests import Guest
from reckon.projections.federation.jobs import AnyJob, is_deleting, is_suspended, ref_of


def next_step(cluster: Cluster, subject: str) -> Step | None:
    if guest := cluster.guests.by_origin.get(subject):
        return _of_guest(cluster, guest)
    seen = cluster.objects.get(subject)
    return _sweep(cluster, seen) if isinstance(seen, AnyJob) else None


def _sweep(cluster: Cluster, seen: AnyJob) -> Step | None:
    """A copy from a hub that this log does not know is not ours to judge."""
    if seen.copy is None or is_deleting(seen):
        return None
    hub = cluster.federation.clusters.get(seen.copy.hub)
    guest = cluster.guests.by_origin.get(seen.copy.origin)
    if hub is None or hub is cluster or not hub.awake or (guest and guest.is_copy(seen)):
        return None
    return CopyDeleted(cluster.name, seen.uid, ref_of(seen), stale=True)


def _of_guest(cluster: Cluster, guest: Guest) -> Step | None:
    hub, copy = cluster.hub, guest.copy
    if guest.recall:
        doomed = copy and not is_deleting(copy)
        return CopyDeleted(cluster.name, guest.origin, ref_of(copy)) if copy and doomed else None
    if hub is None or not (hub.awake and guest.admitted) or recalls.ground(hub, guest):
        return None
    errand = hub.errands.by_uid[guest.origin]
    if guest.ended or errand.seen.problem:
        return None
    return _create(errand, guest) if copy is None else _start(errand, guest, copy)


def _create(errand: Errand, guest: Guest) -> Step | None:
    hub, job, dispatch = errand.cluster, errand.seen, guest.dispatch
    if ticket := errand.ticket_of(guest):
        own = members.federating_check(hub, ticket.account, errand)
        others = (each for each in ticket.seen.checks if not (own and each.name == own.name))
        as_written = isinstance(job, JobSeen) and job.suspended and not job.altered
        if ticket.granted or not as_written or any(e.answer is not Answer.READY for e in others):
            return None
    names = sorted({claim.template for each in job.pod_sets for claim in each.claims})
    found = filter(None, (hub.queues.claim_templates.get(name, job.namespace) for name in names))
    templates = tuple(Ref(each.uid, each.namespace, each.name) for each in found)
    about = dispatch.cluster, guest.origin, hub.name, ref_of(job)
    return CopyCreated(*about, dispatch.attempt, dispatch.guest.name, templates)


def _start(errand: Errand, guest: Guest, copy: AnyJob) -> Step | None:
    dispatch, ticket = guest.dispatch, errand.ticket_of(guest)
    if (copy.copy and copy.copy.started) or is_suspended(errand.seen):
        return None
    if (ticket and not ticket.seen.admitted) or errands.report(errand):
        return None
    starts = jobs_terms.starts(guest.cluster, guest.ticket)
    if starts is None or any(members.unaccounted(errand)):
        return None
    assert dispatch.guest.admission is not None
    about = dispatch.cluster, guest.origin, ref_of(copy), dispatch.attempt, dispatch.guest.name
    return CopyStarted(*about, dispatch.guest.admission.queue, starts, resize=ticket is not None)
