"""What is refused of a managed Job, and what is filled in."""

import pytest

from reckon.connectors.dialects.kueue import topology
from reckon.connectors.input_error import InputError
from reckon.connectors.jobs import names
from reckon.connectors.jobs.batch import COMPLETIONS_FOLLOW, MIN_PARALLELISM
from reckon.connectors.kinds import JOB
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.api.store import Store
from reckon.connectors.simulated.api.webhooks import Webhooks
from reckon.connectors.simulated.world import World
from reckon.connectors.webhooks.hook import Refusal
from reckon.connectors.webhooks.rules.jobs import HOOKS
from reckon.events.settings import Settings
from tests.jobs.objects import job, template, urgent_class
from tests.scenario import meta

ELASTIC = {names.ELASTIC: "true"}


def placed(**annotations):
    return template() | {"metadata": {"annotations": annotations}}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (job(queue="Not_A_Name"), "not a DNS name"),
        (job(labels={names.MAX_RUN: "0"}), "greater than 0"),
        (job(annotations={MIN_PARALLELISM: "2"}), "below the Job's 2 pods"),
        (job(annotations={MIN_PARALLELISM: "few"}), "should be a number"),
        (job(annotations={MIN_PARALLELISM: "1"} | ELASTIC), "cannot be used together"),
        (job(annotations={COMPLETIONS_FOLLOW: "true"}), "NonIndexed"),
        (
            job(annotations={COMPLETIONS_FOLLOW: "true"}, completionMode="Indexed", completions=3),
            "equal to parallelism",
        ),
        (job(annotations={names.GATED_BY: "no-domain"}), "example.com/gate"),
        (job(annotations=ELASTIC, template=placed(**{topology.REQUIRED: "rack"})), "elastic"),
        (job(template=placed(**{topology.SLICE_SIZE: "2"})), "both a level and a size"),
    ],
)
def test_a_wrong_job_is_refused_with_the_cause(body, cause):
    with pytest.raises(InputError, match=cause):
        World([Document.of(body)])


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        (job(), job(queue="other"), names.QUEUE),
        (job(), job(labels={names.MAX_RUN: "5"}), names.MAX_RUN),
        (job(), job(labels={names.PRIORITY_CLASS: "urgent"}), names.PRIORITY_CLASS),
        (job(labels={names.PRIORITY_CLASS: "urgent"}), job(), names.PRIORITY_CLASS),
        (job(), job(annotations=ELASTIC), names.ELASTIC),
        (job(), job(annotations={names.GATED_BY: "example.com/late"}), names.GATED_BY),
        (*(job(pods=n, annotations={MIN_PARALLELISM: "1"}) for n in (2, 3)), "parallelism"),
    ],
)
def test_a_running_job_cannot_change_this(old, new, field):
    (check,) = (hook.check for hook in HOOKS if hook.kind == JOB)
    with pytest.raises(Refusal) as refused:
        check(meta(new, namespace="default"), old, Webhooks(Store(), Settings(webhooks=True)))
    assert refused.value.path[-1] == field


def test_a_workload_priority_class_named_default_is_the_default():
    world = World([Document.of(body) for body in (job(), urgent_class(name="default"))])
    (stored,) = (each for each in world.objects() if each["kind"] == "Job")
    assert stored["metadata"]["labels"][names.PRIORITY_CLASS] == "default"
