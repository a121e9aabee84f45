"""ClusterQueues, Cohorts and LocalQueues, into the log."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import RESERVE_AFTER, WAIT_FOR_NODES, Options, problem
from reckon.connectors.dialects.kueue import queue_wire as wire
from reckon.connectors.dialects.kueue.finalizer import is_wedged
from reckon.connectors.dialects.kueue.versions import respelt
from reckon.connectors.dialects.quantity import in_units
from reckon.connectors.dialects.wire import Meta, epoch_ms, read, stated
from reckon.connectors.kinds import CLUSTER_QUEUE, COHORT
from reckon.events.queues import (
    CheckRule,
    CohortSeen,
    FlavorQuotas,
    Fungibility,
    LocalQueueSeen,
    Preempt,
    Preemption,
    Quota,
    QuotaQueueSeen,
    ResourceGroup,
    Stop,
)

STOPS = {"None": Stop.NONE, "Hold": Stop.HOLD, "HoldAndDrain": Stop.DRAIN}
PREEMPTS = {
    "Never": Preempt.NEVER,
    "LowerPriority": Preempt.LOWER,
    "LowerOrNewerEqualPriority": Preempt.LOWER_OR_NEWER,
    "Any": Preempt.ANY,
}


def normalize_cluster_queue(obj: Json) -> QuotaQueueSeen:
    queue = read(respelt(CLUSTER_QUEUE.name, obj), wire.ClusterQueue)
    meta, spec, options = queue.metadata, queue.spec, Options(queue.metadata)
    scope, checks = spec.admission_scope, spec.admission_checks_strategy.admission_checks
    return QuotaQueueSeen(
        uid=meta.uid,
        name=meta.name,
        created_ms=epoch_ms(meta.creation_timestamp),
        cohort=spec.cohort_name,
        groups=tuple(map(_group, spec.resource_groups)),
        namespaces=spec.namespace_selector.requirements() if spec.namespace_selector else None,
        strict=spec.queueing_strategy == "StrictFIFO",
        stop=STOPS[spec.stop_policy],
        preemption=_preemption(spec.preemption),
        fungibility=_fungibility(spec.flavor_fungibility),
        weight_milli=spec.fair_sharing.weight_milli,
        by_usage=scope is not None and scope.admission_mode == "UsageBasedAdmissionFairSharing",
        checks=tuple(CheckRule(check.name, check.on_flavors) for check in checks),
        patience_ms=options.duration_ms(RESERVE_AFTER),
        node_wait_ms=options.duration_ms(WAIT_FOR_NODES),
        problem=options.problem,
        wedged=is_wedged(obj),
    )


def salvage_cluster_queue(obj: Json, cause: str) -> QuotaQueueSeen:
    """It leaves its cohort, where without its quota it would seem to have borrowed everything."""
    meta = read(obj["metadata"], Meta)
    created_ms = epoch_ms(meta.creation_timestamp)
    return QuotaQueueSeen(
        meta.uid, meta.name, created_ms, problem=problem(cause), wedged=is_wedged(obj)
    )


def normalize_cohort(obj: Json) -> CohortSeen:
    cohort = read(respelt(COHORT.name, obj), wire.Cohort)
    meta, spec = cohort.metadata, cohort.spec
    groups = tuple(map(_group, spec.resource_groups))
    return CohortSeen(meta.uid, meta.name, spec.parent_name, groups, spec.fair_sharing.weight_milli)


def salvage_cohort(obj: Json, cause: str) -> CohortSeen:
    meta = read(obj["metadata"], Meta)
    return CohortSeen(meta.uid, meta.name, problem=problem(cause))


def normalize_local_queue(obj: Json) -> LocalQueueSeen:
    queue = read(obj, wire.LocalQueue)
    meta, spec = queue.metadata, queue.spec
    consumed = queue.status.fair_sharing.admission_fair_sharing_status.consumed_resources
    return LocalQueueSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        queue=spec.cluster_queue,
        stop=STOPS[spec.stop_policy],
        weight_milli=spec.fair_sharing.weight_milli,
        consumed=None if consumed is None else stated(consumed),
    )


def _group(group: wire.Group) -> ResourceGroup:
    flavors = (FlavorQuotas(f.name, tuple(map(_quota, f.resources))) for f in group.flavors)
    return ResourceGroup(group.covered_resources, tuple(flavors))


def _quota(quota: wire.Quota) -> Quota:
    name, limits = quota.name, (quota.borrowing_limit, quota.lending_limit)
    borrowing, lending = (in_units(name, limit.nanos) if limit else None for limit in limits)
    return Quota(name, in_units(name, quota.nominal_quota.nanos), borrowing, lending)


def _preemption(policies: wire.Preemption) -> Preemption:
    return Preemption(
        within=PREEMPTS[policies.within_cluster_queue],
        reclaim=PREEMPTS[policies.reclaim_within_cohort],
        while_borrowing=policies.borrow_within_cohort.policy != "Never",
        borrowing_threshold=policies.borrow_within_cohort.max_priority_threshold,
    )


def _fungibility(found: wire.Fungibility) -> Fungibility:
    return Fungibility(
        settle_for_borrowing=found.when_can_borrow == "MayStopSearch",
        settle_for_preemption=found.when_can_preempt == "MayStopSearch",
        prefer_preemption=found.preference == "PreemptionOverBorrowing",
    )
