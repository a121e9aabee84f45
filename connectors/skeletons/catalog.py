"""Every kind of event, with the function that makes its skeleton."""

from collections.abc import Callable
from typing import Any

from reckon.connectors.client import Json
from reckon.connectors.skeletons import (
    cluster,
    devices,
    federation,
    groups,
    jobs,
    kueue,
    pods,
    tickets,
    volcano,
    volcano_jobs,
    volumes,
)
from reckon.connectors.skeletons.kin import Kin
from reckon.events import devices as dra
from reckon.events import flows, observations, policies, provisioning, queues, topology
from reckon.events import volumes as storage
from reckon.events.batch import BatchJobSeen
from reckon.events.federation import MemberListSeen, MemberSeen
from reckon.events.incidents import BrakeSeen
from reckon.events.jobs import JobSeen
from reckon.events.pod_jobs import ReplicatedSeen
from reckon.events.workloads import WorkloadSeen

# An object comes after those that it depends on.
SKELETONS: dict[type, Callable[[Any, Kin], Json | None]] = {
    observations.NamespaceSeen: cluster.namespace,
    observations.PriorityClassSeen: cluster.priority_class,
    policies.RuntimeClassSeen: cluster.runtime_class,
    policies.LimitRangeSeen: cluster.limit_range,
    policies.NamespaceQuotaSeen: cluster.namespace_quota,
    policies.BudgetSeen: cluster.budget,
    policies.AutoscalerSeen: cluster.autoscaler,
    BrakeSeen: cluster.brake,
    observations.NodeSeen: cluster.node,
    dra.DeviceClassSeen: devices.device_class,
    dra.SliceSeen: devices.resource_slice,
    dra.TaintRuleSeen: devices.taint_rule,
    dra.ClaimTemplateSeen: devices.claim_template,
    storage.StorageClassSeen: volumes.storage_class,
    storage.StorageDriverSeen: volumes.driver,
    storage.StorageNodeSeen: volumes.node,
    storage.StorageCapacitySeen: volumes.capacity,
    storage.VolumeSeen: volumes.volume,
    storage.VolumeClaimSeen: volumes.claim,
    storage.AttachmentSeen: volumes.attachment,
    topology.HyperNodeSeen: volcano.hyper_node,
    topology.TopologySeen: kueue.topology,
    queues.ShareQueueSeen: volcano.queue,
    queues.FlavorSeen: kueue.flavor,
    provisioning.ProvisionConfigSeen: kueue.provision_config,
    MemberSeen: federation.member,
    MemberListSeen: federation.member_list,
    queues.CheckSeen: kueue.check,
    queues.TicketPrioritySeen: kueue.priority_class,
    queues.CohortSeen: kueue.cohort,
    queues.QuotaQueueSeen: kueue.cluster_queue,
    queues.LocalQueueSeen: kueue.local_queue,
    BatchJobSeen: volcano_jobs.job,
    JobSeen: jobs.job,
    ReplicatedSeen: jobs.replicated,
    observations.GroupSeen: groups.group,
    WorkloadSeen: tickets.ticket,
    provisioning.ProvisionSeen: kueue.provision_request,
    dra.ClaimSeen: devices.claim,
    observations.PodSeen: pods.pod,
    queues.CommandSeen: volcano.command,
}
# All that these do is make jobs, from a calendar and templates that the log does not hold.
_MAKERS = flows.ScheduleSeen, flows.FlowSeen, flows.JobTemplateSeen
WITHOUT_SKELETON = (*_MAKERS, storage.StorageDenialSeen)  # And this is no object at all.

_RANKS = {event: rank for rank, event in enumerate(SKELETONS)}


def skeleton(seen: observations.Seen, kin: Kin) -> Json | None:
    """None if the log says too little of the object to stand in for it."""
    return None if isinstance(seen, WITHOUT_SKELETON) else SKELETONS[type(seen)](seen, kin)


def creation_order(seen: observations.Seen) -> int:
    return _RANKS.get(type(seen), len(_RANKS))
