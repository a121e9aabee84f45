"""Kueue's queues, and what they name."""

from collections.abc import Iterable

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import RESERVE_AFTER, WAIT_FOR_NODES
from reckon.connectors.dialects.kueue.classes import MULTIKUEUE, PROVISIONER, REQUIRE_FIT
from reckon.connectors.dialects.kueue.provisioning import MADE_FOR, PRECEDENCE
from reckon.connectors.dialects.kueue.queues import PREEMPTS, STOPS
from reckon.connectors.dialects.spelling import present, toleration_json
from reckon.connectors.skeletons import fields
from reckon.connectors.skeletons.fields import given, manifest, quantity
from reckon.connectors.skeletons.kin import Kin
from reckon.events.provisioning import ProvisionConfigSeen, ProvisionSeen
from reckon.events.queues import (
    CheckSeen,
    CohortSeen,
    FlavorSeen,
    Fungibility,
    LocalQueueSeen,
    Preemption,
    Quota,
    QuotaQueueSeen,
    ResourceGroup,
    TicketPrioritySeen,
)
from reckon.events.topology import TopologySeen
from reckon.events.values import Owner

_STOP_NAMES = {stop: name for name, stop in STOPS.items()}
_PREEMPT_NAMES = {policy: name for name, policy in PREEMPTS.items()}
_PROGRESS_NAMES = {progress: name for name, progress in PRECEDENCE}


def cluster_queue(seen: QuotaQueueSeen, _: Kin) -> Json:
    checks = [present(name=each.check, onFlavors=list(each.flavors)) for each in seen.checks]
    spec = given(namespaceSelector=fields.selector(seen.namespaces)) | present(
        cohortName=seen.cohort,
        queueingStrategy=seen.strict and "StrictFIFO",
        stopPolicy=_STOP_NAMES[seen.stop],
        preemption=_preemption(seen.preemption),
        flavorFungibility=_fungibility(seen.fungibility),
        admissionScope=seen.by_usage and {"admissionMode": "UsageBasedAdmissionFairSharing"},
        admissionChecksStrategy=present(admissionChecks=checks),
        fairSharing=_sharing(seen.weight_milli),
        resourceGroups=_groups(seen.groups),
    )
    patience = fields.UNREADABLE if seen.problem else fields.duration(seen.patience_ms)
    notes = present(**{RESERVE_AFTER: patience, WAIT_FOR_NODES: fields.duration(seen.node_wait_ms)})
    return manifest(kinds.CLUSTER_QUEUE, seen, {"annotations": notes}, spec=spec)


def cohort(seen: CohortSeen, _: Kin) -> Json:
    spec = present(
        parentName=seen.parent,
        fairSharing=_sharing(seen.weight_milli),
        resourceGroups=_groups(seen.groups),
    )
    return manifest(kinds.COHORT, seen, spec=spec)


def local_queue(seen: LocalQueueSeen, _: Kin) -> Json:
    spec = present(
        clusterQueue=seen.queue,
        stopPolicy=_STOP_NAMES[seen.stop],
        fairSharing=_sharing(seen.weight_milli),
    )
    status = None
    if seen.consumed is not None:
        usage = {"consumedResources": fields.quantities(seen.consumed)}
        status = {"fairSharing": {"admissionFairSharingStatus": usage}}
    return manifest(kinds.LOCAL_QUEUE, seen, spec=spec, status=status)


def flavor(seen: FlavorSeen, _: Kin) -> Json:
    spec = present(
        nodeLabels=dict(seen.labels),
        nodeTaints=fields.taints(seen.taints),
        tolerations=list(map(toleration_json, seen.tolerations)),
        topologyName=seen.topology,
    )
    notes = seen.require_fit and {REQUIRE_FIT: seen.require_fit.value}
    return manifest(kinds.RESOURCE_FLAVOR, seen, {"annotations": notes}, spec=spec)


