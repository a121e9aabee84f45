"""Webhooks that nobody answers, and that so block what Reckon or its users write.

They are what an uninstalled Volcano or Kueue, or a stopped Reckon, leaves behind. Only the API
server can tell whether it reaches one, so it is asked to try: with dry runs, which store nothing.
"""

import re
from collections.abc import AsyncIterator, Iterator

from reckon.connectors import crds, kinds
from reckon.connectors.client import ApiError, Json
from reckon.connectors.jobs.names import QUEUE
from reckon.connectors.kinds import Kind
from reckon.connectors.webhooks.registrar import find
from reckon.connectors.webhooks.registration import MUTATING, VALIDATING
from reckon.doctor.findings import Finding, Verdict, Visit

_ENDPOINTS = Kind("discovery.k8s.io/v1", "EndpointSlice", "endpointslices", True)
_UNANSWERED = re.compile(r'failed calling webhook "([^"]+)"|(conversion webhook)')
_POD: Json = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]}
_PROBES: dict[Kind, Json] = {
    kinds.POD: _POD,
    kinds.JOB: {"template": {"spec": _POD}},
    kinds.POD_GROUP: {"minMember": 1},
    kinds.WORKLOAD: {"podSets": [{"name": "main", "count": 1, "template": {"spec": _POD}}]},
}
_GROUPS = {kind.group for kind in (*_PROBES, kinds.RESOURCE_CLAIM, kinds.VOLCANO_JOB)} | {"*"}


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    dead: set[str] = set()
    # Shadow mode writes nothing, so nothing can block it.
    verdict = Verdict.WARN if visit.plan.shadow else Verdict.FAIL
    for kind in () if visit.plan.shadow else _PROBES:
        if (name := await _unanswered(visit, kind)) and name not in dead:
            dead.add(name)
            text = f"{name} does not answer, so {kind.plural} are refused"
            yield Finding(verdict, text, _fix(name, "its configuration"))
    async for owner, name, service in _through_services(visit):
        if name not in dead and not await _has_endpoints(visit, service):
            dead.add(name)
            where = f"{service['namespace']}/{service['name']}"
            text = f"{name} calls the Service {where}, which has no ready pod"
            yield Finding(verdict, text, _fix(name, owner))
    if not dead:
        yield Finding(Verdict.OK, "none that can block scheduling is dead")


async def _unanswered(visit: Visit, kind: Kind) -> str:
    """The webhook that fails such an object. Any other refusal is beside the point."""
    labels = {} if kind == kinds.POD else {QUEUE: "reckon-doctor"}
    metadata = {"name": "reckon-doctor", "labels": labels}
    body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
    try:
        await visit.client.rehearse(kind, "default", body | {"spec": _PROBES[kind]})
    except ApiError as error:
        if found := _UNANSWERED.search(str(error)):
            return found[1] or f"the {found[2]} of {kind.plural}"
    return ""


async def _through_services(visit: Visit) -> AsyncIterator[tuple[str, str, Json]]:
    """Each webhook that blocks when it fails: where it is registered, its name and its Service."""
    for kind in (MUTATING, VALIDATING):
        for each in (await visit.client.list(kind)).items:
            for hook in _blocking(each):
                if service := hook["clientConfig"].get("service"):
                    yield f"{kind.name.lower()}/{each['metadata']['name']}", hook["name"], service
    for name in (definition["metadata"]["name"] for definition in crds.definitions()):
        spec = (await find(visit.client, kinds.CRD, "", name) or {}).get("spec", {})
        config = spec.get("conversion", {}).get("webhook", {}).get("clientConfig", {})
        if service := config.get("service"):
            yield f"spec.conversion of crd/{name}", f"the conversion of {name}", service


def _blocking(configuration: Json) -> Iterator[Json]:
    for hook in configuration.get("webhooks") or ():
        groups = {group for rule in hook.get("rules") or () for group in rule.get("apiGroups", ())}
        if hook.get("failurePolicy") != "Ignore" and groups & _GROUPS:
            yield hook


async def _has_endpoints(visit: Visit, service: Json) -> bool:
    namespace, name = service["namespace"], service["name"]
    found = await find(visit.client, kinds.SERVICE, namespace, name)
    if found is None or found["spec"].get("type") == "ExternalName":
        return found is not None
    slices = await visit.client.list(_ENDPOINTS, f"metadata.namespace={namespace}")
    return any(
        endpoint.get("conditions", {}).get("ready", True)
        for each in slices.items
        if each["metadata"].get("labels", {}).get("kubernetes.io/service-name") == name
        for endpoint in each.get("endpoints") or ()
    )


def _fix(name: str, owner: str) -> str:
    if name.endswith(".reckon.dev"):
        return "start `reckon run --webhooks`, or run `reckon install --remove-webhooks`"
    if name.endswith((".volcano.sh", ".kb.io", ".kueue.x-k8s.io")):
        owner += "; `reckon install --take-over` saves and removes Volcano's and Kueue's"
    return f"start what serves it or, if that is gone for good, remove {owner}"
