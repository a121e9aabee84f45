"""The smallest queues and Workloads that Volcano's and Kueue's own CRDs accept."""

from tests.lab.api import Json

VOLCANO = "scheduling.volcano.sh/v1beta1"
KUEUE = "kueue.x-k8s.io/v1beta2"
FLAVOR = "any"


def queue(name: str, **spec: object) -> Json:
    return _object(VOLCANO, "Queue", name, {"weight": 1, "reclaimable": True, **spec})


def command(action: str, target: Json) -> Json:
    """As `vcctl queue operate` makes it. `target` is the Queue as the server has it."""
    name, uid = target["metadata"]["name"], target["metadata"]["uid"]
    return {
        "apiVersion": "bus.volcano.sh/v1alpha1",
        "kind": "Command",
        "metadata": {"name": f"{name}-{action.lower()}"},
        "action": action,
        "target": {"apiVersion": VOLCANO, "kind": "Queue", "name": name, "uid": uid},
    }


def flavor() -> Json:
    return _object(KUEUE, "ResourceFlavor", FLAVOR, {})


def cluster_queue(name: str, quotas: dict[str, Json], **spec: object) -> Json:
    """`quotas` has each resource's nominalQuota and limits."""
    resources = [{"name": resource, **quota} for resource, quota in quotas.items()]
    flavors = [{"name": FLAVOR, "resources": resources}]
    groups = [{"coveredResources": list(quotas), "flavors": flavors}]
    spec = {"namespaceSelector": {}, "resourceGroups": groups, **spec}
    return _object(KUEUE, "ClusterQueue", name, spec)


def local_queue(name: str, namespace: str = "default") -> Json:
    """It leads to the ClusterQueue of the same name."""
    return _object(KUEUE, "LocalQueue", name, {"clusterQueue": name}, namespace=namespace)


def workload(
    name: str,
    queue_name: str,
    pod_spec: Json,
    count: int = 1,
    priority: int = 0,
    **metadata: object,
) -> Json:
    pod_sets = [{"name": "main", "count": count, "template": {"spec": pod_spec}}]
    spec = {"queueName": queue_name, "priority": priority, "podSets": pod_sets}
    return _object(KUEUE, "Workload", name, spec, **metadata)


def holds(body: Json, kind: str) -> bool:
    """Whether a condition is true."""
    conditions = body.get("status", {}).get("conditions", ())
    return any((each["type"], each["status"]) == (kind, "True") for each in conditions)


def _object(api_version: str, kind: str, name: str, spec: Json, **metadata: object) -> Json:
    header = {"apiVersion": api_version, "kind": kind}
    return header | {"metadata": {"name": name, **metadata}, "spec": spec}
