"""Objects as Kueue's and Volcano's own controllers and charts leave them.

Names are spelt out and nothing of Reckon's builds them, so that a slip there shows here.
"""

from copy import deepcopy
from hashlib import sha1

from tests.jobs import objects
from tests.simulated.scenes import manifest, meta

K = "kueue.x-k8s.io/"
KUEUE, VOLCANO = f"{K}v1beta2", "batch.volcano.sh/v1alpha1"
SINCE = "2026-01-01T00:00:00Z"
TOPOLOGY_GATE = {"name": f"{K}topology"}
ADMISSION = "admissionregistration.k8s.io/v1"


def standing(body, **status):
    """For the simulated cluster: an object that is there already."""
    name = body["metadata"]["name"]
    known = {"uid": f"uid-{body['kind'].lower()}-{name}", "creationTimestamp": SINCE}
    return body | {"metadata": body["metadata"] | known} | ({"status": status} if status else {})


def owned_by(owner, controller=True):
    name, uid = owner["metadata"]["name"], owner["metadata"]["uid"]
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}
    return reference | ({"controller": True, "blockOwnerDeletion": True} if controller else {})


def true(kind, reason=None):
    said = {"reason": reason or kind, "message": "", "lastTransitionTime": SINCE}
    return {"type": kind, "status": "True"} | said


def pod_of(name, template, owner=None, node="n"):
    metadata = deepcopy(template.get("metadata", {})) | {"name": name}
    if owner:
        metadata["ownerReferences"] = [owned_by(owner)]
    spec = {k: v for k, v in template["spec"].items() if k != "schedulingGates"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": spec | {"nodeName": node},
    }


def workload_name(owner):
    group, metadata = owner["apiVersion"].rpartition("/")[0], owner["metadata"]
    text = "\n".join((owner["kind"], group, metadata["name"], metadata["uid"]))
    return f"{owner['kind'].lower()}-{metadata['name']}-{sha1(text.encode()).hexdigest()[:5]}"


def workload(name, owners, template, count, admitted=None, pod_set="main", **more):
    """Admitted to `cq` in the flavor `fa`, at one CPU a pod."""
    admitted = admitted or count
    pod_sets = [{"name": pod_set, "count": count, "template": template} | more]
    spec = {"queueName": "lq", "priority": 0, "active": True, "podSets": pod_sets}
    given = {"name": pod_set, "count": admitted, "flavors": {"cpu": "fa"}}
    given["resourceUsage"] = {"cpu": str(admitted)}
    status = {
        "admission": {"clusterQueue": "cq", "podSetAssignments": [given]},
        "conditions": [true("QuotaReserved"), true("Admitted")],
    }
    body = manifest(KUEUE, "Workload", name, spec=spec, status=status)
    body["metadata"] |= {"ownerReferences": owners, "finalizers": [f"{K}resource-in-use"]}
    return body


def workload_for(job, **more):
    spec = job["spec"]
    more = {"topologyRequest": {"podIndexLabel": "batch.kubernetes.io/job-completion-index"}} | more
    template = {"spec": spec["template"]["spec"]}
    body = workload(workload_name(job), [owned_by(job)], template, spec["parallelism"], **more)
    return meta(body, labels={f"{K}job-uid": job["metadata"]["uid"]})


def started(template, workload_name, pod_set="main", marked=True, by_topology=False):
    """Before v0.14 Kueue marked the pods only of jobs that it placed by topology."""
    template = deepcopy(template)
    metadata, spec = template.setdefault("metadata", {}), template["spec"]
    spec |= {"nodeSelector": objects.ZONE, "tolerations": [objects.SPOT]}
    if marked:
        queues = {f"{K}local-queue-name": "lq", f"{K}cluster-queue-name": "cq"}
        metadata["labels"] = metadata.get("labels", {}) | queues | {f"{K}podset": pod_set}
        metadata["annotations"] = metadata.get("annotations", {}) | {f"{K}workload": workload_name}
    if by_topology:
        metadata["annotations"][f"{K}podset-unconstrained-topology"] = "true"
        spec["schedulingGates"] = [TOPOLOGY_GATE]
    return template


def queued_pod(name, run=None, labels=None, annotations=None):
    """As Kueue's webhook lets it in, less its gates."""
    body = pod_of(name, objects.template(run))
    body["metadata"]["finalizers"] = [f"{K}managed"]
    marks = {f"{K}queue-name": "lq", f"{K}managed": "true"} | (labels or {})
    return meta(
        body,
        labels=marks,
        annotations=body["metadata"].get("annotations", {}) | (annotations or {}),
    )


def volcano_job(name="v", replicas=2, run=None, **spec):
    task = {"name": "worker", "replicas": replicas, "minAvailable": replicas, "maxRetry": 3}
    usual = {
        "schedulerName": "volcano",
        "queue": "default",
        "maxRetry": 3,
        "minAvailable": replicas,
    }
    tasks = [task | {"template": objects.template(run)}]
    policies = [{"event": "PodEvicted", "action": "RestartJob"}]
    usual |= {"plugins": {"svc": []}, "policies": policies, "tasks": tasks}
    return manifest(VOLCANO, "Job", name, spec=usual | spec)


