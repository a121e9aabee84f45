"""v1beta1's spellings as v1beta2's, so that everything else reads one version, and back again.

Without the conversion webhook an object holds what its author wrote, whichever `apiVersion` it
is served with. Where it has both spellings, the newer one counts.
"""

from contextlib import suppress

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.domains import to_domains, to_slices
from reckon.connectors.kinds import (
    CLUSTER_QUEUE,
    KUEUE,
    LOCAL_QUEUE,
    MULTIKUEUE_CLUSTER,
    OLDER_KUEUE,
    WORKLOAD,
)

# The other kinds are spelt alike in both.
CONVERTED = (CLUSTER_QUEUE, LOCAL_QUEUE, MULTIKUEUE_CLUSTER, WORKLOAD)
_SOURCES = ("kubeConfig", "clusterProfileRef")
_STRATEGY = "admissionChecksStrategy"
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
        spec.setdefault(_STRATEGY, {"admissionChecks": rules})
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


def converted(obj: Json, api_version: str) -> Json:
    """As the conversion webhook answers. What has no spelling in that version is carried along.

    One object that failed would fail its whole list, so a malformed part stays as it is.
    """
    if api_version not in (KUEUE, OLDER_KUEUE):
        raise ValueError(f"cannot convert to {api_version:.80}")
    kind = str(obj.get("kind"))
    spec = obj.get("spec")
    if kind == "ClusterQueue" and isinstance(spec, dict) and spec.get("admissionChecks"):
        # Read back in v1beta1 it has the strategy, so the list is what its author wrote since.
        written = obj.get("apiVersion") == OLDER_KUEUE
        obj = obj | {"spec": {k: v for k, v in spec.items() if not (written and k == _STRATEGY)}}
    obj = respelt(kind, obj) | {"apiVersion": api_version}
    if api_version == OLDER_KUEUE:
        _spell_older(kind, obj)
    if kind == MULTIKUEUE_CLUSTER.name and isinstance(obj.get("spec"), dict):
        _move_source(obj["spec"], api_version)
    if kind == "Workload":
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            admission = obj["status"]["admission"]
            recoded = [_recoded(each, api_version) for each in admission["podSetAssignments"]]
            obj["status"]["admission"] = admission | {"podSetAssignments": recoded}
    return obj


def _spell_older(kind: str, obj: Json) -> None:
    """v1beta1 also takes `admissionChecksStrategy`, `MayStopSearch` and `parentName`."""
    for (renamed, part), (old, new) in _RENAMED.items():
        if renamed == kind != "Cohort" and isinstance(obj.get(part), dict) and new in obj[part]:
            obj[part][old] = obj[part].pop(new)
    spec = obj.get("spec")
    if kind == "Workload" and isinstance(spec, dict):
        given = spec.get("priorityClassRef")
        for source, (group, of) in _PRIORITY_SOURCES.items():
            name = given.get("name") if isinstance(given, dict) else None
            if name and given == {"group": group, "kind": of, "name": name}:
                del spec["priorityClassRef"]
                spec |= {"priorityClassName": name, "priorityClassSource": source}


def _move_source(spec: Json, api_version: str) -> None:
    if api_version == OLDER_KUEUE and isinstance(spec.get("clusterSource"), dict):
        spec |= spec.pop("clusterSource")
    elif api_version == KUEUE and (given := {k: spec.pop(k) for k in _SOURCES if k in spec}):
        spec.setdefault("clusterSource", given)


def _recoded(assignment: Json, api_version: str) -> Json:
    topology = dict(assignment.get("topologyAssignment") or ())
    if api_version == KUEUE and "domains" in topology:
        topology["slices"] = to_slices(topology.pop("domains"))
    elif api_version == OLDER_KUEUE and "slices" in topology:
        topology["domains"] = list(to_domains(topology.pop("slices")))
    return assignment | ({"topologyAssignment": topology} if topology else {})
