"""The PodGroup of scheduler-plugins (`scheduling.x-k8s.io`): into the log, and its status back."""

from msgspec import field
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects.groups.marks import bare_group
from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.volcano import min_resources
from reckon.connectors.dialects.wire import Count, Int32, Meta, Wire, read, timestamp
from reckon.connectors.kinds import PLUGINS_POD_GROUP
from reckon.events.decisions import Reported
from reckon.events.observations import GroupPhase, GroupProgress, GroupSeen, Minimum


class Spec(Wire):
    min_member: Count = 0
    min_resources: dict[str, Quantity] = field(default_factory=dict)
    # It bounds how long some members may sit on nodes, waiting for the rest. Here none ever does.
    schedule_timeout_seconds: Int32 = 0


class PodGroup(Wire):
    metadata: Meta
    spec: Spec = field(default_factory=Spec)


def normalize_group(obj: Json) -> GroupSeen:
    group = read(obj, PodGroup)
    return replace(
        bare_group(PLUGINS_POD_GROUP, group.metadata),
        minimum=Minimum(max(1, group.spec.min_member)),
        min_resources=min_resources(group.spec.min_resources),
    )


def salvage_group(obj: Json, cause: str) -> GroupSeen:
    return replace(normalize_group({"metadata": obj["metadata"]}), unsupported=(cause,))


def report(status: Status, reported: Reported, minimum: int) -> None:
    progress = reported.progress
    counts = {"running": progress.running, "succeeded": progress.succeeded}
    for name, count in (counts | {"failed": progress.failed}).items():
        if count:
            status.fields[name] = count
        else:
            status.fields.pop(name, None)
    status.fields["phase"] = _phase(progress, minimum)
    status.fields.setdefault("scheduleStartTime", timestamp(reported.since_ms))


def _phase(progress: GroupProgress, minimum: int) -> str:
    match progress.phase:
        case GroupPhase.COMPLETED:
            return "Finished" if progress.succeeded >= minimum else "Failed"
        case GroupPhase.RUNNING:
            return "Running" if progress.running + progress.succeeded >= minimum else "Scheduling"
        case GroupPhase.BROKEN:
            return "Unknown"
    return "Pending"
