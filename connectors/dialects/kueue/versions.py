"""v1beta1's spellings as v1beta2's, so that everything else reads one version.

Our CRDs have no conversion webhook, so an object holds what its author wrote, whichever
`apiVersion` it is served with. Where it has both spellings, the newer one counts.
"""

from reckon.connectors.client import Json

_PRIORITY_SOURCES = {
    "kueue.x-k8s.io/workloadpriorityclass": ("kueue.x-k8s.io", "WorkloadPriorityClass"),
    "scheduling.k8s.io/priorityclass": ("scheduling.k8s.io", "PriorityClass"),
}
_RENAMED = {
    ("ClusterQueue", "spec"): ("cohort", "cohortName"),
    ("Cohort", "spec"): ("parent", "parentName"),
    ("LocalQueue", "status"): ("flavorUsage", "flavorsUsage"),
    ("Workload", "status"): (
        "accumulatedPastExexcutionTimeSeconds",
        "accumulatedPastExecutionTimeSeconds",
    ),
}


def respelt(kind: str, obj: Json) -> Json:
    """A copy. Values of a wrong type are carried over, for the reader to refuse."""
    parts = {part: dict(obj[part]) for part in ("spec", "status") if type(obj.get(part)) is dict}
    for part, fields in parts.items():
        old, new = _RENAMED.get((kind, part), ("", ""))
        if old in fields:
            fields.setdefault(new, fields.pop(old))
    if kind == "ClusterQueue":
        _respell_queue(parts.get("spec", {}))
    elif kind == "Workload":
        _respell_priority(parts.get("spec", {}))
    return obj | parts


def _respell_queue(spec: Json) -> None:
    if checks := spec.pop("admissionChecks", None):
        rules = [{"name": name} for name in checks] if isinstance(checks, list) else checks
        spec.setdefault("admissionChecksStrategy", {"admissionChecks": rules})
    if isinstance(fungibility := spec.get("flavorFungibility"), dict):
        settling = (("whenCanBorrow", "Borrow"), ("whenCanPreempt", "Preempt"))
        spec["flavorFungibility"] = {
            name: "MayStopSearch" if (name, value) in settling else value
            for name, value in fungibility.items()
        }


def _respell_priority(spec: Json) -> None:
    name, source = spec.pop("priorityClassName", None), spec.pop("priorityClassSource", None)
    if name:
        usual = _PRIORITY_SOURCES["scheduling.k8s.io/priorityclass"]
        group, kind = _PRIORITY_SOURCES.get(str(source), usual)
        spec.setdefault("priorityClassRef", {"group": group, "kind": kind, "name": name})
