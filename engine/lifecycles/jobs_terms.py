"""The terms between a job and its ticket: what the ticket should say, and what it gives."""

from reckon.events.jobs import JobSeen, PodSetStart, Urgency
from reckon.events.values import Labels, Resources
from reckon.events.workloads import PodSet, Readiness, WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.tickets import Ticket


def urgency(cluster: Cluster, ticket_class: str, pod_class: str) -> Urgency | None:
    """None if the class that counts is missing. Nothing stands in for it."""
    if ticket_class:
        own = cluster.queues.priorities.get(ticket_class)
        return Urgency(own.value, ticket_class=ticket_class) if own else None
    if found := cluster.priorities.named(pod_class):
        return Urgency(found.value, pod_class=found.name)
    return None if pod_class else Urgency()


def new_urgency(cluster: Cluster, ticket_class: str, ticket: WorkloadSeen) -> Urgency | None:
    """If the class is another, or has another value. One with quota cannot take up a class."""
    if not ticket_class or (ticket.admission and not ticket.priority_class):
        return None
    wanted = urgency(cluster, ticket_class, "")
    stated = Urgency(ticket.priority or 0, ticket_class=ticket.priority_class)
    return wanted if wanted != stated else None


def starts(cluster: Cluster, ticket: Ticket) -> tuple[PodSetStart, ...] | None:
    """For each of its pod sets. None while one of its flavors is missing."""
    found = []
    for pod_set in ticket.seen.pod_sets:
        assignment = ticket.assignment(pod_set.name)
        names = sorted(set(assignment.flavors.values()) - {""}) if assignment else []
        flavors = list(filter(None, map(cluster.queues.flavors.get, names)))
        if len(flavors) < len(names):
            return None
        selector = {key: value for flavor in flavors for key, value in flavor.labels.items()}
        tolerations = dict.fromkeys(each for flavor in flavors for each in flavor.tolerations)
        count = ticket.needed(assignment) if assignment else 0
        found.append(
            PodSetStart(pod_set.name, count, Labels(sorted(selector.items())), tuple(tolerations))
        )
    return tuple(found)


def readiness(earlier: Readiness | None, ready: bool) -> Readiness:
    """Of pods that have been started."""
    if ready:
        return Readiness.READY
    return Readiness.STARTING if earlier in (None, Readiness.STARTING) else Readiness.RECOVERING


def matches(job: JobSeen, ticket: WorkloadSeen) -> bool:
    """Whether the ticket asks for this job's pods. What a start has added is not compared."""
    max_run_ms = ticket.disruption.max_run_ms if ticket.disruption else None
    if len(job.pod_sets) != len(ticket.pod_sets) or job.max_run_ms != max_run_ms:
        return False
    if job.queue != ticket.queue and not job.prebuilt:
        return False
    pairs = zip(job.pod_sets, ticket.pod_sets, strict=True)
    return all(_alike(job, own, asked, ticket.admission is not None) for own, asked in pairs)


def _alike(job: JobSeen, own: PodSet, asked: PodSet, has_quota: bool) -> bool:
    if (own.size, own.claims, own.min_count) != (asked.size, asked.claims, asked.min_count):
        return False
    as_written = job.suspended and not job.altered
    if as_written and not job.prebuilt and _where(own) != _where(asked):
        return False
    if job.elastic and has_quota and not job.prebuilt:
        return True
    partial = own.min_count is not None and not as_written
    return own.count <= asked.count if partial else own.count == asked.count


def _where(pod_set: PodSet) -> tuple[object, ...]:
    rules = pod_set.likeness and pod_set.likeness.neighbours
    nodes = pod_set.constraints, rules, pod_set.topology, pod_set.volumes
    return *nodes, pod_set.unsupported, pod_set.scheduler


def needed(job: JobSeen) -> tuple[int, ...]:
    """How many pods of each pod set it would run now."""
    return tuple(max(0, each.count - job.reclaimable.get(each.name, 0)) for each in job.pod_sets)


def allowed(ticket: Ticket) -> tuple[int, ...]:
    assignments = (ticket.assignment(each.name) for each in ticket.seen.pod_sets)
    return tuple(ticket.needed(each) if each else 0 for each in assignments)


def outgrown(job: JobSeen, ticket: Ticket) -> list[PodSet]:
    """The pod sets of which it would run more than the ticket is charged for."""
    sizes = zip(job.pod_sets, needed(job), allowed(ticket), strict=True)
    return [pod_set for pod_set, need, allowance in sizes if need > allowance]


def reclaimable(job: JobSeen, ticket: WorkloadSeen) -> Resources:
    """Quota that was given back may be another's by now, so this never falls while it has any."""
    found = {}
    for own, asked, need in zip(job.pod_sets, ticket.pod_sets, needed(job), strict=True):
        spare = asked.count - need if own.name in job.reclaimable else 0
        found[asked.name] = max(
            spare, ticket.reclaimable.get(asked.name, 0) * bool(ticket.admission)
        )
    return Resources(sorted((name, count) for name, count in found.items() if count > 0))
