"""Every kind that is watched, with the function that takes it into the log."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects import (
    autoscalers,
    brake,
    cluster,
    dra,
    members,
    pods,
    policies,
    volcano,
    volcano_queues,
    volcano_topology,
)
from reckon.connectors.dialects.dra import templates
from reckon.connectors.dialects.groups import names, native, plugins
from reckon.connectors.dialects.kueue import classes, provisioning, topology, workloads
from reckon.connectors.dialects.kueue import queues as quota_queues
from reckon.connectors.dialects.volcano_jobs import cron, flows
from reckon.connectors.dialects.volcano_jobs.jobs import normalize_job, salvage_job
from reckon.connectors.dialects.volumes import claims, supply
from reckon.connectors.jobs.catalog import ADAPTERS, READ_KINDS
from reckon.connectors.pod_jobs import parents
from reckon.events import devices, observations, queues, volumes
from reckon.events.batch import BatchJobSeen
from reckon.events.federation import MemberListSeen, MemberSeen
from reckon.events.flows import FlowSeen, JobTemplateSeen, ScheduleSeen
from reckon.events.incidents import BrakeSeen
from reckon.events.jobs import JobSeen
from reckon.events.pod_jobs import ReplicatedSeen
from reckon.events.policies import (
    AutoscalerSeen,
    BudgetSeen,
    LimitRangeSeen,
    NamespaceQuotaSeen,
    RuntimeClassSeen,
)
from reckon.events.provisioning import ProvisionConfigSeen, ProvisionSeen
from reckon.events.topology import HyperNodeSeen, TopologySeen
from reckon.events.workloads import WorkloadSeen


class Dialect(NamedTuple):
    kind: kinds.Kind
    normalize: Callable[[Json], observations.Seen | None]  # None: it does not concern us.
    event: type[observations.Seen]
    # For an object that `normalize` refuses. Without it, such an object counts as absent.
    salvage: Callable[[Json, str], observations.Seen] | None = None
    # Where kinds share an event: whether this one is of this kind.
    made: Callable[[observations.Seen], bool] = lambda _: True
    # Scheduling goes on without the right to read it.
    dispensable: bool = False


def _of_census(kind: kinds.Kind) -> Dialect:
    """What the log is told of a job depends on other objects, so the mirror's census says."""

    def made(seen: observations.Seen) -> bool:
        return isinstance(seen, JobSeen) and seen.kind == kind.key

    return Dialect(kind, lambda _: None, JobSeen, made=made, dispensable=True)


def _of_groups(parent: parents.Parent) -> Dialect:
    def made(seen: observations.Seen) -> bool:
        return isinstance(seen, ReplicatedSeen) and seen.kind == parent.kind.key

    normalize = partial(parents.normalize, parent)
    return Dialect(parent.kind, normalize, ReplicatedSeen, made=made, dispensable=True)


_OF_STORAGE = (
    Dialect(kinds.STORAGE_CLASS, supply.normalize_class, volumes.StorageClassSeen),
    Dialect(kinds.CSI_DRIVER, supply.normalize_driver, volumes.StorageDriverSeen),
    Dialect(kinds.CSI_NODE, supply.normalize_node, volumes.StorageNodeSeen),
    Dialect(kinds.STORAGE_CAPACITY, supply.normalize_capacity, volumes.StorageCapacitySeen),
    Dialect(kinds.VOLUME, supply.normalize_volume, volumes.VolumeSeen),
    Dialect(kinds.VOLUME_CLAIM, claims.normalize_claim, volumes.VolumeClaimSeen),
    Dialect(kinds.VOLUME_ATTACHMENT, supply.normalize_attachment, volumes.AttachmentSeen),
)


_OF_FEDERATION = (
    Dialect(
        kinds.MEMBER_CLUSTER,
        members.normalize_member,
        MemberSeen,
        members.salvage_member,
        made=lambda seen: not members.is_implied(seen),
    ),
    Dialect(
        kinds.MULTIKUEUE_CLUSTER, members.normalize_worker, MemberSeen, made=members.is_implied
    ),
    Dialect(kinds.MULTIKUEUE_CONFIG, members.normalize_list, MemberListSeen),
)


def _of_gangs(
    kind: kinds.Kind,
    normalize: Callable[[Json], observations.GroupSeen],
    salvage: Callable[[Json, str], observations.GroupSeen],
) -> Dialect:
    def made(seen: observations.Seen) -> bool:
        return names.split(seen.name)[0] == kind

    return Dialect(kind, normalize, observations.GroupSeen, salvage, made, kind != kinds.POD_GROUP)


