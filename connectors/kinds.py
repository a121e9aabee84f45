"""The kinds of object that Reckon reads or writes, and where the API server keeps them."""

from functools import lru_cache
from typing import NamedTuple


class Kind(NamedTuple):
    api_version: str
    name: str
    plural: str
    namespaced: bool
    selector: str = ""  # Of fields. Only these objects of the kind are listed and watched.

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def key(self) -> str:
        """The same in every version, and different for two groups' kinds of one name."""
        return kind_key(self.api_version, self.name)


@lru_cache(maxsize=1024)  # Asked for some ten times about each change that is watched.
def kind_key(api_version: str, name: str) -> str:
    """As kubectl spells it: `Pod`, `Job.batch`, `Job.batch.volcano.sh`."""
    group = api_version.rpartition("/")[0]
    return f"{name}.{group}" if group else name


NODE = Kind("v1", "Node", "nodes", False)
POD = Kind("v1", "Pod", "pods", True)
NAMESPACE = Kind("v1", "Namespace", "namespaces", False)
EVENT = Kind("v1", "Event", "events", True)
SECRET = Kind("v1", "Secret", "secrets", True)
SERVICE = Kind("v1", "Service", "services", True)
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts", True)
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps", True)
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", True)
PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", False)
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases", True)
CRD = Kind(
    "apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", False
)

JOB = Kind("batch/v1", "Job", "jobs", True)
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments", True)
REPLICA_SET = Kind("apps/v1", "ReplicaSet", "replicasets", True)
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets", True)
LEADER_WORKER_SET = Kind("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets", True)
DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets", True)

POD_GROUP = Kind("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups", True)
PLUGINS_POD_GROUP = Kind("scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups", True)
NATIVE_POD_GROUP = Kind("scheduling.k8s.io/v1beta1", "PodGroup", "podgroups", True)
NATIVE_WORKLOAD = Kind("scheduling.k8s.io/v1beta1", "Workload", "workloads", True)
EVICTION_REQUEST = Kind("lifecycle.k8s.io/v1alpha1", "EvictionRequest", "evictionrequests", True)

VOLUME_CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", True)
VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes", False)
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass", "storageclasses", False)
CSI_DRIVER = Kind("storage.k8s.io/v1", "CSIDriver", "csidrivers", False)
CSI_NODE = Kind("storage.k8s.io/v1", "CSINode", "csinodes", False)
STORAGE_CAPACITY = Kind("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities", True)
VOLUME_ATTACHMENT = Kind("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", False)
OF_STORAGE = (
    STORAGE_CLASS,
    CSI_DRIVER,
    CSI_NODE,
    STORAGE_CAPACITY,
    VOLUME,
    VOLUME_CLAIM,
    VOLUME_ATTACHMENT,
)

DEVICE_CLASS = Kind("resource.k8s.io/v1", "DeviceClass", "deviceclasses", False)
RESOURCE_SLICE = Kind("resource.k8s.io/v1", "ResourceSlice", "resourceslices", False)
RESOURCE_CLAIM = Kind("resource.k8s.io/v1", "ResourceClaim", "resourceclaims", True)
RESOURCE_CLAIM_TEMPLATE = Kind(
    "resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates", True
)
DEVICE_TAINT_RULE = Kind("resource.k8s.io/v1", "DeviceTaintRule", "devicetaintrules", False)

QUEUE = Kind("scheduling.volcano.sh/v1beta1", "Queue", "queues", False)
COMMAND = Kind("bus.volcano.sh/v1alpha1", "Command", "commands", True)
VOLCANO_JOB = Kind("batch.volcano.sh/v1alpha1", "Job", "jobs", True)
VOLCANO_CRON_JOB = Kind("batch.volcano.sh/v1alpha1", "CronJob", "cronjobs", True)
JOB_FLOW = Kind("flow.volcano.sh/v1alpha1", "JobFlow", "jobflows", True)
JOB_TEMPLATE = Kind("flow.volcano.sh/v1alpha1", "JobTemplate", "jobtemplates", True)
HYPER_NODE = Kind("topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes", False)

KUEUE = "kueue.x-k8s.io/v1beta2"
OLDER_KUEUE = "kueue.x-k8s.io/v1beta1"
OLDEST_KUEUE = "kueue.x-k8s.io/v1alpha1"  # Of Topology and Cohort, which began there.
CLUSTER_QUEUE = Kind(KUEUE, "ClusterQueue", "clusterqueues", False)
LOCAL_QUEUE = Kind(KUEUE, "LocalQueue", "localqueues", True)
COHORT = Kind(KUEUE, "Cohort", "cohorts", False)
RESOURCE_FLAVOR = Kind(KUEUE, "ResourceFlavor", "resourceflavors", False)
WORKLOAD = Kind(KUEUE, "Workload", "workloads", True)
WORKLOAD_PRIORITY_CLASS = Kind(KUEUE, "WorkloadPriorityClass", "workloadpriorityclasses", False)
ADMISSION_CHECK = Kind(KUEUE, "AdmissionCheck", "admissionchecks", False)
TOPOLOGY = Kind(KUEUE, "Topology", "topologies", False)
PROVISIONING_CONFIG = Kind(KUEUE, "ProvisioningRequestConfig", "provisioningrequestconfigs", False)
MULTIKUEUE_CONFIG = Kind(KUEUE, "MultiKueueConfig", "multikueueconfigs", False)
MULTIKUEUE_CLUSTER = Kind(KUEUE, "MultiKueueCluster", "multikueueclusters", False)
PROVISIONING_REQUEST = Kind(
    "autoscaling.x-k8s.io/v1", "ProvisioningRequest", "provisioningrequests", True
)
POD_TEMPLATE = Kind("v1", "PodTemplate", "podtemplates", True)

DISRUPTION_BUDGET = Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", True)
RESOURCE_QUOTA = Kind("v1", "ResourceQuota", "resourcequotas", True)
LIMIT_RANGE = Kind("v1", "LimitRange", "limitranges", True)
RUNTIME_CLASS = Kind("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", False)
AUTOSCALER_STATUS = Kind(
    "v1",
    "ConfigMap",
    "configmaps",
    True,
    "metadata.namespace=kube-system,metadata.name=cluster-autoscaler-status",
)
NODE_POOL = Kind("karpenter.sh/v1", "NodePool", "nodepools", False)

ACCESS_REVIEW = Kind(
    "authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", False
)

BRAKE = Kind("reckon.dev/v1alpha1", "Brake", "brakes", False)
MEMBER_CLUSTER = Kind("reckon.dev/v1alpha1", "MemberCluster", "memberclusters", False)
