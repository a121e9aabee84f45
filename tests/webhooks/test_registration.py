"""The API server is told to ask about what is ours, and about nothing else."""

import pytest

from reckon.connectors import kinds
from reckon.connectors.crds import definitions
from reckon.connectors.dispatch.marks import FEDERATED
from reckon.connectors.input_error import InputError
from reckon.connectors.jobs.names import POD_SET, QUEUE
from reckon.connectors.pod_jobs.marks import MANAGED
from reckon.connectors.webhooks import registration
from reckon.connectors.webhooks.address import parse_address
from reckon.connectors.webhooks.catalog import HOOKS
from reckon.events.scope import Scope
from reckon.events.settings import Integrations, Settings
from reckon.events.values import Operator, Requirement
from reckon.projections.matching import meets_all

INSIDE = parse_address("0.0.0.0:9443", "home/reckon")


def selects(selector, labels):
    listed = selector.get("matchExpressions", ())
    terms = (Requirement(e["key"], Operator(e["operator"]), e.get("values", ())) for e in listed)
    return meets_all(labels, tuple(terms))


def asked(kind, namespace, labels, of_namespace=None, **jobs):
    """How many validating and mutating webhooks see it. `captured` has a LocalQueue `default`."""
    settings = Settings(webhooks=True, jobs=Integrations(**jobs))
    home = {"kubernetes.io/metadata.name": namespace} | (of_namespace or {})
    return sum(
        selects(webhook["namespaceSelector"], home) and selects(webhook["objectSelector"], labels)
        for endpoint in registration.endpoints(hook for hook in HOOKS if hook.kind == kind)
        for webhook in registration.webhooks(endpoint, settings, INSIDE, "", {"captured", "home"})
    )


@pytest.mark.parametrize(
    ("namespace", "labels", "jobs", "times"),
    [
        ("team", {QUEUE: "lq"}, {}, 2),
        ("team", {}, {}, 0),
        ("team", {}, {"manage_all": True}, 2),
        ("team", {QUEUE: "lq"}, {"frameworks": ()}, 0),
        ("team", {FEDERATED: "true"}, {}, 2),
        ("team", {}, {"of_namespace": {FEDERATED: "true"}}, 2),
        ("team", {FEDERATED: "false"}, {"of_namespace": {FEDERATED: "true"}}, 2),
        ("team", {}, {"of_namespace": {FEDERATED: "false"}}, 0),
        ("captured", {}, {}, 2),
        ("captured", {QUEUE: "lq"}, {}, 2),
        ("home", {}, {}, 0),
        ("home", {}, {"manage_all": True}, 0),
        ("kueue-system", {}, {"manage_all": True}, 0),
        ("kube-system", {QUEUE: "lq"}, {"namespaces": ()}, 0),
    ],
)
def test_which_jobs_wait_for_reckon(namespace, labels, jobs, times):
    assert asked(kinds.JOB, namespace, labels, **jobs) == times


SERVING = {"frameworks": ("batch/job", "deployment"), "manage_all": True}


@pytest.mark.parametrize(
    ("kind", "namespace", "labels", "jobs", "times"),
    [
        (kinds.POD, "team", {"app": "web"}, {}, 0),
        (kinds.POD, "team", {QUEUE: "lq"}, {}, 2),
        (kinds.POD, "captured", {}, {}, 2),
        (kinds.POD, "captured", {}, {"frameworks": ("batch/job",), "manage_all": True}, 0),
        (kinds.POD, "captured", {}, SERVING, 0),
        (kinds.POD, "team", {QUEUE: "lq"}, SERVING, 0),
        (kinds.POD, "team", {QUEUE: "lq", MANAGED: "true"}, SERVING, 2),
        (kinds.POD, "team", {POD_SET: "main"}, {"frameworks": ("batch/job",)}, 1),
        (kinds.POD, "team", {POD_SET: "main", MANAGED: "true"}, {"frameworks": ()}, 0),
        (kinds.DEPLOYMENT, "team", {}, {}, 0),
        (kinds.DEPLOYMENT, "team", {QUEUE: "lq"}, SERVING, 2),
        (kinds.DEPLOYMENT, "captured", {QUEUE: "lq"}, {"frameworks": ("pod",)}, 0),
        (kinds.STATEFUL_SET, "captured", {QUEUE: "lq"}, SERVING, 0),
        (kinds.LEADER_WORKER_SET, "captured", {QUEUE: "lq"}, SERVING, 0),
    ],
)
def test_no_unmanaged_pod_does_nor_what_makes_it(kind, namespace, labels, jobs, times):
    assert asked(kind, namespace, labels, **jobs) == times


def test_conversion_is_taken_up_only_where_nobody_has_it_and_reads_stay_free():
    [ours] = (each for each in definitions() if each["spec"]["names"]["kind"] == "LocalQueue")

    def may(stored=("v1beta2",), **spec):
        status = {"storedVersions": list(stored)}
        return registration.may_convert({"spec": ours["spec"] | spec, "status": status}, Scope())

    kueues = {"strategy": "Webhook", "webhook": {"clientConfig": {"service": {"path": "/convert"}}}}
    assert may()
    assert may(conversion=registration.conversion(parse_address("[::1]:1", None), ""))
    assert not may(conversion=kueues)
    assert not may(stored=("v1beta1", "v1beta2"))


@pytest.mark.parametrize(
    ("listen", "service", "cause"),
    [
        ("9443", None, "expected HOST:PORT"),
        (":9443", None, "expected HOST:PORT"),
        ("localhost:0", None, "expected HOST:PORT"),
        ("0.0.0.0:9443", None, "add --webhook-service"),
        ("localhost:9443", "reckon", "expected NAMESPACE/NAME"),
    ],
)
def test_a_bad_address(listen, service, cause):
    with pytest.raises(InputError, match=cause):
        parse_address(listen, service)
