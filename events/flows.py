"""What makes batch jobs: a schedule, or a flow of templates that wait for each other.

The calendar stays with the connector, since time zones change: it logs when a schedule is next due.
"""

from enum import StrEnum

from reckon.events.batch import BatchPhase
from reckon.events.steps import Step
from reckon.events.values import Ref, Value


class Maker(Value, frozen=True):
    uid: str
    namespace: str
    name: str
    scheduler: str  # Whoever serves this name looks after it.

    @property
    def ref(self) -> Ref:
        return Ref(self.uid, self.namespace, self.name)


class Overlap(StrEnum):
    """What happens when a run falls due before the last has finished."""

    ALLOW = "Allow"
    FORBID = "Forbid"
    REPLACE = "Replace"


class ScheduleSeen(Maker, frozen=True):
    due_ms: int | None = None  # None while it is suspended, or cannot be read.
    overlap: Overlap = Overlap.ALLOW
    kept_completed: int = 3
    kept_failed: int = 1
    problem: str = ""
    active: tuple[Ref, ...] = ()  # These two are from its status.
    succeeded_ms: int = 0


class FlowPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUCCEEDED = "Succeed"
    FAILED = "Failed"


class FlowStage(Value, frozen=True):
    template: str
    job: str
    after: tuple[str, ...] = ()  # Jobs that must have completed.


class StageState(Value, frozen=True):
    job: str
    phase: BatchPhase | None
    retries: int = 0


class FlowSeen(Maker, frozen=True):
    stages: tuple[FlowStage, ...] = ()
    keeps_jobs: bool = True
    problem: str = ""
    phase: FlowPhase | None = None  # These two are from its status.
    states: tuple[StageState, ...] = ()


class JobTemplateSeen(Maker, frozen=True):
    jobs: tuple[str, ...] = ()  # Those that its status says were made from it.


class ScheduleFellDue(Step, frozen=True):
    """Start the latest run that was due by `time_ms`, unless that one's deadline has passed."""

    schedule: Ref
    due_ms: int
    time_ms: int
    replaced: tuple[Ref, ...] = ()


class ScheduleReported(Step, frozen=True):
    schedule: Ref
    active: tuple[Ref, ...]
    succeeded_ms: int


class FlowAdvanced(Step, frozen=True):
    flow: Ref
    stages: tuple[FlowStage, ...]


class FlowReported(Step, frozen=True):
    flow: Ref
    phase: FlowPhase
    states: tuple[StageState, ...]


class JobTemplateReported(Step, frozen=True):
    template: Ref
    jobs: tuple[str, ...]


class OldJobsDeleted(Step, frozen=True):
    jobs: tuple[Ref, ...]


class MakerHeld(Step, frozen=True):
    """Tell a schedule or a flow why it makes no job."""

    maker: Ref
    is_flow: bool
    problem: str


FlowObservation = ScheduleSeen | FlowSeen | JobTemplateSeen
FLOW_STEPS = (
    ScheduleFellDue,
    ScheduleReported,
    FlowAdvanced,
    FlowReported,
    JobTemplateReported,
    OldJobsDeleted,
    MakerHeld,
)