DIALECTS = (
    Dialect(kinds.NAMESPACE, cluster.normalize_namespace, observations.NamespaceSeen),
    Dialect(kinds.PRIORITY_CLASS, cluster.normalize_priority_class, observations.PriorityClassSeen),
    Dialect(kinds.NODE, cluster.normalize_node, observations.NodeSeen),
    _of_gangs(kinds.POD_GROUP, volcano.normalize_group, volcano.salvage_group),
    _of_gangs(kinds.NATIVE_POD_GROUP, native.normalize_group, native.salvage_group),
    _of_gangs(kinds.PLUGINS_POD_GROUP, plugins.normalize_group, plugins.salvage_group),
    Dialect(kinds.POD, pods.normalize_pod, observations.PodSeen, pods.salvage_pod),
    Dialect(kinds.DEVICE_CLASS, dra.normalize_class, devices.DeviceClassSeen, dra.salvage_class),
    Dialect(kinds.RESOURCE_SLICE, dra.normalize_slice, devices.SliceSeen),
    Dialect(kinds.DEVICE_TAINT_RULE, dra.normalize_taint_rule, devices.TaintRuleSeen),
    Dialect(kinds.RESOURCE_CLAIM, dra.normalize_claim, devices.ClaimSeen, dra.salvage_claim),
    Dialect(
        kinds.RESOURCE_CLAIM_TEMPLATE,
        templates.normalize_template,
        devices.ClaimTemplateSeen,
        templates.salvage_template,
    ),
    Dialect(
        kinds.QUEUE,
        volcano_queues.normalize_queue,
        queues.ShareQueueSeen,
        volcano_queues.salvage_queue,
    ),
    Dialect(kinds.VOLCANO_JOB, normalize_job, BatchJobSeen, salvage_job),
    Dialect(kinds.VOLCANO_CRON_JOB, cron.normalize_cron_job, ScheduleSeen, cron.salvage_cron_job),
    Dialect(kinds.JOB_FLOW, flows.normalize_flow, FlowSeen, flows.salvage_flow),
    Dialect(kinds.JOB_TEMPLATE, flows.normalize_job_template, JobTemplateSeen),
    Dialect(kinds.COMMAND, volcano_queues.normalize_command, queues.CommandSeen),
    Dialect(
        kinds.HYPER_NODE,
        volcano_topology.normalize_hyper_node,
        HyperNodeSeen,
        volcano_topology.salvage_hyper_node,
    ),
    Dialect(kinds.TOPOLOGY, topology.normalize_topology, TopologySeen),
    Dialect(kinds.RESOURCE_FLAVOR, classes.normalize_flavor, queues.FlavorSeen),
    Dialect(kinds.ADMISSION_CHECK, classes.normalize_check, queues.CheckSeen),
    Dialect(
        kinds.WORKLOAD_PRIORITY_CLASS, classes.normalize_priority_class, queues.TicketPrioritySeen
    ),
    Dialect(
        kinds.COHORT, quota_queues.normalize_cohort, queues.CohortSeen, quota_queues.salvage_cohort
    ),
    Dialect(
        kinds.CLUSTER_QUEUE,
        quota_queues.normalize_cluster_queue,
        queues.QuotaQueueSeen,
        quota_queues.salvage_cluster_queue,
    ),
    Dialect(kinds.LOCAL_QUEUE, quota_queues.normalize_local_queue, queues.LocalQueueSeen),
    Dialect(kinds.WORKLOAD, workloads.normalize_workload, WorkloadSeen, workloads.salvage_workload),
    Dialect(kinds.PROVISIONING_CONFIG, provisioning.normalize_config, ProvisionConfigSeen),
    Dialect(kinds.PROVISIONING_REQUEST, provisioning.normalize_request, ProvisionSeen),
    *map(_of_census, READ_KINDS),
    *(_of_census(adapter.kind) for adapter in ADAPTERS),
    *map(_of_groups, (parents.STATEFUL_SETS, parents.LEADER_WORKER_SETS)),
    *(dialect._replace(dispensable=True) for dialect in (*_OF_STORAGE, *_OF_FEDERATION)),
    Dialect(kinds.BRAKE, brake.normalize_brake, BrakeSeen, brake.salvage_brake),
    Dialect(kinds.DISRUPTION_BUDGET, policies.normalize_budget, BudgetSeen),
    Dialect(kinds.RESOURCE_QUOTA, policies.normalize_namespace_quota, NamespaceQuotaSeen),
    Dialect(kinds.LIMIT_RANGE, policies.normalize_limit_range, LimitRangeSeen),
    Dialect(kinds.RUNTIME_CLASS, policies.normalize_runtime_class, RuntimeClassSeen),
    Dialect(
        kinds.AUTOSCALER_STATUS,
        autoscalers.normalize_status_map,
        AutoscalerSeen,
        made=autoscalers.is_status_map,
        dispensable=True,
    ),
    Dialect(
        kinds.NODE_POOL,
        autoscalers.normalize_node_pool,
        AutoscalerSeen,
        made=autoscalers.is_node_pool,
        dispensable=True,
    ),
)
BY_KIND_KEY = {dialect.kind.key: dialect for dialect in DIALECTS}
