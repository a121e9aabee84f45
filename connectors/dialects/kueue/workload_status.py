"""The status of a Kueue Workload at each step of its life, with the reasons that Kueue gives."""

from collections.abc import Sequence
from datetime import datetime
from os.path import commonprefix

from reckon.connectors.client import Json
from reckon.connectors.dialects.status import Status, quantities
from reckon.connectors.dialects.wire import epoch_ms, timestamp
from reckon.events.decisions import QuotaGranted
from reckon.events.reasons import Cause, Reason, describe
from reckon.events.topology import DomainCount, TopologyAssignment
from reckon.events.workloads import Admission, Assignment, Ground

OLD_VERSION = "v1beta1"
DOMAINS_PER_SLICE = 100_000

_PREEMPTIONS = {
    Ground.PRIORITY: "InClusterQueue",
    Ground.RECLAIM: "InCohortReclamation",
    Ground.BORROWING: "InCohortReclaimWhileBorrowing",
    Ground.FAIR_SHARE: "InCohortFairSharing",
}
_STOPS = {
    Ground.QUEUE_STOPPED: "ClusterQueueStopped",
    Ground.LOCAL_QUEUE_STOPPED: "LocalQueueStopped",
    Ground.DEACTIVATED: "Deactivated",
}
# What `Requeued` says once the stop that made it false is over.
_RESTARTS = {
    "ClusterQueueStopped": "ClusterQueueRestarted",
    "LocalQueueStopped": "LocalQueueRestarted",
    "Deactivated": "Reactivated",
}
_WAITS = {
    Cause.NO_QUOTA: "WaitingForQuota",
    Cause.OVER_SHARE: "WaitingForQuota",
    Cause.NAMESPACE_QUOTA: "WaitingForQuota",
    Cause.RESERVED: "WaitingForQuota",
    Cause.OVER_LIMIT: "ExceedsMaxQuota",
    Cause.NO_FLAVOR: "NoMatchingFlavor",
    Cause.PREEMPTING: "WaitingForPreemptedWorkloads",
    Cause.NO_ROOM: "TopologyPlacementFailed",  # Kueue's only word for a lack of nodes.
    Cause.GAVE_UP: "TopologyPlacementFailed",
    Cause.NO_DOMAIN: "TopologyPlacementFailed",
    Cause.DOMAINS_UNTRIED: "TopologyPlacementFailed",
    Cause.DOMAIN_FULL: "TopologyPlacementFailed",
    Cause.MISCONFIGURED: "Misconfigured",
    Cause.UNSUPPORTED: "Misconfigured",
    Cause.TOO_LARGE: "Misconfigured",
    Cause.STOPPED: "Suspended",
    Cause.GATED: "AdmissionGated",
}


def wait(status: Status, reason: Reason) -> None:
    word = _WAITS.get(reason.cause, "PendingEvaluation")
    status.set_condition("QuotaReserved", False, word, describe(reason))


def grant(status: Status, decision: QuotaGranted) -> None:
    assign(status, decision.admission)
    message = f"Quota reserved in ClusterQueue {decision.admission.queue}"
    status.set_condition("QuotaReserved", True, "QuotaReserved", message)
    for kind in ("Evicted", "Preempted"):
        if earlier := status.condition(kind):
            status.set_condition(kind, False, "QuotaReserved", f"Previously: {earlier['message']}")
    if held := status.condition("Requeued", holds=False):
        word = _RESTARTS.get(held["reason"], "BackoffFinished")
        status.set_condition("Requeued", True, word, "The workload is back in its queue")
    _expect_checks(status, decision.checks)
    if decision.checks:
        message = "The workload waits for its admission checks"
        status.set_condition("Admitted", False, "UnsatisfiedAdmissionChecks", message)
    else:
        admit(status)


def checks_ready(status: Status) -> bool:
    return all(check["state"] == "Ready" for check in status.fields.get("admissionChecks") or ())


def admit(status: Status) -> None:
    status.set_condition("Admitted", True, "Admitted", "The workload is admitted")


def assign(status: Status, admission: Admission) -> None:
    status.fields["admission"] = admission_body(admission, status.version)


