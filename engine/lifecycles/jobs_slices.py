"""Elastic jobs. One shrinks by lowering its ticket's counts, and grows by a new ticket: a slice.

The slice is charged only for what it adds. Once it is admitted the old one is finished, which
moves the rest of the charge at one stroke, and then the pods follow. Until then new pods are gated.
"""

from collections import Counter
from collections.abc import Sequence

from reckon.engine.lifecycles import jobs_terms as terms
from reckon.events.jobs import QUOTA_GATES, JobRef, JobSeen, PodsJoined, TicketScaledDown
from reckon.events.values import Ref, Resources
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.jobs import Job
from reckon.projections.tickets import Ticket
from reckon.projections.topology.asks import rank_order
from reckon.projections.workloads import Stage

MOST_PODS = 500  # In one step.

About = tuple[str, str, Ref, JobRef]


def choose(job: JobSeen, live: Sequence[Ticket]) -> tuple[Ticket | None, Ticket | None]:
    """The ticket that the job runs on, or is to, and the slice that is to replace it."""

    def merit(ticket: Ticket) -> tuple[bool, ...]:
        seen = ticket.seen
        return bool(ticket.carried), seen.deleting, not seen.admission, not terms.matches(job, seen)

    wanted = [each for each in live if job.prebuilt in ("", each.seen.name)]
    current = min(wanted, key=merit, default=None)
    successors = (
        each
        for each in wanted
        if current and each.carried and each.seen.replaces == current.seen.name
    )
    return current, next((each for each in successors if not each.seen.deleting), None)


def has_grown(job: JobSeen, ticket: Ticket) -> bool:
    pairs = zip(job.pod_sets, ticket.seen.pod_sets, strict=True)
    return any(own.count > asked.count for own, asked in pairs) or bool(terms.outgrown(job, ticket))


def is_for(job: JobSeen, ticket: WorkloadSeen) -> bool:
    return terms.matches(job, ticket) and _counts(job) == _counts(ticket)


def scale_down(cluster: Cluster, job: Job, ticket: Ticket) -> TicketScaledDown | None:
    counts = _counts(job.seen)
    if counts == _counts(ticket.seen):
        return None
    sizes = zip(ticket.seen.pod_sets, counts, terms.needed(job.seen), strict=True)
    spare = Resources(sorted((each.name, n - need) for each, n, need in sizes if n > need))
    return TicketScaledDown(cluster.name, job.seen.uid, job.ref, ticket.ref, counts, spare)


def join(cluster: Cluster, job: Job, ticket: Ticket) -> PodsJoined | None:
    """No more gates are lifted than the ticket has room for: another scheduler would not count."""
    pods = list(cluster.jobs.pods(job))
    gated = {pod for pod in pods if not QUOTA_GATES.isdisjoint(pod.seen.gates)}
    free = [pod for pod in pods if pod not in gated]
    strays = (pod for pod in free if pod.seen.membership.group != ticket.seen.name)
    joining = sorted(strays, key=rank_order)
    if any(pod.stage is Stage.BINDING for pod in joining):
        return None
    running = Counter(ticket.assignment(pod.seen.membership.role) for pod in free)
    for pod in sorted(gated, key=rank_order):
        assignment = ticket.assignment(pod.seen.membership.role)
        if assignment and running[assignment] < ticket.needed(assignment):
            running[assignment] += 1
            joining.append(pod)
    refs = tuple(pod.ref for pod in joining[:MOST_PODS])
    return PodsJoined(cluster.name, job.seen.uid, job.ref, ticket.ref, refs) if refs else None


def _counts(seen: JobSeen | WorkloadSeen) -> tuple[int, ...]:
    return tuple(each.count for each in seen.pod_sets)
