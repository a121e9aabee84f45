"""Asking for the ticket of a pod, of a group of pods, or of one replica of a larger object.

Only pods that are still gated count. One that has been started has its flavors and its node
written into it, and those were never its user's wish.
"""

from collections import Counter
from collections.abc import Iterable

from reckon.engine.lifecycles import jobs_terms
from reckon.events.jobs import JobRef, Urgency
from reckon.events.observations import PodSeen
from reckon.events.pod_jobs import (
    PodsHeld,
    PodTicketRequested,
    ReplicatedSeen,
    ReplicaTicketRequested,
    Sample,
    SurplusDeleted,
    TicketTerms,
)
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.pod_jobs import POD_KIND, Party, Standing

MOST_PODS = 500  # In one step.
MOST_ROLES = 18


def request(cluster: Cluster, party: Party) -> Step | None:
    if party.count(Standing.LEAVING) and party.parent:
        return None  # They are of its last ticket.
    if parent := party.parent:
        urgency = _urgency(cluster, party, parent.terms)
        if not isinstance(urgency, Urgency):
            return urgency
        job = _job_ref(parent)
        return ReplicaTicketRequested(
            cluster.name, party.key, party.name, urgency, job, party.index
        )
    part = party.part
    if part is None or not party.count(Standing.GATED):
        return None
    if part.prebuilt:
        text = f"Workload {party.name} does not exist."
        return hold(cluster, party, "PrebuiltWorkloadNotFound", text)
    if problem := _problem(party):
        return hold(cluster, party, "ErrWorkloadCompose", problem)
    return _request_for_pods(cluster, party)


def hold(cluster: Cluster, party: Party, reason: str, message: str, role: str = "") -> Step | None:
    """A user is told once, and only if something waits."""
    if message == party.held:
        return None
    gated = party.roles[Standing.GATED][role].values() if role else party.pods(Standing.GATED)
    pods = refs(oldest_first(gated)[:1])
    if party.parent:
        return PodsHeld(cluster.name, party.key, _job_ref(party.parent), reason, message)
    about = JobRef(POD_KIND, pods[0]) if pods else None
    return PodsHeld(cluster.name, party.key, about, reason, message) if about else None


def oldest_first(pods: Iterable[PodSeen]) -> list[PodSeen]:
    return sorted(pods, key=lambda pod: (pod.created_ms, len(pod.name), pod.name, pod.uid))


def refs(pods: Iterable[PodSeen]) -> tuple[Ref, ...]:
    return tuple(Ref(pod.uid, pod.namespace, pod.name) for pod in pods)


def _problem(party: Party) -> str:
    if len({terms.queue for terms, _ in party.terms}) > 1:
        return f"The pods of group '{party.name}' have different queue names."
    if len({group.total if group else None for _, group in party.terms}) > 1:
        return f"The pods of group '{party.name}' have different total counts."
    group = party.part.group if party.part else None
    if group and not group.total:
        return f"The total count of group '{party.name}' is not a number greater than 0."
    if group and not group.fast and party.count(Standing.GATED) < group.total:
        return f"'{party.name}' group has fewer runnable pods than expected"
    return ""


def _request_for_pods(cluster: Cluster, party: Party) -> Step | None:
    pods = oldest_first(party.pods(Standing.GATED))
    first = pods[0].queued
    assert first is not None
    total = max(1, first.group.total) if first.group else 1
    if len(pods) > total:
        return SurplusDeleted(cluster.name, party.key, refs(pods[total : total + MOST_PODS]))
    roles, owners = [pod.queued.role for pod in pods if pod.queued], refs(pods)
    counts = {first.role: total} if first.group and first.group.fast else Counter(roles)
    if len(counts) > MOST_ROLES:
        text = f"pod group can't include more than {MOST_ROLES} roles"
        return hold(cluster, party, "ErrWorkloadCompose", text)
    urgency = _urgency(cluster, party, first.terms)
    if not isinstance(urgency, Urgency):
        return urgency
    samples = (Sample(role, owners[roles.index(role)], counts[role]) for role in sorted(counts))
    return PodTicketRequested(cluster.name, party.key, party.name, urgency, tuple(samples), owners)


def _urgency(cluster: Cluster, party: Party, terms: TicketTerms) -> Urgency | Step | None:
    if urgency := jobs_terms.urgency(cluster, terms.priority_class, terms.pod_priority_class):
        return urgency
    kind = "WorkloadPriorityClass" if terms.priority_class else "PriorityClass"
    name = terms.priority_class or terms.pod_priority_class
    return hold(cluster, party, f"{kind}NotFound", f'{kind} "{name}" not found')


def _job_ref(parent: ReplicatedSeen) -> JobRef:
    return JobRef(parent.kind, Ref(parent.uid, parent.namespace, parent.name), parent.generation)
