"""What PriorityClasses, RuntimeClasses and LimitRanges do to a pod as it is created."""

from reckon.connectors.client import Json
from reckon.connectors.kinds import LIMIT_RANGE, PRIORITY_CLASS, RUNTIME_CLASS
from reckon.connectors.simulated.api.pods import containers
from reckon.connectors.simulated.api.quantities import nanos, tidy_resources
from reckon.connectors.simulated.api.refusals import InvalidError
from reckon.connectors.simulated.api.store import Index, Store
from reckon.connectors.simulated.objects import dig, name_of, namespace_of

SYSTEM_PRIORITIES = {
    "system-cluster-critical": 2_000_000_000,
    "system-node-critical": 2_000_001_000,
}
_HIGHEST_USER_PRIORITY = 1_000_000_000
_PREEMPTING = "PreemptLowerPriority"


class PodPolicies:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._classes = Index(store, [PRIORITY_CLASS], lambda c: [c.get("globalDefault", False)])
        self._ranges = Index(store, [LIMIT_RANGE], lambda found: [namespace_of(found)])

    def apply(self, pod: Json) -> None:
        """A pod with a UID comes from a cluster that has admitted it, under its own policies."""
        admitted = "uid" in pod["metadata"]
        self._prioritize(pod["spec"], admitted)
        if not admitted:
            self._set_runtime(pod["spec"])
            for limit_range in self._ranges.objects(namespace_of(pod)):
                _limit(pod["spec"], limit_range)

    def check_default(self, priority_class: Json) -> None:
        others = [c for c in self._classes.objects(True) if name_of(c) != name_of(priority_class)]
        if priority_class.get("globalDefault") and others:
            raise InvalidError(f"{name_of(others[0])} is the default already", ("globalDefault",))

    def _prioritize(self, spec: Json, admitted: bool) -> None:
        name = spec.get("priorityClassName")
        found = self._store.get(PRIORITY_CLASS, "", name) if name else None
        if "priority" in spec and (admitted or found is None):
            return
        if name and found is None:
            raise InvalidError(f"there is no PriorityClass {name!r}", ("spec", "priorityClassName"))
        if found := found or next(iter(self._classes.objects(True)), None):
            spec["priorityClassName"] = name_of(found)
        value = found["value"] if found else 0
        if spec.setdefault("priority", value) != value:
            raise InvalidError(f"its PriorityClass says {value}", ("spec", "priority"))
        spec.setdefault("preemptionPolicy", found["preemptionPolicy"] if found else _PREEMPTING)

    def _set_runtime(self, spec: Json) -> None:
        name = spec.get("runtimeClassName")
        runtime = self._store.get(RUNTIME_CLASS, "", name) if name else None
        if name and runtime is None and "overhead" not in spec:
            raise InvalidError(f"there is no RuntimeClass {name!r}", ("spec", "runtimeClassName"))
        overhead = dig(runtime, "overhead", "podFixed")
        if overhead and spec.setdefault("overhead", overhead) != overhead:
            raise InvalidError("differs from its RuntimeClass's", ("spec", "overhead"))
        for key, value in (dig(runtime, "scheduling", "nodeSelector") or {}).items():
            if spec.setdefault("nodeSelector", {}).setdefault(key, value) != value:
                raise InvalidError(f"its RuntimeClass says {value}", ("spec", "nodeSelector", key))
        for toleration in dig(runtime, "scheduling", "tolerations") or ():
            if toleration not in spec.setdefault("tolerations", []):
                spec["tolerations"].append(toleration)


def _limit(spec: Json, limit_range: Json) -> None:
    for limit in dig(limit_range, "spec", "limits") or ():
        for path, container in containers(spec) if limit["type"] == "Container" else ():
            resources = container.setdefault("resources", {})
            for field, default in (("limits", "default"), ("requests", "defaultRequest")):
                if limit.get(default):
                    resources[field] = limit[default] | resources.get(field, {})
            for field, bound, sign in (("limits", "max", 1), ("requests", "min", -1)):
                for name, allowed in limit.get(bound, {}).items():
                    if sign * (nanos(resources[field][name]) - nanos(allowed)) > 0:
                        cause = f"LimitRange {name_of(limit_range)} sets a {bound} of {allowed}"
                        raise InvalidError(cause, (*path, "resources", field, name))


def default_limit_range(limit_range: Json) -> None:
    for index, limit in enumerate(dig(limit_range, "spec", "limits") or ()):
        for field in ("min", "max", "default", "defaultRequest"):
            tidy_resources(limit, field, ("spec", "limits", index))
        if limit["type"] == "Container":
            limit["default"] = limit.get("max", {}) | limit.get("default", {})
            requests = limit.get("defaultRequest", {})
            limit["defaultRequest"] = limit.get("min", {}) | limit["default"] | requests


def default_runtime_class(runtime: Json) -> None:
    tidy_resources(runtime.get("overhead", {}), "podFixed", ("overhead",))


def default_priority_class(priority_class: Json) -> None:
    priority_class.setdefault("preemptionPolicy", _PREEMPTING)
    value = priority_class.setdefault("value", 0)
    if value > _HIGHEST_USER_PRIORITY and value != SYSTEM_PRIORITIES.get(name_of(priority_class)):
        raise InvalidError(f"must be at most {_HIGHEST_USER_PRIORITY:,}", ("value",))
