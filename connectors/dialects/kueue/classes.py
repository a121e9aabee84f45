"""What queues and Workloads name: flavors, admission checks and priority classes."""

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.finalizer import is_wedged
from reckon.connectors.dialects.members import standing_of
from reckon.connectors.dialects.wire import (
    Condition,
    Int32,
    Meta,
    Taint,
    Toleration,
    Wire,
    labels,
    read,
)
from reckon.connectors.kinds import MULTIKUEUE_CONFIG, PROVISIONING_CONFIG
from reckon.events.queues import CheckSeen, FlavorSeen, RequireFit, TicketPrioritySeen

REQUIRE_FIT = "reckon.dev/require-fit"
PROVISIONER = "kueue.x-k8s.io/provisioning-request"
MULTIKUEUE = "kueue.x-k8s.io/multikueue"


class _FlavorOptions(Wire):
    require_fit: str | None = field(default=None, name=REQUIRE_FIT)

    def __post_init__(self) -> None:
        if self.require_fit not in (None, *RequireFit):
            raise ValueError(
                f"{REQUIRE_FIT} is auto, always or never, not {self.require_fit!r:.60}"
            )


class _FlavorMeta(Wire):
    name: str
    uid: str = ""
    annotations: _FlavorOptions = field(default_factory=_FlavorOptions)


class _FlavorSpec(Wire):
    node_labels: dict[str, str] = field(default_factory=dict)
    node_taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology_name: str = ""


class _Flavor(Wire):
    metadata: _FlavorMeta
    spec: _FlavorSpec = field(default_factory=_FlavorSpec)


def normalize_flavor(obj: Json) -> FlavorSeen:
    flavor = read(obj, _Flavor)
    meta, spec, require_fit = flavor.metadata, flavor.spec, flavor.metadata.annotations.require_fit
    return FlavorSeen(
        uid=meta.uid,
        name=meta.name,
        labels=labels(spec.node_labels),
        taints=tuple(taint.taint() for taint in spec.node_taints),
        tolerations=tuple(toleration.toleration() for toleration in spec.tolerations),
        topology=spec.topology_name,
        require_fit=RequireFit(require_fit) if require_fit else None,
        wedged=is_wedged(obj),
    )


class _Parameters(Wire):
    api_group: str = ""
    kind: str = ""
    name: str = ""


class _CheckSpec(Wire):
    controller_name: str
    parameters: _Parameters = field(default_factory=_Parameters)


class _CheckStatus(Wire):
    conditions: tuple[Condition, ...] = ()


class _Check(Wire):
    metadata: Meta
    spec: _CheckSpec
    status: _CheckStatus = field(default_factory=_CheckStatus)


def normalize_check(obj: Json) -> CheckSeen:
    check = read(obj, _Check)
    meta, named = check.metadata, check.spec.parameters
    said = [each.status for each in check.status.conditions if each.type == "Active"]
    federates = check.spec.controller_name == MULTIKUEUE
    config = MULTIKUEUE_CONFIG if federates else PROVISIONING_CONFIG
    of_config = (named.api_group, named.kind) == (config.group, config.name)
    return CheckSeen(
        uid=meta.uid,
        name=meta.name,
        active=federates or "True" in said,  # Which members can be used is judged job by job.
        provisions=check.spec.controller_name == PROVISIONER,
        config=named.name if of_config else "",
        judged=bool(said),
        wedged=is_wedged(obj),
        federates=federates,
        standing=standing_of(obj) if federates else None,
    )


class _PriorityClass(Wire):
    metadata: Meta
    value: Int32


def normalize_priority_class(obj: Json) -> TicketPrioritySeen:
    found = read(obj, _PriorityClass)
    return TicketPrioritySeen(found.metadata.uid, found.metadata.name, found.value)
