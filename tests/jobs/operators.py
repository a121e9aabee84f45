"""The part of the operators, which the simulated cluster does not run."""

from copy import deepcopy

from reckon.connectors.jobs import names
from reckon.connectors.jobs.workloads import controller_reference
from reckon.connectors.simulated.api.served import served_kind
from tests.jobs.objects import workloads
from tests.jobs.samples import by_kind
from tests.scenario import meta
from tests.simulated.scenes import manifest


def sample(kind):
    return deepcopy(next(each for (_, name), each in by_kind().items() if name == kind))


def queued(kind, annotations=None, **spec):
    """The sample of that kind, in the queue `lq`."""
    job = sample(kind).job
    job["spec"] |= spec
    return meta(job, labels={names.QUEUE: "lq"}, annotations=annotations or {})


def create(run, owner, api_version, kind, name, **fields):
    """It inherits its owner's labels and annotations, as KubeRay's children do."""
    inherited = {"labels": names.labels_of(owner), "annotations": names.annotations_of(owner)}
    body = manifest(api_version, kind, name, **deepcopy(fields))
    body["metadata"] |= inherited | {"ownerReferences": [controller_reference(owner)]}
    _post(run, body)
    return run.all(kind)[name]


def create_pods(run, owner, template, *pod_names):
    for name in pod_names:
        body = manifest("v1", "Pod", name, spec=deepcopy(template["spec"]))
        _post(
            run, meta(body, **template["metadata"], ownerReferences=[controller_reference(owner)])
        )


def _post(run, body):
    kind = served_kind(body["apiVersion"], body["kind"])
    world = run.world
    world.run(
        lambda: world.client.create(kind, "default", body), world.clock.now_ms() - world.start_ms
    )


def pod_sets(run):
    """Of the job's newest Workload."""
    return {each["name"]: each for each in workloads(run)[-1]["spec"]["podSets"]}


def counts(run):
    return {name: each["count"] for name, each in pod_sets(run).items()}


def resources(run, pod_set):
    containers = pod_sets(run)[pod_set]["template"]["spec"]["containers"]
    return {each["name"]: each.get("resources") for each in containers}
