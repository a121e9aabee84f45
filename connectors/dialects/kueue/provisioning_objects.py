"""What is written for a ProvisioningRequest check, under the names that Kueue would use."""

from collections.abc import Mapping, Sequence
from hashlib import sha1

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.provisioning import MADE_FOR, ConfigSpec, RequestStatus
from reckon.connectors.dialects.wire import read
from reckon.connectors.jobs import names
from reckon.connectors.kinds import POD_TEMPLATE, PROVISIONING_REQUEST, Kind
from reckon.events.provisioning import ProvisionRequested

MANAGED = "kueue.x-k8s.io/managed"
CONSUME = "autoscaling.x-k8s.io/consume-provisioning-request"
CLASS_NAME = "autoscaling.x-k8s.io/provisioning-class-name"

_LONGEST_STEM = 247
_CONTAINERS = ("initContainers", "containers")
_PLACING = ("resources", "nodeSelector", "tolerations", "affinity", "resourceClaims")


def request_name(step: ProvisionRequested) -> str:
    return _shortened(f"{step.ticket.name}-{step.check}-{step.attempt}")


def controlled_by(owner: Json) -> list[Json]:
    named = {key: owner["metadata"][key] for key in ("name", "uid")}
    kind = {key: owner[key] for key in ("apiVersion", "kind")}
    return [kind | named | {"controller": True}]


def request_and_templates(
    step: ProvisionRequested, workload: Json, config: ConfigSpec, flavors: Mapping[str, Json]
) -> tuple[Json, list[Json]]:
    name, templates, pod_sets = request_name(step), [], []
    for pod_set, template, count in _merged(workload, step.pod_sets, config, flavors):
        template_name = _shortened(f"ppt-{name}-{pod_set}")
        templates.append(_object(POD_TEMPLATE, template_name, workload) | {"template": template})
        pod_sets.append({"podTemplateRef": {"name": template_name}, "count": count})
    spec: Json = {"provisioningClassName": config.provisioning_class_name, "podSets": pod_sets}
    overrides = {
        key.removeprefix(names.FOR_PROVISIONING): value
        for key, value in (workload["metadata"].get("annotations") or {}).items()
        if key.startswith(names.FOR_PROVISIONING)
    }
    if parameters := config.parameters | overrides:
        spec["parameters"] = parameters
    request = _object(PROVISIONING_REQUEST, name, workload) | {"spec": spec}
    request["metadata"]["annotations"] = {MADE_FOR: f"{step.check}-{step.attempt}/{step.digest}"}
    return request, templates


def template_names(request: Json) -> list[str]:
    return [each["podTemplateRef"]["name"] for each in request.get("spec", {}).get("podSets", ())]


def pod_set_updates(request: Json, config: ConfigSpec, pod_sets: Sequence[str]) -> list[Json]:
    """What makes the pods use the nodes that came for them."""
    class_name = request.get("spec", {}).get("provisioningClassName", "")
    update: Json = {"annotations": {CONSUME: request["metadata"]["name"], CLASS_NAME: class_name}}
    details = read(request.get("status") or {}, RequestStatus).provisioning_class_details
    if selector := {
        each.key: details[each.value_from_provisioning_class_detail]
        for each in config.pod_set_updates.node_selector
        if each.value_from_provisioning_class_detail in details
    }:
        update["nodeSelector"] = selector
    return [{"name": name} | update for name in pod_sets]


def _object(kind: Kind, name: str, workload: Json) -> Json:
    metadata = {
        "name": name,
        "namespace": workload["metadata"]["namespace"],
        "labels": {MANAGED: "true"},
        "ownerReferences": controlled_by(workload),
    }
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}


def _shortened(name: str) -> str:
    if len(name) <= _LONGEST_STEM:
        return name
    digest = sha1(name.encode(), usedforsecurity=False).hexdigest()
    return f"{name[:_LONGEST_STEM].rstrip('.')}-{digest[:5]}"


def _merged(
    workload: Json, wanted: Sequence[str], config: ConfigSpec, flavors: Mapping[str, Json]
) -> list[tuple[str, Json, int]]:
    """Pod sets that were given different flavors need different nodes, so they stay apart."""
    assignments = workload["status"]["admission"]["podSetAssignments"]
    by_name = {each.get("name", "main"): each for each in assignments}
    found: list[tuple[str, Json, int]] = []
    for pod_set in workload["spec"]["podSets"]:
        if (name := pod_set.get("name", "main")) not in wanted:
            continue
        count = by_name[name].get("count", pod_set.get("count", 1))
        chosen = sorted(set((by_name[name].get("flavors") or {}).values()))
        template = _as_admitted(pod_set["template"], [flavors[each] for each in chosen])
        for index, (first, earlier, so_far) in enumerate(found):
            if _alike(earlier, template, config):
                found[index] = first, earlier, so_far + count
                break
        else:
            found.append((name, template, count))
    return found


def _alike(one: Json, other: Json, config: ConfigSpec) -> bool:
    if config.pod_set_merge_policy == "IdenticalWorkloadSchedulingRequirements":
        return _needs(one["spec"]) == _needs(other["spec"])
    return config.pod_set_merge_policy is not None and one == other


def _needs(spec: Json) -> list[object]:
    sizes = ([_requests(each) for each in spec.get(part) or ()] for part in _CONTAINERS)
    return [*sizes, *(spec.get(part) or None for part in _PLACING)]


def _as_admitted(template: Json, flavors: Sequence[Json]) -> Json:
    """An autoscaler reads requests only, and a template is not defaulted as a pod is."""
    spec = dict(template.get("spec") or {})
    for flavor in flavors:
        if labels := flavor.get("nodeLabels"):
            spec["nodeSelector"] = (spec.get("nodeSelector") or {}) | labels
        own = spec.get("tolerations") or []
        if more := [each for each in flavor.get("tolerations") or () if each not in own]:
            spec["tolerations"] = own + more
    for part in _CONTAINERS:
        if spec.get(part):
            spec[part] = list(map(_with_requests, spec[part]))
    return template | {"spec": spec}


def _with_requests(container: Json) -> Json:
    if requests := _requests(container):
        return container | {"resources": container["resources"] | {"requests": requests}}
    return container


def _requests(container: Json) -> Json:
    resources = container.get("resources") or {}
    return (resources.get("limits") or {}) | (resources.get("requests") or {})
