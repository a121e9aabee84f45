"""The status of a Kueue Workload at each step of its life, with the reasons that Kueue gives."""

from datetime import datetime

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue import check_status
from reckon.connectors.dialects.kueue.domains import to_slices
from reckon.connectors.dialects.status import Status, quantities
from reckon.connectors.dialects.wire import epoch_ms, timestamp
from reckon.events.decisions import QuotaGranted
from reckon.events.reasons import Cause, Reason, describe
from reckon.events.ticket_steps import Deactivation
from reckon.events.topology import TopologyAssignment
from reckon.events.workloads import Admission, Assignment, Ground

OLD_VERSION = "v1beta1"
CLUSTER_NAME = "clusterName"  # Of the member that has its job.

PREEMPTIONS = {
    Ground.PRIORITY: "InClusterQueue",
    Ground.RECLAIM: "InCohortReclamation",
    Ground.BORROWING: "InCohortReclaimWhileBorrowing",
    Ground.FAIR_SHARE: "InCohortFairSharing",
}
STOPS = {
    Ground.QUEUE_STOPPED: "ClusterQueueStopped",
    Ground.LOCAL_QUEUE_STOPPED: "LocalQueueStopped",
    Ground.DEACTIVATED: "Deactivated",
    Ground.CHECK: "AdmissionCheck",
    Ground.NOT_STARTED: "PodsReadyTimeout",
    Ground.NOT_RECOVERED: "PodsReadyTimeout",
    Ground.RECALLED: "RecalledFromCluster",
}
LATENESS = {Ground.NOT_STARTED: "WaitForStart", Ground.NOT_RECOVERED: "WaitForRecovery"}
_OUT_OF_TIME = "MaximumExecutionTimeExceeded"
_DEACTIVATIONS = {
    Deactivation.OUT_OF_TIME: (_OUT_OF_TIME, "exceeding the maximum execution time"),
    Deactivation.OUT_OF_RETRIES: (
        "RequeuingLimitExceeded",
        "exceeding the maximum number of re-queuing retries",
    ),
}
_DOOMED = "DeactivationTarget"
_DUE_TO = "DueTo"
_TIME_RUN = ("accumulatedPastExecutionTimeSeconds", "accumulatedPastExexcutionTimeSeconds")
# What `Requeued` says once the stop that made it false is over.
_RESTARTS = {
    "ClusterQueueStopped": "ClusterQueueRestarted",
    "LocalQueueStopped": "LocalQueueRestarted",
    "Deactivated": "Reactivated",
}
_WAITS = {
    Cause.NO_QUOTA: "WaitingForQuota",
    Cause.OVER_SHARE: "WaitingForQuota",
    Cause.OVER_CAP: "WaitingForQuota",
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
    Cause.BRAKED: "WaitingForQuota",
    Cause.GATED: "AdmissionGated",
    Cause.OTHERS_STARTING: "WaitingForPodsReady",
}


def ground_of(reason: str) -> Ground | None:
    """Of an `Evicted` condition, which does not tell the two kinds of lateness apart."""
    word = reason.partition(_DUE_TO)[0]
    return next((ground for ground, each in STOPS.items() if each == word), None)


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
    rejoin(status)
    check_status.expect(status, decision.checks)
    if decision.checks:
        message = "The workload waits for its admission checks"
        status.set_condition("Admitted", False, "UnsatisfiedAdmissionChecks", message)
    else:
        admit(status)


def admit(status: Status) -> None:
    status.set_condition("Admitted", True, "Admitted", "The workload is admitted")


def assign(status: Status, admission: Admission) -> None:
    status.fields["admission"] = admission_body(admission, status.version)


def evict(status: Status, ground: Ground, message: str) -> None:
    """The admission stays: quota is charged until the workload has stopped."""
    reason, cause = STOPS.get(ground, "Preempted"), LATENESS.get(ground, "")
    word, deactivated = reason, ground is Ground.DEACTIVATED
    if deactivated and (doomed := status.condition(_DOOMED)):
        cause = doomed.get("reason", "")
        word = f"{reason}{_DUE_TO}{cause}"
        message = f"The workload is deactivated due to {doomed.get('message', '')}"
    elif ground is Ground.CHECK and check_status.saying(status, "Retry"):
        message = f"Evicted due to {check_status.summary(status, 'Retry')}"
    status.set_condition("Evicted", True, word, message)
    if ground in PREEMPTIONS:
        status.set_condition("Preempted", True, PREEMPTIONS[ground], message)
    _tally(status, reason, cause)
    if deactivated:
        _forget_retries(status)
    elif (retry_ms := check_status.retry_ms(status)) and retry_ms > status.now_ms:
        _delay(status, retry_ms)
    check_status.reset(status, rejections=deactivated)


