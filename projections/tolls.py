"""Every way in which a decision ends running pods. The brakes and the eviction cap go by this.

An eviction is paid for when it is decided. What follows from one that is marked on its ticket is
free, so a brake never leaves a job running on quota that it has lost.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from reckon.events.batch import BatchPodsDeleted
from reckon.events.decisions import Decision, Evicted, Recalled, Released
from reckon.events.federation import CopyDeleted, Recall
from reckon.events.flows import OldJobsDeleted, ScheduleFellDue
from reckon.events.jobs import Halt, JobResized, JobStopped, PodsCleared
from reckon.events.pod_jobs import PodsStopped
from reckon.events.values import Ref
from reckon.events.workloads import Ground
from reckon.projections.cluster import Cluster
from reckon.projections.federation.jobs import AnyJob
from reckon.projections.lifecycles.jobs import Job
from reckon.projections.workloads import BOUND, RUNNING, Pod, group_key


class Toll(NamedTuple):
    pods: int
    capped: bool = True  # Not if the job's own policy, or its owner's command, asks for it.


def toll(cluster: Cluster, decision: Decision) -> Toll | None:
    """Before it is folded. None if no brake has a say in it."""
    return _TOLLS[type(decision)](cluster, decision) if type(decision) in _TOLLS else None


def _of_eviction(cluster: Cluster, eviction: Evicted) -> Toll | None:
    workload = cluster.workloads[eviction.workload]
    ticket = workload.ticket
    if ticket and not eviction.ticket:  # The rest of one that was carried out in part.
        return None
    if eviction.ground is Ground.RECALLED:  # Its pods were elsewhere, and have gone or are going.
        return None
    if (
        ticket
        and ticket.admission
        and ticket.admitted
        and ticket.seen.owner
        and not workload.members
    ):
        # Its pods are out of our sight, or do not name it.
        return Toll(sum(map(ticket.needed, ticket.admission.assignments)) if eviction.whole else 1)
    return Toll(_running(_named(cluster, eviction.pods)))


def _of_release(cluster: Cluster, release: Released) -> Toll | None:
    return _some(_running(_named(cluster, release.deleted)))


def _of_recall(cluster: Cluster, recall: Recalled) -> Toll | None:
    """The other causes follow from an eviction, or from what the job's owner has done."""
    if recall.cause not in (Recall.DRAINED, Recall.CHANGED, Recall.SILENT):
        return None
    return _some(_running(cluster.workloads[recall.workload].members.values()), capped=False)


def _of_sweep(cluster: Cluster, step: CopyDeleted) -> Toll | None:
    """After a lost log, a stale copy is the only one. Otherwise it must go, brake or no brake."""
    seen, hub = cluster.objects.get(step.copy.ref.uid), cluster.hub
    copy = seen.copy if isinstance(seen, AnyJob) and step.stale else None
    errand = hub.errands.by_uid.get(copy.origin) if copy and copy.started and hub else None
    return Toll(1, capped=False) if errand and not (errand.tracked or errand.over) else None


def _of_stop(cluster: Cluster, step: JobStopped) -> Toll | None:
    job = cluster.jobs.by_uid.get(step.subject)
    return _some(_running_for(cluster, job)) if job and step.halt is not Halt.EVICTED else None


def _of_resizing(cluster: Cluster, step: JobResized) -> Toll | None:
    job = cluster.jobs.by_uid.get(step.subject)
    return _some(_running(cluster.jobs.pods(job)) - sum(step.counts)) if job else None


def _of_pods(cluster: Cluster, step: PodsCleared | PodsStopped) -> Toll | None:
    if isinstance(step, PodsStopped) and step.halt is Halt.EVICTED:
        return None
    return _some(_running(_named(cluster, step.pods)))


def _of_batch_pods(cluster: Cluster, step: BatchPodsDeleted) -> Toll | None:
    return _some(_running(_named(cluster, step.pods)), capped=False)


def _of_batch_jobs(cluster: Cluster, step: OldJobsDeleted | ScheduleFellDue) -> Toll | None:
    doomed = step.jobs if isinstance(step, OldJobsDeleted) else step.replaced
    jobs = (job for job in cluster.makers.jobs(step.subject) if job.ref in doomed)
    workloads = (cluster.workloads.get(group_key(job.namespace, job.group)) for job in jobs)
    return _some(sum(_running(each.members.values()) for each in workloads if each), capped=False)


def _running_for(cluster: Cluster, job: Job) -> int:
    """Pods that name no ticket cannot be counted, so there the job's own word is taken."""
    if job.seen.active and not job.had_pods:
        return max(1, sum(each.count for each in job.seen.pod_sets))
    return _running(cluster.jobs.pods(job))


def _named(cluster: Cluster, refs: Iterable[Ref]) -> Iterable[Pod]:
    return filter(None, (cluster.pods.get(ref.uid) for ref in refs))


def _running(pods: Iterable[Pod]) -> int:
    return sum(pod.stage is RUNNING or pod.stage is BOUND for pod in pods)


def _some(pods: int, *, capped: bool = True) -> Toll | None:
    return Toll(pods, capped) if pods > 0 else None


_TOLLS: dict[type, Callable[[Cluster, Any], Toll | None]] = {
    Evicted: _of_eviction,
    Released: _of_release,
    Recalled: _of_recall,
    CopyDeleted: _of_sweep,
    JobStopped: _of_stop,
    JobResized: _of_resizing,
    PodsCleared: _of_pods,
    PodsStopped: _of_pods,
    BatchPodsDeleted: _of_batch_pods,
    OldJobsDeleted: _of_batch_jobs,
    ScheduleFellDue: _of_batch_jobs,
}
