"""A workload's story: where it stands in its queue, what it was given, and who evicted it."""

from collections.abc import Iterator

from reckon.audit.past import Past, Removal, Whose, when
from reckon.audit.pending import Place, reason_wording, shown_name, wording
from reckon.audit.phrases import circumstances, counted, some, victim_name
from reckon.audit.queues import title
from reckon.audit.stories.hardware import hardware_lines
from reckon.audit.stories.obstacles import awaited, binding_limit, fit_rule, ticket_fit_rule
from reckon.audit.stories.tickets import hindrances
from reckon.audit.times import format_time
from reckon.audit.views import phase_of
from reckon.engine.diagnosis import Diagnosis
from reckon.engine.quota.checks import fit_waived
from reckon.events.decisions import Evicted, Released
from reckon.events.reasons import amount
from reckon.events.workloads import Admission
from reckon.projections.cluster import Cluster
from reckon.projections.tickets import Ticket
from reckon.projections.workloads import Workload


def story(
    cluster: Cluster, workload: Workload, diagnosis: Diagnosis, place: Place | None, past: Past
) -> Iterator[str]:
    ticket, group, whose = workload.ticket, workload.group, (cluster.name, workload.key)
    reason = diagnosis.reason or next(iter(diagnosis.pods.values()), None)
    if ticket and ticket.origin:  # No object stands for it, and the hub's job has the story.
        yield from awaited(cluster, workload)
        yield from hardware_lines(cluster, workload, diagnosis)
        return
    if ticket:
        if not (ticket.errand and ticket.share):
            yield f"Workload {workload.name} is {_ticket_phase(workload)}."
        if ticket.waiting and place:
            yield wording(cluster, place)
        yield from hindrances(cluster, ticket, past)
    elif group:
        yield _gang(workload, diagnosis)
    if place:
        yield from _in_line(place)
    yield from binding_limit(cluster, workload, reason)
    yield from awaited(cluster, workload)
    yield from hardware_lines(cluster, workload, diagnosis)
    if ticket and ticket.admission:
        yield from _admission(cluster, workload, ticket, ticket.admission, past)
    elif ticket and ticket.waiting:
        yield from ticket_fit_rule(cluster, workload, reason, diagnosis.flavors)
    elif group and group.min_resources and workload.needs_admission:
        yield fit_rule(cluster, (), fit_waived(cluster))
    elif group and group.min_resources and whose in past.waived and not workload.completed:
        yield fit_rule(cluster, (), past.waived[whose])


def evictions(whose: Whose, past: Past, *, own: bool) -> Iterator[str]:
    """Those that it caused and, if `own`, the last that it suffered."""
    if victims := past.victims.get(whose):
        names = list(dict.fromkeys(victim_name(each.decision) for each in victims))
        several = victims[0].round != victims[-1].round
        yield f"It evicted {some(names)}{', lastly' if several else ''} {when(victims[-1].round)}."
    if own and (removals := past.removals.get(whose)):
        last = removals[-1]
        text = loss(last)
        if was_refused(last, past):
            text += " That could not be carried out."
        times = past.losses[whose]
        yield text + (f" It is the last of {times} times." if times > 1 else "")


def loss(removal: Removal) -> str:
    return f"{_loss(removal.decision)} {circumstances(removal)}"


def was_refused(removal: Removal, past: Past) -> bool:
    pods = removal.decision.pods if isinstance(removal.decision, Evicted) else ()
    return bool(pods) and past.removed.keys().isdisjoint(pods)


def _loss(decision: Evicted | Released) -> str:
    if isinstance(decision, Released):
        return f"It was broken up, losing {counted(len(decision.deleted), 'pod')},"
    if decision.shrunk:
        left = sum(each.count for each in decision.shrunk.assignments)
        return f"It was shrunk to {counted(left, 'pod')}"
    if decision.whole:
        return "It was evicted"
    return f"It lost {counted(len(decision.pods), 'pod')} beyond its minimum, evicted"


def _ticket_phase(workload: Workload) -> str:
    assert workload.ticket is not None
    seen, phase = workload.ticket.seen, phase_of(workload)
    words = {"Evicting": "being evicted", "QuotaReserved": "waiting for its admission checks"}
    through = f", by way of LocalQueue {seen.queue}" if seen.queue else ""
    return words.get(phase, phase.lower()) + (through if phase in ("Pending", "Admitted") else "")


def _gang(workload: Workload, diagnosis: Diagnosis) -> str:
    queue = workload.account.name if workload.account else "default"
    text = (
        f"PodGroup {workload.name}{'' if queue == 'default' else f' of queue {queue}'} is"
        f" {phase_of(workload).lower()}, with {counted(workload.placed, 'pod')} placed and a"
        f" minimum of {workload.minimum.count}."
    )
    if workload.partial_since_ms is not None:
        text += f" It has been partial since {format_time(workload.partial_since_ms)}."
    if not workload.pending and diagnosis.reason:
        text += f" {reason_wording(diagnosis.reason, workload)}"
    return text


def _in_line(place: Place) -> Iterator[str]:
    if place.position and place.queue and (place.position > 1 or place.workload.ticket):
        head = place.behind
        ahead = f", held up by {head.namespace}/{shown_name(head)}" if head else ""
        yield f"It is number {place.position} in {title(place.queue)}{ahead}."


def _admission(
    cluster: Cluster, workload: Workload, ticket: Ticket, admission: Admission, past: Past
) -> Iterator[str]:
    round, grant = past.granted.get(ticket.ref, (None, None))
    whose = "this log" if cluster.brakes.last_gap else "Reckon"
    since = f"granted {when(round)}" if round else f"which {whose} did not grant"
    yield f"It has quota in ClusterQueue {admission.queue}, {since}:"
    for each in admission.assignments:
        usage = (
            f"{amount(name, n)} {name} of flavor {each.flavors.get(name, '(none)')}"
            for name, n in each.usage.items()
        )
        yield f"  {each.pod_set}: {counted(each.count, 'pod')}, {', '.join(usage) or 'no charge'}."
    flavors = {flavor for each in admission.assignments for flavor in each.flavors.values()}
    if grant:
        yield fit_rule(cluster, sorted(flavors), grant.unchecked)
    if grant and grant.seats:
        nodes = some(sorted({seat.node for seat in grant.seats}))
        kept = f", and is still kept for {len(workload.seats)}" if workload.seats else ""
        yield f"Room was found for {counted(len(grant.seats), 'pod')} on {nodes}{kept}."
