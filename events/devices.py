"""Dynamic Resource Allocation: what drivers publish, what claims ask, and what is granted.

Device quantities can be finer than one and larger than 64 bits, so they are stored as plain
decimal strings. Opaque driver parameters never appear here. A field named `unsupported` lists
what the object uses that changes feasibility and that Reckon does not implement.
"""

from enum import StrEnum

from reckon.events.values import NodeTerm, Operator, Requirement, Taint, Toleration, Value

MAX_RESULTS = 32
"""Devices in one claim's allocation. This and the next two are the API server's limits."""
MAX_CONFIGS = 64
MAX_CONSUMERS = 256

_NANO = 10**9


def to_decimal(nanos: int) -> str:
    """The one spelling of an amount given in billionths, such as `1.5` or `17179869184`."""
    whole, part = divmod(abs(nanos), _NANO)
    return f"{'-' if nanos < 0 else ''}{whole}.{part:09}".rstrip("0").rstrip(".")


def to_nanos(decimal: str) -> int:
    whole, _, part = decimal.partition(".")
    return int(whole + part.ljust(9, "0"))


def qualified(driver: str, name: str) -> str:
    """An attribute or capacity without a domain lives in its driver's."""
    return name if "/" in name else f"{driver}/{name}"


def extended_claim_name(pod_uid: str) -> str:
    """Fixed, so that creating the claim again after a crash finds the first one."""
    return f"extended-resources-{pod_uid}"


class Amount(Value, frozen=True):
    name: str
    value: str


# What drivers and administrators publish.


class AttributeType(StrEnum):
    INT = "int"
    BOOL = "bool"
    STRING = "string"
    VERSION = "version"


class Attribute(Value, frozen=True):
    """`name` has its domain. There is one value unless `is_list`; bools are `true` or `false`."""

    name: str
    type: AttributeType
    values: tuple[str, ...]
    is_list: bool = False


class RequestPolicy(Value, frozen=True):
    """How a request for part of a capacity is rounded up: to `valid_values`, or within a range."""

    default: str | None = None
    valid_values: tuple[str, ...] = ()
    minimum: str | None = None
    maximum: str | None = None
    step: str | None = None


class Capacity(Value, frozen=True):
    """`name` is as the driver spells it, since allocations must spell it the same way."""

    name: str
    value: str
    policy: RequestPolicy | None = None


class CounterSet(Value, frozen=True):
    """In a slice, what a physical device has; in a device, what that partition takes of it."""

    name: str
    counters: tuple[Amount, ...] = ()


class Reach(Value, frozen=True):
    """The nodes that can use a device: one by name, those that match a term, or else all."""

    node: str = ""
    term: NodeTerm | None = None


class Device(Value, frozen=True):
    """`reach` is set only where the slice leaves it to each device."""

    name: str
    attributes: tuple[Attribute, ...] = ()
    capacities: tuple[Capacity, ...] = ()
    consumes: tuple[CounterSet, ...] = ()
    taints: tuple[Taint, ...] = ()
    shareable: bool = False
    reach: Reach | None = None
    binds_to_node: bool = False
    binding_conditions: tuple[str, ...] = ()
    binding_failure_conditions: tuple[str, ...] = ()
    unsupported: tuple[str, ...] = ()


class SliceSeen(Value, frozen=True):
    """A ResourceSlice: one of the `slice_count` parts of one generation of a pool."""

    uid: str
    name: str
    driver: str
    pool: str
    generation: int = 0
    slice_count: int = 1
    reach: Reach | None = None
    devices: tuple[Device, ...] = ()
    counter_sets: tuple[CounterSet, ...] = ()


class DeviceClassSeen(Value, frozen=True):
    uid: str
    name: str
    generation: int = 0
    created_ms: int = 0
    selectors: tuple[str, ...] = ()
    extended_resource: str = ""
    config_count: int = 0
    unsupported: tuple[str, ...] = ()


class TaintTarget(Value, frozen=True):
    """The devices that meet every field that is set."""

    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class: str = ""
    selectors: tuple[str, ...] = ()


class TaintRuleSeen(Value, frozen=True):
    """A DeviceTaintRule. Without a target it taints nothing."""

    uid: str
    name: str
    taint: Taint
    target: TaintTarget | None = None


# What claims ask for.


