"""Objects as a person names them, and the name of each thing that the log can hold."""

import msgspec

from reckon.audit.jobs import job_word, owner_word
from reckon.events.decisions import QueueKind
from reckon.events.devices import AllocatedDevice
from reckon.events.jobs import JobSeen
from reckon.events.observations import Seen
from reckon.events.pod_jobs import ReplicatedSeen
from reckon.events.values import Owner
from reckon.projections.quota.accounts import AccountId

# By the class of its observation. Any other goes by the class's own name, less `Seen`.
SEEN_KINDS = {
    "GroupSeen": "podgroup",
    "MemberSeen": "cluster",
    "MemberListSeen": "multikueueconfig",
    "BatchJobSeen": "vcjob",
    "ScheduleSeen": "cronjob",
    "FlowSeen": "jobflow",
    "SliceSeen": "resourceslice",
    "TaintRuleSeen": "devicetaintrule",
    "ClaimSeen": "resourceclaim",
    "ClaimTemplateSeen": "resourceclaimtemplate",
    "VolumeClaimSeen": "persistentvolumeclaim",
    "VolumeSeen": "persistentvolume",
    "StorageDriverSeen": "csidriver",
    "StorageNodeSeen": "csinode",
    "StorageCapacitySeen": "csistoragecapacity",
    "AttachmentSeen": "volumeattachment",
    "ShareQueueSeen": "queue",
    "QuotaQueueSeen": "clusterqueue",
    "FlavorSeen": "resourceflavor",
    "CheckSeen": "admissioncheck",
    "TicketPrioritySeen": "workloadpriorityclass",
    "BudgetSeen": "poddisruptionbudget",
    "NamespaceQuotaSeen": "resourcequota",
    "ProvisionConfigSeen": "provisioningrequestconfig",
    "ProvisionSeen": "provisioningrequest",
}
QUEUE_KINDS = {
    QueueKind.SHARE: "queue",
    QueueKind.QUOTA: "clusterqueue",
    QueueKind.COHORT: "cohort",
    QueueKind.LOCAL: "localqueue",
}


class Name(msgspec.Struct, frozen=True, order=True):
    """`kind/name` is what `why` and `history` take. The namespace is empty if it has none."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.qualified}"

    @property
    def qualified(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def arguments(self) -> str:
        """As typed after `reckon why`."""
        return f"{self.kind}/{self.name}" + (f" -n {self.namespace}" if self.namespace else "")


class Link(msgspec.Struct, frozen=True):
    """Where to look next: a round and, unless it is the same one, an object."""

    round: int
    object: Name | None = None


def kind_seen(cls: type) -> str:
    return SEEN_KINDS.get(cls.__name__) or cls.__name__.removesuffix("Seen").lower()


def name_of(seen: Seen) -> Name:
    kind = job_word(seen.kind) if isinstance(seen, JobSeen | ReplicatedSeen) else ""
    return Name(kind or kind_seen(type(seen)), getattr(seen, "namespace", ""), seen.name)


def owner_name(owner: Owner, namespace: str) -> Name:
    return Name(owner_word(owner), namespace, owner.name)


def queue_name(id: AccountId) -> Name:
    namespace, _, name = id.name.rpartition("/")
    return Name(QUEUE_KINDS[id.kind], namespace, name)


def device_name(device: AllocatedDevice) -> Name:
    return Name("device", "", f"{device.driver}/{device.pool}/{device.device}")