def volcano_status(replicas=2):
    """It has been restarted once, which raised its version at each reconcile."""
    return {
        "state": {"phase": "Running", "lastTransitionTime": SINCE},
        "version": 3,
        "retryCount": 1,
        "minAvailable": replicas,
        "running": replicas,
        "taskStatusCount": {"worker": {"phase": {"Running": replicas}}},
        "controlledResources": {"plugin-svc": "svc"},
        "conditions": [
            {"status": phase, "lastTransitionTime": SINCE}
            for phase in ("Pending", "Running", "Restarting", "Pending", "Running")
        ],
    }


def volcano_parts(job, group=None, version=3):
    """The PodGroup and the pods of a Job that runs."""
    name, (task,) = job["metadata"]["name"], job["spec"]["tasks"]
    group, count = group or f"{name}-{job['metadata']['uid']}", task["replicas"]
    amounts = dict.fromkeys(("cpu", "requests.cpu", "pods", "count/pods"), str(count))
    spec = {"minMember": count, "minTaskMember": {"worker": count}, "minResources": amounts}
    said = {"reason": "tasks in gang are ready to be scheduled", "transitionID": "1"}
    scheduled = {"type": "Scheduled", "status": "True", "lastTransitionTime": SINCE} | said
    status = {"phase": "Running", "running": count, "conditions": [scheduled]}
    spec |= {"queue": "default"}
    made = manifest("scheduling.volcano.sh/v1beta1", "PodGroup", group, spec=spec, status=status)
    made["metadata"]["ownerReferences"] = [owned_by(job)]
    pods = []
    for index in range(count):
        place = {"job-name": name, "queue-name": "default", "task-spec": "worker"}
        place["task-index"] = str(index)
        run = {"job-version": str(version), "template-uid": f"{name}-worker"}
        pod = pod_of(f"{name}-worker-{index}", task["template"], job)
        pod["spec"] |= {"schedulerName": "volcano", "subdomain": name}
        labels, notes = place | {"job-namespace": "default"}, place | run
        notes = {f"volcano.sh/{k}": v for k, v in notes.items()}
        notes |= pod["metadata"].get("annotations", {}) | {"scheduling.k8s.io/group-name": group}
        pods.append(
            meta(pod, labels={f"volcano.sh/{k}": v for k, v in labels.items()}, annotations=notes)
        )
    return [made, *pods]


def hook(name, group, resource, service, *operations):
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": [resource]}
    return {
        "name": name,
        "clientConfig": {"service": service | {"path": f"/{resource}"}},
        "rules": [rule | {"operations": ["CREATE", *operations]}],
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }


def configuration(verb, name, hooks):
    kind = {"m": "Mutating", "v": "Validating"}[verb[0]] + "WebhookConfiguration"
    body = manifest(ADMISSION, kind, name, webhooks=hooks)
    return meta(body, labels={"app.kubernetes.io/managed-by": "Helm"})


KUEUE_SERVICE = {"namespace": "kueue-system", "name": "kueue-webhook-service"}
VOLCANO_SERVICE = {"namespace": "volcano-system", "name": "volcano-admission-service"}
CONVERSION = {
    "strategy": "Webhook",
    "webhook": {
        "clientConfig": {"service": KUEUE_SERVICE | {"path": "/convert"}},
        "conversionReviewVersions": ["v1"],
    },
}


def registrations():
    """They call Services that do not exist."""
    of_kueue = (("batch", "job"), ("", "pod"), (K[:-1], "workload"), (K[:-1], "clusterqueue"))
    of_volcano = (("batch.volcano.sh", "job"), ("scheduling.volcano.sh", "queue"))
    for verb, updates in (("mutating", ()), ("validating", ("UPDATE",))):
        hooks = [
            hook(f"{verb[0]}{kind}.kb.io", group, f"{kind}s", KUEUE_SERVICE, *updates)
            for group, kind in of_kueue
        ]
        yield configuration(verb, f"kueue-{verb}-webhook-configuration", hooks)
        for group, kind in of_volcano:
            word = f"{verb[:-3]}e"
            hooks = [hook(f"{word}{kind}.volcano.sh", group, f"{kind}s", VOLCANO_SERVICE, *updates)]
            yield configuration(verb, f"volcano-admission-service-{kind}s-{word}", hooks)
    group = f"visibility.{K[:-1]}"
    service = {"namespace": "kueue-system", "name": "kueue-visibility-server"}
    spec = {"group": group, "version": "v1beta2", "service": service, "insecureSkipTLSVerify": True}
    spec |= {"groupPriorityMinimum": 100, "versionPriority": 100}
    yield manifest("apiregistration.k8s.io/v1", "APIService", f"v1beta2.{group}", spec=spec)