def topology(seen: TopologySeen, _: Kin) -> Json:
    levels = [{"nodeLabel": each} for each in seen.levels]
    return manifest(kinds.TOPOLOGY, seen, spec={"levels": levels})


def priority_class(seen: TicketPrioritySeen, _: Kin) -> Json:
    return manifest(kinds.WORKLOAD_PRIORITY_CLASS, seen, value=seen.value)


def check(seen: CheckSeen, _: Kin) -> Json:
    config = kinds.MULTIKUEUE_CONFIG if seen.federates else kinds.PROVISIONING_CONFIG
    other = MULTIKUEUE if seen.federates else "reckon.dev/unknown"
    spec = present(
        controllerName=PROVISIONER if seen.provisions else other,
        parameters=seen.config
        and {"apiGroup": config.group, "kind": config.name, "name": seen.config},
    )
    status = {"conditions": [fields.condition("Active", seen.active)]} if seen.judged else None
    status = fields.standing(seen.standing) or status
    return manifest(kinds.ADMISSION_CHECK, seen, spec=spec, status=status)


def provision_config(seen: ProvisionConfigSeen, _: Kin) -> Json:
    """The log has only a digest of its class and parameters, and this one's is another."""
    retries = given(
        backoffLimitCount=seen.backoff.limit,
        backoffBaseSeconds=seen.backoff.first_ms // 1000,
        backoffMaxSeconds=seen.backoff.longest_ms // 1000,
    )
    spec = present(
        provisioningClassName=seen.digest,
        managedResources=list(seen.resources),
        retryStrategy=retries,
    )
    return manifest(kinds.PROVISIONING_CONFIG, seen, spec=spec)


def provision_request(seen: ProvisionSeen, kin: Kin) -> Json:
    owner = Owner(
        kinds.WORKLOAD.api_version, kinds.WORKLOAD.name, kin.name(seen.ticket), seen.ticket
    )
    metadata = {
        "annotations": {MADE_FOR: f"{seen.check}-{seen.attempt}/{seen.digest}"},
        "ownerReferences": fields.owners(owner),
    }
    reached = _PROGRESS_NAMES.get(seen.progress)
    said = fields.condition(reached or "Provisioned", bool(reached)) | {"message": seen.message}
    return manifest(
        kinds.PROVISIONING_REQUEST, seen, metadata, spec={}, status={"conditions": [said]}
    )


def _sharing(weight_milli: int) -> Json:
    return {} if weight_milli == 1000 else {"weight": f"{weight_milli}m"}


def _groups(groups: Iterable[ResourceGroup]) -> list[Json]:
    return [
        {
            "coveredResources": list(group.resources),
            "flavors": [
                {"name": each.flavor, "resources": list(map(_quota, each.quotas))}
                for each in group.flavors
            ],
        }
        for group in groups
    ]


def _quota(quota: Quota) -> Json:
    amounts = given(
        nominalQuota=quota.nominal,
        borrowingLimit=quota.borrowing_limit,
        lendingLimit=quota.lending_limit,
    )
    return {"name": quota.resource} | {k: quantity(quota.resource, n) for k, n in amounts.items()}


def _preemption(policies: Preemption) -> Json:
    borrowing = given(
        policy="LowerPriority" if policies.while_borrowing else "Never",
        maxPriorityThreshold=policies.borrowing_threshold,
    )
    return {
        "withinClusterQueue": _PREEMPT_NAMES[policies.within],
        "reclaimWithinCohort": _PREEMPT_NAMES[policies.reclaim],
        "borrowWithinCohort": borrowing,
    }


def _fungibility(found: Fungibility) -> Json:
    return present(
        whenCanBorrow="MayStopSearch" if found.settle_for_borrowing else "TryNextFlavor",
        whenCanPreempt="MayStopSearch" if found.settle_for_preemption else "TryNextFlavor",
        preference=found.prefer_preemption and "PreemptionOverBorrowing",
    )
