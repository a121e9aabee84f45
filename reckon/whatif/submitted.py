"""An object as its user wrote it, without what scheduling has done to it."""

from msgspec.structs import replace

from reckon.events.batch import BatchCounts, BatchJobSeen, BatchState
from reckon.events.devices import ClaimSeen, ClaimSource
from reckon.events.federation import MemberSeen
from reckon.events.jobs import JobSeen
from reckon.events.observations import GroupSeen, PodPhase, PodSeen, Seen
from reckon.events.pod_jobs import ReplicatedSeen
from reckon.events.policies import NamespaceQuotaSeen
from reckon.events.queues import CheckSeen, LocalQueueSeen
from reckon.events.routes import Route
from reckon.events.values import Resources
from reckon.events.volumes import VolumeClaimSeen, VolumeSeen
from reckon.events.workloads import WorkloadSeen


def submitted(seen: Seen, first: Seen) -> Seen:
    """Two versions differ in this only if a user has made a change. `first` is the oldest."""
    match seen:
        case GroupSeen():
            return replace(seen, progress=None)
        case ClaimSeen():
            return ClaimSeen(seen.uid, seen.namespace, seen.name, seen.spec, seen.owner_uid)
        case VolumeClaimSeen() if isinstance(first, VolumeClaimSeen):
            return replace(first, request=seen.request)
        case VolumeSeen() if isinstance(first, VolumeSeen):
            kept = first.claim and seen.claim and first.claim.name == seen.claim.name
            return replace(seen, claim=first.claim if kept else None, available=not kept)
        case WorkloadSeen():
            return _ticket(seen)
        case JobSeen() if isinstance(first, JobSeen):
            return _job(seen, first)
        case BatchJobSeen():
            idle = replace(seen, state=BatchState(), counts=BatchCounts())
            return replace(idle, terminating=False, generation=1, route=_wished(seen.route))
        case MemberSeen() | CheckSeen(federates=True):
            return replace(seen, standing=None)
        case ReplicatedSeen():
            return replace(seen, generation=1)
        case LocalQueueSeen():
            return replace(seen, consumed=None)
        case CheckSeen(provisions=True):
            return replace(seen, active=False, judged=False)
        case NamespaceQuotaSeen():
            return first  # A new limit cannot be told from a change in use.
    return seen


def submitted_pod(pod: PodSeen, *, keeps_node: bool) -> PodSeen:
    claims = (
        replace(each, source=ClaimSource.AWAITED, claim="")
        if each.source is ClaimSource.GENERATED
        else each
        for each in pod.claims
    )
    fresh = replace(pod, claims=tuple(claims), phase=PodPhase.PENDING, terminating=False)
    return fresh if keeps_node else replace(fresh, node="", bound_ms=0)


def _ticket(seen: WorkloadSeen) -> WorkloadSeen:
    return WorkloadSeen(
        uid=seen.uid,
        namespace=seen.namespace,
        name=seen.name,
        created_ms=seen.created_ms,
        generation=1,
        queue=seen.queue,
        pod_sets=seen.pod_sets,
        priority=seen.priority,
        priority_class=seen.priority_class,
        pod_priority_class=seen.pod_priority_class,
        active=seen.active,
        owner=seen.owner,
        disruption=seen.disruption,
        stop_ms=seen.stop_ms,
        problem=seen.problem,
        gated_by=seen.gated_by,
    )


def _job(seen: JobSeen, first: JobSeen) -> JobSeen:
    """A start changes its templates and may shrink it, so only an elastic one's size is news."""
    pod_sets = first.pod_sets
    if seen.elastic and len(pod_sets) == len(seen.pod_sets):
        pairs = zip(pod_sets, seen.pod_sets, strict=True)
        pod_sets = tuple(replace(then, count=now.count) for then, now in pairs)
    idle = replace(
        seen, active=False, ready=False, locked=False, reclaimable=Resources(), ending=None
    )
    return replace(
        idle,
        pod_sets=pod_sets,
        generation=1,
        suspended=seen.suspended
        if seen.route and not seen.queue
        else not seen.elastic or first.suspended,
        route=_wished(seen.route),
        altered=False,
        deleting=False,
    )


def _wished(route: Route | None) -> Route | None:
    return route and replace(route, cluster="")
