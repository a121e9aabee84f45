"""Pods that name a queue, and the objects that make such pods, in a few words."""

from reckon.connectors.jobs import names
from reckon.connectors.kinds import KUEUE, LEADER_WORKER_SET
from reckon.connectors.pod_jobs import marks, parents
from tests.jobs.objects import template
from tests.simulated.scenes import manifest, meta, sim

QUEUED = {names.QUEUE: "lq"}
URGENT = {names.PRIORITY_CLASS: "urgent"}


def pod(name="p", cpu=1, labels=None, notes=None, spec=None, **script):
    container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": str(cpu)}}}
    body = manifest("v1", "Pod", name, spec=template(containers=[container], **spec or {})["spec"])
    return sim(meta(body, labels=QUEUED | (labels or {}), annotations=notes or {}), **script)


def member(name, total, group="g", labels=None, notes=None, **fields):
    labels, notes = {marks.GROUP: group} | (labels or {}), {marks.TOTAL: str(total)} | (notes or {})
    return pod(name, labels=labels, notes=notes, **fields)


def members(total, group="g", **fields):
    return [member(f"{group}-{index}", total, group, **fields) for index in range(total)]


def replicated(kind, replicas, name="s", labels=QUEUED, inner=None, **spec):
    """`inner` is a pod whose labels and annotations its template is to have."""
    given = (inner or {}).get("metadata", {})
    metadata = {"labels": {"app": name} | given.get("labels", {})}
    metadata["annotations"] = given.get("annotations", {})
    spec |= {"replicas": replicas, "selector": {"matchLabels": {"app": name}}}
    spec["template"] = template(restartPolicy="Always") | {"metadata": metadata}
    return meta(manifest("apps/v1", kind, name, spec=spec), labels=labels)


def leader_worker_set(replicas=2, size=3):
    group = {"size": size, "leaderTemplate": template(), "workerTemplate": template()}
    spec = {"replicas": replicas, "leaderWorkerTemplate": group}
    body = manifest(LEADER_WORKER_SET.api_version, LEADER_WORKER_SET.name, "lws", spec=spec)
    return meta(body, labels=QUEUED)


def operators_pods(marked, index):
    """One replica's pods, as its operator makes them from templates that have been marked."""
    name, group = marked["metadata"]["name"], marked["spec"]["leaderWorkerTemplate"]
    leader, found = f"{name}-{index}", []
    for rank in range(group["size"]):
        source = group["workerTemplate" if rank else "leaderTemplate"]
        labels = source["metadata"]["labels"] | {parents.SET_NAME: name}
        notes = dict(source["metadata"]["annotations"])
        if rank:  # A leader's labels come from a webhook that is asked after ours.
            labels |= {parents.GROUP_INDEX: str(index), parents.WORKER_INDEX: str(rank)}
            notes[parents.LEADER_NAME] = leader
        body = manifest("v1", "Pod", f"{leader}-{rank}" if rank else leader, spec=source["spec"])
        found.append(meta(body, labels=labels, annotations=notes))
    return found


def ticket(name, cpu=1):
    pod_set = {"name": "main", "count": 1, "template": {"spec": pod(cpu=cpu)["spec"]}}
    return manifest(KUEUE, "Workload", name, spec={"queueName": "lq", "podSets": [pod_set]})


def running(run):
    return {name for name, each in run.all("Pod").items() if each["status"]["phase"] == "Running"}


def gated(run):
    return {name for name, each in run.all("Pod").items() if marks.is_gated(each)}


def counts(workload):
    return sorted(each["count"] for each in workload["spec"]["podSets"])


def delete(run, kind, name):
    run.world._server.delete(run.all(kind)[name])


def patch(run, kind, name, **fields):
    run.world._server.amend(run.all(kind)[name], fields)