def evict(status: Status, ground: Ground, message: str) -> None:
    """The admission stays: quota is charged until the workload has stopped."""
    reason = _STOPS.get(ground, "Preempted")
    status.set_condition("Evicted", True, reason, message)
    if ground in _PREEMPTIONS:
        status.set_condition("Preempted", True, _PREEMPTIONS[ground], message)
    stats = status.fields.get("schedulingStats") or {}
    tallies = {(t["reason"], t.get("underlyingCause", "")): t for t in stats.get("evictions") or ()}
    count = tallies.get((reason, ""), {}).get("count", 0) + 1
    tallies[reason, ""] = {"reason": reason, "underlyingCause": "", "count": count}
    status.fields["schedulingStats"] = stats | {"evictions": list(tallies.values())}


def requeue(status: Status) -> None:
    del status.fields["admission"]
    message = "The workload has given its quota back"
    if evicted := status.condition("Evicted"):
        reason, message = evicted["reason"], evicted["message"]
        status.set_condition("Requeued", reason in ("Preempted", "NodeFailures"), reason, message)
    status.set_condition("QuotaReserved", False, "PendingEvaluation", message)
    _count_time_run(status)
    status.set_condition("Admitted", False, "NoReservation", "The workload has no reservation")
    if checks := status.fields.get("admissionChecks"):
        status.fields["admissionChecks"] = [_reset_check(status, check) for check in checks]


def _count_time_run(status: Status) -> None:
    if admitted := status.condition("Admitted"):
        misspelt = status.version == OLD_VERSION
        key = f"accumulatedPast{'Exexcution' if misspelt else 'Execution'}TimeSeconds"
        since_ms = epoch_ms(datetime.fromisoformat(admitted["lastTransitionTime"]))
        total = status.fields.get(key, 0) + max(0, status.now_ms - since_ms) // 1000
        status.fields[key] = min(total, 2**31 - 1)


def _expect_checks(status: Status, names: Sequence[str]) -> None:
    """What their controllers have said stays. A check that no longer applies is dropped."""
    found = status.fields.get("admissionChecks") or ()
    kept = {c["name"]: c for c in found if c["name"] in names}
    added = [_pending_check(status, name, "") for name in names if name not in kept]
    status.fields["admissionChecks"] = [*kept.values(), *added] or None


def _reset_check(status: Status, check: Json) -> Json:
    if check["state"] == "Pending":
        return check
    message = f"Reset to Pending after eviction. Previously: {check['state']}"
    reset = _pending_check(status, check["name"], message)
    if "requeueAfterSeconds" in check:
        reset["requeueAfterSeconds"] = check["requeueAfterSeconds"]
    if check["state"] == "Retry":
        reset["retryCount"] = check.get("retryCount", 0) + 1
    return reset


def _pending_check(status: Status, name: str, message: str) -> Json:
    now = timestamp(status.now_ms)
    return {"name": name, "state": "Pending", "message": message, "lastTransitionTime": now}


def admission_body(admission: Admission, version: str) -> Json:
    assignments = [_assignment(each, version) for each in admission.assignments]
    return {"clusterQueue": admission.queue, "podSetAssignments": assignments}


def _assignment(assignment: Assignment, version: str) -> Json:
    body: Json = {"name": assignment.pod_set, "count": assignment.count}
    if assignment.flavors:
        body["flavors"] = dict(assignment.flavors)
    if assignment.usage:
        body["resourceUsage"] = quantities(assignment.usage)
    if assignment.topology:
        body["topologyAssignment"] = _topology(assignment.topology, version)
    return body


def _topology(topology: TopologyAssignment, version: str) -> Json:
    levels, domains = list(topology.levels), topology.domains
    if version == OLD_VERSION:
        listed = [{"values": list(each.values), "count": each.count} for each in domains]
        return {"levels": levels, "domains": listed}
    starts = range(0, len(domains), DOMAINS_PER_SLICE)
    slices = [_slice(domains[start : start + DOMAINS_PER_SLICE]) for start in starts]
    return {"levels": levels, "slices": slices}


def _slice(domains: Sequence[DomainCount]) -> Json:
    counts = [each.count for each in domains]
    levels = zip(*(each.values for each in domains), strict=True)
    return {
        "domainCount": len(domains),
        "valuesPerLevel": [_level(values) for values in levels],
        "podCounts": {"universal": counts[0]} if len(set(counts)) == 1 else {"individual": counts},
    }


def _level(values: Sequence[str]) -> Json:
    if len(set(values)) == 1:
        return {"universal": values[0]}
    prefix = commonprefix(values)  # noqa: RUF071
    roots: Json = {"roots": [value.removeprefix(prefix) for value in values]}
    return {"individual": roots | ({"prefix": prefix} if prefix else {})}
