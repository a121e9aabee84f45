"""DRA manifests in a few words, and what a run made of them."""

from tests.devices import scene
from tests.scenario import group, meta, node, pod
from tests.simulated.scenes import manifest

ATTACHED = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Lost"]}


def resource(kind, name, spec):
    return manifest("resource.k8s.io/v1", kind, name, spec=spec)


def device_class(name="gpu", *expressions, **spec):
    return resource("DeviceClass", name, scene.device_class(name, *expressions, **spec)["spec"])


def pool(devices, counters=None, **more):
    body = scene.pool(devices, counters, **more)
    return resource("ResourceSlice", body["metadata"]["name"], body["spec"])


def machine(name, gpus, cpu=64, **more):
    """A node and its slice. `more` is for each device: its attributes, or `fields`."""
    return [node(name, cpu=cpu), pool(scene.gpus(gpus, **more), node=name)]


def slow_machine(name, gpus, after="0s", outcome="ready"):
    """Its devices have binding conditions."""
    host, published = machine(name, gpus, fields=ATTACHED)
    script = {"reckon.dev/sim-bind-after": after, "reckon.dev/sim-bind-outcome": outcome}
    return [host, meta(published, annotations=script)]


def claim(name, *requests, **devices):
    return resource("ResourceClaim", name, scene.claim(name, *requests, **devices)["spec"])


def template(name, *requests, **devices):
    spec = claim(name, *requests, **devices)["spec"]
    return resource("ResourceClaimTemplate", name, {"spec": spec})


def user(name, claim=None, template=None, **more):
    source = {"resourceClaimName": claim} if claim else {"resourceClaimTemplateName": template}
    return pod(name, resourceClaims=[{"name": "devices", **source}], **more)


def users(name, size, **each):
    """A gang: its PodGroup, then its pods."""
    return [group(name, size), *(user(f"{name}-{i}", group=name, **each) for i in range(size))]


def results(run):
    """For each pod that has a reservation, the results of its claims."""
    found = {}
    for each in run.all("ResourceClaim").values():
        for consumer in each["status"].get("reservedFor", ()):
            given = each["status"]["allocation"]["devices"]["results"]
            found.setdefault(consumer["name"], []).extend(given)
    return found


def held(run):
    return {name: [f"{r['pool']}/{r['device']}" for r in its] for name, its in results(run).items()}


def traces(run):
    """The claims that have an allocation, a reservation or a finalizer."""
    claims = run.all("ResourceClaim").items()
    return [name for name, c in claims if c["status"] or c["metadata"].get("finalizers")]
