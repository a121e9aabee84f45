"""Queues and batch Jobs in a few words, and what a run has made of them."""

from functools import partial

from reckon.connectors.jobs import names
from reckon.connectors.kinds import KUEUE
from reckon.connectors.simulated.api.served import served_kind
from tests.scenario import meta, node
from tests.simulated.scenes import manifest

ZONE = {"zone": "a"}
SPOT = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}


def flavor(name="fa", labels=ZONE, tolerations=(SPOT,)):
    spec = {"nodeLabels": dict(labels), "tolerations": list(tolerations)}
    return manifest(KUEUE, "ResourceFlavor", name, spec=spec)


def cluster_queue(cpu=4, flavors=("fa",), **spec):
    quotas = [{"name": "cpu", "nominalQuota": cpu}, {"name": "memory", "nominalQuota": "1Ti"}]
    listed = [{"name": name, "resources": quotas} for name in flavors]
    spec = {
        "namespaceSelector": {},
        "resourceGroups": [{"coveredResources": ["cpu", "memory"], "flavors": listed}],
        "preemption": {"withinClusterQueue": "LowerPriority"},
    } | spec
    return manifest(KUEUE, "ClusterQueue", "cq", spec=spec)


def local_queue(name="lq"):
    return manifest(KUEUE, "LocalQueue", name, spec={"clusterQueue": "cq"})


def urgent_class(value=100, name="urgent"):
    return manifest(KUEUE, "WorkloadPriorityClass", name, value=value)


def cluster(cpu=4, **spec):
    """One large node, and so much quota."""
    parts = flavor(), cluster_queue(cpu, **spec), local_queue(), urgent_class()
    return [node("n", cpu=1000, labels=ZONE), *parts]


def without_seats(cpu=20):
    """As in a cluster with an autoscaler."""
    node, flavor, *rest = cluster(cpu)
    return [node, meta(flavor, annotations={"reckon.dev/require-fit": "never"}), *rest]


def template(run=None, **spec):
    container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "1"}}}
    annotations = {"annotations": {"reckon.dev/sim-run": run}} if run else {}
    spec = {"restartPolicy": "Never", "containers": [container]} | spec
    return {"metadata": annotations, "spec": spec}


def job(name="j", pods=2, run=None, queue="lq", labels=None, annotations=None, **spec):
    spec = {"parallelism": pods, "completions": pods, "template": template(run)} | spec
    body = manifest("batch/v1", "Job", name, spec=spec)
    return meta(body, labels={names.QUEUE: queue} | (labels or {}), annotations=annotations or {})


def urgent(name="urgent", **fields):
    return job(name, labels={names.PRIORITY_CLASS: "urgent"}, **fields)


def workloads(run, job_name="j"):
    """Oldest first."""
    found = [
        each
        for each in run.all("Workload").values()
        if any(owner["name"] == job_name for owner in each["metadata"].get("ownerReferences", ()))
    ]
    return sorted(found, key=lambda each: each["metadata"]["creationTimestamp"])


def workload(run, job_name="j"):
    (only,) = workloads(run, job_name)
    return only


def holding(obj):
    """The reason of each condition that is true."""
    conditions = obj.get("status", {}).get("conditions", ())
    return {each["type"]: each.get("reason") for each in conditions if each["status"] == "True"}


def spec_of(run, job_name="j"):
    return run.all("Job")[job_name]["spec"]


def pods_of(run, job_name="j", phase="Running"):
    return {
        name: each
        for name, each in run.all("Pod").items()
        if each["metadata"]["labels"].get("job-name") == job_name
        and each["status"]["phase"] == phase
    }


def reasons(run, job_name="j"):
    return {each["reason"] for each in run.events(job_name)}


def used_cpu(run):
    (usage,) = (
        u for u in run.all("ClusterQueue")["cq"]["status"]["flavorsUsage"] if u["name"] == "fa"
    )
    return int(next(each["total"] for each in usage["resources"] if each["name"] == "cpu"))


def act(run, verb, obj, *arguments, **options):
    """One request about this object, made while the scheduler is down."""
    kind, metadata = served_kind(obj["apiVersion"], obj["kind"]), obj["metadata"]
    send = partial(getattr(run.world.client, verb), kind, "default", metadata["name"])
    elapsed_ms = run.world.clock.now_ms() - run.world.start_ms
    run.world.run(partial(send, *arguments, **options), elapsed_ms)


def patch(run, obj, **fields):
    act(run, "patch", obj, fields, subresource="status" if "status" in fields else "")


def delete(run, obj):
    act(run, "delete", obj, obj["metadata"]["uid"])
