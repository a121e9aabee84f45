"""What keeps a ticket back apart from quota and room: a check, a delay, or being switched off."""

from collections.abc import Iterator

from reckon.audit.past import Past, when
from reckon.audit.phrases import counted, some
from reckon.audit.times import format_time
from reckon.engine.quota.checks import required_checks
from reckon.events.ticket_steps import Deactivation
from reckon.events.workloads import Answer, CheckState, Ground, Readiness, WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.tickets import done_by_ms, ready_by_ms
from reckon.projections.tickets import Ticket

_ANSWERS = {
    Answer.PENDING: "is pending",
    Answer.READY: "is ready",
    Answer.RETRY: "asked for another try",
    Answer.REJECTED: "rejected it",
}
_DEACTIVATIONS = {
    Deactivation.REJECTED: "an admission check rejected it",
    Deactivation.OUT_OF_TIME: "it had run for its maximum execution time",
    Deactivation.OUT_OF_RETRIES: "its pods were not ready in time, and it had no retries left",
    Deactivation.ASKED: "its status asked for that",
}


def awaited_checks(cluster: Cluster, ticket: Ticket) -> list[CheckState]:
    admission = ticket.admission
    queue = cluster.queues.quotas.get(admission.queue) if admission else None
    if admission is None or queue is None or ticket.admitted or ticket.leaving:
        return []
    flavors = {flavor for each in admission.assignments for flavor in each.flavors.values()}
    said = {check.name: check for check in ticket.seen.checks}
    checks = (said.get(name, CheckState(name)) for name in required_checks(queue, flavors))
    return [check for check in checks if check.answer is not Answer.READY]


def checks_wording(cluster: Cluster, ticket: Ticket) -> str:
    names = [check.name for check in awaited_checks(cluster, ticket)]
    which = f"the admission check{'s' * (len(names) > 1)} {some(names)}"
    return f"It has its quota, and waits for {which if names else 'its admission checks'}."


def backoff_wording(seen: WorkloadSeen) -> str:
    """Empty unless it is serving a delay."""
    if seen.requeue_ms is None or not seen.active or seen.problem:
        return ""
    late = f"its pods were not ready in time ({counted(seen.requeues, 'time')} so far)"
    retried = seen.evicted_for is Ground.CHECK or not seen.requeues
    cause = "an admission check asked for another try" if retried else late
    return f"It stays out of its queue until {format_time(seen.requeue_ms)}, because {cause}."


def hindrances(cluster: Cluster, ticket: Ticket, past: Past) -> Iterator[str]:
    seen = ticket.seen
    if seen.finished or seen.deleting:
        return
    if not seen.active:
        yield from _deactivation(ticket, past)
        return
    if seen.requeue_ms is not None:
        yield from (_said(check) for check in past.objections.get(ticket.ref, ()))
    yield from map(_said, awaited_checks(cluster, ticket))
    if ready_ms := ready_by_ms(cluster.now.settings, seen):
        again = " again" if seen.readiness is Readiness.RECOVERING else ""
        yield f"It is evicted unless all its pods are ready{again} by {format_time(ready_ms)}."
    if done_ms := done_by_ms(seen):
        yield f"Its maximum execution time is up at {format_time(done_ms)}."


def _deactivation(ticket: Ticket, past: Past) -> Iterator[str]:
    round, step = past.deactivated.get(ticket.ref, (None, None))
    # Switching it off was one change to its spec. After more, somebody else has had the last word.
    if round and step and ticket.seen.generation == step.generation + 1:
        yield f"Reckon deactivated it {when(round)}, because {_DEACTIVATIONS[step.cause]}."
        yield from (_said(check) for check in past.objections.get(ticket.ref, ()))
    yield "It asks for quota again once spec.active is set to true."


def _said(check: CheckState) -> str:
    retries = f", at try {check.retries + 1}" if check.retries else ""
    message = f": {check.message.rstrip('.')}" if check.message else ""
    return f"Check {check.name} {_ANSWERS[check.answer]}{retries}{message}."
