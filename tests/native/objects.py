"""The PodGroups of Kubernetes and of scheduler-plugins in a few words."""

from tests.scenario import meta, pod, sim
from tests.simulated.scenes import manifest

NATIVE, PLUGINS = "scheduling.k8s.io", "scheduling.x-k8s.io"
QUEUE_NAME = "scheduling.volcano.sh/queue-name"
SCHEDULED = "PodGroupInitiallyScheduled"


def native_group(name, minimum=None, version="v1beta1", **spec):
    policy = {"gang": {"minCount": minimum}} if minimum else {"basic": {}}
    spec = {"schedulingPolicy": policy} | spec
    return manifest(f"{NATIVE}/{version}", "PodGroup", name, spec=spec)


def native_pods(group, count, prefix=None, **each):
    each["schedulingGroup"] = {"podGroupName": group}
    return [pod(f"{prefix or group}-{index}", **each) for index in range(count)]


def plugins_group(name, minimum, **spec):
    return manifest(f"{PLUGINS}/v1alpha1", "PodGroup", name, spec={"minMember": minimum} | spec)


def plugins_pods(group, count, prefix=None, **each):
    pods = (pod(f"{prefix or group}-{index}", **each) for index in range(count))
    return [meta(body, labels={f"{PLUGINS}/pod-group": group}) for body in pods]


def responding(body, checkpoint=None):
    """A pod with a responder that takes so long, or never answers."""
    responders = [{"name": "example.com/checkpoint", "priority": 1000}]
    body = body | {"spec": body["spec"] | {"evictionResponders": responders}}
    return sim(body, checkpoint=checkpoint) if checkpoint else body


def found(run, api, name):
    groups = (each for each in run.world.objects() if each["kind"] == "PodGroup")
    ours = (each for each in groups if each["apiVersion"].startswith(f"{api}/"))
    return next(each for each in ours if each["metadata"]["name"] == name)


def conditions(run, name):
    listed = found(run, NATIVE, name).get("status", {}).get("conditions", ())
    return {each["type"]: (each["status"], each["reason"]) for each in listed}
