"""What the webhooks refuse, and which objects they are registered for."""

import pytest

from reckon.connectors.jobs import names
from reckon.connectors.kinds import POD
from reckon.connectors.pod_jobs import marks, parents
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.simulated.api.refusals import InvalidError
from reckon.connectors.simulated.api.served import served_kind
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.webhooks.rules.pod_jobs import HOOKS
from reckon.connectors.webhooks.scope import is_on
from reckon.events.settings import Integrations, Settings
from tests.pod_jobs.objects import leader_worker_set, member, pod, replicated

SERVING = {"status": {"replicas": 2, "readyReplicas": 2}}
STARTED = {"spec": {"schedulingGates": None}}
FINAL = member("p", 2, notes={marks.RETRIABLE: "false"})


def created(body):
    server = ApiServer(lambda: 0, Settings(webhooks=True))
    server.bootstrap()
    kind = served_kind(body["apiVersion"], body["kind"])
    return server, kind, server.create(kind, "default", body)


def labelled(**labels):
    return {"metadata": {"labels": {getattr(names, key): v for key, v in labels.items()}}}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (pod(labels={marks.GROUP: "g"}), "both the"),
        (pod(notes={marks.TOTAL: "2"}), "both the"),
        (member("p", 0), "greater than 0"),
        (member("p", "many"), "greater than 0"),
        (member("p", 2, "Not_A_Name"), "not a DNS name"),
        (member("p", 2, labels={names.PREBUILT: "other"}), "should be equal"),
        (pod(labels={marks.MANAGED: "false", names.QUEUE: None}), "can only be 'true'"),
        (pod(notes={marks.PARENT: "statefulset"}), "no managed StatefulSet"),
        (replicated("Deployment", 1, labels={names.QUEUE: "Bad"}), "not a DNS name"),
        (leader_worker_set(replicas=-1), "replicas should be a whole number"),
        (leader_worker_set(size="3"), "size should be a whole number"),
        (leader_worker_set(replicas=parents.MOST_GROUPS + 1), "no more than"),
    ],
)
def test_a_new_object_is_refused_with_the_cause(body, cause):
    with pytest.raises(InvalidError, match=cause):
        created(body)


@pytest.mark.parametrize(
    ("body", "state", "change", "cause"),
    [
        (member("p", 2), {}, {"metadata": {"labels": {marks.GROUP: "h"}}}, "immutable"),
        (pod(), STARTED, labelled(QUEUE="other"), "once the pod has been started"),
        (FINAL, {}, {"metadata": {"annotations": {marks.RETRIABLE: None}}}, "unretriable"),
        (replicated("Deployment", 2), SERVING, labelled(QUEUE="other"), "any replica is ready"),
        (replicated("Deployment", 2), {}, labelled(QUEUE=None), "cannot be removed"),
        (replicated("StatefulSet", 2), {}, {"spec": {"replicas": 3}}, "except to and from 0"),
        (replicated("StatefulSet", 0), SERVING, {"spec": {"replicas": 3}}, "still in progress"),
        (
            replicated("StatefulSet", 2),
            {},
            {"spec": {"template": {"spec": {"nodeSelector": {"a": "b"}}}}},
            "placement of its pod templates",
        ),
        (leader_worker_set(), {}, {"spec": {"leaderWorkerTemplate": {"size": 9}}}, "immutable"),
    ],
)
def test_a_change_is_refused_with_the_cause(body, state, change, cause):
    server, kind, obj = created(body)
    old = server.amend(obj, state)
    with pytest.raises(InvalidError, match=cause):
        server.update(kind, old, merged(old, change))


def test_no_pod_meets_this_webhook_if_none_of_its_integrations_is_on():
    (hook,) = (each for each in HOOKS if each.kind == POD)
    listed = ("batch/job",), ("deployment",)
    on = [is_on(hook, Settings(webhooks=True, jobs=Integrations(frameworks=f))) for f in listed]
    assert on == [False, True]
