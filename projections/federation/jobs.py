"""Reading the two kinds of job that can be federated as one."""

from collections import Counter

from reckon.events.batch import BATCH_KIND, FINISHED, BatchJobSeen, BatchPhase
from reckon.events.federation import CopyStatus
from reckon.events.jobs import Ending, JobRef, JobSeen
from reckon.events.values import Ref, Resources
from reckon.events.workloads import WorkloadSeen

AnyJob = JobSeen | BatchJobSeen


def ref_of(seen: AnyJob) -> JobRef:
    kind = seen.kind if isinstance(seen, JobSeen) else BATCH_KIND
    return JobRef(kind, Ref(seen.uid, seen.namespace, seen.name), seen.generation)


def has_ended(seen: AnyJob) -> bool:
    """One that is aborted would keep its quota for ever, so it cannot be resumed."""
    if isinstance(seen, JobSeen):
        return seen.ending is not None
    return seen.state.phase in (*FINISHED, BatchPhase.ABORTED)


def has_succeeded(seen: AnyJob) -> bool:
    if isinstance(seen, JobSeen):
        return seen.ending is Ending.SUCCEEDED
    return seen.state.phase is BatchPhase.COMPLETED


def is_deleting(seen: AnyJob) -> bool:
    return seen.deleting if isinstance(seen, JobSeen) else seen.terminating


def is_suspended(seen: AnyJob) -> bool:
    return isinstance(seen, JobSeen) and seen.suspended


def reclaimable(copy: JobSeen, ticket: WorkloadSeen) -> Resources:
    """The pods that its guest no longer needs. A copy may have been made smaller than that."""
    asked, found = {each.name: each.count for each in ticket.pod_sets}, Counter(ticket.reclaimable)
    for own in (each for each in copy.pod_sets if each.name in copy.reclaimable):
        needed = max(0, own.count - copy.reclaimable[own.name])
        found |= Counter({own.name: asked.get(own.name, 0) - needed})
    return Resources(sorted(found.items()))


def status_of(copy: AnyJob) -> CopyStatus:
    if isinstance(copy, BatchJobSeen):
        return CopyStatus(state=copy.state, counts=copy.counts)
    assert copy.copy is not None
    return CopyStatus(copy.copy.status)
