"""The API server is told to ask a canary about nothing outside its scope."""

from reckon.connectors.crds import definitions
from reckon.connectors.webhooks import registration
from reckon.connectors.webhooks.catalog import HOOKS
from reckon.events.scope import Duty, Scope
from reckon.events.settings import Integrations, Settings
from tests.scope.objects import CANARY, MARK
from tests.webhooks.test_registration import INSIDE, selects


def asked_about(scope, labels):
    """The resources, in a namespace with these labels."""
    settings = Settings(webhooks=True, scope=scope, jobs=Integrations(manage_all=True))
    return {
        endpoint.hook.kind.key
        for endpoint in registration.endpoints(HOOKS)
        for webhook in registration.webhooks(endpoint, settings, INSIDE, "", ())
        if not endpoint.hook.kind.namespaced or selects(webhook["namespaceSelector"], labels)
    }


def test_a_namespace_selector_leaves_out_other_namespaces_and_what_has_none():
    assert asked_about(CANARY, {}) == set()
    assert asked_about(CANARY, MARK) == {hook.kind.key for hook in HOOKS if hook.kind.namespaced}


def test_each_duty_has_its_own_webhooks():
    place, admit, operate = (asked_about(Scope(duties=(duty,)), {}) for duty in Duty)
    assert {key.partition(".")[0] for key in place} == {"Pod", "PodGroup"}
    assert not [key for key in admit if "volcano" in key]
    assert operate
    assert all("volcano" in key for key in operate)
    assert place | admit | operate == asked_about(Scope(), {})


def test_a_canary_claims_no_conversion_and_keeps_up_one_that_is_ours():
    [crd] = [each for each in definitions() if each["spec"]["names"]["kind"] == "ClusterQueue"]
    unclaimed = crd | {"status": {"storedVersions": ["v1beta2"]}}
    ours = unclaimed | {"spec": crd["spec"] | {"conversion": registration.conversion(INSIDE, "")}}
    scopes = Scope(), CANARY, Scope(duties=(Duty.PLACE,))
    assert [registration.may_convert(unclaimed, each) for each in scopes] == [True, False, False]
    assert all(registration.may_convert(ours, each) for each in scopes)
