"""Gangs that a controller keeps alive, of each kind, and what became of them."""

from reckon.audit.moment import LATEST, parse_moment
from reckon.audit.why import why
from reckon.connectors.jobs import names
from reckon.events.decisions import Placed
from tests.quota.objects import annotate, flavor, team
from tests.scenario import GPU, group, meta, pod, sim, workload
from tests.volcano_jobs import jobs as volcano

IN_A_RACK = {"kueue.x-k8s.io/podset-required-topology": "rack"}


def broken(body):
    return sim(body, broken="true")


def grouped_job(size=2, like=None, notes=None, name="train", **spec):
    """A PodGroup, and a batch Job whose pods are `like` this one."""
    template = annotate(like or pod("-", gpus=8), {"scheduling.k8s.io/group-name": name})
    spec = {"parallelism": size, "completions": size} | spec
    return [group(name, size), workload("Job", annotate(template, notes or {}), name, **spec)]


def queued_job(size=2, notes=None, tree=None, **spec):
    """A ClusterQueue, and a batch Job in it."""
    template = annotate(pod("-", gpus=8), notes or {})
    job = workload("Job", template, "train", parallelism=size, completions=size, **spec)
    labelled = {"topologyName": tree, "nodeLabels": {"block": "b1"}} if tree else {}
    queues = flavor(**labelled), *team("cq", {"cpu": 100, GPU: 100})
    return [*queues, meta(job, labels={names.QUEUE: "cq"})]


def volcano_job(size=2, grace=None, **spec):
    """It restarts all its pods when it loses one."""
    asks = {"resources": {"limits": {GPU: 8}}}
    task = volcano.task(replicas=size, container=asks, script=grace and {"grace": grace})
    policies = [volcano.on(event, "RestartJob") for event in ("PodFailed", "PodEvicted")]
    return [volcano.job(task, name="train", policies=policies, **spec)]


def hosts(run, prefix="train"):
    """The nodes of its running pods."""
    pods = (each for name, each in run.all("Pod").items() if name.startswith(prefix))
    return sorted(each["spec"]["nodeName"] for each in pods if each["status"]["phase"] == "Running")


def tries(run, node):
    """When pods were placed there, in seconds."""
    placed = run.decisions(Placed)
    return [second for second, each in placed if any(p.node == node for p in each.placements)]


def told(run, reference, at=None):
    moment = parse_moment(f"2026-01-01T{at}Z") if at else LATEST
    return " ".join(why(run.store, reference, None, moment).summary)
