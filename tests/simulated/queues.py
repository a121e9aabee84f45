"""Kueue's and Volcano's queue manifests, in a few words."""

from reckon.connectors.kinds import KUEUE, OLDER_KUEUE, QUEUE
from tests.simulated.scenes import manifest, pod

OLDER = OLDER_KUEUE


def queue(name="q", **spec):
    return manifest(QUEUE.api_version, "Queue", name, spec=spec)


def cluster_queue(name="cq", quota=None, **spec):
    flavor = {"name": "any", "resources": [{"name": "cpu", "nominalQuota": 4} | (quota or {})]}
    groups = [{"coveredResources": ["cpu"], "flavors": [flavor]}]
    return manifest(KUEUE, "ClusterQueue", name, spec={"resourceGroups": groups} | spec)


def ticket(name="w", template=None, **spec):
    template = template or pod(resources={"requests": {"cpu": 1}})
    pod_sets = [{"template": {"spec": template["spec"]}}]
    return manifest(KUEUE, "Workload", name, spec={"queueName": "lq", "podSets": pod_sets} | spec)


def admitted(body, since="2026-03-01T00:00:00Z", **conditions):
    """With quota, and any further conditions: `admitted(body, Evicted=True)`."""
    assignment = {"name": "main", "flavors": {"cpu": "any"}, "resourceUsage": {"cpu": "1500m"}}
    status = {
        "admission": {"clusterQueue": "cq", "podSetAssignments": [assignment]},
        "conditions": [
            {"type": kind, "status": str(holds), "lastTransitionTime": since}
            for kind, holds in ({"QuotaReserved": True, "Admitted": True} | conditions).items()
        ],
    }
    return body | {"status": status}
