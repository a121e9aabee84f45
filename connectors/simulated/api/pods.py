"""A pod's own defaults and refusals. They change the pod in place, before it is stored."""

from collections import Counter
from collections.abc import Iterator

from reckon.connectors.client import Json
from reckon.connectors.manifests import FieldPath
from reckon.connectors.simulated.api.quantities import canonical, is_extended, nanos, tidy_resources
from reckon.connectors.simulated.api.refusals import InvalidError, refuse_changes
from reckon.connectors.simulated.objects import dig

_DEFAULTS = {
    "schedulerName": "default-scheduler",
    "restartPolicy": "Always",
    "terminationGracePeriodSeconds": 30,
}
_CONTAINER_LISTS = ("initContainers", "containers")
_MUTABLE = (*_CONTAINER_LISTS, "tolerations", "schedulingGates", "activeDeadlineSeconds")
_MUTABLE_WHILE_GATED = ("nodeSelector", "affinity")


def containers(spec: Json) -> Iterator[tuple[FieldPath, Json]]:
    for field in _CONTAINER_LISTS:
        for index, container in enumerate(spec.get(field, ())):
            yield ("spec", field, index), container


def default_template(spec: Json) -> None:
    """The part of a pod's defaults that a template gets too."""
    for name, value in _DEFAULTS.items():
        if spec.get(name, "") == "":
            spec[name] = value
    tidy_resources(spec, "overhead", ("spec",))
    for path, holder in (*containers(spec), (("spec",), spec)):
        for field in ("limits", "requests"):
            tidy_resources(holder.get("resources", {}), field, (*path, "resources"))


def default_pod(pod: Json) -> None:
    spec = pod["spec"]
    default_template(spec)
    for _, container in containers(spec):
        if limits := dig(container, "resources", "limits"):
            container["resources"]["requests"] = limits | container["resources"].get("requests", {})
        for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
            port["hostPort"] = port.get("hostPort") or port.get("containerPort", 0)
    if limits := dig(spec, "resources", "limits"):
        summed = {name: n for name, n in _summed(spec).items() if name in ("cpu", "memory")}
        spec["resources"]["requests"] = limits | summed | spec["resources"].get("requests", {})
    pod.setdefault("status", {}).setdefault("phase", "Pending")


def _summed(spec: Json) -> dict[str, str]:
    """The most that the containers ask for at one time."""
    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    notation: dict[str, str] = {}
    for path, container in containers(spec):
        requests = dig(container, "resources", "requests") or {}
        notation = requests | notation
        together = sidecars + Counter({name: nanos(amount) for name, amount in requests.items()})
        peak |= together
        if path[1] == "containers" or container.get("restartPolicy") == "Always":
            sidecars = together
    return {name: canonical(peak[name], text) for name, text in notation.items()}


def check_pod(pod: Json) -> None:
    spec = pod["spec"]
    for path, holder in (*containers(spec), (("spec",), spec)):
        _check_limits(holder.get("resources", {}), (*path, "resources"))
    if requests := dig(spec, "resources", "requests"):
        _check_pod_level(requests, _summed(spec))
    if spec.get("schedulingGates") and spec.get("nodeName"):
        raise InvalidError("cannot be set while there are scheduling gates", ("spec", "nodeName"))
    for index, toleration in enumerate(spec.get("tolerations", ())):
        exists = toleration.get("operator") == "Exists"
        if toleration.get("value") if exists else not toleration.get("key"):
            cause = "`Exists` takes no value, and any other operator needs a key"
            raise InvalidError(cause, ("spec", "tolerations", index))


def _check_limits(resources: Json, path: FieldPath) -> None:
    for name, limit in resources.get("limits", {}).items():
        request = resources["requests"][name]
        if request == limit:
            continue
        at = (*path, "requests", name)
        if nanos(request) > nanos(limit):
            raise InvalidError(f"{request} is more than its limit, {limit}", at)
        if nanos(request) < nanos(limit) and (is_extended(name) or name.startswith("hugepages-")):
            raise InvalidError(f"{request} must equal its limit, {limit}", at)


def _check_pod_level(requests: Json, summed: dict[str, str]) -> None:
    for name, request in requests.items():
        path = ("spec", "resources", "requests", name)
        if name not in ("cpu", "memory") and not name.startswith("hugepages-"):
            raise InvalidError("only cpu, memory and hugepages can be set for a whole pod", path)
        if nanos(request) < nanos(summed.get(name, 0)):
            raise InvalidError(f"{request} is less than its containers' {summed[name]}", path)


def check_pod_update(old: Json, new: Json) -> None:
    before, after = old["spec"], new["spec"]
    if before == after:
        return
    gates = before.get("schedulingGates", ())
    refuse_changes(before, after, ("spec",), _MUTABLE + (_MUTABLE_WHILE_GATED if gates else ()))
    if [path for path, _ in containers(before)] != [path for path, _ in containers(after)]:
        raise InvalidError("containers cannot be added or removed", ("spec", "containers"))
    for (path, was), (_, now) in zip(containers(before), containers(after), strict=True):
        refuse_changes(was, now, path, but=("image",))
    if any(gate not in gates for gate in after.get("schedulingGates", ())):
        raise InvalidError("gates can only be removed", ("spec", "schedulingGates"))
    kept = [t | {"tolerationSeconds": 0} for t in after.get("tolerations", ())]
    if any(t | {"tolerationSeconds": 0} not in kept for t in before.get("tolerations", ())):
        raise InvalidError("tolerations can only be added", ("spec", "tolerations"))
    if not before.get("nodeSelector", {}).items() <= after.get("nodeSelector", {}).items():
        raise InvalidError("entries can only be added", ("spec", "nodeSelector"))
