"""The configuration that decisions depend on. A round records it whenever it changes."""

from enum import StrEnum

from reckon.events.neighbours import Waiver
from reckon.events.queues import RequireFit
from reckon.events.scope import Scope
from reckon.events.values import Operator, Requirement, Resources, Value


class Policy(StrEnum):
    PACK = "pack"
    SPREAD = "spread"


class Strategy(StrEnum):
    """How to choose among the nodes that a pod likes equally. Only nodes with devices tell the
    first three apart."""

    LEAST_WASTE = "least-waste"  # Where it costs least of what pods like the recent ones could use.
    BEST_FIT = "best-fit"  # Where the least CPU and devices are left.
    PACK = "pack"  # The fullest.
    SPREAD = "spread"  # The emptiest.


HEAVIEST = 100_000  # No weight of a `Scoring` is more, so that its sums fit in 64 bits.


class ResourceFill(Value, frozen=True):
    resource: str  # A name, or a prefix and `*`. The longest that matches counts.
    weight: int = 1
    policy: Policy = Policy.PACK


class Fill(Value, frozen=True):
    """The weighted mean of how full (or, to spread, how empty) a node is once the pod is on it."""

    weight: int
    resources: tuple[ResourceFill, ...]
    unrequested: bool = False  # A resource counts even if the pod asks for none of it.


class Scoring(Value, frozen=True):
    """The best node has the highest weighted sum of marks, each of them out of 100."""

    fills: tuple[Fill, ...] = ()
    balance: int = 0  # For being equally full
    balanced: tuple[str, ...] = ()  # in these.
    preferences: int = 0  # For the pod's preferred affinity, whose own weights are the mark.
    taints: int = 0  # For having few PreferNoSchedule taints that the pod does not tolerate.
    company: int = 0  # For preferred inter-pod affinity and anti-affinity.
    spread: int = 0  # For topology spread that is only preferred.
    scarcity: int = 0  # For having none
    scarce: Resources = Resources()  # of these, each with its weight.


class Division(StrEnum):
    """How share queues come by the amounts that they deserve."""

    NONE = "none"  # They do not: only capabilities count.
    BY_WEIGHT = "by-weight"  # The cluster is divided by weight and demand, and that is a cap.
    AS_STATED = "as-stated"  # Each states its own, and may borrow beyond it.


class Shares(Value, frozen=True):
    """For share queues, and for pods in no queue. The defaults evict nobody."""

    division: Division = Division.BY_WEIGHT
    # Groups are admitted until their minimum resources make up so much of the cluster.
    # None admits them whatever the cluster has.
    overcommit_percent: int | None = 100
    namespace_quotas: bool = False  # Their minimum resources must fit ResourceQuotas, too.
    order_by_priority: bool = True
    order_by_share: bool = True  # Among equals, the workload that has least of the cluster.
    preempt_by_priority: bool = False
    preempt_by_share: bool = False
    reclaim: bool = False
    # Nodes with this label are only for queues that name their group. If it is strict, a queue
    # that names none gets no node at all.
    node_group_key: str = ""
    strict_node_groups: bool = False
    patience_ms: int | None = None  # For queues and groups that state none.

    @property
    def evicts(self) -> bool:
        return self.preempt_by_priority or self.preempt_by_share or self.reclaim


class FairRule(StrEnum):
    """What a preemptor's share, once it runs, is compared with."""

    AT_MOST_FINAL = "at-most-final"  # The victim's queue's, without the victim.
    BELOW_INITIAL = "below-initial"  # The victim's queue's, as it is.


class Usage(Value, frozen=True):
    """How local queues' past use is weighed."""

    half_life_ms: int
    interval_ms: int = 300_000
    weights_milli: Resources = Resources()  # A resource that is left out weighs 1,000.


class Transformation(Value, frozen=True):
    """Each whole unit of `input` (times the amount of `multiply_by`) is charged as `outputs`."""

    input: str
    outputs_nano: Resources
    replace: bool = False
    multiply_by: str = ""
    outputs_whole: Resources = Resources()  # Those, like 10Gi, that 64 bits cannot hold in nanos.

    def all_outputs_nano(self) -> dict[str, int]:
        return self.outputs_nano | {name: n * 10**9 for name, n in self.outputs_whole.items()}


class DeviceMapping(Value, frozen=True):
    """Devices of these classes are charged as `resource`: by number, or by one of their amounts."""

    resource: str
    classes: tuple[str, ...]
    amount: str = ""  # The name of a counter or a capacity.


