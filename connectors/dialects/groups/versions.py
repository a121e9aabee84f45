"""The versions of `scheduling.k8s.io`. Reckon models v1beta1, and v1alpha3 has the same shape."""

from collections.abc import Mapping

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.groups.native import SCHEDULED
from reckon.connectors.spelling import Conversion, Spelling, at

V1ALPHA3 = "scheduling.k8s.io/v1alpha3"
V1ALPHA2 = "scheduling.k8s.io/v1alpha2"

_OLD_SCHEDULED = "PodGroupScheduled"
_MODES = {"Pod": "single", "PodGroup": "all"}
_OLD_MODES = {new: old for old, new in _MODES.items()}


def _read_spec(spec: Json) -> Json:
    spec = dict(spec)
    if isinstance(mode := spec.get("disruptionMode"), str):
        spec["disruptionMode"] = {_MODES.get(mode, mode): {}}
    reference = spec.get("podGroupTemplateRef")
    if isinstance(reference, dict) and isinstance(workload := reference.get("workload"), dict):
        del spec["podGroupTemplateRef"]
        spec["workloadRef"] = _renamed(workload, "podGroupTemplateName", "templateName")
    return spec


def _write_spec(spec: Json) -> Json:
    spec = dict(spec)
    if isinstance(modes := spec.get("disruptionMode"), dict) and len(modes) == 1:
        (mode,) = modes
        spec["disruptionMode"] = _OLD_MODES.get(mode, mode)
    if isinstance(spec.get("workloadRef"), dict):
        workload = _renamed(spec.pop("workloadRef"), "templateName", "podGroupTemplateName")
        spec["podGroupTemplateRef"] = {"workload": workload}
    return spec


def _renamed(found: Mapping[str, object], old: str, new: str) -> Json:
    return {new if name == old else name: value for name, value in found.items()}


def _group(of_spec: Conversion, old: str, new: str) -> Conversion:
    def of_condition(condition: Json) -> Json:
        return condition | {"type": new} if condition.get("type") == old else condition

    spec, status = at(("spec",), of_spec), at(("status", "conditions", ...), of_condition)
    return lambda group: status(spec(group))


_TEMPLATES = ("spec", "podGroupTemplates", ...)
SPELLINGS = {
    kinds.NATIVE_POD_GROUP: (
        Spelling(V1ALPHA3),
        Spelling(
            V1ALPHA2,
            _group(_read_spec, _OLD_SCHEDULED, SCHEDULED),
            _group(_write_spec, SCHEDULED, _OLD_SCHEDULED),
        ),
    ),
    kinds.NATIVE_WORKLOAD: (
        Spelling(V1ALPHA3),
        Spelling(V1ALPHA2, at(_TEMPLATES, _read_spec), at(_TEMPLATES, _write_spec)),
    ),
}
