"""What a pod is to the Job that controls it."""

from typing import Any

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.pod_wire import Pod
from reckon.connectors.dialects.volcano import whole_number
from reckon.connectors.dialects.wire import Count, Wire, read
from reckon.connectors.kinds import VOLCANO_JOB
from reckon.events.batch import BatchPart, Replica
from reckon.events.observations import PodPhase

JOB_VERSION = "volcano.sh/job-version"


class _Container(Wire):
    ready: bool = False
    restart_count: Count = 0
    state: dict[str, dict[str, Any]] = field(default_factory=dict)


class _Status(Wire):
    container_statuses: tuple[_Container, ...] = ()
    init_container_statuses: tuple[_Container, ...] = ()


def batch_part(pod: Pod, obj: Json) -> BatchPart | None:
    """Its place is read from its name, which nobody can edit."""
    meta, owner, phase = pod.metadata, pod.metadata.controller, pod.status.phase
    if not owner or owner.api_version != VOLCANO_JOB.api_version or owner.kind != VOLCANO_JOB.name:
        return None
    task, _, number = meta.name.removeprefix(f"{owner.name}-").rpartition("-")
    if (index := whole_number(number)) is None:
        return None
    status = read(obj.get("status") or {}, _Status)
    main = status.container_statuses
    ended = main[0].state.get("terminated", {}) if main and phase is PodPhase.FAILED else {}
    return BatchPart(
        Replica(task, index),
        version=whole_number(meta.annotations.get(JOB_VERSION, "")) or 0,
        ready=phase is PodPhase.RUNNING and all(each.ready for each in main),
        restarts=sum(each.restart_count for each in (*main, *status.init_container_statuses)),
        exit_code=whole_number(str(ended.get("exitCode"))) or 0,
    )
