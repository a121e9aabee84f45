"""What a hub's job is told: which member has it or why none has, and its copy's status."""

from msgspec.structs import replace

from reckon.engine.federation.members import federating_check
from reckon.events.federation import CopyStatus, DispatchReported, StatusReturned
from reckon.events.jobs import JobSeen
from reckon.events.reasons import describe
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster
from reckon.projections.federation.errands import Errand
from reckon.projections.federation.jobs import is_deleting, is_suspended, ref_of


def next_step(cluster: Cluster, subject: str) -> Step | None:
    errand = cluster.errands.by_uid.get(subject)
    if errand is None or is_deleting(errand.seen):
        return None
    return report(errand) or _return_status(errand)


def report(errand: Errand) -> DispatchReported | None:
    """If there is anything to say that has not been written yet."""
    step, told = None if errand.over else _whereabouts(errand), errand.told
    return None if step and told and replace(told, job=step.job) == step else step


def _whereabouts(errand: Errand) -> DispatchReported | None:
    hub, guest, recall = errand.cluster, errand.guest, errand.recall
    about = hub.name, errand.seen.uid, ref_of(errand.seen)
    if guest and guest.admitted:
        if guest.recall or not guest.created:
            return None
        name, ticket = guest.cluster.name, errand.ticket_of(guest)
        check = federating_check(hub, ticket.account, errand) if ticket else None
        text = f"Dispatched to cluster {name} in round {guest.dispatch.attempt}."
        return DispatchReported(
            *about, name, text, guest.dispatch.ticket, check.name if check else ""
        )
    # Until this log has dispatched it, its mark is all that tells where it may be running.
    member = "" if errand.tracked else errand.route.cluster
    if recall and errand.told and errand.told.member:
        text = f"Recalled from cluster {recall.cluster}: {recall.message.rstrip('.')}."
        return DispatchReported(*about, member, text)
    waiting = hub.workloads.get(errand.made_up_key)
    reason = waiting.reason if waiting else None
    return DispatchReported(*about, member, describe(reason)) if reason else None


def _return_status(errand: Errand) -> Step | None:
    guest, about = errand.guest, (errand.cluster.name, errand.seen.uid, ref_of(errand.seen))
    if guest and guest.started:
        due = guest.ended or not (guest.recall or is_suspended(errand.seen))
        changed = due and guest.status != errand.status
        return StatusReturned(*about, guest.cluster.name, guest.status) if changed else None
    if errand.over or (errand.status == CopyStatus() and not _has_leftovers(errand)):
        return None
    return StatusReturned(*about, errand.recall.cluster if errand.recall else "", CopyStatus())


def _has_leftovers(errand: Errand) -> bool:
    """A lost log may have said that pods are active, which locks the templates of a stopped job."""
    job = errand.seen
    return not errand.tracked and isinstance(job, JobSeen) and job.suspended and job.active
