"""All that Reckon writes to Kubernetes' own APIs is valid under the client's models."""

import pytest

from reckon.connectors import kinds
from reckon.events.decisions import Placed
from tests.dra.interruptions import start
from tests.dra.objects import device_class, machine, slow_machine, template, user
from tests.native.models import Audit, faults, model_of
from tests.native.objects import NATIVE, native_group, native_pods, responding
from tests.quota.objects import PREEMPT, PRIORITIES, at
from tests.scenario import pod

LINK = [{"name": "link", "resourceClaimTemplateName": "one"}]


@pytest.mark.parametrize(
    ("gangs", "dra"), [("v1beta1", "v1"), ("v1alpha3", "v1beta2"), ("v1beta1", "v1beta1")]
)
def test_every_write_is_valid(gangs, dra):
    run = start(
        *(PRIORITIES, device_class(), machine("n", 2, cpu=8), template("one")),
        native_group("low", 2, resourceClaims=LINK, priorityClassName="low"),
        native_pods("low", 2, cpu=2, resourceClaims=LINK),
        responding(user("lone", template="one", cpu=4), "10s"),
        [native_group("huge", 2), *native_pods("huge", 2, cpu=99)],
        at("1m", pod("urgent", cpu=8, priorityClassName="high")),
        shares=PREEMPT,
        eviction_notice_ms=600_000,
    )
    run.world.client.serve(kinds.NATIVE_POD_GROUP, f"{NATIVE}/{gangs}")
    run.world.client.serve(kinds.RESOURCE_CLAIM, f"resource.k8s.io/{dra}")
    audit = Audit(run)
    assert run.until("5m").nodes == {"urgent": "n"}
    assert audit.faults == []
    assert audit.checked == {
        *("v1 Pod", "v1 Binding", "v1 Event", "lifecycle.k8s.io/v1alpha1 EvictionRequest"),
        *(f"{NATIVE}/{gangs} PodGroup", f"resource.k8s.io/{dra} ResourceClaim"),
    }


def test_so_are_those_for_extended_resources_and_for_a_placement_that_is_undone():
    asking = pod("p")
    asking["spec"]["containers"][0]["resources"]["limits"]["example.com/gpu"] = 1
    run = start(
        device_class(extendedResourceName="example.com/gpu"),
        *(slow_machine("a", 1, "1s", "failed"), at("5s", machine("b", 1)), asking),
    )
    audit = Audit(run)
    assert run.until("2m").nodes == {"p": "b"}
    assert len(run.decisions(Placed)) > 1
    assert ("resource.k8s.io/v1 ResourceClaim" in audit.checked, audit.faults) == (True, [])


@pytest.mark.parametrize(
    ("spec", "fault"),
    [
        ({"schedulingPolicy": {"gang": {"minCount": "2"}}}, "minCount is mistyped"),
        ({"schedulingPolicy": {"gang": {"minCount": True}}}, "minCount is mistyped"),
        ({"schedulingPolicy": {"gang": {}}}, "minCount is missing"),
        ({"schedulingPolicy": {"basic": {}}, "priority_class_name": "a"}, "name is unknown"),
    ],
)
def test_the_check_is_strict(spec, fault):
    (found,) = faults({"spec": spec}, model_of(f"{NATIVE}/v1beta1", "PodGroup"))
    assert found.endswith(fault)
