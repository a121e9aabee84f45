"""The PodGroup of `scheduling.k8s.io`: into the log, and its conditions back.

Its Workload is only the template that a controller copies it from, so that is never read.
"""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta as Bounds
from msgspec import field
from msgspec.structs import fields, replace

from reckon.connectors.client import Json
from reckon.connectors.dialects.dra import pod_claims
from reckon.connectors.dialects.groups.marks import bare_group
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.wire import Int32, Meta, Wire, read
from reckon.connectors.kinds import NATIVE_POD_GROUP
from reckon.events.decisions import Reported
from reckon.events.observations import GroupPhase, GroupSeen, Minimum
from reckon.events.reasons import Cause, describe
from reckon.events.topology import TopologyRequest
from reckon.events.values import Ref
from reckon.events.workloads import Disruption

SCHEDULED = "PodGroupInitiallyScheduled"
DISRUPTED = "DisruptionTarget"


class Gang(Wire):
    min_count: Annotated[int, Bounds(ge=1, lt=2**31)]


class Policy(Wire):
    basic: dict[str, Any] | None = None
    gang: Gang | None = None

    def __post_init__(self) -> None:
        if (self.basic is None) == (self.gang is None):
            raise ValueError("exactly one of basic and gang must be set")


class Level(Wire):
    key: Annotated[str, Bounds(min_length=1)]


class Constraints(Wire):
    topology: tuple[Level, ...] = ()


class Spec(Wire):
    scheduling_policy: Policy
    scheduling_constraints: Constraints = field(default_factory=Constraints)
    disruption_mode: dict[str, Any] = field(default_factory=dict)
    priority: Int32 | None = None
    priority_class_name: str = ""
    preemption_policy: str = ""
    resource_claims: tuple[dict[str, Any], ...] = ()
    workload_ref: dict[str, Any] | None = None
    parent_composite_pod_group_name: str = ""


class PodGroup(Wire):
    metadata: Meta
    spec: Spec


_KNOWN = {shape: {each.encode_name for each in fields(shape)} for shape in (Spec, Constraints)}


def normalize_group(obj: Json) -> GroupSeen:
    group = read(obj, PodGroup)
    spec, bare = group.spec, bare_group(NATIVE_POD_GROUP, group.metadata)
    gang, levels = spec.scheduling_policy.gang, spec.scheduling_constraints.topology
    disruption = replace(
        bare.disruption or Disruption(),
        may_preempt=spec.preemption_policy != "Never",
        indivisible="all" in spec.disruption_mode,
    )
    return replace(
        bare,
        minimum=Minimum(gang.min_count if gang else 1),
        priority_class=spec.priority_class_name,
        priority=spec.priority,
        unsupported=(*bare.unsupported, *_unsupported(spec, obj["spec"])),
        disruption=None if disruption == Disruption() else disruption,
        topology=TopologyRequest(levels[0].key, required=True) if levels else None,
        claims=pod_claims(obj),  # They are spelt as a pod's are, in spec and in status.
    )


def salvage_group(obj: Json, cause: str) -> GroupSeen:
    return replace(bare_group(NATIVE_POD_GROUP, read(obj["metadata"], Meta)), unsupported=(cause,))


def _unsupported(spec: Spec, found: Json) -> Iterator[str]:
    """All that this kind says is about scheduling, so no field is safe to pass over."""
    if parent := spec.parent_composite_pod_group_name:
        yield f"a CompositePodGroup ({parent})"
    if len(spec.scheduling_constraints.topology) > 1:
        yield "more than one topology constraint"
    unknown = (
        *(found.keys() - _KNOWN[Spec]),
        *(f"disruptionMode.{name}" for name in spec.disruption_mode.keys() - {"single", "all"}),
        *(
            f"schedulingConstraints.{name}"
            for name in found.get("schedulingConstraints", {}).keys() - _KNOWN[Constraints]
        ),
    )
    yield from (f"the PodGroup field {name}" for name in sorted(unknown))


def report(status: Status, reported: Reported) -> None:
    """Once a group has been scheduled, the condition says so for good."""
    if reported.progress.phase in (GroupPhase.RUNNING, GroupPhase.COMPLETED):
        status.set_condition(SCHEDULED, True, "Scheduled", "The group's minimum has been bound.")
        if status.condition(DISRUPTED):
            status.set_condition(DISRUPTED, False, "Scheduled", "The group has started again.")
    elif reported.reason and not status.condition(SCHEDULED):
        word = "SchedulerError" if reported.reason.cause is Cause.BACKING_OFF else "Unschedulable"
        status.set_condition(SCHEDULED, False, word, describe(reported.reason))


def disrupt(status: Status, message: str) -> None:
    status.set_condition(DISRUPTED, True, "PreemptionByScheduler", message)


def consumer(group: Ref) -> Json:
    """Its entry in a claim's `reservedFor`."""
    kind = NATIVE_POD_GROUP
    return {"apiGroup": kind.group, "resource": kind.plural, "name": group.name, "uid": group.uid}
