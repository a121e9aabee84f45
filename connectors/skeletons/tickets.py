"""Kueue's Workload."""

from collections.abc import Iterator

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import RELEASE_AFTER
from reckon.connectors.dialects.kueue.workload_status import STOPS
from reckon.connectors.dialects.kueue.workloads import FIRST_SLICE, REPLACES
from reckon.connectors.dialects.spelling import present
from reckon.connectors.jobs import names
from reckon.connectors.skeletons import fields
from reckon.connectors.skeletons.fields import condition, given
from reckon.connectors.skeletons.kin import Kin
from reckon.connectors.skeletons.templates import template
from reckon.events.workloads import Admission, CheckState, Readiness, WorkloadSeen


def ticket(seen: WorkloadSeen, _: Kin) -> Json | None:
    if not seen.pod_sets:
        return None
    unreadable = seen.problem and not seen.gated_by
    notes = {
        RELEASE_AFTER: fields.UNREADABLE if unreadable else fields.duration(seen.stop_ms or None),
        names.GATED_BY: seen.gated_by,
        REPLACES: seen.replaces and f"{seen.namespace}/{seen.replaces}",
        FIRST_SLICE: seen.first_slice,
    }
    metadata = {
        "generation": seen.generation,
        "annotations": fields.disruption_notes(seen.disruption) | present(**notes),
        "ownerReferences": fields.owners(seen.owner),
    }
    pod_sets = [
        given(name=each.name, count=each.count, minCount=each.min_count)
        | {"template": template(each, seen.pod_priority_class)}
        for each in seen.pod_sets
    ]
    spec = given(
        queueName=seen.queue,
        priority=seen.priority,
        priorityClassRef=_class_reference(seen),
        active=seen.active,
        maximumExecutionTimeSeconds=fields.max_run_s(seen.disruption),
        podSets=pod_sets,
    )
    return fields.manifest(kinds.WORKLOAD, seen, metadata, spec=spec, status=_status(seen) or None)


def _class_reference(seen: WorkloadSeen) -> Json | None:
    kind = kinds.WORKLOAD_PRIORITY_CLASS if seen.priority_class else kinds.PRIORITY_CLASS
    name = seen.priority_class or seen.pod_priority_class
    return {"group": kind.group, "kind": kind.name, "name": name} if name else None


def _status(seen: WorkloadSeen) -> Json:
    return present(
        admission=seen.admission and _admission(seen.admission),
        conditions=list(_conditions(seen)),
        admissionChecks=list(map(check_entry, seen.checks)),
        reclaimablePods=[{"name": name, "count": n} for name, n in seen.reclaimable.items()],
        requeueState=present(count=seen.requeues, requeueAt=fields.time(seen.requeue_ms)),
        accumulatedPastExecutionTimeSeconds=seen.ran_ms // 1000,
    )


def _conditions(seen: WorkloadSeen) -> Iterator[Json]:
    if seen.admission:
        yield condition("QuotaReserved", True, seen.reserved_ms, "QuotaReserved")
    if seen.admitted:
        yield condition("Admitted", True, seen.admitted_ms, "Admitted")
    if seen.readiness is Readiness.READY:
        yield condition("PodsReady", True, reason="Started")
    elif seen.readiness:
        awaited = "WaitForRecovery" if seen.readiness is Readiness.RECOVERING else "WaitForStart"
        yield condition("PodsReady", False, seen.readiness_ms, awaited)
    reason = STOPS[seen.evicted_for] if seen.evicted_for else "Preempted"
    if seen.last_evicted_ms is not None:
        yield condition("Evicted", True, seen.last_evicted_ms, reason)
    if seen.set_aside:
        yield condition("Requeued", False, reason=reason)
    if seen.deactivating:
        yield condition("DeactivationTarget", True, reason="Deactivated")
    if seen.finished:
        ending = "WorkloadSliceReplaced" if seen.replaced else "Finished"
        yield condition("Finished", True, seen.finished_ms, ending)


def _admission(admission: Admission) -> Json:
    assignments = [
        {
            "name": each.pod_set,
            "count": each.count,
            "flavors": dict(each.flavors),
            "resourceUsage": fields.quantities(each.usage),
        }
        for each in admission.assignments
    ]
    return {"clusterQueue": admission.queue, "podSetAssignments": assignments}


def check_entry(check: CheckState) -> Json:
    updates = [{"name": each.role, "nodeSelector": dict(each.labels)} for each in check.selectors]
    said = {"name": check.name, "state": check.answer.title(), "message": check.message}
    return said | present(retryCount=check.retries, podSetUpdates=updates)
