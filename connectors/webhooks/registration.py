"""What an API server is told to ask Reckon. It says in selectors what scope.py says in code."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.jobs import names
from reckon.connectors.kinds import Kind
from reckon.connectors.webhooks import scope
from reckon.connectors.webhooks.address import Address
from reckon.connectors.webhooks.hook import Hook, Rule
from reckon.events.scope import Scope
from reckon.events.settings import Settings
from reckon.events.values import Requirement

_GROUP = "admissionregistration.k8s.io/v1"
MUTATING = Kind(_GROUP, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", False)
VALIDATING = Kind(
    _GROUP, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", False
)
NAME = "reckon"
TIMEOUT_SECONDS = 10
CONVERSION_PATH = "/reckon/convert"

_NAMESPACE_NAME = "kubernetes.io/metadata.name"
_SUBSTANCE = ("?spec", "metadata.?labels", "metadata.?annotations")
_CHANGED = " || ".join(f"object.{field} != oldObject.{field}" for field in _SUBSTANCE)
_LIVE = "!has(object.metadata.deletionTimestamp)"
_WORTH_ASKING = {
    "name": "new-or-changed",
    "expression": f"request.operation == 'CREATE' || ({_LIVE} && ({_CHANGED}))",
}


class Endpoint(NamedTuple):
    configuration: Kind
    name: str
    hook: Hook
    rule: Rule

    @property
    def path(self) -> str:
        return f"/{'mutate' if self.configuration == MUTATING else 'validate'}/{self.name}"


def endpoints(hooks: Iterable[Hook]) -> Iterator[Endpoint]:
    counts: Counter[str] = Counter()
    for hook in hooks:
        resource = f"{hook.kind.plural}.{hook.kind.group or 'core'}"
        counts[resource] += 1
        for configuration, rule in ((MUTATING, hook.default), (VALIDATING, hook.check)):
            if rule:
                yield Endpoint(configuration, f"{resource}.{counts[resource]}", hook, rule)


def webhooks(
    endpoint: Endpoint, settings: Settings, address: Address, bundle: str, captured: Collection[str]
) -> Iterator[Json]:
    """`captured` names the namespaces that have a LocalQueue `default`."""
    hook, kind = endpoint.hook, endpoint.hook.kind
    rule = {
        "apiGroups": [kind.group],
        "apiVersions": [kind.api_version.rpartition("/")[2]],
        "resources": [kind.plural],
        "operations": ["CREATE", "UPDATE"] if hook.updates else ["CREATE"],
    }
    again = (
        {"reinvocationPolicy": "IfNeeded"}
        if endpoint.configuration == MUTATING and hook.again
        else {}
    )
    in_scope = list(map(_expression, settings.scope.namespaces))
    for name, (namespaces, objects) in _selections(hook, settings, address, captured).items():
        ordinary = [_not_in(*scope.SYSTEM_NAMESPACES), *in_scope, *namespaces]
        yield {
            "name": f"{name}.{endpoint.name}.reckon.dev",
            "clientConfig": address.client_config(endpoint.path, bundle),
            "rules": [rule],
            "namespaceSelector": {"matchExpressions": ordinary},
            "objectSelector": {"matchExpressions": objects} if objects else {},
            "matchConditions": [_WORTH_ASKING],
            "failurePolicy": "Fail" if hook.essential else "Ignore",
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": TIMEOUT_SECONDS,
            "admissionReviewVersions": ["v1"],
            **again,
        }


def conversion(address: Address, bundle: str) -> Json:
    config = address.client_config(CONVERSION_PATH, bundle)
    webhook = {"clientConfig": config, "conversionReviewVersions": ["v1"]}
    return {"strategy": "Webhook", "webhook": webhook}


def converts_here(definition: Json) -> bool:
    """Whether a CRD's conversion webhook is a Reckon's."""
    config = definition["spec"].get("conversion", {}).get("webhook", {}).get("clientConfig", {})
    target: str = config.get("url") or config.get("service", {}).get("path", "")
    return target.endswith(CONVERSION_PATH)


def may_convert(definition: Json, limits: Scope) -> bool:
    """Not if somebody else converts it, nor if reading what is stored would come to need Reckon.

    A CRD is the whole cluster's, so a canary only keeps up a conversion that is Reckon's already.
    """
    if limits.namespaces or not limits.admits:
        return converts_here(definition)
    spec = definition["spec"]
    served = {version["name"] for version in spec["versions"] if version["served"]}
    unclaimed = spec.get("conversion", {}).get("strategy", "None") == "None"
    stored = definition.get("status", {}).get("storedVersions")
    fits = served == {"v1beta1", "v1beta2"} and stored == ["v1beta2"]
    return converts_here(definition) or (unclaimed and fits)


def _selections(
    hook: Hook, settings: Settings, address: Address, captured: Collection[str]
) -> dict[str, tuple[list[Json], list[Json]]]:
    """Of namespaces and of objects. No object is in two of them, so a rule is asked once."""
    if not scope.is_ours(hook, settings):
        return {}
    if not hook.labels:
        return {"all": ([], [])}
    if not scope.is_on(hook, settings):
        return {}
    labels = scope.labels_asked(hook, settings)
    queued = names.QUEUE in labels
    managed = list(map(_expression, settings.jobs.namespaces)) if queued else []
    found: dict[str, tuple[list[Json], list[Json]]] = {}
    absent: list[Json] = []
    for number, label in enumerate(labels, 1):
        found[f"label-{number}"] = managed, [*absent, {"key": label, "operator": "Exists"}]
        absent.append({"key": label, "operator": "DoesNotExist"})
    if hook.namespace_label:
        marked = {"key": hook.namespace_label, "operator": "In", "values": ["true"]}
        found["namespace"] = [marked], absent
    # Reckon's own pods must be able to start while it is down.
    others = [*managed, _not_in(address.home)]
    if queued and settings.jobs.manage_all:
        found["unlabelled"] = others, absent
    elif queued and captured:
        named = {"key": _NAMESPACE_NAME, "operator": "In", "values": sorted(captured)}
        found["unlabelled"] = [*others, named], absent
    return found


def _expression(requirement: Requirement) -> Json:
    key, operator, values = requirement.key, requirement.operator, requirement.values
    return {"key": key, "operator": operator.value, "values": list(values)}


def _not_in(*namespaces: str) -> Json:
    return {"key": _NAMESPACE_NAME, "operator": "NotIn", "values": list(namespaces)}
