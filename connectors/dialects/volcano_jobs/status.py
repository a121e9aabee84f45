"""A Job's status, in both directions. What is written reads back as the same values."""

from collections import Counter
from datetime import datetime

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.volcano_jobs.spec import Job
from reckon.connectors.dialects.wire import Count, Wire, epoch_ms, read, timestamp
from reckon.events.batch import BatchAction, BatchCounts, BatchPhase, BatchState, TaskCount

LONGEST_MESSAGE = 1024
_PLUGIN = "plugin-"
_POD_PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")
_ACTIONS = {action.value: action for action in BatchAction}


class _State(Wire):
    phase: BatchPhase | None = None
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class _TaskState(Wire):
    phase: dict[str, Count] = field(default_factory=dict)


class _Condition(Wire):
    status: str


class _Status(Wire):
    state: _State = field(default_factory=_State)
    version: Count = 0
    retry_count: Count = 0
    min_available: Count = 0
    terminating: Count = 0
    task_status_count: dict[str, _TaskState] = field(default_factory=dict)
    controlled_resources: dict[str, str] = field(default_factory=dict)
    conditions: tuple[_Condition, ...] = ()


class _Job(Wire):
    status: _Status = field(default_factory=_Status)


def read_status(obj: Json) -> tuple[BatchState, BatchCounts]:
    status = read(obj, _Job).status
    state = BatchState(
        status.state.phase,
        status.version,
        status.retry_count,
        _ACTIONS.get(status.state.reason),
        status.state.message[:LONGEST_MESSAGE],
        epoch_ms(status.state.last_transition_time),
    )
    tasks = tuple(
        TaskCount(name, *(task.phase.get(phase, 0) for phase in _POD_PHASES))
        for name, task in sorted(status.task_status_count.items())
    )
    equipped = any(name.startswith(_PLUGIN) for name in status.controlled_resources)
    return state, BatchCounts(status.min_available, tasks, status.terminating, equipped)


def write_state(status: Status, state: BatchState, created_ms: int) -> None:
    """The conditions hold the last time of each phase that the job has been in, latest last."""
    since = {"lastTransitionTime": timestamp(state.since_ms)}
    said = {"phase": state.phase, "reason": state.action, "message": state.message}
    others = [c for c in status.fields.get("conditions") or () if c["status"] != state.phase]
    under_way = state.phase in (BatchPhase.PENDING, BatchPhase.RUNNING)
    _set(
        status,
        state={name: str(value) for name, value in said.items() if value} | since,
        version=state.version,
        retryCount=state.retries,
        conditions=[*others, {"status": str(state.phase)} | since],
        runningDuration="" if under_way else _duration(state.since_ms - created_ms),
    )


def write_counts(status: Status, counts: BatchCounts) -> None:
    totals: Counter[str] = Counter()
    tasks = {}
    for task in counts.tasks:
        numbers = task.pending, task.running, task.succeeded, task.failed, task.unknown
        phases = {phase: n for phase, n in zip(_POD_PHASES, numbers, strict=True) if n}
        tasks[task.task] = {"phase": phases}
        totals.update(phases)
    _set(status, minAvailable=counts.minimum, terminating=counts.terminating, taskStatusCount=tasks)
    _set(status, **{phase.lower(): totals[phase] for phase in _POD_PHASES})


def write_resources(status: Status, job: Job, equipped: bool) -> None:
    claims = filter(None, (volume.volume_claim_name for volume in job.spec.volumes))
    plugins = {f"{_PLUGIN}{name}": name for name in sorted(job.spec.plugins) if equipped}
    _set(status, controlledResources=plugins | {f"volume-pvc-{name}": name for name in claims})


def _set(status: Status, **fields: object) -> None:
    """As Go does, leave out what is empty or zero."""
    for name, value in fields.items():
        if value:
            status.fields[name] = value
        else:
            status.fields.pop(name, None)


def _duration(duration_ms: int) -> str:
    minutes, seconds = divmod(max(0, duration_ms) // 1000, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h" * bool(hours) + f"{minutes}m" * bool(hours or minutes) + f"{seconds}s"
