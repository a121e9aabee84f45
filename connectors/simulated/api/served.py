"""The kinds that the simulated API server keeps."""

from reckon.connectors import kinds
from reckon.connectors.jobs.catalog import ADAPTERS, READ_KINDS
from reckon.connectors.kinds import Kind
from reckon.connectors.versions import CONVERTED, readable

# What the server consults to admit a pod.
POLICIES = (kinds.NAMESPACE, kinds.PRIORITY_CLASS, kinds.RUNTIME_CLASS, kinds.LIMIT_RANGE)
# What our webhooks consult to admit a job.
CONSULTED = (
    kinds.QUEUE,
    kinds.LOCAL_QUEUE,
    kinds.CLUSTER_QUEUE,
    kinds.WORKLOAD_PRIORITY_CLASS,
    kinds.ADMISSION_CHECK,
)
WORKLOADS = (kinds.JOB, kinds.DEPLOYMENT, kinds.REPLICA_SET, kinds.STATEFUL_SET)
OF_KUEUE = (
    kinds.TOPOLOGY,
    kinds.RESOURCE_FLAVOR,
    kinds.PROVISIONING_CONFIG,
    kinds.MULTIKUEUE_CONFIG,
    kinds.MULTIKUEUE_CLUSTER,
    kinds.ADMISSION_CHECK,
    kinds.WORKLOAD_PRIORITY_CLASS,
    kinds.COHORT,
    kinds.CLUSTER_QUEUE,
    kinds.LOCAL_QUEUE,
    kinds.WORKLOAD,
)
VOLCANO_JOBS = (kinds.VOLCANO_JOB, kinds.VOLCANO_CRON_JOB, kinds.JOB_TEMPLATE, kinds.JOB_FLOW)
OF_VOLCANO = (kinds.HYPER_NODE, kinds.QUEUE, kinds.COMMAND, kinds.POD_GROUP, *VOLCANO_JOBS)
GANGS = (kinds.NATIVE_WORKLOAD, kinds.NATIVE_POD_GROUP, kinds.PLUGINS_POD_GROUP)
OF_OPERATORS = (
    kinds.LEADER_WORKER_SET,
    *READ_KINDS,
    *(each.kind for each in ADAPTERS if each.kind not in WORKLOADS),
)
FROM_MANIFESTS = (
    *POLICIES,
    kinds.NODE,
    kinds.DEVICE_CLASS,
    kinds.RESOURCE_SLICE,
    kinds.DEVICE_TAINT_RULE,
    kinds.RESOURCE_CLAIM_TEMPLATE,
    kinds.RESOURCE_CLAIM,
    *kinds.OF_STORAGE,
    *WORKLOADS,
    kinds.BRAKE,
    kinds.DISRUPTION_BUDGET,
    kinds.RESOURCE_QUOTA,
    kinds.AUTOSCALER_STATUS,
    kinds.NODE_POOL,
    kinds.MEMBER_CLUSTER,
    *OF_KUEUE,
    kinds.PROVISIONING_REQUEST,
    *OF_VOLCANO,
    *OF_OPERATORS,
    *GANGS,
    kinds.POD,
    kinds.EVICTION_REQUEST,
)
# Made for jobs, and passed over in the input, so that its Secrets are never printed. A job's
# ConfigMaps are kept with the autoscaler's.
_OF_PLUGINS = (kinds.SERVICE, kinds.SECRET, kinds.NETWORK_POLICY)
_OTHERS = (kinds.SERVICE_ACCOUNT, kinds.POD_TEMPLATE, kinds.EVENT, kinds.LEASE)
SERVED = (*FROM_MANIFESTS, *_OF_PLUGINS, *_OTHERS)
# A job goes only to a member that has those that it names. Their names are all that is kept.
BY_NAME_IN_MEMBERS = (kinds.SECRET, kinds.AUTOSCALER_STATUS, kinds.SERVICE_ACCOUNT)

WITH_STATUS_SUBRESOURCE = frozenset(
    (
        kinds.NAMESPACE,
        kinds.NODE,
        kinds.POD,
        kinds.RESOURCE_CLAIM,
        kinds.VOLUME,
        kinds.VOLUME_CLAIM,
        *WORKLOADS,
        *OF_OPERATORS,
        kinds.DISRUPTION_BUDGET,
        kinds.RESOURCE_QUOTA,
        kinds.NODE_POOL,
        kinds.ADMISSION_CHECK,
        kinds.MEMBER_CLUSTER,
        kinds.MULTIKUEUE_CLUSTER,
        kinds.PROVISIONING_REQUEST,
        kinds.COHORT,
        kinds.CLUSTER_QUEUE,
        kinds.LOCAL_QUEUE,
        kinds.WORKLOAD,
        kinds.HYPER_NODE,
        kinds.QUEUE,
        *VOLCANO_JOBS,
        kinds.NATIVE_POD_GROUP,
        kinds.PLUGINS_POD_GROUP,
        kinds.EVICTION_REQUEST,
    )
)
CUSTOM = frozenset(
    (
        *OF_OPERATORS,
        *OF_KUEUE,
        *OF_VOLCANO,
        kinds.BRAKE,
        kinds.MEMBER_CLUSTER,
        kinds.NODE_POOL,
        kinds.PROVISIONING_REQUEST,
        kinds.PLUGINS_POD_GROUP,
    )
)
# Other versions. An object is kept in the first, and Kueue's are converted only in manifests.
ALSO_SERVED_AS: dict[Kind, tuple[str, ...]] = {
    **{kind: readable(kind)[1:] for kind in CONVERTED},
    **{each.kind: each.versions for each in ADAPTERS},
    kinds.NODE_POOL: ("karpenter.sh/v1beta1",),
    **dict.fromkeys(OF_KUEUE, (kinds.OLDER_KUEUE,)),
    **dict.fromkeys((kinds.TOPOLOGY, kinds.COHORT), (kinds.OLDER_KUEUE, kinds.OLDEST_KUEUE)),
}

_BY_NAME = {(kind.group, kind.name): kind for kind in SERVED}


def served_kind(api_version: str, name: str) -> Kind | None:
    """The kind of this group and name, in whichever version it is kept."""
    return _BY_NAME.get((api_version.rpartition("/")[0], name))


def versions_of(kind: Kind) -> tuple[str, ...]:
    return (kind.api_version, *ALSO_SERVED_AS.get(kind, ()))
