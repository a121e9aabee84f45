"""Things that go wrong for a scheduler, on purpose."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from tests.cluster.program import Reckon
from tests.lab import Api, Json, Refused, eventually

REFUSAL = "this pod may not be bound"
POLICY = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "no-binds"}}


@contextmanager
def binds_refused(api: Api, prefix: str) -> Iterator[None]:
    """Have an admission policy refuse to bind the pods whose names start so."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/binding"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"operations": ["CREATE"]}]},
        "validations": [
            {"expression": f"!request.name.startsWith('{prefix}')", "message": REFUSAL}
        ],
    }
    enforced = {"policyName": "no-binds", "validationActions": ["Deny"]}
    api.create(POLICY | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
    api.create(POLICY | {"kind": "ValidatingAdmissionPolicyBinding", "spec": enforced})
    eventually(lambda: _refuses(api, f"{prefix}-probe"))
    yield
    api.delete("ValidatingAdmissionPolicyBinding", "no-binds")
    eventually(lambda: not _refuses(api, f"{prefix}-probe"))


def _refuses(api: Api, absent_pod: str) -> bool:
    binding = {"metadata": {"name": absent_pod}, "target": {"name": "nowhere"}}
    try:
        api.request("POST", api.path("Pod", "default", absent_pod, "binding"), binding)
    except Refused as refusal:
        return REFUSAL in str(refusal)
    return False


def run_and_kill(
    reckon: Reckon,
    api: Api,
    kind: str,
    counts: Callable[[Json], object],
    after: int,
    **settings: object,
) -> None:
    """Start a run, and `kill -9` it as soon as `after` more objects of a kind count."""
    listing = api.request("GET", api.path(kind))
    counted = {each["metadata"]["uid"] for each in listing["items"] if counts(each)}
    enough, version = len(counted) + after, listing["metadata"]["resourceVersion"]
    watch = api.watch(kind, resourceVersion=version, timeoutSeconds=60)
    with closing(watch), reckon.launch(**settings) as run:
        for event in watch:
            if counts(event["object"]):
                counted.add(event["object"]["metadata"]["uid"])
            if len(counted) == enough:
                return
        raise AssertionError(f"only {len(counted)} of {enough} in a minute:\n{run.tail()}")


def is_bound(pod: Json) -> bool:
    return "nodeName" in pod["spec"]
