"""A refusal goes into the log, and an admission policy may have quoted anything in it."""

import pytest

from reckon.events.observations import Failed
from reckon.events.sqlite import SqliteStore
from tests.lab import Refused, eventually
from tests.lab.objects import DRIVER, device_class, node, pod, resource_claim, resource_slice
from tests.secrecy.story import SECRET, stream_bytes, with_secret
from tests.volcano_jobs import jobs as volcano

POLICY = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "indiscreet"}}
QUOTING = """'refused with ' + object.metadata.annotations['example.com/token'] + ' and ' + (
    has(object.spec.containers)
    ? object.spec.containers[0].env[0].value + ' and ' + object.spec.containers[0].args[0]
    : object.spec.devices.config[0].opaque.parameters.token)"""


def refusal(api):
    try:
        api.request("POST", f"{api.path('Pod', 'default')}?dryRun=All", with_secret(pod("probe")))
    except Refused as error:
        return str(error)
    return ""


@pytest.fixture
def indiscreet(api):
    """Once these are there, no pod may be created, and no status changed but that of `train`."""
    claim = resource_claim("gpu")
    opaque = {"driver": DRIVER, "parameters": {"token": f"{SECRET}-of-a-driver"}}
    claim["spec"]["devices"]["config"] = [{"opaque": opaque}]
    users = [claim, pod("waits", cpu="500"), pod("train", claim="gpu")]
    api.create_all([node("a"), resource_slice("a"), device_class(), *with_secret(users)])
    resources = ["pods", "pods/status", "resourceclaims/status"]
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": resources}
    spec = {
        "matchConstraints": {"resourceRules": [rule | {"operations": ["CREATE", "UPDATE"]}]},
        "validations": [{"expression": "request.name == 'train'", "messageExpression": QUOTING}],
    }
    enforced = {"policyName": "indiscreet", "validationActions": ["Deny"]}
    api.create(POLICY | {"kind": "ValidatingAdmissionPolicy", "spec": spec})
    api.create(POLICY | {"kind": "ValidatingAdmissionPolicyBinding", "spec": enforced})
    eventually(lambda: SECRET in refusal(api))
    yield
    api.delete("ValidatingAdmissionPolicyBinding", "indiscreet")
    eventually(lambda: not refusal(api))


def test_a_secret_that_a_refusal_quotes_is_cut_out(api, reckon, indiscreet):
    api.create(with_secret(volcano.job()))

    run = reckon.start()

    def causes():
        return [each.cause for each in reckon.events() if isinstance(each, Failed)]

    eventually(lambda: any(each.endswith("refused with ... and ...") for each in causes()), 30)
    eventually(lambda: any("see the Events of j" in each for each in causes()))
    eventually(lambda: 'pods "waits" is forbidden' in run.log.read_text())
    assert SECRET not in run.log.read_text()
    with SqliteStore(reckon.log, writable=False) as store:
        stored = stream_bytes(store, *store.streams())
    assert b"refused with" in stored
    assert SECRET.encode() not in stored
