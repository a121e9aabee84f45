"""The fields of ClusterQueues, Cohorts and LocalQueues, with the defaults of their CRDs."""

from typing import Literal

from msgspec import field

from reckon.connectors.dialects.quantity import NANO
from reckon.connectors.dialects.wire import Amount, Int32, LabelSelector, Meta, Wire, refuse_repeats

StopPolicy = Literal["None", "Hold", "HoldAndDrain"]
Search = Literal["MayStopSearch", "TryNextFlavor"]


class Quota(Wire):
    name: str
    nominal_quota: Amount
    borrowing_limit: Amount | None = None
    lending_limit: Amount | None = None


class Flavor(Wire):
    name: str
    resources: tuple[Quota, ...]


class Group(Wire):
    covered_resources: tuple[str, ...]
    flavors: tuple[Flavor, ...]

    def __post_init__(self) -> None:
        for flavor in self.flavors:
            if sorted(quota.name for quota in flavor.resources) != sorted(self.covered_resources):
                covered = ", ".join(self.covered_resources)
                raise ValueError(f"flavor {flavor.name} must list exactly the covered {covered}")


class FairSharing(Wire):
    weight: Amount = Amount(NANO)

    @property
    def weight_milli(self) -> int:
        return min(-(-self.weight.nanos * 1000 // NANO), 2**62)


class Holder(Wire):
    resource_groups: tuple[Group, ...] = ()
    fair_sharing: FairSharing = field(default_factory=FairSharing)

    def __post_init__(self) -> None:
        groups = self.resource_groups
        refuse_repeats("resource", [name for group in groups for name in group.covered_resources])
        refuse_repeats("flavor", [flavor.name for group in groups for flavor in group.flavors])


class Borrowing(Wire):
    policy: Literal["Never", "LowerPriority"] = "Never"
    max_priority_threshold: Int32 | None = None


class Preemption(Wire):
    within_cluster_queue: Literal["Never", "LowerPriority", "LowerOrNewerEqualPriority"] = "Never"
    reclaim_within_cohort: Literal["Never", "LowerPriority", "Any"] = "Never"
    borrow_within_cohort: Borrowing = field(default_factory=Borrowing)


class Fungibility(Wire):
    when_can_borrow: Search = "MayStopSearch"
    when_can_preempt: Search = "TryNextFlavor"
    preference: Literal["BorrowingOverPreemption", "PreemptionOverBorrowing"] | None = None


class Check(Wire):
    name: str
    on_flavors: tuple[str, ...] = ()


class Checks(Wire):
    admission_checks: tuple[Check, ...] = ()


class Scope(Wire):
    admission_mode: Literal["UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"]


class ClusterQueueSpec(Holder):
    cohort_name: str = ""
    namespace_selector: LabelSelector | None = None
    queueing_strategy: Literal["StrictFIFO", "BestEffortFIFO"] = "BestEffortFIFO"
    stop_policy: StopPolicy = "None"
    preemption: Preemption = field(default_factory=Preemption)
    flavor_fungibility: Fungibility = field(default_factory=Fungibility)
    admission_checks_strategy: Checks = field(default_factory=Checks)
    admission_scope: Scope | None = None


class ClusterQueue(Wire):
    metadata: Meta
    spec: ClusterQueueSpec = field(default_factory=ClusterQueueSpec)


class CohortSpec(Holder):
    parent_name: str = ""


class Cohort(Wire):
    metadata: Meta
    spec: CohortSpec = field(default_factory=CohortSpec)


class LocalQueueSpec(Wire):
    cluster_queue: str = ""
    stop_policy: StopPolicy = "None"
    fair_sharing: FairSharing = field(default_factory=FairSharing)


class Usage(Wire):
    consumed_resources: dict[str, Amount] | None = None


class UsageStatus(Wire):
    admission_fair_sharing_status: Usage = field(default_factory=Usage)


class LocalQueueStatus(Wire):
    fair_sharing: UsageStatus = field(default_factory=UsageStatus)


class LocalQueue(Wire):
    metadata: Meta
    spec: LocalQueueSpec = field(default_factory=LocalQueueSpec)
    status: LocalQueueStatus = field(default_factory=LocalQueueStatus)
