"""What Reckon would do at once to the work that runs, found by deciding on a log in memory."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reckon.connectors.applying.jobs import HALTS
from reckon.connectors.cluster_names import DEFAULT_CLUSTER
from reckon.events.batch import BatchJobMoved, BatchPhase, BatchPodsDeleted
from reckon.events.decisions import Decision, Evicted, Reported
from reckon.events.jobs import JobResized, JobStopped, TicketDropped
from reckon.events.log import OBSERVED, Writer
from reckon.events.observations import GroupPhase, Listed, Listing, Observation, PodSeen
from reckon.events.pod_jobs import PodsStopped, ReplicaTicketRequested
from reckon.events.settings import EvictionCap, Settings
from reckon.events.sqlite import SqliteStore
from reckon.events.values import Ref
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.scheduler import Scheduler

MOST_ROUNDS = 200
_STOPPING = (BatchPhase.RESTARTING, BatchPhase.ABORTING, BatchPhase.TERMINATING)


def disturbances(
    observations: Sequence[Observation], settings: Settings, now_ms: int
) -> Iterator[tuple[str, str]]:
    """Each object's name, with what would befall it. No decision is carried out, so none follows
    from another."""
    with SqliteStore(None, writable=True) as store:
        everything = "everything"
        events = [Listing((everything,)), *observations, Listed(everything)]
        Writer(store, OBSERVED + DEFAULT_CLUSTER).append(events)
        # The cap would trip, and hide all that comes after it.
        scheduler = Scheduler(store, replace(settings, eviction_cap=EvictionCap(0, 0)))
        for _ in range(MOST_ROUNDS):
            decisions = scheduler.round(now_ms).decisions
            for decision in decisions:
                yield from _harm(scheduler.state.cluster(DEFAULT_CLUSTER), decision)
            if not decisions:
                return


def _harm(cluster: Cluster, decision: Decision) -> Iterator[tuple[str, str]]:
    match decision:
        case Evicted(ticket=ticket, pods=pods, ground=ground):
            victims = [_name("workload", ticket)] if ticket else [_name("pod", p) for p in pods]
            yield from ((each, f"would be evicted, on the ground {ground}") for each in victims)
        case JobStopped(job=job, halt=halt):
            yield _name(job.kind, job.ref), f"would be suspended: {HALTS[halt]}"
        case JobResized(job=job):
            yield _name(job.kind, job.ref), "would be shrunk to what its Workload is admitted for"
        case PodsStopped(pods=pods, halt=halt):
            yield from ((_name("pod", pod), f"would be deleted: {HALTS[halt]}") for pod in pods)
        case TicketDropped(ticket=ticket):
            seen = cluster.objects.get(ticket.uid)
            if isinstance(seen, WorkloadSeen) and seen.admitted:
                yield _name("workload", ticket), "would be deleted, as no job matches it"
        case ReplicaTicketRequested(job=job) if any(_pods_of(cluster, job.ref)):
            yield _name(job.kind, job.ref), "would ask for quota again, though its pods run"
        case BatchPodsDeleted(pods=pods):
            for pod in filter(lambda ref: _is_bound(cluster, ref), pods):
                yield _name("pod", pod), "would be deleted, as it is not of its Job's present run"
        case BatchJobMoved(job=ref, state=state, was=was) if state.phase is not was.phase:
            if state.phase in _STOPPING:
                yield _name("vcjob", ref), f"would go to {state.phase}, by one of its policies"
        case Reported(group=group, progress=progress) if progress.phase is GroupPhase.BROKEN:
            yield (
                _name("podgroup", group),
                "is below its minimum: repaired if possible, or released",
            )


def _is_bound(cluster: Cluster, ref: Ref) -> bool:
    seen = cluster.objects.get(ref.uid)
    return isinstance(seen, PodSeen) and bool(seen.node)


def _pods_of(cluster: Cluster, owner: Ref) -> Iterator[bool]:
    pods = (pod.seen for pod in cluster.pods.values())
    return (bool(pod.node) for pod in pods if pod.controller and pod.controller.uid == owner.uid)


def _name(kind: str, ref: Ref) -> str:
    return f"{kind.partition('.')[0].lower()}/{ref.name} -n {ref.namespace}"
