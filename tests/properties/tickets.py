"""One quota queue of four CPUs that preempts by priority, and tickets for it."""

from reckon.connectors.kinds import KUEUE
from tests.simulated.queues import cluster_queue, ticket
from tests.simulated.scenes import manifest

KUEUE_BASICS = [
    manifest(KUEUE, "ResourceFlavor", "any"),
    manifest(KUEUE, "LocalQueue", "lq", spec={"clusterQueue": "cq"}),
]


def sized(name, count, priority=0, **pod_set):
    body = ticket(name, priority=priority)
    body["spec"]["podSets"][0] |= {"count": count, **pod_set}
    return body


def quota_queue(name="cq", quota=None, **spec):
    preempts = {"withinClusterQueue": "LowerPriority"}
    return cluster_queue(name, quota, namespaceSelector={}, preemption=preempts, **spec)