class Alternative(Value, frozen=True):
    """One way to satisfy a request.

    `name` is what results call it: `request`, or `request/subrequest` under `firstAvailable`.
    A `count` of None asks for every matching device. Only vGPU has `percentages`, which are of
    each device's own capacity, and `spread`, which prefers the device with the fewest sharers.
    """

    name: str
    device_class: str
    count: int | None = 1
    selectors: tuple[str, ...] = ()
    capacities: tuple[Amount, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    admin_access: bool = False
    percentages: tuple[Amount, ...] = ()
    spread: bool = False


class DeviceRequest(Value, frozen=True):
    """Alternatives in order of preference. `exactly` is a request with one."""

    name: str
    alternatives: tuple[Alternative, ...]


class Constraint(Value, frozen=True):
    """The devices of `requests` (none: all) agree on an attribute, or else all differ in it."""

    attribute: str
    distinct: bool = False
    requests: tuple[str, ...] = ()


class ConfigScope(Value, frozen=True):
    """The requests (none: all) that one of a claim's config entries is for."""

    requests: tuple[str, ...] = ()


class ClaimSpec(Value, frozen=True):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    configs: tuple[ConfigScope, ...] = ()
    unsupported: tuple[str, ...] = ()


class ClaimSource(StrEnum):
    NAMED = "named"
    GENERATED = "generated"
    AWAITED = "awaited"
    UNNEEDED = "unneeded"
    OBSOLETE = "obsolete"  # Of the DRA before Kubernetes 1.31, which is not served.


class PodClaim(Value, frozen=True):
    """An entry of a pod's `resourceClaims`.

    The three after NAMED are from a template. `claim` is the ResourceClaim's name, and is empty
    while the claim is AWAITED from the claim controller, or if that found it UNNEEDED.
    """

    name: str
    source: ClaimSource
    claim: str = ""
    template: str = ""


# What claims get.


class AllocatedDevice(Value, frozen=True):
    """With `admin_access` it takes nothing, with a `share_id` what is `consumed`, else all."""

    request: str
    driver: str
    pool: str
    device: str
    admin_access: bool = False
    share_id: str = ""
    consumed: tuple[Amount, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    binding_conditions: tuple[str, ...] = ()
    binding_failure_conditions: tuple[str, ...] = ()


class Allocation(Value, frozen=True):
    """Usable on a node that matches any of `node_terms`, or on all if there are none."""

    devices: tuple[AllocatedDevice, ...] = ()
    node_terms: tuple[NodeTerm, ...] = ()


def only_node(name: str) -> NodeTerm:
    return NodeTerm(fields=(Requirement("metadata.name", Operator.IN, (name,)),))


def pinned_node(allocation: Allocation) -> str:
    """The one node to which an allocation is tied by name, if there is one."""
    terms = allocation.node_terms
    names = (name for term in terms for requirement in term.fields for name in requirement.values)
    return next((name for name in names if terms == (only_node(name),)), "")


class Consumer(Value, frozen=True):
    """An entry of `reservedFor`."""

    uid: str
    name: str
    resource: str = "pods"


class DeviceConditions(Value, frozen=True):
    """Those of a device's binding and binding failure conditions that are True."""

    driver: str
    pool: str
    device: str
    share_id: str = ""
    true: tuple[str, ...] = ()


class ClaimSeen(Value, frozen=True):
    """A ResourceClaim.

    `owner_uid` is its controller's. It is `protected` if it has the delete-protection finalizer,
    and `extended` if a scheduler made it for a pod's extended resources.
    """

    uid: str
    namespace: str
    name: str
    spec: ClaimSpec
    owner_uid: str = ""
    deleting: bool = False
    protected: bool = False
    extended: bool = False
    allocation: Allocation | None = None
    allocated_ms: int = 0
    reserved_for: tuple[Consumer, ...] = ()
    conditions: tuple[DeviceConditions, ...] = ()


class ClaimTemplateSeen(Value, frozen=True):
    """What the claims of pods that do not exist yet will ask for."""

    uid: str
    namespace: str
    name: str
    spec: ClaimSpec


class ClassUse(Value, frozen=True):
    """A class as it was when it was decided on, and the alternatives that were met from it."""

    name: str
    uid: str
    generation: int
    requests: tuple[str, ...]


class ExtendedRequest(Value, frozen=True):
    resource: str
    device_class: str
    count: int


class ClaimGrant(Value, frozen=True):
    """What a placement gives one pod of one claim.

    If `preallocated`, the cluster already held this allocation and the pod needs only a
    reservation. Otherwise every pod that shares the claim carries the same grant, and whichever
    is applied first writes it.

    With `extended`, the claim is yet to be created: it has no `uid`, and each allocated device
    names its extended resource as its request.
    """

    uid: str
    namespace: str
    name: str
    allocation: Allocation
    preallocated: bool = False
    classes: tuple[ClassUse, ...] = ()
    extended: tuple[ExtendedRequest, ...] = ()


DeviceObservation = DeviceClassSeen | SliceSeen | TaintRuleSeen | ClaimSeen
