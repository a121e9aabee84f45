"""The defaults of Kueue's CRDs, and what its webhooks refuse beyond what the dialect does."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import RELEASE_AFTER
from reckon.connectors.simulated.annotations import GRACE
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.simulated.api.quantities import nanos
from reckon.connectors.simulated.api.refusals import InvalidError, refuse_changes
from reckon.connectors.simulated.objects import dig, holds, owners_of

_MOST_POD_SETS = 18
_QUEUE_DEFAULTS = {
    "queueingStrategy": "BestEffortFIFO",
    "stopPolicy": "None",
    "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
    "preemption": {
        "withinClusterQueue": "Never",
        "reclaimWithinCohort": "Never",
        "borrowWithinCohort": {"policy": "Never"},
    },
}


def default_cluster_queue(queue: Json) -> None:
    spec = queue["spec"] = merged(_QUEUE_DEFAULTS, queue.get("spec", {}))
    _default_weight(spec)
    _check_limits(spec, "cohortName")
    preemption, fungibility = spec["preemption"], spec["flavorFungibility"]
    borrowing = preemption["borrowWithinCohort"]["policy"]
    if borrowing != "Never" and preemption["reclaimWithinCohort"] == "Never":
        cause = "needs a reclaimWithinCohort other than Never"
        raise InvalidError(cause, ("spec", "preemption", "borrowWithinCohort"))
    searches = fungibility["whenCanBorrow"], fungibility["whenCanPreempt"]
    if "preference" in fungibility and "MayStopSearch" in searches:
        cause = "needs whenCanBorrow and whenCanPreempt to be TryNextFlavor"
        raise InvalidError(cause, ("spec", "flavorFungibility", "preference"))


def default_cohort(cohort: Json) -> None:
    _default_weight(cohort.get("spec", {}))
    _check_limits(cohort.get("spec", {}), "parentName")


def default_local_queue(queue: Json) -> None:
    queue.setdefault("spec", {}).setdefault("stopPolicy", "None")
    _default_weight(queue["spec"])


def _default_weight(spec: Json) -> None:
    if "fairSharing" in spec:
        spec["fairSharing"].setdefault("weight", 1)


def _check_limits(spec: Json, parent_field: str) -> None:
    quotas = (
        (quota, ("spec", "resourceGroups", g, "flavors", f, "resources", r))
        for g, group in enumerate(spec.get("resourceGroups", ()))
        for f, flavor in enumerate(group["flavors"])
        for r, quota in enumerate(flavor["resources"])
    )
    for quota, path in quotas:
        for limit in ("borrowingLimit", "lendingLimit"):
            if limit in quota and not spec.get(parent_field):
                raise InvalidError(f"means nothing without a {parent_field}", (*path, limit))
        # A cohort also lends what its members hold.
        overlent = nanos(quota.get("lendingLimit", 0)) > nanos(quota["nominalQuota"])
        if overlent and parent_field == "cohortName":
            raise InvalidError("is more than the nominalQuota", (*path, "lendingLimit"))


def check_flavor(flavor: Json) -> None:
    if dig(flavor, "spec", "topologyName") and not dig(flavor, "spec", "nodeLabels"):
        raise InvalidError("needs at least one of nodeLabels", ("spec", "topologyName"))


def default_workload(workload: Json) -> None:
    spec = workload["spec"]
    spec.setdefault("active", True)
    pod_sets = spec["podSets"]
    for pod_set in pod_sets:
        pod_set.setdefault("name", "main")
        pod_set.setdefault("count", 1)
    if len(pod_sets) > _MOST_POD_SETS:
        raise InvalidError(f"there can be at most {_MOST_POD_SETS}", ("spec", "podSets"))
    if holds(workload, "QuotaReserved") and not dig(workload, "status", "admission"):
        raise InvalidError("required while QuotaReserved is True", ("status", "admission"))
    annotations = workload["metadata"].get("annotations", {})
    if GRACE in annotations and not owners_of(workload):
        annotations[RELEASE_AFTER] = annotations[GRACE]


def check_workload_update(old: Json, new: Json) -> None:
    if holds(old, "QuotaReserved") and holds(new, "QuotaReserved"):
        refuse_changes(
            old["spec"], new["spec"], ("spec",), ("active", "priority", "priorityClassRef")
        )


def check_local_queue_update(old: Json, new: Json) -> None:
    refuse_changes(old["spec"], new["spec"], ("spec",), but=("stopPolicy", "fairSharing"))