def back_off(status: Status, count: int, delay_ms: int) -> None:
    _delay(status, status.now_ms + delay_ms)
    status.fields["requeueState"] = status.fields["requeueState"] | {"count": count}


def doom(status: Status, cause: Deactivation) -> None:
    rejected = "AdmissionCheck", check_status.summary(status, "Rejected")
    status.set_condition(_DOOMED, True, *_DEACTIVATIONS.get(cause, rejected))
    if cause is Deactivation.OUT_OF_TIME:
        _forget_time_run(status)


def shelve(status: Status) -> None:
    """For one that is deactivated while it waits, or while it is being evicted anyway."""
    if status.condition(_DOOMED) or not status.condition("Evicted"):
        evict(status, Ground.DEACTIVATED, "The workload is deactivated")
    _forget_retries(status)


def rejoin(status: Status) -> None:
    if held := status.condition("Requeued", holds=False):
        reason, _, cause = held.get("reason", "").partition(_DUE_TO)
        word = _RESTARTS.get(reason, "BackoffFinished")
        status.set_condition("Requeued", True, word, "The workload is back in its queue")
        if cause == _OUT_OF_TIME:  # Or it would be out of time again at once.
            _forget_time_run(status)
    if state := status.fields.get("requeueState"):
        status.fields["requeueState"] = {k: v for k, v in state.items() if k != "requeueAt"} or None


def requeue(status: Status) -> None:
    del status.fields["admission"]
    status.fields.pop(CLUSTER_NAME, None)
    message = "The workload has given its quota back"
    if evicted := status.condition("Evicted"):
        reason, message = evicted["reason"], evicted["message"]
        status.set_condition("Requeued", reason in ("Preempted", "NodeFailures"), reason, message)
    status.set_condition("QuotaReserved", False, "PendingEvaluation", message)
    _count_time_run(status)
    status.set_condition("Admitted", False, "NoReservation", "The workload has no reservation")


def _tally(status: Status, reason: str, cause: str) -> None:
    stats = status.fields.get("schedulingStats") or {}
    tallies = {(t["reason"], t.get("underlyingCause", "")): t for t in stats.get("evictions") or ()}
    tally = {"reason": reason, "underlyingCause": cause} | tallies.get((reason, cause), {})
    tallies[reason, cause] = tally | {"count": tally.get("count", 0) + 1}
    status.fields["schedulingStats"] = stats | {"evictions": list(tallies.values())}


def _delay(status: Status, until_ms: int) -> None:
    state = status.fields.get("requeueState") or {}
    latest = max(state.get("requeueAt") or "", timestamp(until_ms))
    status.fields["requeueState"] = state | {"requeueAt": latest}


def _forget_retries(status: Status) -> None:
    status.fields.pop("requeueState", None)
    if conditions := status.fields.get("conditions"):
        status.fields["conditions"] = [each for each in conditions if each["type"] != _DOOMED]


def _count_time_run(status: Status) -> None:
    if (admitted := status.condition("Admitted")) and "lastTransitionTime" in admitted:
        key = _TIME_RUN[status.version == OLD_VERSION]
        since_ms = epoch_ms(datetime.fromisoformat(admitted["lastTransitionTime"]))
        total = status.fields.get(key, 0) + max(0, status.now_ms - since_ms) // 1000
        status.fields[key] = min(total, 2**31 - 1)


def _forget_time_run(status: Status) -> None:
    for key in _TIME_RUN:
        status.fields.pop(key, None)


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
    domains = [{"values": list(each.values), "count": each.count} for each in topology.domains]
    encoded = {"domains": domains} if version == OLD_VERSION else {"slices": to_slices(domains)}
    return {"levels": list(topology.levels)} | encoded
