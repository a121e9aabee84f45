"""Kueue's defaults and refusals for its queues, cohorts, flavors and Workloads.

Each object is first read as the scheduler would read it, which refuses whatever that cannot.
"""

from collections.abc import Callable, Collection

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue import queues
from reckon.connectors.dialects.kueue.classes import normalize_flavor
from reckon.connectors.dialects.kueue.versions import respelt
from reckon.connectors.dialects.kueue.workloads import normalize_workload
from reckon.connectors.dialects.quantity import parse_quantity
from reckon.connectors.jobs.workloads import MOST_POD_SETS
from reckon.connectors.kinds import Kind
from reckon.connectors.manifests import FieldPath
from reckon.connectors.webhooks.hook import Context, Hook, Refusal, of_spec
from reckon.events.queues import Preempt

_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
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


def _check_cluster_queue(obj: Json, old: Json | None, _: Context) -> None:
    queue, spec = queues.normalize_cluster_queue(obj), respelt("ClusterQueue", obj).get("spec", {})
    _check_limits(spec, "cohortName")
    if queue.preemption.while_borrowing and queue.preemption.reclaim == Preempt.NEVER:
        cause = "needs a reclaimWithinCohort other than Never"
        raise Refusal(cause, ("spec", "preemption", "borrowWithinCohort"))
    settles = queue.fungibility.settle_for_borrowing or queue.fungibility.settle_for_preemption
    if settles and "preference" in spec.get("flavorFungibility", ()):
        cause = "needs whenCanBorrow and whenCanPreempt to be TryNextFlavor"
        raise Refusal(cause, ("spec", "flavorFungibility", "preference"))


def _check_cohort(cohort: Json, old: Json | None, _: Context) -> None:
    _check_limits(respelt("Cohort", cohort).get("spec", {}), "parentName")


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
                raise Refusal(f"means nothing without a {parent_field}", (*path, limit))
        lent, own = (parse_quantity(quota.get(n, 0)) for n in ("lendingLimit", "nominalQuota"))
        # A cohort also lends what its members hold.
        if lent.nanos > own.nanos and parent_field == "cohortName":
            raise Refusal("is more than the nominalQuota", (*path, "lendingLimit"))


def _check_local_queue(queue: Json, old: Json | None, _: Context) -> None:
    if old:
        _refuse_changes(old.get("spec", {}), queue.get("spec", {}), ("spec",), ["clusterQueue"])


def _check_flavor(flavor: Json, old: Json | None, _: Context) -> None:
    spec = flavor.get("spec", {})
    if spec.get("topologyName") and not spec.get("nodeLabels"):
        raise Refusal("needs at least one of nodeLabels", ("spec", "topologyName"))
    if old and old.get("spec", {}).get("topologyName"):
        _refuse_changes(old["spec"], spec, ("spec",), ["topologyName"])
    for index, taint in enumerate(spec.get("nodeTaints", ())):
        if taint.get("effect") not in _EFFECTS:
            cause = f"must be one of {', '.join(_EFFECTS)}"
            raise Refusal(cause, ("spec", "nodeTaints", index, "effect"))
    for index, toleration in enumerate(spec.get("tolerations", ())):
        exists, path = toleration.get("operator") == "Exists", ("spec", "tolerations", index)
        if exists and toleration.get("value"):
            raise Refusal("must be empty when the operator is Exists", (*path, "value"))
        if not (exists or toleration.get("key")):
            raise Refusal("must be Exists when there is no key", (*path, "operator"))


def _default_workload(workload: Json, old: Json | None, _: Context) -> None:
    normalize_workload(workload)
    workload["spec"].setdefault("active", True)
    for pod_set in workload["spec"]["podSets"]:
        _fill(pod_set, {"name": "main", "count": 1})


def _check_workload(workload: Json, old: Json | None, _: Context) -> None:
    if len(workload["spec"]["podSets"]) > MOST_POD_SETS:
        raise Refusal(f"there can be at most {MOST_POD_SETS}", ("spec", "podSets"))
    if not _holds(workload, "QuotaReserved"):
        return
    if not workload["status"].get("admission"):
        raise Refusal("required while QuotaReserved is True", ("status", "admission"))
    if old and _holds(old, "QuotaReserved"):
        fixed = ["queueName", *["maximumExecutionTimeSeconds"] * _holds(old, "Admitted")]
        _refuse_changes(old["spec"], workload["spec"], ("spec",), fixed)
        _check_pod_sets(old["spec"]["podSets"], workload["spec"]["podSets"])


def _check_pod_sets(before: list[Json], after: list[Json]) -> None:
    """With quota, they may only shrink, as an elastic job's do."""
    if len(before) != len(after):
        raise Refusal("cannot be changed while it has quota", ("spec", "podSets"))
    for index, (old, new) in enumerate(zip(before, after, strict=True)):
        shrinks = new.get("count", 1) <= old.get("count", 1)
        fixed = [name for name in old | new if not (shrinks and name == "count")]
        _refuse_changes(old, new, ("spec", "podSets", index), fixed)


def _refuse_changes(old: Json, new: Json, path: FieldPath, fields: Collection[str]) -> None:
    for name in fields:
        if old.get(name) != new.get(name):
            raise Refusal("cannot be changed now", (*path, name))


def _holds(obj: Json, condition: str) -> bool:
    conditions = obj.get("status", {}).get("conditions", ())
    return any(each["type"] == condition and each.get("status") == "True" for each in conditions)


def _fill(fields: Json, defaults: Json) -> None:
    for name, default in defaults.items():
        if isinstance(default, dict):
            _fill(fields.setdefault(name, {}), default)
        else:
            fields.setdefault(name, default)


def _hook(
    kind: Kind,
    read: Callable[[Json], object],
    defaults: Json,
    check: Callable[[Json, Json | None, Context], None],
) -> Hook:
    def default(obj: Json, old: Json | None, _: Context) -> None:
        read(obj)
        if defaults:
            _fill(obj, {"spec": defaults})
        if "fairSharing" in obj.get("spec", ()):
            obj["spec"]["fairSharing"].setdefault("weight", 1)

    return Hook(kind, of_spec(default), of_spec(check), schema=True, essential=False)


HOOKS = (
    _hook(kinds.RESOURCE_FLAVOR, normalize_flavor, {}, _check_flavor),
    _hook(kinds.COHORT, queues.normalize_cohort, {}, _check_cohort),
    _hook(
        kinds.CLUSTER_QUEUE, queues.normalize_cluster_queue, _QUEUE_DEFAULTS, _check_cluster_queue
    ),
    _hook(
        kinds.LOCAL_QUEUE, queues.normalize_local_queue, {"stopPolicy": "None"}, _check_local_queue
    ),
    Hook(kinds.WORKLOAD, of_spec(_default_workload), _check_workload, schema=True, essential=False),
)
