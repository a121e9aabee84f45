"""Volcano's and Kueue's queues and work in a few words, and what a run made of them."""

from reckon.connectors.kinds import KUEUE
from reckon.events.decisions import Evicted
from reckon.events.settings import Division, Shares
from tests.scenario import gang, meta, pod, priority_class, sim
from tests.simulated.queues import queue
from tests.simulated.scenes import manifest
from tests.topology.objects import annotate

__all__ = ["annotate", "queue"]

PREEMPT = Shares(preempt_by_priority=True)
RECLAIM = Shares(reclaim=True)
STATED = Shares(division=Division.AS_STATED, reclaim=True)
PRIORITIES = [priority_class("low", 1), priority_class("mid", 5), priority_class("high", 10)]
OWNER = {"apiVersion": "example.com/v1", "kind": "Training", "uid": "owner", "controller": True}


def at(time, *objects):
    """These, which may come in lists, are applied later."""
    bodies = (body for each in objects for body in (each if isinstance(each, list) else [each]))
    return [sim(body, at=time) for body in bodies]


def queued(name, size, queue="default", minimum=None, priority=None, spec=None, **more):
    """A gang in one of Volcano's queues. `priority` names one of `PRIORITIES`."""
    stated = {"queue": queue} | ({"priorityClassName": priority} if priority else {})
    return gang(name, size, minimum, stated | (spec or {}), **more)


def command(action, queue):
    target = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "name": queue}
    name = f"{action.lower()}-{queue}"
    return manifest("bus.volcano.sh/v1alpha1", "Command", name, action=action, target=target)


def flavor(name="any", require_fit=None, **spec):
    body = manifest(KUEUE, "ResourceFlavor", name, spec=spec)
    return annotate(body, {"reckon.dev/require-fit": require_fit}) if require_fit else body


def resource_groups(quotas=None, flavors=None):
    """`quotas` are of the flavor `any`. Each is a nominal quota, or the fields of one."""
    flavors = flavors or ({"any": quotas} if quotas else {})

    def stated(resource, quota):
        return {"name": resource} | (quota if isinstance(quota, dict) else {"nominalQuota": quota})

    listed = [
        {"name": name, "resources": [stated(*each) for each in own.items()]}
        for name, own in flavors.items()
    ]
    covered = list(next(iter(flavors.values()), ()))
    return [{"coveredResources": covered, "flavors": listed}] if listed else []


def cluster_queue(name, quotas=None, flavors=None, cohort=None, **spec):
    spec = {"namespaceSelector": {}, "resourceGroups": resource_groups(quotas, flavors)} | spec
    joined = {"cohortName": cohort} if cohort else {}
    return manifest(KUEUE, "ClusterQueue", name, spec=spec | joined)


def local_queue(name, target=None, **spec):
    return manifest(KUEUE, "LocalQueue", name, spec={"clusterQueue": target or name} | spec)


def team(name, quotas=None, **more):
    """A ClusterQueue, and a LocalQueue of the same name."""
    return [cluster_queue(name, quotas, **more), local_queue(name)]


def cohort(name, quotas=None, **spec):
    spec = {"resourceGroups": resource_groups(quotas)} | spec
    return manifest(KUEUE, "Cohort", name, spec=spec)


def admission_check(name, controller="example.com/check"):
    active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
    status = {"conditions": [active | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}
    spec = {"controllerName": controller}
    return manifest(KUEUE, "AdmissionCheck", name, spec=spec, status=status)


def pod_set(name="main", count=1, minimum=None, like=None, **each):
    """Its pods are `like` a pod's manifest, or else what `pod` makes of `each`."""
    model = like or pod(name, **each)
    notes = {key: text for key, text in model["metadata"]["annotations"].items() if text}
    template = {"metadata": {"annotations": notes}, "spec": model["spec"]}
    least = {} if minimum is None else {"minCount": minimum}
    return {"name": name, "count": count, "template": template} | least


def ticket(name, queue, count=1, priority=None, owned=False, spec=None, **each):
    """A Workload of one pod set. Unless it is `owned`, it is quota alone and needs no nodes."""
    stated = {"queueName": queue, "podSets": [pod_set(count=count, **each)]}
    stated |= {} if priority is None else {"priority": priority}
    body = manifest(KUEUE, "Workload", name, spec=stated | (spec or {}))
    return meta(body, ownerReferences=[OWNER | {"name": name}]) if owned else body


def pods_of(body, **script):
    """`<ticket>-0` and so on, or `<ticket>-<pod set>-0`. `script` has `sim` annotations."""
    name, pod_sets, found = body["metadata"]["name"], body["spec"]["podSets"], []
    for each in pod_sets:
        stem, template = f"{name}-{each['name']}" if pod_sets[1:] else name, each["template"]
        notes = template["metadata"]["annotations"] | {"kueue.x-k8s.io/workload": name}
        for index in range(each["count"]):
            member = manifest("v1", "Pod", f"{stem}-{index}", spec=template["spec"])
            labels = {"kueue.x-k8s.io/podset": each["name"]}
            found.append(sim(meta(member, annotations=notes, labels=labels), **script))
    return found


def job(name, queue, count=1, script=None, **more):
    """An owned Workload, then its pods. Nothing recreates them, or marks it finished."""
    body = ticket(name, queue, count, owned=True, **more)
    return [body, *pods_of(body, **script or {})]


def status(run, kind, name):
    return run.all(kind)[name].get("status", {})


def conditions(run, name, kind="Workload"):
    return {each["type"]: each for each in status(run, kind, name).get("conditions", ())}


def holding(run, condition):
    """The names of the Workloads of which it is true."""
    found = ((name, conditions(run, name).get(condition, {})) for name in run.all("Workload"))
    return {name for name, each in found if each.get("status") == "True"}


def admitted(run):
    return holding(run, "Admitted") - holding(run, "Finished")


def waits(run, name):
    """The reason and the message of a Workload that has no quota."""
    found = conditions(run, name)["QuotaReserved"]
    assert found["status"] == "False"
    return found["reason"], found["message"]


def assignment(run, name, index=0):
    return status(run, "Workload", name)["admission"]["podSetAssignments"][index]


def usage(run, name, field="flavorsUsage", kind="ClusterQueue"):
    """Of a queue's first flavor."""
    return {each["name"]: each["total"] for each in status(run, kind, name)[field][0]["resources"]}


def running(run):
    """How many pods of each gang are bound and have not ended."""
    counts = {}
    for name, found in run.all("Pod").items():
        if found["status"]["phase"] == "Running":
            stem = name.rpartition("-")[0] or name
            counts[stem] = counts.get(stem, 0) + 1
    return counts


def evicted(run):
    """The pods that were evicted, and the Workloads that were without any, in order."""
    decisions = (each for _, each in run.decisions(Evicted))
    return [ref.name for each in decisions for ref in each.pods or [each.ticket]]
