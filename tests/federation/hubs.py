"""A hub, its members and its jobs in a few words, and where a run has put them."""

from collections import Counter

from reckon.connectors.dialects.members import member_body
from reckon.connectors.jobs import names
from reckon.connectors.kinds import KUEUE
from reckon.events.decisions import Recalled, Vacated
from tests.quota.objects import admission_check
from tests.scenario import GPU, HUB, meta, node, sim, within
from tests.simulated.scenes import manifest

MULTIKUEUE = {"admissionChecksStrategy": {"admissionChecks": [{"name": "dispatch"}]}}


def member(name, *gpus, labels=None, **spec):
    """With one node for each number of GPUs."""
    nodes = [node(f"{name}-{index}", gpus=count) for index, count in enumerate(gpus)]
    return [meta(member_body(name, **spec), labels=labels or {}), *within(name, nodes)]


def edited(name, at, **spec):
    return sim(member_body(name, **spec), at=at)


def multikueue(*clusters):
    """The check `dispatch`, which allows these members in this order."""
    check = admission_check("dispatch", "kueue.x-k8s.io/multikueue")
    check["spec"]["parameters"] = {
        "apiGroup": "kueue.x-k8s.io",
        "kind": "MultiKueueConfig",
        "name": "all",
    }
    return [check, manifest(KUEUE, "MultiKueueConfig", "all", spec={"clusters": list(clusters)})]


def job(name, pods=1, gpus=4, run=None, local=None, share=None, pod=None, least=None, **wishes):
    """A batch Job, in a `local` queue, a `share` queue or none. `wishes` are our annotations."""
    limits = {GPU: gpus} if gpus else {}
    container = {"name": "main", "image": "busybox", "resources": {"limits": limits}}
    spec = {"restartPolicy": "Never", "containers": [container]} | (pod or {})
    template = sim({"metadata": {}, "spec": spec}, **({"run": run} if run else {}))
    spec = {"parallelism": pods, "completions": pods, "template": template}
    notes = {f"reckon.dev/{key.replace('_', '-')}": value for key, value in wishes.items()}
    notes |= {"scheduling.volcano.sh/queue-name": share} if share else {}
    notes |= {"kueue.x-k8s.io/job-min-parallelism": str(least)} if least else {}
    body = manifest("batch/v1", "Job", name, spec=spec)
    return meta(body, labels={names.QUEUE: local} if local else {}, annotations=notes)


def of_class(name):
    return {"priorityClassName": name}


def where(run):
    """How many pods of each job run in each cluster."""
    found = {}
    for cluster, pods in run.running().items():
        for stem, count in Counter(name.split("-")[0] for name in pods).items():
            found.setdefault(stem, {})[cluster] = count
    return found


def told(run, name):
    """The messages of a hub's job's Events."""
    return " ".join(each["message"] for each in run.events(name))


def is_complete(run, name):
    conditions = run.all("Job", HUB)[name].get("status", {}).get("conditions", ())
    return any((each["type"], each["status"]) == ("Complete", "True") for each in conditions)


def recalls(run):
    return [(each.origin.ref.name, each.cause) for _, each in run.decisions(Recalled)]


def proofs(run):
    return [(each.cluster, each.proof) for _, each in run.decisions(Vacated)]
