"""What a victim is told, on its ticket and on its pods alike."""

from reckon.events.decisions import Evicted
from reckon.events.workloads import Ground

_GROUNDS = {
    Ground.PRIORITY: "that one comes first in their queue",
    Ground.RECLAIM: "its queue takes back what was borrowed from it",
    Ground.BORROWING: "that one has a higher priority, and borrows from the same cohort",
    Ground.FAIR_SHARE: "this one's side had more than its fair share",
    Ground.QUEUE_STOPPED: "its ClusterQueue is stopped",
    Ground.LOCAL_QUEUE_STOPPED: "its LocalQueue is stopped",
    Ground.DEACTIVATED: "the workload is deactivated",
    Ground.CHECK: "an admission check asks for another try",
    Ground.NOT_STARTED: "its pods were not all ready in time",
    Ground.NOT_RECOVERED: "its pods were not all ready again in time",
    Ground.RECALLED: "its job has left the member cluster that it was given",
}


def eviction_message(eviction: Evicted) -> str:
    by, ground = eviction.by, _GROUNDS[eviction.ground]
    if by is None:
        return f"Evicted: {ground}."
    queue = f", queue {by.queue}" if by.queue else ""
    who = f"{by.namespace}/{by.name} (UID: {by.uid}, priority {by.priority}{queue})"
    return f"Preempted to make room for {who}: {ground}."