class Quotas(Value, frozen=True):
    """For quota queues."""

    fair_rules: tuple[FairRule, ...] = ()  # With none, there is no fair sharing.
    usage: Usage | None = None
    excluded_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()
    device_mappings: tuple[DeviceMapping, ...] = ()
    ignore_undeclared: bool = False


class Backoff(Value, frozen=True):
    """A delay that doubles. It has no jitter, so that a replay gives the same times."""

    first_ms: int
    longest_ms: int
    limit: int | None = None  # Of retries.

    def allows(self, retry: int) -> bool:
        return self.limit is None or retry <= self.limit

    def delay_ms(self, retry: int) -> int:
        """The first retry is 1."""
        return min(self.first_ms << min(max(retry - 1, 0), 62), self.longest_ms)


class PodsReady(Value, frozen=True):
    """How long an admitted ticket's pods may take to be ready, before it is evicted."""

    start_ms: int = 1_800_000
    recovery_ms: int = 1_800_000  # 0 means for ever.
    blocks: bool = False  # Nobody else gets quota meanwhile.
    keeps_place: bool = False  # In line, after such an eviction.
    backoff: Backoff = Backoff(60_000, 3_600_000)


class Integrations(Value, frozen=True):
    """Which jobs wait for a ticket. None do without our webhooks."""

    manage_all: bool = False  # Even those that name no queue.
    namespaces: tuple[Requirement, ...] = (
        Requirement(
            "kubernetes.io/metadata.name", Operator.NOT_IN, ("kube-system", "kueue-system")
        ),
    )
    frameworks: tuple[str, ...] | None = None  # None means all.
    copied_labels: tuple[str, ...] = ()  # From a job to its ticket.


class EvictionCap(Value, frozen=True):
    """How many running pods may be ended within any interval: the greater of the two.

    With neither, there is no cap.
    """

    pods: int = 300
    percent: int = 25  # Of those that run.
    interval_ms: int = 300_000


class Pinning(StrEnum):
    """Whether a node on which room is held is kept from being scaled down."""

    AUTO = "auto"  # Where there is a sign of an autoscaler.
    ALWAYS = "always"
    NEVER = "never"


class Settings(Value, frozen=True):
    scheduler_names: tuple[str, ...] = ("reckon", "volcano")
    placement: Strategy = Strategy.LEAST_WASTE
    # How long a gang may stay partial before its pods are deleted. 0 means for ever.
    repair_timeout_ms: int = 300_000
    # How long a pod waits for its devices' binding conditions before it tries elsewhere.
    binding_timeout_ms: int = 600_000
    # How long a gang waits for its volumes to be bound before it gives up its room.
    volume_timeout_ms: int = 600_000
    # A round ends once it has decided for this many pods. The gang in hand is finished first.
    round_size: int = 500
    require_fit: RequireFit = RequireFit.AUTO
    # Nobody is evicted for another's sake before having run so long.
    min_run_ms: int = 0
    # How long a victim may outstay its grace period before its preemptor plans elsewhere.
    eviction_timeout_ms: int = 600_000
    # How long a victim that heeds a notice has to stop by itself. With 0 none is given.
    eviction_notice_ms: int = 0
    shares: Shares = Shares()
    quotas: Quotas = Quotas()
    pods_ready: PodsReady | None = PodsReady()
    keep_finished_ms: int | None = None  # Then a finished ticket is deleted.
    jobs: Integrations = Integrations()
    scoring: Scoring | None = None  # With one, `placement` only breaks its ties.
    waived: tuple[Waiver, ...] = ()
    silence_ms: int = 40_000  # A cluster whose connector is not heard for so long is frozen.
    webhooks: bool = False  # Whether our admission rules are in force.
    vgpu: Policy | None = None  # How a node's cards are chosen. Without one, none is given out.
    scope: Scope = Scope()
    # How long a gang's room is kept for the members that it has lost. With 0 none is.
    replacement_timeout_ms: int = 120_000
    # After so many failures to start on a node or a device, a workload avoids it for so long.
    avoid_after: int = 2
    avoid_for_ms: int = 900_000
    node_wait_ms: int = 0  # For queues that state none.
    pinning: Pinning = Pinning.AUTO
    eviction_cap: EvictionCap = EvictionCap()

    @property
    def placed_names(self) -> tuple[str, ...]:
        """The scheduler names whose pods we bind."""
        return self.scheduler_names if self.scope.places else ()
